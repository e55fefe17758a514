#pragma once

#include <cstdint>

#include "backend/random_elements.hpp"

namespace renshu::backend::cuda {

template <class T>
class DropoutMask {
 public:
  DropoutMask(double rate, std::uint64_t key)
      : key_(key), threshold_(dropout_threshold(rate)), scale_(static_cast<T>(dropout_scale(rate))) {}

  /// What element `index` is multiplied by.
  RENSHU_HOST_DEVICE T operator[](std::int64_t index) const {
    if (threshold_ == 0) return scale_;
    // This is `uniform_element` without f64, at which most cards are slow.
    return static_cast<float>(random_word(key_, index) >> 8U) * 0x1p-24F < threshold_ ? T{0} : scale_;
  }

 private:
  std::uint64_t key_;
  float threshold_;
  T scale_;
};

}  // namespace renshu::backend::cuda
