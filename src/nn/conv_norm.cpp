#include <renshu/nn/conv_norm.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/autograd.hpp>

#include "core/format.hpp"
#include "ops/norm_link.hpp"

namespace renshu {

ConvNorm::ConvNorm(Conv2d& conv, BatchNorm& norm, Activation activation)
    : conv_(&conv), norm_(&norm), activation_(activation) {
  if (conv.bias.defined()) {
    detail::fail<ArgumentError>("a batch norm would cancel the convolution's bias; make that with {{.bias = false}}");
  }
  if (conv.weight.size(0) != norm.weight.size(0)) {
    detail::fail<ArgumentError>("the convolution gives {} channels, but the batch norm takes {}", conv.weight.size(0),
                                norm.weight.size(0));
  }
}

Tensor ConvNorm::chain(std::span<const ConvNorm> units, const Tensor& x, const Tensor& residual) {
  if (units.empty()) detail::fail<ArgumentError>("a chain needs at least one unit");
  detail::NormLinkScope links;
  Tensor value = x;
  const ConvNorm* unfinished = nullptr;  // the unit whose norm `value` still lacks
  const auto finish = [&](const Tensor& addend) {
    if (unfinished != nullptr) value = unfinished->norm_->activated(value, unfinished->activation_, addend);
    unfinished = nullptr;
  };
  for (const ConvNorm& unit : units) {
    links.expect_statistics(unit.norm_->couples_examples());
    if (unit.can_fold()) {
      finish({});
      value = unit.folded(value, &unit == &units.back() ? residual : Tensor{});
    } else {
      value = unfinished != nullptr ? unit.convolve_after(*unfinished, value) : (*unit.conv_)(value);
      unfinished = &unit;
    }
  }
  finish(residual);
  return value;
}

bool ConvNorm::can_fold() const { return !norm_->couples_examples() && !is_grad_enabled(); }

Tensor ConvNorm::folded(const Tensor& x, const Tensor& residual) const {
  Tensor weight;
  Tensor bias;
  {
    const BatchNorm::CallScope scope{*norm_};
    const Tensor scale = norm_->weight * rsqrt(norm_->running_var + norm_->options_.eps);
    weight = conv_->weight * scale.reshape({-1, 1, 1, 1});
    bias = norm_->bias - norm_->running_mean * scale;
  }
  const Conv2d::CallScope scope{*conv_};
  return activated_conv2d(x, weight, bias, conv_->options_, activation_, residual);
}

Tensor ConvNorm::convolve_after(const ConvNorm& previous, const Tensor& unnormalized) const {
  const Conv2d::CallScope scope{*conv_};
  return normalized_conv2d(unnormalized, previous.norm_->tensors(),
                           previous.norm_->options_for(previous.activation_, {}), conv_->weight, conv_->options_);
}

}  // namespace renshu
