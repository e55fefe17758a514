// Cross-entropy with one pixel in each lane. Only the logits of one vector of pixels exist at a time.
#if defined(RENSHU_SIMD_PIXEL_LOSS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RENSHU_SIMD_PIXEL_LOSS_INL
#undef RENSHU_SIMD_PIXEL_LOSS_INL
#else
#define RENSHU_SIMD_PIXEL_LOSS_INL
#endif

#include <hwy/contrib/math/math-inl.h>

#include "backend/cpu/image_routines.hpp"
#include "backend/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace renshu::backend::cpu::HWY_NAMESPACE {

/// The softmax of one chunk of a row's pixels.
template <class T, bool KeepsPowers>
class PixelSoftmax {
 public:
  HWY_INLINE PixelSoftmax(const LogitRow<T>& row, ChunkOf<T> chunk) : row_(row), chunk_(chunk), largest_(logit(0)) {
    keep(0, largest_);
    for (std::int64_t c = 1; c < row.classes; ++c) {
      const auto value = logit(c);
      keep(c, value);
      largest_ = hn::Max(largest_, value);
    }
    for (std::int64_t c = 0; c < row.classes; ++c) {
      const auto x = kept(c) - largest_;
      const auto power = hn::IfThenElse(hn::IsNaN(x), x, hn::Exp(TagOf<T>{}, hn::Max(x, every_lane(T{-1000}))));
      keep(c, KeepsPowers ? power : x);
      sum_ = sum_ + power;
    }
  }

  /// The logit of class `c` less the largest, or with `KeepsPowers` the exponential of that.
  HWY_INLINE VecOf<T> kept(std::int64_t c) const { return hn::LoadU(TagOf<T>{}, row_.scratch + c * lanes_of<T>); }
  HWY_INLINE VecOf<T> sum() const { return sum_; }

  /// How much class `c` counts in each pixel's loss.
  HWY_INLINE VecOf<T> mass(std::int64_t c) const {
    const auto is_target = chunk_.load(row_.targets) == every_lane(static_cast<T>(c));
    return hn::MulAdd(chunk_.load(row_.spreads), every_lane(row_.class_weights[c]),
                      hn::IfThenElseZero(is_target, chunk_.load(row_.peaks)));
  }
  HWY_INLINE VecOf<T> total_mass() const {
    return hn::MulAdd(chunk_.load(row_.spreads), every_lane(row_.class_weight_sum), chunk_.load(row_.peaks));
  }

 private:
  static_assert(lanes_of<T> <= widest_vector);

  HWY_INLINE void keep(std::int64_t c, VecOf<T> value) {
    hn::StoreU(value, TagOf<T>{}, row_.scratch + c * lanes_of<T>);
  }

  HWY_INLINE VecOf<T> logit(std::int64_t c) const {
    auto sum = every_lane(T{0});
    for (std::int64_t term = 0; term < row_.terms; ++term) {
      const T* logits = row_.logits + (term * row_.classes + c) * row_.width;
      sum = hn::MulAdd(every_lane(row_.weights[term]), chunk_.load(logits), sum);
    }
    return sum;
  }

  LogitRow<T> row_;
  ChunkOf<T> chunk_;
  VecOf<T> largest_;
  VecOf<T> sum_ = every_lane(T{0});
};

/// mass * value, where no mass gives 0 even if the value is not finite.
template <class Vector>
HWY_INLINE Vector weighed(Vector mass, Vector value) {
  return hn::IfThenZeroElse(mass == hn::Zero(hn::DFromV<Vector>{}), mass * value);
}

template <class T>
void pixel_losses(T* out, LogitRow<T> row) {
  for_each_chunk<T>(row.pixels, [=](ChunkOf<T> chunk) HWY_ATTR {
    const PixelSoftmax<T, false> softmax{row, chunk};
    const auto log_sum = hn::IfThenElse(hn::IsNaN(softmax.sum()), softmax.sum(), hn::Log(TagOf<T>{}, softmax.sum()));
    auto loss = every_lane(T{0});
    for (std::int64_t c = 0; c < row.classes; ++c) loss = loss + weighed(softmax.mass(c), log_sum - softmax.kept(c));
    chunk.store(out, loss);
  });
}

template <class T>
void pixel_loss_gradients(T* out, LogitRow<T> row) {
  for_each_chunk<T>(row.pixels, [=](ChunkOf<T> chunk) HWY_ATTR {
    const PixelSoftmax<T, true> softmax{row, chunk};
    const auto inverse_sum = every_lane(T{1}) / softmax.sum();
    for (std::int64_t c = 0; c < row.classes; ++c) {
      const auto grad = weighed(softmax.total_mass(), softmax.kept(c) * inverse_sum) - softmax.mass(c);
      for (std::int64_t term = 0; term < row.terms; ++term) {
        T* sums = out + (term * row.classes + c) * row.width;
        chunk.store(sums, hn::MulAdd(every_lane(row.weights[term]), grad, chunk.load(sums)));
      }
    }
  });
}

}  // namespace renshu::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
