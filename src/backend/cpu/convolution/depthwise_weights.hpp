#pragma once

#include <algorithm>
#include <cstdint>

#include "backend/cpu/convolution/methods.hpp"
#include "backend/cpu/routines.hpp"
#include "backend/cpu/workers.hpp"

// A depthwise weight and its gradient as taps want them: [window, channels].
namespace renshu::backend::cpu {

template <class T>
void transpose_taps(T* out, const T* in, std::int64_t rows, std::int64_t columns) {
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) out[column * rows + row] = in[row * columns + column];
  }
}

template <class T>
class TapWeights {
 public:
  explicit TapWeights(const ConvolutionArrays& arrays) : weights_(arrays.weight.numel()) {
    transpose_taps(weights_[0], arrays.weight.as<T>(), arrays.shape.groups,
                   arrays.weight.numel() / arrays.shape.groups);
  }

  const T* data() const { return weights_[0]; }

 private:
  Scratch<T> weights_;
};

/// Each row of an image is summed apart, which keeps the rounding error small.
template <class T>
class TapSums {
 public:
  TapSums(const ConvolutionArrays& arrays, std::int64_t parts)
      : size_(arrays.weight.numel()), parts_(parts), rows_(size_, parts), totals_(size_, parts) {
    for (std::int64_t part = 0; part < parts; ++part) {
      std::fill_n(rows_[part], size_, T{0});
      std::fill_n(totals_[part], size_, T{0});
    }
  }

  T* row(std::int64_t part) const { return rows_[part]; }
  void end_row(std::int64_t part) const {
    add(totals_[part], rows_[part]);
    std::fill_n(rows_[part], size_, T{0});
  }
  /// Call it once, when all parts are done.
  void write(const View& weight_grad) const {
    for (std::int64_t part = 1; part < parts_; ++part) add(totals_[0], totals_[part]);
    transpose_taps(weight_grad.as<T>(), totals_[0], size_ / weight_grad.shape[0], weight_grad.shape[0]);
  }

 private:
  void add(T* total, const T* term) const { Routines<T>::binary(BinaryKind::add, total, total, term, size_); }

  std::int64_t size_;
  std::int64_t parts_;
  Scratch<T> rows_;
  Scratch<T> totals_;
};

}  // namespace renshu::backend::cpu
