#pragma once

#include <renshu/tensor/tensor.hpp>

namespace renshu {

/// Scales the last axes of `x` to mean 0 and variance 1, then multiplies by `weight` and adds `bias`. Both are
/// optional. Their shape says which axes are meant; with neither, it is the last one.
RENSHU_API Tensor layer_norm(const Tensor& x, const Tensor& weight = {}, const Tensor& bias = {}, double eps = 1e-5);

/// Options of `residual_layer_norm`.
struct ResidualLayerNormOptions {
  Tensor branch_bias{};  ///< Added to the branch first, so that the layer which made the branch need not.
  double dropout = 0;    ///< The rate at which the branch is dropped. Pass 0 outside training.
  double eps = 1e-5;     ///< Added to the variance.
};

/// `layer_norm(x + dropout(branch + branch_bias), weight, bias)` in one pass over memory: the end of a residual block.
RENSHU_API Tensor residual_layer_norm(const Tensor& x, const Tensor& branch, const Tensor& weight, const Tensor& bias,
                                      const ResidualLayerNormOptions& options = {});

/// Scales each of `groups` runs of channels, in each example of `x` [batch, channels, ...], to mean 0 and variance 1.
/// It then multiplies by `weight` and adds `bias`, which are [channels] and optional.
RENSHU_API Tensor group_norm(const Tensor& x, std::int64_t groups, const Tensor& weight = {}, const Tensor& bias = {},
                             double eps = 1e-5);

}  // namespace renshu
