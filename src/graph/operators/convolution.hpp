#pragma once

#include <string_view>

#include <renshu/ops/batch_norm.hpp>

#include "graph/operator.hpp"

namespace renshu::graph {

inline constexpr std::string_view conv_attributes = "auto_pad dilations group kernel_shape pads strides";

/// `activation(Conv + residual)`, of the call's first three inputs and its node's attributes. The residual broadcasts,
/// and may be undefined.
Tensor convolve(Call& call, Activation activation, const Tensor& residual);

}  // namespace renshu::graph
