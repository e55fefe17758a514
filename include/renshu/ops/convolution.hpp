#pragma once

#include <cstdint>

#include <renshu/ops/batch_norm.hpp>
#include <renshu/ops/window.hpp>
#include <renshu/tensor/tensor.hpp>

namespace renshu {

/// Options of `conv2d`.
struct Conv2dOpOptions {
  Size2d stride = 1;        ///< The step between windows.
  Padding padding{};        ///< Of zeros.
  Size2d dilation = 1;      ///< The step between the elements of a window: DeepLab's atrous rate.
  std::int64_t groups = 1;  ///< Splits the channels into this many separate convolutions.
};

/// Slides `weight` [out, in / groups, height, width] over `x` [batch, in, height, width], and adds `bias` [out] if it
/// is defined.
RENSHU_API Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                         const Conv2dOpOptions& options = {});

/// Options of `conv_transpose2d`. The first four describe the convolution that is transposed.
struct ConvTranspose2dOpOptions {
  Size2d stride = 1;          ///< About the factor by which the image grows.
  Padding padding{};          ///< Cut from the output. With `Padding::same()` it has `stride` times the input's size.
  Size2d dilation = 1;        ///< The step between the elements of a window.
  std::int64_t groups = 1;    ///< Splits the channels into this many separate convolutions.
  Size2d output_padding = 0;  ///< Rows and columns added after the output: fewer than the stride or the dilation.
};

/// Spreads each pixel of `x` [batch, in, height, width] over a window, by `weight` [in, out / groups, height, width].
RENSHU_API Tensor conv_transpose2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                                   const ConvTranspose2dOpOptions& options = {});

/// `activation(conv2d(x, weight, bias, options) + residual)` in one pass. `bias` and `residual` may be undefined.
RENSHU_API Tensor activated_conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
                                   const Conv2dOpOptions& options, Activation activation, const Tensor& residual = {});

/// `conv2d(batch_norm(x, norm, norm_options), weight, {}, options)`, where the normalized images never exist whole and
/// are not kept for the gradient. The norm may have no residual.
RENSHU_API Tensor normalized_conv2d(const Tensor& x, const BatchNormTensors& norm,
                                    const BatchNormOpOptions& norm_options, const Tensor& weight,
                                    const Conv2dOpOptions& options = {});

}  // namespace renshu
