#pragma once

#include <renshu/tensor/op.hpp>

#include "backend/image_kernel_types.hpp"

namespace renshu::detail {

/// Lets `conv2d` and `linear` keep beside `weight` whatever form of it they run fastest on, where they record no
/// gradient. It marks this tensor and the copies of its handle, but not its views, and must come before threads share
/// it. A form is made at its first use, is counted among the weights, and is dropped when the weight is written.
void keep_packed(const Tensor& weight);

/// Whether `op` should call `convolve_packed` with this weight.
bool runs_packed(const Op& op, const Tensor& weight);

/// Writes activation(convolution + bias + residual) to `out`. The images are as `to_pixels` gives them, and the weight
/// is that of `conv2d`, or of `linear` for a pointwise `shape`.
void convolve_packed(const Tensor& out, const Tensor& input, const Tensor& weight, const backend::Convolution& shape,
                     const Tensor& bias, const Tensor& residual = {}, backend::Bounds activation = {});

}  // namespace renshu::detail
