// Sums and maxima over windows of pixels: depthwise convolution, resampling and pooling.
#if defined(RENSHU_SIMD_WINDOWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RENSHU_SIMD_WINDOWS_INL
#undef RENSHU_SIMD_WINDOWS_INL
#else
#define RENSHU_SIMD_WINDOWS_INL
#endif

#include <array>

#include "backend/cpu/image_routines.hpp"
#include "backend/cpu/lookahead.hpp"
#include "backend/cpu/simd/channel_norm-inl.hpp"
#include "backend/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace renshu::backend::cpu::HWY_NAMESPACE {

/// This many pixels share the loads of their weights.
inline constexpr std::int64_t tap_block = 6;

/// Calls `store(offset, chunk, sum)` for each target, with the sum of `start(chunk)` and of each tap's source times
/// weight. Each tap fetches `FetchedLines` of what is upcoming.
template <std::int64_t FetchedLines, class T, class Start, class Store>
HWY_INLINE void sum_taps(const T* weights, TapRun<T> run, const Start& start, const Store& store) {
  for_each_row_block<T, tap_block>(
      run.targets, [=]<std::int64_t Pixels>(std::int64_t first, ChunkOf<T> chunk) HWY_ATTR {
        std::array<VecOf<T>, Pixels> sums;
        for (std::int64_t p = 0; p < Pixels; ++p) sums[p] = start(chunk);
        Lookahead::Fetcher<FetchedLines> fetcher{run.upcoming, std::ssize(run.taps), Pixels * lanes_of<T>};
        for (const Tap<T>& tap : run.taps) {
          fetcher.step();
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
  const Streams<T> streams{run.targets};
  sum_taps<3>(
      weights, run, [](ChunkOf<T> /*chunk*/) HWY_ATTR { return every_lane(T{0}); },
      [=](std::int64_t offset, ChunkOf<T> chunk, VecOf<T> sum)
          HWY_ATTR { streams.store(targets + offset, chunk, sum); });
}

template <class T>
void correlate_taps(T* weights, const T* targets, TapRun<T> run) {
  for_each_row_block<T, tap_block>(
      run.targets, [=]<std::int64_t Pixels>(std::int64_t first, ChunkOf<T> chunk) HWY_ATTR {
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

template <class T, bool Normalizes>
[[gnu::flatten]] void sum_tap_gradients(TapGradients<T> arrays, TapRun<T> run) {
  const Streams<T> streams{run.targets};
  for_each_row_block<T, tap_block>(
      run.targets, [=]<std::int64_t Pixels>(std::int64_t first, ChunkOf<T> chunk) HWY_ATTR {
        const T* input = arrays.input + first * run.targets.stride;
        std::array<VecOf<T>, Pixels> values;
        std::array<VecOf<T>, Pixels> sums;
#pragma GCC unroll 6
        for (std::int64_t p = 0; p < Pixels; ++p) {
          values[p] = streams.load(input + p * run.targets.stride, chunk);
          sums[p] = every_lane(T{0});
        }
        if constexpr (Normalizes) {
          const NormChunk<T> norm{*arrays.norm, chunk};
#pragma GCC unroll 6
          for (std::int64_t p = 0; p < Pixels; ++p) values[p] = norm.activated(norm.scaled(values[p] - norm.mean));
        }
        Lookahead::Fetcher<2> fetcher{run.upcoming, std::ssize(run.taps), Pixels * lanes_of<T>};
        for (const Tap<T>& tap : run.taps) {
          fetcher.step();
          const auto weight = chunk.load(arrays.weights + tap.weight);
          auto weight_grad = every_lane(T{0});
#pragma GCC unroll 6
          for (std::int64_t p = 0; p < Pixels; ++p) {
            const auto grad = chunk.load(tap.source + (first + p) * run.source_step);
            sums[p] = hn::MulAdd(weight, grad, sums[p]);
            weight_grad = hn::MulAdd(values[p], grad, weight_grad);
          }
          chunk.store(arrays.weight_grad + tap.weight, chunk.load(arrays.weight_grad + tap.weight) + weight_grad);
        }
        if constexpr (Normalizes) {
          const NormChunk<T> norm{*arrays.norm, chunk};
          NormSums<T> totals{arrays.norm_sums, arrays.norm_sums + run.targets.channels, chunk};
#pragma GCC unroll 6
          for (std::int64_t p = 0; p < Pixels; ++p)
            sums[p] = totals.pass(sums[p], chunk.load(input + p * run.targets.stride), norm);
          totals.store();
        }
#pragma GCC unroll 6
        for (std::int64_t p = 0; p < Pixels; ++p)
          streams.store(arrays.input_grad + (first + p) * run.targets.stride, chunk, sums[p]);
      });
}

template <class T>
void tap_gradients(TapGradients<T> arrays, TapRun<T> run) {
  if (arrays.norm != nullptr) {
    sum_tap_gradients<T, true>(arrays, run);
  } else {
    sum_tap_gradients<T, false>(arrays, run);
  }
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
