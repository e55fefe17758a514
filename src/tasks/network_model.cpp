#include "tasks/network_model.hpp"

#include <charconv>

#include <renshu/nn/weights.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/train/extensions/snapshot.hpp>

#include "tasks/best_model.hpp"
#include "tasks/messages.hpp"
#include "tasks/model_lookup.hpp"
#include "tasks/run_folder.hpp"

namespace renshu::tasks {
namespace {

namespace fs = std::filesystem;

std::vector<Color> colors_in(const ModelConfig& file, const char* key) {
  std::vector<Color> colors;
  for (const std::string& text : file.get<std::vector<std::string>>(key)) {
    std::uint32_t value = 0;
    const char* end = text.data() + text.size();
    if (text.size() != 7 || text[0] != '#' || std::from_chars(text.data() + 1, end, value, 16).ptr != end) {
      file.refuse(fmt::format("in {}, expected a colour such as #80ff00, but found '{}'", key, text));
    }
    colors.push_back({static_cast<std::uint8_t>(value >> 16U), static_cast<std::uint8_t>(value >> 8U),
                      static_cast<std::uint8_t>(value)});
  }
  return colors;
}

ModelConfig::Json json_of(const std::vector<Color>& colors) {
  ModelConfig::Json texts = ModelConfig::Json::array();
  for (const Color color : colors) texts.push_back(to_string(color));
  return texts;
}

MaskStyle style_in(const ModelConfig& file, std::int64_t classes) {
  if (classes > ignored_pixel)
    file.refuse(fmt::format("it has {} classes, and a mask holds {}", classes, ignored_pixel));
  MaskStyle style;
  if (!file.has("task")) {
    for (int label = 0; label < classes; ++label) style.colors.push_back(pascal_color(label));
    return style;
  }
  style = {.colors = colors_in(file, "colors"),
           .data_colors = colors_in(file, "data_colors"),
           .base_scale = file.get<double>("base_scale")};
  if (file.has("ignored_colors")) style.ignored_colors = colors_in(file, "ignored_colors");
  if (file.has("ignore_label")) style.ignore_label = file.get<int>("ignore_label");
  if (std::ssize(style.colors) != classes) {
    file.refuse(fmt::format("it has {} colors for {} classes", style.colors.size(), classes));
  }
  if (!(style.base_scale > 0)) file.refuse("its base_scale is not positive");
  return style;
}

ModelConfig::Json own_keys_of(const NetworkModel& model) {
  const bool has_masks = is_deeplab(model.config.architecture);
  ModelConfig::Json own{{"format_version", ModelConfig::format_version},
                        {"task", to_string(has_masks ? Task::segmentation : Task::image_classification)}};
  if (!has_masks) return own;
  own["colors"] = json_of(model.masks.colors);
  own["data_colors"] = json_of(model.masks.data_colors);
  own["base_scale"] = model.masks.base_scale;
  if (!model.masks.ignored_colors.empty()) own["ignored_colors"] = json_of(model.masks.ignored_colors);
  if (model.masks.ignore_label) own["ignore_label"] = *model.masks.ignore_label;
  return own;
}

/// Its weights are read at once, since a live run removes old snapshots.
ImageCheckpoint checkpoint_in(const fs::path& snapshot, const ModelConfig& file) {
  const ImageNetworkConfig config = NetworkModel::described_by(file).config;
  return {snapshot.string(), config, read_weights(snapshot)};
}

/// The newest sound snapshot of a run that has not ended yet, or has gone on since it did.
std::optional<ImageCheckpoint> newer_snapshot(const fs::path& run, const ModelConfig& file) {
  if (is_present(run / run_file::model_config)) return std::nullopt;
  const std::int64_t saved = iteration_of_model(run / run_file::model_folder);
  for (const fs::path& snapshot : Snapshot{}.files_in(run)) {
    if (iteration_of_snapshot(snapshot) <= saved) break;
    try {
      return checkpoint_in(snapshot, file);
    } catch (const InputError& error) {
      warn(fmt::format("passing over a snapshot: {}", error.what()));
    }
  }
  return std::nullopt;
}

StoredModel from_tensorflow(const std::string& name, const std::vector<CellBranch>& cell) {
  const ImageCheckpoint weights = ImageCheckpoint::from_tensorflow(name, cell);
  say(weights.assumptions());
  const ImageNetworkConfig& config = weights.config();
  if (config.labels.empty()) return {.model = {.config = config}, .weights = weights};
  return {.model = NetworkModel::described_by(ModelConfig{weights.name(), to_json(config)}), .weights = weights};
}

/// `file` is the model's `config_of_model`.
ImageCheckpoint newest_weights(const std::string& name, const ModelConfig& file, const HubOptions& hub) {
  if (std::error_code ignored; fs::is_regular_file(name, ignored)) return checkpoint_in(name, file);
  if (auto snapshot = is_hub_id(name) ? std::nullopt : newer_snapshot(name, file)) return *std::move(snapshot);
  return files_of_model(name, hub);
}

}  // namespace

NetworkModel NetworkModel::described_by(const ModelConfig& file) {
  if (file.has("task")) file.check_format_version();
  NetworkModel model{.config = parse_image_network_config(file.text(), file.path().string())};
  if (is_deeplab(model.config.architecture)) model.masks = style_in(file, std::ssize(model.config.labels));
  return model;
}

std::optional<StoredModel> StoredModel::find(const std::string& name, const HubOptions& hub,
                                             const std::vector<CellBranch>& cell) {
  if (!is_hub_id(name) && hub.revision != HubOptions{}.revision) {
    throw ArgumentError{fmt::format("--revision is for a Hub id, which {} is not", name)};
  }
  if (is_tensorflow_checkpoint(name)) return from_tensorflow(name, cell);
  const std::optional<ModelConfig> file = config_of_model(name, hub);
  if (!file || describes_mlp(*file)) return std::nullopt;
  StoredModel stored{.model = NetworkModel::described_by(*file), .weights = newest_weights(name, *file, hub)};
  stored.model.config = stored.weights.config();  // other libraries keep part of it in other files
  return stored;
}

std::optional<NetworkModel> NetworkModel::open(const std::string& name, const HubOptions& hub) {
  std::optional<StoredModel> stored = StoredModel::find(name, hub);
  if (!stored) return std::nullopt;
  stored->model.network = load_image_network(stored->weights, Device::cpu());
  stored->model.network->eval();
  return std::move(stored->model);
}

void NetworkModel::save(const fs::path& folder, std::int64_t iteration) const {
  ModelConfig::Json own = own_keys_of(*this);
  own["iteration"] = iteration;
  save_image_network(*network, config, folder, own.dump());
}

std::string NetworkModel::config_text() const { return to_json(config, own_keys_of(*this).dump()); }

void NetworkModel::change_output_stride(std::int64_t output_stride) {
  set_output_stride(config, output_stride);
  const std::vector<NamedTensor> weights = network->named_tensors();
  network = make_image_network(config);
  network->eval();
  const NoGrad no_grad;
  for (std::size_t index = 0; NamedTensor & target : network->named_tensors()) {
    target.tensor.copy_from(weights.at(index++).tensor);
  }
}

bool describes_mlp(const ModelConfig& config) { return config.has("model_type", "mlp"); }

void refuse_missing_model(const std::string& name) {
  if (is_present(name)) {
    throw InputError{
        fmt::format("{} is neither a saved model nor a run with a model or a sound snapshot of a network", name)};
  }
  if (is_built_in_model(name)) {
    throw ArgumentError{
        fmt::format("the built-in {} has no weights; train it first, and give that run's folder", name)};
  }
  throw InputError{fmt::format("there is no model at {}", name)};
}

}  // namespace renshu::tasks
