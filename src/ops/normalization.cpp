#include <algorithm>

#include <renshu/ops/normalization.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "core/geometry.hpp"
#include "ops/checks.hpp"
#include "tensor/launch.hpp"

namespace renshu {
namespace {

using backend::Backend;
using detail::fail;
using detail::view_of;

// Rows are summed into the parameters' gradients in groups, whose number must not depend on the thread count.
constexpr std::int64_t rows_per_group = 32;
constexpr std::int64_t max_groups = 64;

/// The shape of the normalized axes.
Shape checked_features(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  detail::check_floating(x, "input");
  if (x.rank() == 0) fail<ShapeError>("the input has no axis to normalize");
  const Tensor& either = weight.defined() ? weight : bias;
  const int axes = either.defined() ? std::clamp(either.rank(), 1, x.rank()) : 1;
  const Shape features = detail::subshape(x.shape(), x.rank() - axes, x.rank());
  for (const auto& [parameter, name] : {std::pair{weight, "weight"}, std::pair{bias, "bias"}}) {
    if (!parameter.defined()) continue;
    if (parameter.shape() != features) {
      fail<ShapeError>("the {} has shape {}, but the input {} ends in {}", name, parameter.shape(), x.shape(),
                       features);
    }
    detail::check_same_dtype(x, "input", parameter, name);
  }
  return features;
}

/// What a layer norm's input is the sum of, beside the residual. Inputs 3 and 4 of the op are its tensors.
struct Branch {
  Tensor values{};
  Tensor bias{};
  double dropout = 0;
};

Tensor finish_layer_norm(Op& op, const Tensor& x, const Tensor& weight, const Tensor& bias, double eps,
                         const Branch& branch) {
  if (!(eps >= 0)) fail<ArgumentError>("eps must not be negative, but is {}", eps);
  const Shape features = checked_features(x, weight, bias);
  const std::int64_t width = features.numel();
  const std::int64_t rows = detail::subshape(x.shape(), 0, x.rank() - features.rank()).numel();
  const auto packed_if_any = [](const Tensor& tensor, const Shape& shape) {
    return tensor.defined() ? detail::packed_for_compute(tensor, shape) : tensor;
  };

  const bool has_branch = branch.values.defined();
  const Tensor residual = detail::packed_for_compute(x, {rows, width});
  const Tensor branch_values = packed_if_any(branch.values, {rows, width});
  const Tensor branch_bias = packed_if_any(branch.bias, {width});
  const std::uint64_t key = branch.dropout > 0 ? next_random_stream("dropout").key() : 0;
  const Tensor in = has_branch ? empty_like(residual) : residual;
  const auto vector_or = [&](const Tensor& parameter, double value) {
    return parameter.defined() ? detail::packed_for_compute(parameter, {width})
                               : full({width}, value, in.dtype(), in.device());
  };
  const Tensor scale = vector_or(weight, 1);
  const Tensor moments = empty({rows, 2}, in.dtype(), in.device());
  const Tensor out = empty(in.shape(), in.dtype(), in.device());
  detail::launch(
      &Backend::layer_norm, out, backend::LayerNorm{view_of(in), view_of(scale), view_of(moments)},
      backend::ResidualSum{view_of(residual), view_of(branch_values), view_of(branch_bias), branch.dropout, key},
      vector_or(bias, 0), eps);

  return op.finish(out.reshape(x.shape()).to(x.dtype()), [input = Saved{in}, scale = Saved{scale}, moments, features,
                                                          has_branch, rate = branch.dropout, key](Backward& back) {
    const Tensor input_grad = empty(input->shape(), input->dtype(), input->device());
    const Tensor branch_grad = has_branch ? empty_like(input_grad) : Tensor{};
    const Tensor partial = empty(
        {std::min(detail::ceil_div(input->size(0), rows_per_group), max_groups), has_branch ? 3 : 2, input->size(1)},
        input->dtype(), input->device());
    detail::launch(&Backend::layer_norm_backward, input_grad, partial,
                   detail::packed_for_compute(back.grad(), input->shape()),
                   backend::LayerNorm{view_of(*input), view_of(*scale), view_of(moments)},
                   backend::ResidualSum{.branch = view_of(branch_grad), .dropout = rate, .key = key});
    const Tensor parameter_grads = sum(partial, 0);
    back.set(0, input_grad.reshape(back.grad().shape()));
    back.set(1, parameter_grads[0].reshape(features));
    back.set(2, parameter_grads[1].reshape(features));
    if (!has_branch) return;
    back.set(3, branch_grad.reshape(back.grad().shape()));
    back.set(4, parameter_grads[2].reshape(features));
  });
}

}  // namespace

Tensor layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, double eps) {
  Op op{"layer_norm", {x, weight, bias}, {{"eps", eps}}};
  return finish_layer_norm(op, x, weight, bias, eps, {});
}

Tensor residual_layer_norm(const Tensor& x, const Tensor& branch, const Tensor& weight, const Tensor& bias,
                           const ResidualLayerNormOptions& options) {
  Op op{"residual_layer_norm",
        {x, weight, bias, branch, options.branch_bias},
        {{"eps", options.eps}, {"dropout", options.dropout}}};
  detail::check_dropout_rate(options.dropout);
  if (branch.shape() != x.shape()) {
    fail<ShapeError>("the branch has shape {}, but the input has {}", branch.shape(), x.shape());
  }
  detail::check_same_dtype(x, "input", branch, "branch");
  if (options.branch_bias.defined()) {
    if (const Shape features = checked_features(x, weight, bias); options.branch_bias.shape() != features) {
      fail<ShapeError>("the branch's bias has shape {}, but the input {} ends in {}", options.branch_bias.shape(),
                       x.shape(), features);
    }
    detail::check_same_dtype(x, "input", options.branch_bias, "branch's bias");
  }
  return finish_layer_norm(op, x, weight, bias, options.eps,
                           {.values = branch, .bias = options.branch_bias, .dropout = options.dropout});
}

}  // namespace renshu
