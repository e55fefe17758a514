#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include <renshu/ops/batch_norm.hpp>
#include <renshu/tensor/op.hpp>

#include "backend/image_kernel_types.hpp"
#include "ops/norm_link.hpp"
#include "ops/shared_statistics.hpp"

namespace renshu::detail {

backend::Bounds bounds_of(Activation activation);
std::string_view name_of(Activation activation);

/// Throws unless `residual` is undefined, or has this shape and dtype.
void check_residual(const Tensor& residual, const Shape& shape, DType dtype);

/// Throws unless `vector` is undefined, or is [channels] of the dtype of `x`.
void check_per_channel(const Tensor& vector, std::string_view name, std::int64_t channels, const Tensor& x);

/// A batch norm whose statistics are known: what `batch_norm` and `normalized_conv2d` share. Rows are contiguous, end
/// in the channels, and are of the dtype that kernels compute in.
class FittedNorm {
 public:
  /// Checks the tensors against `x`, of which `rows` is a view or copy, and updates the running statistics.
  FittedNorm(const Tensor& x, const Tensor& rows, const BatchNormTensors& tensors, const BatchNormOpOptions& options);

  backend::ChannelNorm arguments() const;
  Tensor apply(const Tensor& rows, const Tensor& residual = {}) const;

  /// Sets the gradients of the op's inputs `weight_input` and the next, the bias, and writes `input_grad` if it is
  /// defined. The last two are as in `backend::BatchNormGradient`.
  void backward(Backward& back, std::size_t weight_input, const Tensor& input_grad, const Tensor& grad,
                const Tensor& rows, const Tensor& result = {}, const Tensor& residual_grad = {}) const;
  /// The same for what `ChainKernels::backward` has written.
  void finish_backward(Backward& back, std::size_t weight_input, const Tensor& input_grad,
                       const Tensor& parameter_grads, const Tensor& rows) const;

 private:
  std::shared_ptr<NormLink> link_;  ///< With the convolution that made the input, or null.
  Tensor coefficients_;
  Activation activation_;
  bool from_batch_;
  std::optional<SharedStatistics> shared_;  ///< With it the kernels take the statistics for given.
};

}  // namespace renshu::detail
