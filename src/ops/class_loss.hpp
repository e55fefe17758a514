#pragma once

#include <cstdint>
#include <limits>

#include <renshu/ops/loss.hpp>

// What `cross_entropy` and `resized_cross_entropy` share.
namespace renshu::detail {

/// The label that counts for nothing, or else one that cannot occur.
inline std::int64_t ignored_label(const CrossEntropyOptions& options) {
  return options.ignore_label.value_or(std::numeric_limits<std::int64_t>::min());
}

void check_class_options(const CrossEntropyOptions& options, std::int64_t classes);

/// Joins one loss per label as the options say.
class LossReduction {
 public:
  /// The losses are of `dtype`.
  LossReduction(const Tensor& labels, const CrossEntropyOptions& options, DType dtype);
  Tensor forward(const Tensor& losses) const;
  /// The gradient of each loss, contiguous.
  Tensor backward(const Tensor& grad) const;

 private:
  Shape shape_;
  DType dtype_;
  Reduction reduction_;
  Tensor divisor_;
};

}  // namespace renshu::detail
