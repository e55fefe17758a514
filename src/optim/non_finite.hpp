#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <renshu/nn/module.hpp>

namespace renshu::detail {

/// "NaN" or "infinite" if any element is; otherwise, and on the meta device, empty.
std::string_view non_finite_kind(const Tensor& tensor);

/// The parameters of `model` that have a gradient.
std::vector<NamedTensor> parameters_with_gradients(const Module& model);
/// The norm of each one's gradient, on the device of the first.
Tensor gradient_norms(const std::vector<NamedTensor>& parameters);
/// The norm of all their gradients together. There must be at least one.
Tensor gradient_norm(const std::vector<NamedTensor>& parameters);
/// What is wrong with the first gradient that is not finite, if one is not. `norm` spares a sound step the search.
std::optional<std::string> gradient_problem(const std::vector<NamedTensor>& parameters, const Tensor& norm);

/// Throws a NonFiniteError about `problem`, with what this thread's NonFiniteWatch has seen.
[[noreturn]] void fail_not_finite(std::int64_t step, std::string_view problem);

}  // namespace renshu::detail
