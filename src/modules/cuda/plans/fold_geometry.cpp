#include "modules/cuda/plans/fold_geometry.hpp"

#include <algorithm>
#include <bit>

namespace renshu::backend::cuda {

FoldGeometry fold_geometry(const detail::AxisSplit& split, bool is_last_pass) {
  using detail::ceil_div;
  constexpr std::int64_t blocks_that_fill_a_card = 1024;
  // The elements that one thread adds up. Fewer do not pay for a second pass, and more would lose digits.
  constexpr std::int64_t shortest_run = 16;
  constexpr std::int64_t longest_run = 512;
  // The last pass has little to read, and gains more from many threads on a column than from whole cache lines.
  const std::int64_t widest_strip = is_last_pass ? 8 : warp_threads;

  const auto bits_for = [](std::int64_t count, std::int64_t most) {
    return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(std::clamp<std::int64_t>(count, 1, most) - 1)));
  };
  const int column_bits = bits_for(split.inner, widest_strip);
  const int row_bits = bits_for(ceil_div(split.length, 4), block_threads >> column_bits);
  const std::int64_t strips = ceil_div(split.inner, std::int64_t{1} << column_bits);
  const std::int64_t groups = ceil_div(split.outer * strips, block_threads >> (column_bits + row_bits));

  const std::int64_t run = ceil_div(split.length, std::int64_t{1} << row_bits);
  const std::int64_t filling = std::min(ceil_div(blocks_that_fill_a_card, groups), run / shortest_run);
  const std::int64_t pieces = is_last_pass ? 1 : std::max({filling, ceil_div(run, longest_run), std::int64_t{1}});
  return {.split = split,
          .column_bits = column_bits,
          .row_bits = row_bits,
          .strips = Divider{strips},
          .pieces = Divider{pieces},
          .piece_length = ceil_div(run, pieces) << row_bits,
          .blocks = groups * pieces};
}

}  // namespace renshu::backend::cuda
