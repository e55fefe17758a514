#pragma once

#include <cstdint>

#include "core/geometry.hpp"
#include "modules/cuda/plans/divider.hpp"

namespace renshu::backend::cuda {

/// The threads in a block of every kernel, and in a warp.
inline constexpr int block_threads = 256;
inline constexpr int warp_threads = 32;

/// What one thread of a fold reads: rows `first`, `first + step` and so on, up to `end`.
struct FoldShare {
  bool exists;
  std::int64_t outer;
  std::int64_t column;
  std::int64_t piece;
  std::int64_t first;
  std::int64_t end;
};

/// How threads share out one pass along the middle axis of [outer, length, inner]. The axis is cut into pieces, and the
/// columns into strips. A block takes one piece of some strips, with `rows()` threads on each column.
struct FoldGeometry {
  detail::AxisSplit split;
  int column_bits;  ///< A strip has 2 to this power columns.
  int row_bits;
  Divider strips;  ///< In each outer entry.
  Divider pieces;
  std::int64_t piece_length;
  std::int64_t blocks;

  constexpr int rows() const { return 1 << row_bits; }
  constexpr int row_of(int thread) const { return (thread >> column_bits) & (rows() - 1); }

  RENSHU_HOST_DEVICE FoldShare share(std::int64_t block, int thread) const {
    const auto [group, piece] = pieces.divide(block);
    const int strip_bits = column_bits + row_bits;
    const auto [outer, strip] = strips.divide(group * (block_threads >> strip_bits) + (thread >> strip_bits));
    const std::int64_t column = (strip << column_bits) + (thread & ((1 << column_bits) - 1));
    const std::int64_t end = (piece + 1) * piece_length;
    return {.exists = outer < split.outer && column < split.inner,
            .outer = outer,
            .column = column,
            .piece = piece,
            .first = piece * piece_length + row_of(thread),
            .end = end < split.length ? end : split.length};
  }
};

/// Depends on the sizes alone, so that every card adds in the same order. The last pass has one piece.
FoldGeometry fold_geometry(const detail::AxisSplit& split, bool is_last_pass);

}  // namespace renshu::backend::cuda
