#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <renshu/tasks/text_classification.hpp>
#include <renshu/text/text_encoder.hpp>

#include "tasks/settings_file.hpp"
#include "tasks/text_scores.hpp"

// Checking the settings of a text training, and filling in their defaults as the data and the model become known.
namespace renshu::tasks {

/// The "metric" that keeps the last model and not the best.
inline constexpr std::string_view keep_last_model = "last";

struct TextSettings {
  TrainSettings run;
  TextTrainOptions own;
  std::int64_t total_steps = 0;
};

/// Throws for what no data or model could make right.
TextSettings checked_text_settings(const TrainSettings& settings, const TextTrainOptions& options);
/// Settles the batch size, the steps of the run and of its warm-up, and the metric of the best model.
void fit_to_data(TextSettings& settings, const TextData& data, const TextScoring& scoring);
/// Settles the length, and checks the layers to freeze.
void fit_to_model(TextSettings& settings, const TextEncoderConfig& config);

DataPaths paths_of(const TextSettings& settings);
/// As `TrainingJob::own_settings`.
SettingsFile own_settings_file(const TextSettings& settings);
/// As `TrainingJob::fixed_settings`.
std::map<std::string, std::string> fixed_settings(const TextSettings& settings, const std::vector<std::string>& labels,
                                                  const TextEncoderConfig& config);

}  // namespace renshu::tasks
