// Sums and maxima over windows of pixels: depthwise convolution, resampling and pooling.
#if defined(RENSHU_SIMD_WINDOWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RENSHU_SIMD_WINDOWS_INL
#undef RENSHU_SIMD_WINDOWS_INL
#else
#define RENSHU_SIMD_WINDOWS_INL
#endif

#include <array>

#include <hwy/cache_control.h>

#include "backend/cpu/image_routines.hpp"
#include "backend/cpu/lookahead.hpp"
#include "backend/cpu/simd/channel_norm-inl.hpp"
#include "backend/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace renshu::backend::cpu::HWY_NAMESPACE {

/// This many pixels share the loads of their weights.
inline constexpr std::int64_t tap_block = 6;

/// For each of `Pixels` targets from `first`, `start` plus each tap's source times weight. Each tap fetches
/// `FetchedLines` of what is upcoming.
template <std::int64_t Pixels, std::int64_t FetchedLines, class T>
HWY_INLINE std::array<VecOf<T>, Pixels> sum_taps(const T* weights, const TapRun<T>& run, std::int64_t first,
                                                 ChunkOf<T> chunk, VecOf<T> start) {
  std::array<VecOf<T>, Pixels> sums;
  for (std::int64_t p = 0; p < Pixels; ++p) sums[p] = start;
  Lookahead::Fetcher<FetchedLines> fetcher{run.upcoming, std::ssize(run.taps), Pixels * lanes_of<T>};
  for (const Tap<T>& tap : run.taps) {
    fetcher.step();
    const auto weight = chunk.load(weights + tap.weight);
    for (std::int64_t p = 0; p < Pixels; ++p) {
      sums[p] = hn::MulAdd(weight, chunk.load(tap.source + (first + p) * run.source_step), sums[p]);
    }
  }
  return sums;
}

/// Writes the targets of a run, past the cache if that is allowed and the run is worth the wait at its end.
template <class T>
class TargetWriter {
 public:
  TargetWriter(T* targets, PixelRows rows, bool may_bypass)
      : targets_(targets), stride_(rows.stride), streams_(rows), bypasses_(may_bypass && rows.count >= 2 * tap_block) {}

  template <std::size_t Pixels>
  HWY_INLINE void write(std::int64_t first, ChunkOf<T> chunk, const std::array<VecOf<T>, Pixels>& values) const {
    T* out = targets_ + first * stride_;
#pragma GCC unroll 6
    for (std::size_t p = 0; p < Pixels; ++p, out += stride_) {
      if (bypasses_) {
        hn::Stream(values[p], TagOf<T>{}, out + chunk.offset);
      } else {
        streams_.store(out, chunk, values[p]);
      }
    }
  }
  /// Makes them visible to other threads.
  void finish() const {
    if (bypasses_) hwy::FlushStream();
  }

 private:
  T* targets_;
  std::int64_t stride_;
  Streams<T> streams_;
  bool bypasses_;
};

template <class T>
[[gnu::flatten]] void blend_taps(T* targets, const T* weights, TapRun<T> run) {
  const TargetWriter<T> writer{targets, run.targets, false};
  for_each_row_block<T, tap_block>(
      run.targets, [=]<std::int64_t Pixels>(std::int64_t first, ChunkOf<T> chunk) HWY_ATTR {
        writer.write(first, chunk, sum_taps<Pixels, 3>(weights, run, first, chunk, every_lane(T{0})));
      });
}

template <class T>
[[gnu::flatten]] void blend_and_measure_taps(MeasuredTaps<T> arrays, TapRun<T> run) {
  const TargetWriter<T> writer{arrays.targets, run.targets, arrays.bypasses_cache};
  for_each_row_block<T, tap_block>(
      run.targets, [=]<std::int64_t Pixels>(std::int64_t first, ChunkOf<T> chunk) HWY_ATTR {
        const auto values = sum_taps<Pixels, 3>(arrays.weights, run, first, chunk, every_lane(T{0}));
        const auto pivot = chunk.load(arrays.pivot);
        NormSums<T> totals{arrays.sums + run.targets.channels, arrays.sums, chunk};
#pragma GCC unroll 6
        for (std::int64_t p = 0; p < Pixels; ++p) totals.add(values[p] - pivot, values[p] - pivot);
        totals.store();
        writer.write(first, chunk, values);
      });
  writer.finish();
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
  const TargetWriter<T> writer{arrays.input_grad, run.targets, arrays.bypasses_cache};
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
        writer.write(first, chunk, sums);
      });
  writer.finish();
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
