
#include <renshu/train/extensions/fail_on_non_number.hpp>
#include <renshu/train/trainer.hpp>

#include "core/format.hpp"
#include "optim/non_finite.hpp"
#include "tensor/deferred_checks.hpp"
#include "train/batch_loss.hpp"
#include "train/non_finite.hpp"

namespace renshu {

std::optional<std::string> detail::find_non_finite_parameter(const StandardUpdater& updater) {
  for (const auto& [model_name, model] : updater.models()) {
    for (const auto& [name, parameter] : model->named_parameters()) {
      if (non_finite_kind(parameter).empty()) continue;
      return detail::format("the parameter '{}' of the model '{}' is not finite", name, model_name);
    }
  }
  return std::nullopt;
}

void detail::raise_deferred_failures(const StandardUpdater& updater) {
  for (const auto& [name, model] : updater.models()) raise_deferred_failure(device_of_model(*model));
}

void FailOnNonNumber::run(Trainer& trainer) {
  if (const auto problem = detail::find_non_finite_parameter(trainer.updater())) {
    detail::fail<NonFiniteError>("training has diverged: by iteration {}, {}; try a lower learning rate",
                                 trainer.iteration(), *problem);
  }
}

}  // namespace renshu
