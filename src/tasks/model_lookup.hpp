#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include <renshu/io/model_files.hpp>

#include "tasks/model_config.hpp"

// From what a user has typed for a model to its files.
namespace renshu::tasks {

/// Whether `name` is that of a built-in model, such as "mlp". Any other is taken as a path or a Hub id.
bool is_built_in_model(std::string_view name);

/// Whether a name is no path, and has the form of a Hub id.
bool is_hub_id(const std::string& name);

/// Throws ArgumentError, with what to do instead, if a name is that of a graph.
void refuse_graph(const std::string& name);

/// A model's name in a form that means the same from any folder, even once its files have gone.
std::string absolute_unless_hub_id(const std::string& name);

/// A starting model without the folders above it, which change when a run is taken to another machine.
std::string without_place(const std::filesystem::path& model);

/// Whether a name means a checkpoint of TensorFlow's, and no model or run that has one beside it.
bool is_tensorflow_checkpoint(const std::string& name);

/// The files of a run's model, a saved model or a Hub id.
ModelFiles files_of_model(const std::string& name, const HubOptions& hub);

/// The steps behind a snapshot, as its name tells.
std::int64_t iteration_of_snapshot(const std::filesystem::path& snapshot);

/// What a job has noted in a snapshot under `name`. Nothing if it has not, or if the file is no sound snapshot.
std::optional<std::string> note_in(const std::filesystem::path& snapshot, std::string_view name);
/// The note that holds `TrainingJob::model_config`.
inline constexpr std::string_view model_config_note = "config";

/// The config.json of a run, a snapshot, a saved model or a Hub id. Bare weights have none, nor has a missing path.
std::optional<ModelConfig> config_of_model(const std::string& name, const HubOptions& hub);

}  // namespace renshu::tasks
