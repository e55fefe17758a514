// The operators that rewrites and TensorFlow's assertions need. No shape is known when a pattern is fused, so each
// falls back on the plain ops that it stands for where its tensors do not suit the fused kernel.

#include <array>

#include <renshu/core/error.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/attention.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/matmul.hpp>
#include <renshu/ops/normalization.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/softmax.hpp>
#include <renshu/ops/unary.hpp>

#include "core/format.hpp"
#include "core/geometry.hpp"
#include "graph/operators/convolution.hpp"
#include "graph/operators/families.hpp"
#include "io/readable_text.hpp"

namespace renshu::graph {
namespace {

/// The first input, provided that the second is true throughout: TensorFlow's Assert.
Tensor checked_value(Call& call) {
  const Tensor& condition = call.at(1);
  if (condition.device() != Device::meta() && !all(condition).item<bool>()) {
    detail::fail<ArgumentError>("an assertion of the graph fails: {}",
                                detail::readable(call.node.text("message", ""), 500));
  }
  return call.at(0);
}

/// Inputs: those of Conv, and a residual.
Tensor fused_convolution(Call& call) {
  const std::string_view name = call.node.text("activation", "");
  const Activation clamped = name == "relu6" ? Activation::relu6 : Activation::relu;
  return convolve(call, name.empty() ? Activation::none : clamped, call.optional(3));
}

/// Inputs: x, a scale, a shift, and what is added to x first.
Tensor fused_layer_norm(Call& call) {
  Tensor x = call[0];
  const Tensor weight = call.optional(1);
  const Tensor bias = call.optional(2);
  const Tensor branch = call.optional(3);
  const std::vector<std::int64_t> axes = call.node.integers("axes");
  const double eps = call.node.real("epsilon", 0);
  const auto suits_kernel = [&] {
    const auto is_row = [&](const Tensor& row) {
      return !row.defined() || (row.dtype() == x.dtype() && row.shape() == Shape{x.size(-1)});
    };
    return axes.size() == 1 && detail::normalize_axis(axes[0], x.shape()) == x.rank() - 1 && is_row(weight) &&
           is_row(bias);
  };
  if (branch.defined()) {
    if (branch.shape() == x.shape() && suits_kernel())
      return residual_layer_norm(x, branch, weight, bias, {.eps = eps});
    x = x + branch;
  }
  if (suits_kernel()) return layer_norm(x, weight, bias, eps);
  const Tensor centred = x - mean(x, Axes{axes}, true);
  x = centred * rsqrt(mean(square(centred), Axes{axes}, true) + eps);
  if (weight.defined()) x = x * weight;
  return bias.defined() ? x + bias : x;
}

/// Whether the tensors are [batch, heads, length, size], or that without heads, with nothing to broadcast but the mask.
bool suits_attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask) {
  if ((query.rank() != 3 && query.rank() != 4) || key.shape() != value.shape() || key.rank() != query.rank() ||
      query.numel() == 0 || key.numel() == 0) {
    return false;
  }
  Shape expected = key.shape();
  expected[-2] = query.size(-2);
  if (expected != query.shape()) return false;
  expected[-1] = key.size(-2);
  return !mask.defined() || (!mask.requires_grad() && broadcast_shapes(mask.shape(), expected) == expected);
}

Tensor attend_by_heads(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask, double scale) {
  if (query.rank() == 3) {
    const Tensor headed = mask.defined() && mask.rank() == 3 ? mask.unsqueeze(1) : mask;
    return attention(query, key, value, {.scale = scale, .mask = headed});
  }
  // These undo the views that cut the heads apart, so nothing is copied.
  const auto joined = [](const Tensor& heads) { return heads.transpose(1, 2).flatten(2); };
  const AttentionOptions options{.heads = query.size(1), .scale = scale, .mask = mask};
  return attention(joined(query), joined(key), joined(value), options)
      .reshape(query.transpose(1, 2).shape())
      .transpose(1, 2);
}

/// Inputs: the queries, the transposed keys, the values, a mask, and factors of the queries and of the keys.
Tensor fused_attention(Call& call) {
  double scale = call.node.real("scale", 1);
  const auto scaled = [&](std::size_t input, std::size_t factor) {
    if (!call.has(factor)) return call[input];
    const Tensor& number = call.at(factor);
    if (number.numel() != 1 || number.rank() > 1 || number.device() != Device::cpu() || number.requires_grad()) {
      return call[input] * call[factor];
    }
    scale *= number.item();
    return call[input];
  };
  const Tensor query = scaled(0, 4);
  const Tensor keys = scaled(1, 5);
  const Tensor mask = call.optional(3);
  const std::int64_t axis = call.node.integer("axis");
  if (keys.rank() > 1 && (axis == -1 || axis == query.rank() - 1) &&
      suits_attention(query, keys.transpose(), call[2], mask)) {
    return attend_by_heads(query, keys.transpose(), call[2], mask, scale);
  }
  Tensor scores = matmul(query, keys) * scale;
  if (mask.defined()) scores = scores + mask;
  const Tensor weights = softmax(scores, detail::normalize_axis(axis, scores.shape()));
  return matmul(call.node.integer("guarded") != 0 ? where(is_nan(weights), 0, weights) : weights, call[2]);
}

constexpr std::array own_table{
    Operator{.name = "renshu.Attention", .run = fused_attention},
    Operator{"renshu.Checked", checked_value, 2, 2, "message"},
    Operator{.name = "renshu.Conv", .run = fused_convolution},
    Operator{.name = "renshu.LayerNorm", .run = fused_layer_norm},
    Operator{.name = "renshu.Linear", .run = [](Call& call) { return linear(call[0], call[1], call.optional(2)); }},
    Operator{.name = "renshu.Silu", .run = [](Call& call) { return silu(call[0]); }},
};

}  // namespace

std::span<const Operator> own_operators() { return own_table; }

}  // namespace renshu::graph
