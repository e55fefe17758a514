#include "optim/step_checks.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <renshu/ops/comparison.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/op.hpp>

#include "backend/cards.hpp"
#include "core/format.hpp"
#include "optim/non_finite.hpp"
#include "tensor/deferred_checks.hpp"
#include "tensor/observers.hpp"

namespace renshu::detail {
namespace {

/// The gradients are gone by now, so one that is merely huge cannot be told from one that is infinite.
std::string problem_behind(const std::vector<double>& norms, const std::vector<std::string>& names) {
  const auto bad = std::ranges::find_if_not(norms, [](double norm) { return std::isfinite(norm); });
  if (bad == norms.end()) return "the gradients are too large to have a finite norm";
  return format("the gradient of '{}' is {}", names[static_cast<std::size_t>(bad - norms.begin())],
                std::isnan(*bad) ? "NaN" : "infinite, or too large to have a finite norm");
}

}  // namespace

void check_loss(std::int64_t step, const Tensor& loss) {
  const auto check = [step](const Tensor& value) {
    if (const std::string_view kind = non_finite_kind(value); !kind.empty()) {
      fail_not_finite(step, format("the loss is {}", kind));
    }
  };
  if (!defers_checks(loss.device())) {
    check(loss);
    return;
  }
  const HiddenOps hidden;
  const Tensor value = loss.detach().reshape({}).clone();
  defer_check(~is_finite(value), [check, value](const std::string& /*place*/) { check(value); });
}

Tensor checked_gradient_norm(std::int64_t step, const std::vector<NamedTensor>& parameters) {
  if (!defers_checks(parameters.front().tensor.device())) {
    Tensor total = gradient_norm(parameters);
    if (const auto problem = gradient_problem(parameters, total)) fail_not_finite(step, *problem);
    return total;
  }
  Op op{"gradient_norm", {}};
  const Tensor norms = gradient_norms(parameters);
  const Tensor total = norm(norms);
  std::vector<std::string> names(parameters.size());
  std::ranges::transform(parameters, names.begin(), &NamedTensor::name);
  defer_check(~is_finite(total), [step, norms, names = std::move(names)](const std::string& /*place*/) {
    fail_not_finite(step, problem_behind(norms.to_vector<double>(), names));
  });
  return op.finish(total);
}

Tensor scale_unless_failed(std::int64_t step, const Tensor& scale, const Tensor& norm) {
  const Tensor failed = backend::is_card(norm.device()) ? failure_up_to_step(norm.device(), step) : Tensor{};
  if (!failed.defined()) return scale;
  const HiddenOps hidden;
  return where(failed, std::numeric_limits<double>::quiet_NaN(), scale.defined() ? TensorOrScalar{scale} : 1.0);
}

}  // namespace renshu::detail
