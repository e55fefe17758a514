// The passes of a batch norm. Each reads a few rows at a time, and keeps what belongs to a chunk of channels in
// registers meanwhile.
#if defined(RENSHU_SIMD_CHANNEL_NORM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RENSHU_SIMD_CHANNEL_NORM_INL
#undef RENSHU_SIMD_CHANNEL_NORM_INL
#else
#define RENSHU_SIMD_CHANNEL_NORM_INL
#endif

#include <algorithm>

#include "backend/cpu/image_routines.hpp"
#include "backend/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace renshu::backend::cpu::HWY_NAMESPACE {

/// Calls `body.operator()<Rows>(first, chunk)` for each chunk of each block of rows. The last rows go in smaller
/// blocks.
template <class T, std::int64_t Block, class Body>
HWY_INLINE void for_each_row_block(PixelRows rows, const Body& body, std::int64_t first = 0) {
  for (; first + Block <= rows.count; first += Block) {
    for_each_chunk<T>(rows.channels, [&](ChunkOf<T> chunk) HWY_ATTR { body.template operator()<Block>(first, chunk); });
  }
  if constexpr (Block > 1) for_each_row_block<T, (Block + 2) / 4>(rows, body, first);
}

inline constexpr std::int64_t norm_block = 4;

/// Reads and writes arrays that come from memory, and starts fetching the same chunk some rows later. A CPU does not
/// foresee that by itself when rows are taken in blocks.
template <class T>
class Streams {
 public:
  explicit Streams(PixelRows rows) : distance_(std::max(least_distance / rows.stride, norm_block) * rows.stride) {}

  HWY_INLINE VecOf<T> load(const T* row, ChunkOf<T> chunk) const {
    __builtin_prefetch(row + chunk.offset + distance_);
    return chunk.load(row);
  }
  HWY_INLINE void store(T* row, ChunkOf<T> chunk, VecOf<T> value) const {
    __builtin_prefetch(row + chunk.offset + distance_, 1);
    chunk.store(row, value);
  }

 private:
  static constexpr std::int64_t least_distance = 512;

  std::int64_t distance_;
};

/// One chunk of a `Normalizer`.
template <class T>
struct NormChunk {
  HWY_INLINE NormChunk(const Normalizer<T>& norm, ChunkOf<T> chunk)
      : mean(chunk.load(norm.mean)),
        scale(chunk.load(norm.scale)),
        shift(chunk.load(norm.shift)),
        low(every_lane(norm.low)),
        high(every_lane(norm.high)) {}

  HWY_INLINE VecOf<T> scaled(VecOf<T> centered) const { return hn::MulAdd(centered, scale, shift); }
  HWY_INLINE VecOf<T> activated(VecOf<T> value) const {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
    return hn::Min(high, hn::Max(low, value));  // here a NaN in second place is kept
#else
    return hn::IfThenElse(value < low, low, hn::IfThenElse(value > high, high, value));
#endif
  }
  /// `grad` where `value`, before or after the activation, lies inside its bounds.
  HWY_INLINE VecOf<T> let_pass(VecOf<T> grad, VecOf<T> value) const {
    return hn::IfThenZeroElse(hn::Or(value <= low, value >= high), grad);
  }

  VecOf<T> mean;
  VecOf<T> scale;
  VecOf<T> shift;
  VecOf<T> low;
  VecOf<T> high;
};

/// One chunk of the two sums that a norm's parameters get their gradients from. A block of rows is summed apart,
/// which rounds better.
template <class T>
class NormSums {
 public:
  HWY_INLINE NormSums(T* sums, T* plain_sums, ChunkOf<T> chunk) : sums_(sums), plain_sums_(plain_sums), chunk_(chunk) {}

  HWY_INLINE void add(VecOf<T> grad, VecOf<T> centered) {
    sum_ = hn::MulAdd(grad, centered, sum_);
    plain_ = plain_ + grad;
  }
  /// Adds the gradient of a norm's result, and gives that of its input.
  HWY_INLINE VecOf<T> pass(VecOf<T> grad, VecOf<T> input, const NormChunk<T>& norm) {
    const auto centered = input - norm.mean;
    const auto passed = norm.let_pass(grad, norm.scaled(centered));
    add(passed, centered);
    return passed * norm.scale;
  }
  HWY_INLINE void store() const {
    chunk_.store(sums_, chunk_.load(sums_) + sum_);
    chunk_.store(plain_sums_, chunk_.load(plain_sums_) + plain_);
  }

 private:
  T* sums_;
  T* plain_sums_;
  ChunkOf<T> chunk_;
  VecOf<T> sum_ = every_lane(T{0});
  VecOf<T> plain_ = every_lane(T{0});
};

