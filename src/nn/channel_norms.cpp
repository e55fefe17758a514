#include <renshu/nn/batch_norm.hpp>
#include <renshu/nn/group_norm.hpp>
#include <renshu/ops/normalization.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"

namespace renshu {

BatchNorm::BatchNorm(std::int64_t channels, const BatchNormOptions& options) : options_(options) {
  if (channels < 1) detail::fail<ArgumentError>("BatchNorm needs at least 1 channel, but got {}", channels);
  weight = add_parameter("weight", ones({channels}));
  bias = add_parameter("bias", zeros({channels}));
  running_mean = add_buffer("running_mean", zeros({channels}));
  running_var = add_buffer("running_var", ones({channels}));
}

BatchNormTensors BatchNorm::tensors() const { return {weight, bias, running_mean, running_var}; }

BatchNormOpOptions BatchNorm::options_for(Activation activation, const Tensor& residual) const {
  return {.training = couples_examples(),
          .momentum = options_.momentum,
          .eps = options_.eps,
          .activation = activation,
          .residual = residual};
}

Tensor BatchNorm::forward(const Tensor& x) { return batch_norm(x, tensors(), options_for(Activation::none, {})); }

Tensor BatchNorm::activated(const Tensor& x, Activation activation, const Tensor& residual) {
  const CallScope scope{*this};
  return batch_norm(x, tensors(), options_for(activation, residual));
}

void freeze_batch_norm(Module& module, bool frozen) {
  for (const NamedModule& part : module.named_modules()) {
    if (auto* norm = dynamic_cast<BatchNorm*>(part.module)) norm->freeze_statistics(frozen);
  }
}

GroupNorm::GroupNorm(std::int64_t groups, std::int64_t channels, double eps) : groups_(groups), eps_(eps) {
  if (channels < 1 || groups < 1 || channels % groups != 0) {
    detail::fail<ArgumentError>("GroupNorm cannot split {} channels into {} groups", channels, groups);
  }
  weight = add_parameter("weight", ones({channels}));
  bias = add_parameter("bias", zeros({channels}));
}

Tensor GroupNorm::forward(const Tensor& x) { return group_norm(x, groups_, weight, bias, eps_); }

}  // namespace renshu
