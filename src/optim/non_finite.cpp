#include "optim/non_finite.hpp"

#include <cmath>

#include <renshu/ops/joining.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/op.hpp>

#include "core/format.hpp"
#include "tensor/observers.hpp"

namespace renshu::detail {

std::string_view non_finite_kind(const Tensor& tensor) {
  if (!tensor.defined() || !is_floating(tensor.dtype()) || tensor.device() == Device::meta()) return {};
  const NoGrad no_grad;
  const HiddenOps hidden;
  // A sum needs no temporary, and is finite only if every element is.
  if (std::isfinite((tensor.numel() == 1 ? tensor : sum(tensor)).item()) || all(is_finite(tensor)).item<bool>())
    return {};
  return any(is_nan(tensor)).item<bool>() ? "NaN" : "infinite";
}

std::vector<NamedTensor> parameters_with_gradients(const Module& model) {
  std::vector<NamedTensor> parameters = model.named_parameters();
  std::erase_if(parameters, [](const NamedTensor& parameter) { return !parameter.tensor.grad().defined(); });
  return parameters;
}

Tensor gradient_norms(const std::vector<NamedTensor>& parameters) {
  std::vector<Tensor> norms;
  norms.reserve(parameters.size());
  for (const NamedTensor& parameter : parameters) {
    norms.push_back(norm(parameter.tensor.grad()).to(parameters.front().tensor.device()));
  }
  return stack(norms);
}

Tensor gradient_norm(const std::vector<NamedTensor>& parameters) {
  Op op{"gradient_norm", {}};
  return op.finish(norm(gradient_norms(parameters)));
}

std::optional<std::string> gradient_problem(const std::vector<NamedTensor>& parameters, const Tensor& norm) {
  if (non_finite_kind(norm).empty()) return std::nullopt;
  for (const auto& [name, parameter] : parameters) {
    const std::string_view kind = non_finite_kind(parameter.grad());
    if (!kind.empty()) return format("the gradient of '{}' is {}", name, kind);
  }
  return std::nullopt;  // only the sum of squares has overflowed
}

}  // namespace renshu::detail
