#pragma once

#include <string_view>

#include <renshu/train/trainer.hpp>

#include "tasks/job.hpp"
#include "train/front/one_class_warning.hpp"

namespace renshu::tasks {

/// Writes what a run leaves once its trainer has ended, and returns the evaluation of its model.
Evaluation write_results(const TrainSettings& settings, const TrainingJob& job, Trainer& trainer);

/// Logs `one_class_warning`, if there is one. A segmentation's pixel accuracy can look good all the same.
void warn_of_one_class(const Evaluation& evaluation);

/// The metrics whose keys start with `prefix`, without it.
Metrics metrics_under(const Metrics& metrics, std::string_view prefix);

}  // namespace renshu::tasks
