#include "tasks/model_lookup.hpp"

#include <algorithm>

#include <renshu/graph/graph_file.hpp>
#include <renshu/io/tensor_files.hpp>
#include <renshu/train/extensions/snapshot.hpp>
#include <renshu/vision/network_files.hpp>

#include "graph/front/is_graph_file.hpp"
#include "tasks/run_folder.hpp"
#include "tasks/settings_file.hpp"

namespace renshu {

namespace fs = std::filesystem;

namespace tasks {

// A mistyped path should be reported as missing, and not be sought on the Hub.
bool is_hub_id(const std::string& name) {
  const fs::path path = name;
  return path.is_relative() && std::distance(path.begin(), path.end()) == 2 && path.has_filename() &&
         !is_present(*path.begin());
}

void refuse_graph(const std::string& name) {
  if (!is_graph_file(name) || is_hub_id(name)) return;
  throw ArgumentError{
      fmt::format("{} is an ONNX or TensorFlow graph, and no model of a task; `renshu run` and a Session run it on "
                  "arrays, and rs::Graph trains it",
                  name)};
}

std::string absolute_unless_hub_id(const std::string& name) {
  if (name.empty() || is_hub_id(name)) return name;
  return (fs::absolute(name) / "").lexically_normal().parent_path().string();
}

std::string without_place(const fs::path& model) {
  if (!model.is_absolute()) return model.string();
  const fs::path name = model.filename();
  return ".../" + (name == run_file::model_folder ? model.parent_path().filename() / name : name).string();
}

bool is_tensorflow_checkpoint(const std::string& name) {
  return !is_hub_id(name) && !saved_model_in(name) && !task_of_run(name) && find_tensorflow_checkpoint(name);
}

ModelFiles files_of_model(const std::string& name, const HubOptions& hub) {
  if (is_present(name) && hub.revision != HubOptions{}.revision) {
    throw ArgumentError{fmt::format("--revision is for a Hub id, but {} is a folder", name)};
  }
  if (const auto folder = saved_model_in(name)) return ModelFiles{folder->string(), hub};
  if (task_of_run(name)) {
    throw InputError{fmt::format("the run in {} has saved no model yet; go on with it by --resume", name)};
  }
  return ModelFiles{name, hub};
}

std::int64_t iteration_of_snapshot(const fs::path& snapshot) {
  const std::string name = snapshot.filename().string();
  return std::stoll(name.substr(name.rfind('_') + 1));
}

std::optional<std::string> note_in(const fs::path& snapshot, std::string_view name) {
  const std::string key = fmt::format("extensions/Origin/{}", name);
  try {
    const Bundle notes = load_bundle(snapshot, [&](std::string_view stored) { return stored == key; });
    const auto found = notes.texts.find(key);
    return found == notes.texts.end() ? std::nullopt : std::optional{found->second};
  } catch (const InputError&) {
    return std::nullopt;  // whoever reads its weights will say what is wrong
  }
}

std::optional<ModelConfig> config_of_model(const std::string& name, const HubOptions& hub) {
  if (is_hub_id(name)) return ModelConfig{ModelFiles{name, hub}.get(run_file::model_config)};
  if (const auto folder = saved_model_in(name)) return ModelConfig{*folder / run_file::model_config};
  std::error_code ignored;
  for (const fs::path& file :
       fs::is_directory(name, ignored) ? Snapshot{}.files_in(name) : std::vector<fs::path>{name}) {
    if (auto text = note_in(file, model_config_note)) return ModelConfig{file, *std::move(text)};
  }
  return std::nullopt;
}

bool is_built_in_model(std::string_view name) {
  return name == "mlp" || std::ranges::count(image_network_names(), name) > 0;
}

}  // namespace tasks

Task task_of_model(const std::string& model, const HubOptions& hub) {
  tasks::refuse_graph(model);
  if (tasks::is_built_in_model(model) && !tasks::is_present(model)) {
    return is_deeplab(model) ? Task::segmentation : Task::image_classification;
  }
  if (tasks::is_tensorflow_checkpoint(model)) {
    return is_deeplab(ImageCheckpoint::from_tensorflow(model).config().architecture) ? Task::segmentation
                                                                                     : Task::image_classification;
  }
  const std::optional<tasks::ModelConfig> config = tasks::config_of_model(model, hub);
  if (!config && tasks::note_in(model, "model")) {
    throw InputError{
        fmt::format("{} is a snapshot of a text classifier, and has no tokenizer; give its run's folder", model)};
  }
  if (!config) return tasks::task_of_run(model).value_or(Task::image_classification);
  if (config->has("task", to_string(Task::segmentation))) return Task::segmentation;
  if (config->has("task")) return Task::image_classification;
  // Only a job names its task. For images, `save_image_network` writes the first key, timm the second, and
  // transformers one of the others.
  if (!config->has("backbone") && !config->has("architecture") && !config->has("image_size") &&
      !config->has("num_channels")) {
    return Task::text_classification;
  }
  return is_deeplab(parse_image_network_config(config->text(), model).architecture) ? Task::segmentation
                                                                                    : Task::image_classification;
}

}  // namespace renshu
