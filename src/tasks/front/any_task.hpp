#pragma once

#include <string>
#include <variant>

#include <renshu/core/api.hpp>
#include <renshu/tasks/image_classification.hpp>
#include <renshu/tasks/segmentation.hpp>
#include <renshu/tasks/text_classification.hpp>

#include "tasks/front/flags.hpp"

// The ready jobs for a program that learns the task, and the options, only as it runs. Options are the flags of the
// `renshu` program as `flags::assign` takes them, and "device".
namespace renshu {

/// The task of that name, such as "segmentation". Throws ArgumentError for any other.
RENSHU_API Task parse_task(std::string_view name);

/// Does what `renshu train` does, with `options` applied to `settings`. Random numbers belong to the process, so it
/// throws ArgumentError while another call is running.
RENSHU_API Evaluation train_task(Task task, const flags::Values& options, TrainSettings settings = {});

/// Does what `renshu check` does.
RENSHU_API DataCheck check_task(Task task, const flags::Values& options);

/// A trained model of any task.
struct TrainedModel {
  Task task;                                                           ///< Which of the three `predictor` holds.
  std::variant<ImageClassifier, Segmenter, TextClassifier> predictor;  ///< The model.
  TextDataOptions table{};                                             ///< What the options say of tables of texts.
};

/// Opens a run's folder, a saved model or a Hub id, with the options that `renshu predict` has for its task.
RENSHU_API TrainedModel load_trained_model(const std::string& name, const flags::Values& options = {});

/// Does what `renshu eval` does. `options` say how tables and masks are read.
RENSHU_API Evaluation evaluate_trained_model(const TrainedModel& model, const std::filesystem::path& data,
                                             const std::string& split, const flags::Values& options);

}  // namespace renshu
