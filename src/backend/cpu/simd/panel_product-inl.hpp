// The product of pixels by packed weights. The weights are read once, in order, a block at a time, and each block
// serves all rows while the next is fetched.
#if defined(RENSHU_SIMD_PANEL_PRODUCT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RENSHU_SIMD_PANEL_PRODUCT_INL
#undef RENSHU_SIMD_PANEL_PRODUCT_INL
#else
#define RENSHU_SIMD_PANEL_PRODUCT_INL
#endif

#include <algorithm>
#include <array>

#include "backend/cpu/simd/epilogue-inl.hpp"
#include "core/geometry.hpp"

HWY_BEFORE_NAMESPACE();
namespace renshu::backend::cpu::HWY_NAMESPACE {

/// Six rows of this many vectors fill 32 registers, or 16.
inline constexpr std::int64_t panel_vectors = HWY_ARCH_ARM_A64 || lanes == 16 ? 4 : 2;
inline constexpr std::int64_t panel_columns = panel_vectors * lanes;
inline constexpr std::int64_t block_depth = 512;

/// A product with some of the depth of one panel.
struct PanelBlock : PanelProduct {
  std::int64_t skipped;  ///< Elements at the start of each segment.
  bool accumulate;
};

/// Starts fetching what the end of a tile will write and read in one row.
HWY_INLINE void fetch_targets(float* out, const Epilogue& epilogue, std::int64_t offset, std::int64_t count) {
  constexpr std::int64_t floats_per_line = 16;
  for (std::int64_t line = 0; line < count; line += floats_per_line) {
    __builtin_prefetch(out + offset + line, 1);
    if (epilogue.residual != nullptr) __builtin_prefetch(epilogue.residual + offset + line);
  }
}

/// `count` rows from `row`. A tile of fewer than `Rows` repeats its last. A vector from `upcoming` on is fetched each
/// step.
template <std::int64_t Rows, std::int64_t Vectors>
[[gnu::flatten]] HWY_NOINLINE void multiply_panel_tile(const PanelBlock& block, std::int64_t row, std::int64_t count,
                                                       const float* upcoming) {
  const std::int64_t rest = block.columns - (Vectors - 1) * lanes;
  const auto chunk = [rest](std::int64_t j) {
    return Chunk{.offset = j * lanes, .count = j + 1 < Vectors ? lanes : rest};
  };
  const auto row_at = [=](std::int64_t i) { return row + (Rows > 3 ? i : std::min(i, count - 1)); };
  const Epilogue epilogue = block.epilogue;
  float* const out = block.out;
  const std::int64_t out_stride = block.out_stride;

  std::array<std::array<Vec, Vectors>, Rows> sums;
#pragma GCC unroll 6
  for (std::int64_t i = 0; i < Rows; ++i) {
    const std::int64_t offset = row_at(i) * out_stride;
#pragma GCC unroll 4
    for (std::int64_t j = 0; j < Vectors; ++j) {
      sums[i][j] = block.accumulate ? chunk(j).load(out + offset) : bias_of(epilogue, chunk(j));
    }
    fetch_targets(out, epilogue, offset, Vectors * lanes);
  }

  const float* weights = block.weights;
  const std::int64_t end = block.skipped + block.left.length;
  for (std::int64_t segment = 0; segment < block.left.count; ++segment) {
    std::array<const float*, Rows> left;
    for (std::int64_t i = 0; i < Rows; ++i) left[i] = block.left.starts[segment * block.left.stride + row_at(i)];
#pragma GCC unroll 2
    for (std::int64_t k = block.skipped; k < end; ++k, weights += Vectors * lanes, upcoming += lanes) {
      __builtin_prefetch(upcoming, 0, 2);
      std::array<Vec, Vectors> right;
#pragma GCC unroll 4
      for (std::int64_t j = 0; j < Vectors; ++j) right[j] = hn::LoadU(Floats{}, weights + j * lanes);
#pragma GCC unroll 6
      for (std::int64_t i = 0; i < Rows; ++i) {
        const Vec factor = every_lane(left[i][k]);
#pragma GCC unroll 4
        for (std::int64_t j = 0; j < Vectors; ++j) sums[i][j] = hn::MulAdd(factor, right[j], sums[i][j]);
      }
    }
  }

#pragma GCC unroll 6
  for (std::int64_t i = 0; i < Rows; ++i) {
#pragma GCC unroll 4
    for (std::int64_t j = 0; j < Vectors; ++j)
      store_finished(out, row_at(i) * out_stride, chunk(j), sums[i][j], epilogue);
  }
}

template <std::int64_t Vectors>
void multiply_panel_block(const PanelBlock& block) {
  if constexpr (Vectors > 1) {
    if (block.columns <= (Vectors - 1) * lanes) {
      multiply_panel_block<Vectors - 1>(block);
      return;
    }
  }
  constexpr std::array by_rows{multiply_panel_tile<1, Vectors>, multiply_panel_tile<3, Vectors>,
                               multiply_panel_tile<3, Vectors>, multiply_panel_tile<4, Vectors>,
                               multiply_panel_tile<5, Vectors>, multiply_panel_tile<6, Vectors>};
  const std::int64_t depth = block.left.count * block.left.length;
  const std::int64_t size = depth * Vectors * lanes;
  // Tiles are of even heights, since a low one cannot keep the multipliers busy.
  const std::int64_t tiles = detail::ceil_div(block.rows, panel_tile_rows);
  const std::int64_t height = block.rows / tiles;
  const std::int64_t higher = block.rows % tiles;
  for (std::int64_t tile = 0, row = 0; tile < tiles; ++tile) {
    const std::int64_t count = height + (tile < higher ? 1 : 0);
    // The first tiles fetch the next block of weights, and the others the rows that come soon.
    const std::int64_t fetched = tile * depth * lanes;
    const float* soon = block.left.starts[std::min(row + 2 * panel_tile_rows, block.rows - 1)];
    by_rows[count - 1](block, row, count, fetched < size ? block.weights + size + fetched : soon);
    row += count;
  }
}

inline void multiply_panels(const PanelProduct& product) {
  const Segments& left = product.left;
  // A block is some whole segments, or a part of one.
  const std::int64_t segment_step = std::max<std::int64_t>(block_depth / left.length, 1);
  const std::int64_t length_step = detail::ceil_div(left.length, detail::ceil_div(left.length, block_depth));
  PanelBlock block{product, 0, false};
  for (std::int64_t column = 0; column < product.columns; column += panel_columns) {
    block.out = product.out + column;
    block.columns = std::min(panel_columns, product.columns - column);
    block.accumulate = false;
    for (std::int64_t segment = 0; segment < left.count; segment += segment_step) {
      block.left.starts = left.starts + segment * left.stride;
      block.left.count = std::min(segment_step, left.count - segment);
      for (block.skipped = 0; block.skipped < left.length; block.skipped += length_step) {
        block.left.length = std::min(length_step, left.length - block.skipped);
        const bool is_last = segment + segment_step >= left.count && block.skipped + length_step >= left.length;
        block.epilogue = is_last ? product.epilogue : Epilogue{};
        if (block.epilogue.residual != nullptr) block.epilogue.residual += column;
        if (product.epilogue.bias != nullptr) block.epilogue.bias = product.epilogue.bias + column;
        multiply_panel_block<panel_vectors>(block);
        block.weights += block.left.count * block.left.length * detail::ceil_div(block.columns, lanes) * lanes;
        block.accumulate = true;
      }
    }
  }
}

}  // namespace renshu::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
