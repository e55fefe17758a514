// Sums and maxima over windows of pixels: depthwise convolution, resampling and pooling.
#if defined(RENSHU_SIMD_WINDOWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RENSHU_SIMD_WINDOWS_INL
#undef RENSHU_SIMD_WINDOWS_INL
#else
#define RENSHU_SIMD_WINDOWS_INL
#endif

#include <array>

#include "backend/cpu/image_routines.hpp"
#include "backend/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace renshu::backend::cpu::HWY_NAMESPACE {

/// Calls `body.operator()<Pixels>(first, chunk)` for blocks of pixels, which share the loads of their weights.
template <class T, class Body>
HWY_INLINE void for_each_pixel_block(PixelRows rows, const Body& body) {
  constexpr std::int64_t block = 6;
  std::int64_t first = 0;
  for (; first + block <= rows.count; first += block) {
    for_each_chunk<T>(rows.channels, [&](ChunkOf<T> chunk) HWY_ATTR { body.template operator()<block>(first, chunk); });
  }
  for (; first < rows.count; ++first) {
    for_each_chunk<T>(rows.channels, [&](ChunkOf<T> chunk) HWY_ATTR { body.template operator()<1>(first, chunk); });
  }
}

/// Calls `store(offset, chunk, sum)` for each target, with the sum of `start(chunk)` and of each tap's source times
/// weight.
template <class T, class Start, class Store>
HWY_INLINE void sum_taps(const T* weights, TapRun<T> run, const Start& start, const Store& store) {
  for_each_pixel_block<T>(run.targets, [=]<std::int64_t Pixels>(std::int64_t first, ChunkOf<T> chunk) HWY_ATTR {
    std::array<VecOf<T>, Pixels> sums;
    for (std::int64_t p = 0; p < Pixels; ++p) sums[p] = start(chunk);
    for (const Tap<T>& tap : run.taps) {
      const auto weight = chunk.load(weights + tap.weight);
      for (std::int64_t p = 0; p < Pixels; ++p) {
        sums[p] = hn::MulAdd(weight, chunk.load(tap.source + (first + p) * run.source_step), sums[p]);
      }
    }
    for (std::int64_t p = 0; p < Pixels; ++p) store((first + p) * run.targets.stride, chunk, sums[p]);
  });
}

template <class T>
void blend_taps(T* targets, const T* weights, TapRun<T> run) {
  sum_taps(
      weights, run, [](ChunkOf<T> /*chunk*/) HWY_ATTR { return every_lane(T{0}); },
      [=](std::int64_t offset, ChunkOf<T> chunk, VecOf<T> sum) HWY_ATTR { chunk.store(targets + offset, sum); });
}

template <class T>
void correlate_taps(T* weights, const T* targets, TapRun<T> run) {
  for_each_pixel_block<T>(run.targets, [=]<std::int64_t Pixels>(std::int64_t first, ChunkOf<T> chunk) HWY_ATTR {
    std::array<VecOf<T>, Pixels> factors;
    for (std::int64_t p = 0; p < Pixels; ++p) factors[p] = chunk.load(targets + (first + p) * run.targets.stride);
    for (const Tap<T>& tap : run.taps) {
      auto sum = every_lane(T{0});
      for (std::int64_t p = 0; p < Pixels; ++p) {
        sum = hn::MulAdd(factors[p], chunk.load(tap.source + (first + p) * run.source_step), sum);
      }
      chunk.store(weights + tap.weight, chunk.load(weights + tap.weight) + sum);
    }
  });
}

template <class T>
void resample(T* out, const T* in, Blends<T> blends, PixelRows results) {
  for (std::int64_t result = 0; result < results.count; ++result) {
    const T* source = in + blends.starts[result] * results.stride;
    const T* weights = blends.weights + blends.offsets[result];
    const std::int64_t terms = blends.offsets[result + 1] - blends.offsets[result];
    for_each_chunk<T>(results.channels, [=](ChunkOf<T> chunk) HWY_ATTR {
      auto sum = every_lane(T{0});
      for (std::int64_t term = 0; term < terms; ++term) {
        sum = hn::MulAdd(every_lane(weights[term]), chunk.load(source + term * results.stride), sum);
      }
      chunk.store(out + result * results.stride, sum);
    });
  }
}

template <class T>
void max_of_window(T* out, T* winners, const T* in, PixelWindow window) {
  for_each_chunk<T>(window.row.channels, [=](ChunkOf<T> chunk) HWY_ATTR {
    auto best = chunk.load(in);
    auto winner = every_lane(T{0});
    auto place = winner;
    for (std::int64_t row = 0; row < window.rows; ++row) {
      for (std::int64_t column = 0; column < window.row.count; ++column) {
        const auto value = chunk.load(in + row * window.row_stride + column * window.row.stride);
        const auto wins = hn::Or(value > best, hn::IsNaN(value));
        best = hn::IfThenElse(wins, value, best);
        winner = hn::IfThenElse(wins, place, winner);
        place = place + every_lane(T{1});
      }
    }
    chunk.store(out, best);
    if (winners != nullptr) chunk.store(winners, winner);
  });
}

template <class T>
void route_to_winners(T* out, const T* grad, const T* winners, T place, std::int64_t channels) {
  for_each_chunk<T>(channels, [=](ChunkOf<T> chunk) HWY_ATTR {
    chunk.store(out, chunk.load(out) + hn::IfThenElseZero(chunk.load(winners) == every_lane(place), chunk.load(grad)));
  });
}

}  // namespace renshu::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