template <class T>
void sum_deviations(T* sums, const T* in, const T* pivot, PixelRows rows) {
  std::fill_n(sums, 2 * rows.channels, T{0});
  const Streams<T> streams{rows};
  for_each_row_block<T, norm_block>(rows, [=]<std::int64_t Rows>(std::int64_t first, ChunkOf<T> chunk) HWY_ATTR {
    NormSums<T> totals{sums + rows.channels, sums, chunk};
    for (std::int64_t i = 0; i < Rows; ++i) {
      const auto deviation = streams.load(in + (first + i) * rows.stride, chunk) - chunk.load(pivot);
      totals.add(deviation, deviation);
    }
    totals.store();
  });
}

template <class T>
void normalize(T* out, const T* in, const T* residual, PixelRows rows, Normalizer<T> normalizer) {
  const Streams<T> streams{rows};
  for_each_row_block<T, 1>(rows, [=]<std::int64_t Rows>(std::int64_t first, ChunkOf<T> chunk) HWY_ATTR {
    const NormChunk<T> norm{normalizer, chunk};
    for (std::int64_t i = 0; i < Rows; ++i) {
      auto value = norm.scaled(streams.load(in + (first + i) * rows.stride, chunk) - norm.mean);
      if (residual != nullptr) value = value + streams.load(residual + (first + i) * rows.channels, chunk);
      streams.store(out + (first + i) * rows.channels, chunk, norm.activated(value));
    }
  });
}

template <class T>
void sum_norm_gradient(T* sums, T* passed, const T* result, NormGradientRows<T> block) {
  std::fill_n(sums, 2 * block.rows.channels, T{0});
  const Streams<T> streams{block.rows};
  for_each_row_block<T, norm_block>(block.rows, [=]<std::int64_t Rows>(std::int64_t first, ChunkOf<T> chunk) HWY_ATTR {
    const NormChunk<T> norm{block.norm, chunk};
    NormSums<T> totals{sums, sums + block.rows.channels, chunk};
    for (std::int64_t i = 0; i < Rows; ++i) {
      const std::int64_t row = (first + i) * block.rows.stride;
      const auto centered = streams.load(block.input + row, chunk) - norm.mean;
      const auto value = result != nullptr ? streams.load(result + row, chunk) : norm.scaled(centered);
      const auto grad = norm.let_pass(streams.load(block.grad + row, chunk), value);
      if (result != nullptr) streams.store(passed + row, chunk, grad);
      totals.add(grad, centered);
    }
    totals.store();
  });
}

template <class T>
void norm_gradient(T* out, const T* tilts, NormGradientRows<T> block) {
  const Streams<T> streams{block.rows};
  for_each_row_block<T, 1>(block.rows, [=]<std::int64_t Rows>(std::int64_t first, ChunkOf<T> chunk) HWY_ATTR {
    const NormChunk<T> norm{block.norm, chunk};
    const auto slope = chunk.load(tilts);
    const auto level = chunk.load(tilts + block.rows.channels);
    for (std::int64_t i = 0; i < Rows; ++i) {
      const std::int64_t row = (first + i) * block.rows.stride;
      const auto centered = streams.load(block.input + row, chunk) - norm.mean;
      const auto grad = norm.let_pass(streams.load(block.grad + row, chunk), norm.scaled(centered));
      streams.store(out + row, chunk, hn::NegMulAdd(centered, slope, grad - level) * norm.scale);
    }
  });
}

template <class T>
void pass_norm_gradient(T* grad, T* sums, T* plain_sums, const T* input, PixelRows rows, Normalizer<T> normalizer) {
  for_each_row_block<T, norm_block>(rows, [=]<std::int64_t Rows>(std::int64_t first, ChunkOf<T> chunk) HWY_ATTR {
    const NormChunk<T> norm{normalizer, chunk};
    NormSums<T> totals{sums, plain_sums, chunk};
    for (std::int64_t i = 0; i < Rows; ++i) {
      const std::int64_t row = (first + i) * rows.stride;
      chunk.store(grad + row, totals.pass(chunk.load(grad + row), chunk.load(input + row), norm));
    }
    totals.store();
  });
}

template <class T>
void add_statistics_term(T* out, std::int64_t out_stride, const T* grad, const T* input, PixelRows rows,
                         StatisticsTerm<T> term) {
  const Streams<T> streams{rows};
  for_each_row_block<T, 1>(rows, [=]<std::int64_t Rows>(std::int64_t first, ChunkOf<T> chunk) HWY_ATTR {
    const auto mean = chunk.load(term.mean);
    const auto slope = chunk.load(term.slope);
    const auto level = chunk.load(term.level);
    for (std::int64_t i = 0; i < Rows; ++i) {
      const std::int64_t row = (first + i) * rows.stride;
      chunk.store(out + (first + i) * out_stride, hn::NegMulAdd(streams.load(input + row, chunk) - mean, slope,
                                                                streams.load(grad + row, chunk) - level));
    }
  });
}

}  // namespace renshu::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
