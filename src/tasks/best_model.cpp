#include "tasks/best_model.hpp"

#include <cmath>

#include <renshu/train/trainer.hpp>

#include "core/front/activity.hpp"
#include "tasks/messages.hpp"
#include "tasks/model_config.hpp"
#include "tasks/run_folder.hpp"

namespace renshu::tasks {

namespace fs = std::filesystem;

void BestModel::initialize(Trainer& trainer) {
  const fs::path folder = trainer.out() / run_file::model_folder;
  // A later one was saved just before the run was killed, and will be met again.
  if (iteration_of_model(folder) >= iteration_) return;
  if (const fs::path other = resumed_run_ / run_file::model_folder;
      !resumed_run_.empty() && iteration_of_model(other) == iteration_) {
    copy_model(other, folder);
    return;
  }
  warn(fmt::format("the best model so far, that of step {}, is not in {}; the best from now on will be kept there",
                   iteration_, folder.string()));
  iteration_ = 0;
}

void BestModel::run(Trainer& trainer) {
  const auto reported = [&](const std::string& metric) {
    const auto found = trainer.observation().find("validation/main/" + metric);
    return found == trainer.observation().end() ? std::nan("") : found->second.value.item();
  };
  // A model that has diverged still has an accuracy.
  if (!std::isfinite(reported("loss"))) return;
  const double value = reported(metric_);
  const bool is_better = metric_ == "loss" ? value < best_ : value > best_;
  if (has_saved() && !is_better) return;

  const PhaseScope phase{Phase::saving};
  // In a finished run that is trained further, these would describe another model.
  for (const std::string_view name : {run_file::results, run_file::report}) remove_file(trainer.out() / name);
  save_(trainer.out() / run_file::model_folder, trainer.iteration());
  best_ = value;
  iteration_ = trainer.iteration();
}

void BestModel::serialize(Archive archive) {
  archive("value", best_);
  archive("iteration", iteration_);
}

std::int64_t iteration_of_model(const fs::path& folder) {
  if (!is_present(folder / run_file::model_weights)) return 0;
  try {
    return ModelConfig{folder / run_file::model_config}.own_keys().get<std::int64_t>("iteration");
  } catch (const InputError&) {
    return 0;
  }
}

}  // namespace renshu::tasks
