#include <algorithm>

#include "backend/cpu/lookahead.hpp"
#include "backend/cpu/routines.hpp"
#include "backend/cpu/simd/targets.hpp"

#define HWY_TARGET_INCLUDE "backend/cpu/simd/block_product.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace renshu::backend::cpu::HWY_NAMESPACE {
namespace {

// Six rows of this many vectors fill 32 registers, or 16.
constexpr std::int64_t tile_rows = 6;
constexpr std::int64_t tile_vectors = HWY_ARCH_ARM_A64 || lanes == 16 ? 4 : 2;

/// Up to `tile_rows` rows from `row`, in `Vectors` chunks from `column`. A short tile repeats its last row.
template <std::int64_t Vectors, bool IsRagged>
HWY_INLINE void multiply_tile(const BlockProduct<float>& product, std::int64_t row, std::int64_t column) {
  const std::int64_t rest = product.columns - column - (Vectors - 1) * lanes;
  const auto chunk = [=](std::int64_t j) {
    return Chunk{.offset = j * lanes, .count = IsRagged && j + 1 == Vectors ? rest : lanes};
  };
  std::array<const float*, tile_rows> a;
  std::array<std::array<Vec, Vectors>, tile_rows> sums;
#pragma GCC unroll 6
  for (std::int64_t i = 0; i < tile_rows; ++i) {
    const std::int64_t own = std::min(row + i, product.rows - 1);
    a[i] = product.a + own * product.a_row_stride;
#pragma GCC unroll 4
    for (std::int64_t j = 0; j < Vectors; ++j) {
      sums[i][j] = zero();
      __builtin_prefetch(product.out + own * product.out_stride + column + j * lanes, 1);
    }
  }
  const float* b = product.b + column;
  Lookahead::Fetcher<(Vectors * lanes > 32 ? 2 : 1)> fetcher{product.upcoming, product.depth,
                                                             tile_rows * Vectors * lanes};
  for (std::int64_t k = 0; k < product.depth; ++k) {
    fetcher.step();
    std::array<Vec, Vectors> right;
#pragma GCC unroll 4
    for (std::int64_t j = 0; j < Vectors; ++j) right[j] = chunk(j).load(b + k * product.b_stride);
#pragma GCC unroll 6
    for (std::int64_t i = 0; i < tile_rows; ++i) {
      const Vec factor = hn::Set(Floats{}, a[i][k * product.a_column_stride]);
#pragma GCC unroll 4
      for (std::int64_t j = 0; j < Vectors; ++j) sums[i][j] = hn::MulAdd(factor, right[j], sums[i][j]);
    }
  }
#pragma GCC unroll 6
  for (std::int64_t i = 0; i < tile_rows; ++i) {
    if (row + i >= product.rows) break;
    float* out = product.out + (row + i) * product.out_stride + column;
#pragma GCC unroll 4
    for (std::int64_t j = 0; j < Vectors; ++j) {
      chunk(j).store(out, product.accumulate ? sums[i][j] + chunk(j).load(out) : sums[i][j]);
    }
  }
}

template <std::int64_t Vectors, bool IsRagged>
[[gnu::flatten]] HWY_NOINLINE void multiply_tiles(BlockProduct<float> product, std::int64_t column) {
  for (std::int64_t row = 0; row < product.rows; row += tile_rows)
    multiply_tile<Vectors, IsRagged>(product, row, column);
}

/// The next `Vectors` chunks of all rows, or as many as are left.
template <std::int64_t Vectors>
void multiply_columns(const BlockProduct<float>& product, std::int64_t column) {
  const std::int64_t left = product.columns - column;
  if (left >= Vectors * lanes) {
    multiply_tiles<Vectors, false>(product, column);
  } else if (left > (Vectors - 1) * lanes) {
    multiply_tiles<Vectors, true>(product, column);
  } else if constexpr (Vectors > 1) {
    multiply_columns<Vectors - 1>(product, column);
  }
}

void multiply_f32(const BlockProduct<float>& product) {
  for (std::int64_t column = 0; column < product.columns; column += tile_vectors * lanes)
    multiply_columns<tile_vectors>(product, column);
}

}  // namespace
}  // namespace renshu::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace renshu::backend::cpu {

HWY_EXPORT(multiply_f32);
template <>
void FloatRoutines<float>::multiply(const BlockProduct<float>& product) {
  HWY_DYNAMIC_DISPATCH(multiply_f32)(product);
}

}  // namespace renshu::backend::cpu
#endif
