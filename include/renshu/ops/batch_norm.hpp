#pragma once

#include <cstdint>

#include <renshu/tensor/tensor.hpp>

namespace renshu {

/// The functions that a norm or a convolution applies at no cost.
enum class Activation : std::uint8_t { none, relu, relu6 };

/// The state of a batch norm, each [channels].
struct BatchNormTensors {
  Tensor weight{};        ///< The scale, or undefined for 1.
  Tensor bias{};          ///< The shift, or undefined for 0.
  Tensor running_mean{};  ///< Updated in place in training, where it may also be undefined.
  Tensor running_var{};   ///< Likewise. It averages the unbiased variance.
};

/// Options of `batch_norm`.
struct BatchNormOpOptions {
  /// Uses the batch's own statistics. Where a channel has only one value, as in a pooled batch of one, there are none:
  /// the running ones are then used, and left as they are.
  bool training = false;
  double momentum = 0.1;                     ///< The weight of this batch in the running statistics.
  double eps = 1e-5;                         ///< Added to the variance.
  Activation activation = Activation::none;  ///< Applied last.
  Tensor residual{};                         ///< Added before the activation. It has the input's shape.
};

/// Normalizes each channel of `x` [batch, channels, ...] over all other axes, then scales and shifts it.
RENSHU_API Tensor batch_norm(const Tensor& x, const BatchNormTensors& tensors, const BatchNormOpOptions& options = {});

}  // namespace renshu
