// The transforms of images in Winograd's F(4 x 4, 3 x 3).
#if defined(RENSHU_SIMD_LARGE_WINOGRAD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RENSHU_SIMD_LARGE_WINOGRAD_INL
#undef RENSHU_SIMD_LARGE_WINOGRAD_INL
#else
#define RENSHU_SIMD_LARGE_WINOGRAD_INL
#endif

#include <array>

#include "backend/cpu/simd/epilogue-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace renshu::backend::cpu::HWY_NAMESPACE {

using LargeLine = std::array<Vec, 6>;

/// Each place weighs the pixels by the coefficients of the polynomial whose roots are the other finite points.
HWY_INLINE LargeLine line_to_places(const LargeLine& x) {
  constexpr float near_square = near_point * near_point;
  constexpr float far_square = far_point * far_point;
  const auto outer = [&](int i) HWY_ATTR {
    return hn::MulAdd(splat(near_square * far_square), x[i],
                      hn::NegMulAdd(splat(near_square + far_square), x[i + 2], x[i + 4]));
  };
  const auto inner = [&](float root_square, int i)
                         HWY_ATTR { return hn::NegMulAdd(splat(root_square), x[i], x[i + 2]); };
  return {outer(0),
          hn::MulAdd(splat(near_point), inner(far_square, 1), inner(far_square, 2)),
          hn::NegMulAdd(splat(near_point), inner(far_square, 1), inner(far_square, 2)),
          hn::MulAdd(splat(far_point), inner(near_square, 1), inner(near_square, 2)),
          hn::NegMulAdd(splat(far_point), inner(near_square, 1), inner(near_square, 2)),
          outer(1)};
}

/// Pixel i is the sum of the places, each times the i-th power of its point.
HWY_INLINE std::array<Vec, 4> line_from_places(const LargeLine& x) {
  const Vec near_even = x[1] + x[2];
  const Vec far_even = x[3] + x[4];
  const Vec near_odd = (x[1] - x[2]) * splat(near_point);
  const Vec far_odd = (x[3] - x[4]) * splat(far_point);
  const Vec near_square = splat(near_point * near_point);
  const Vec far_square = splat(far_point * far_point);
  return {x[0] + near_even + far_even, near_odd + far_odd, hn::MulAdd(near_square, near_even, far_square * far_even),
          hn::MulAdd(near_square, near_odd, hn::MulAdd(far_square, far_odd, x[5]))};
}

[[gnu::flatten]] inline void to_places(float* places, std::int64_t place_stride, const float* const* pixels,
                                       std::int64_t channels) {
  for_each_chunk(channels, [=](Chunk chunk) HWY_ATTR {
    std::array<LargeLine, 6> rows;
    for (std::int64_t i = 0; i < 6; ++i) {
      LargeLine row;
      for (std::int64_t j = 0; j < 6; ++j) row[j] = chunk.load(pixels[i * 6 + j]);
      rows[i] = line_to_places(row);
    }
    for (std::int64_t j = 0; j < 6; ++j) {
      const LargeLine column = line_to_places({rows[0][j], rows[1][j], rows[2][j], rows[3][j], rows[4][j], rows[5][j]});
      for (std::int64_t i = 0; i < 6; ++i) chunk.store(places + (i * 6 + j) * place_stride, column[i]);
    }
  });
}

[[gnu::flatten]] inline void from_places(float* out, const std::int64_t* offsets, const float* places,
                                         std::int64_t place_stride, std::int64_t channels, Epilogue epilogue) {
  for_each_chunk(channels, [=](Chunk chunk) HWY_ATTR {
    std::array<std::array<Vec, 4>, 6> rows;
    for (std::int64_t i = 0; i < 6; ++i) {
      LargeLine row;
      for (std::int64_t j = 0; j < 6; ++j) row[j] = chunk.load(places + (i * 6 + j) * place_stride);
      rows[i] = line_from_places(row);
    }
    const Vec bias = bias_of(epilogue, chunk);
    for (std::int64_t j = 0; j < 4; ++j) {
      const auto column = line_from_places({rows[0][j], rows[1][j], rows[2][j], rows[3][j], rows[4][j], rows[5][j]});
      for (std::int64_t i = 0; i < 4; ++i) {
        if (offsets[i * 4 + j] >= 0) store_finished(out, offsets[i * 4 + j], chunk, column[i] + bias, epilogue);
      }
    }
  });
}

}  // namespace renshu::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
