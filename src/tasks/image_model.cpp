#include "tasks/image_model.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <nlohmann/json.hpp>

#include <renshu/core/error.hpp>
#include <renshu/core/log.hpp>
#include <renshu/nn/weights.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/train/extensions/snapshot.hpp>

#include "tasks/format.hpp"
#include "tasks/model_lookup.hpp"
#include "tasks/run_folder.hpp"

namespace renshu::tasks {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr std::int64_t hidden_size = 1000;
constexpr std::int64_t most_analysed_images = 1'000'000;

Shape without_ones(const Shape& shape) {
  Shape result;
  for (const std::int64_t size : shape) {
    if (size != 1) result.push_back(size);
  }
  return result;
}

/// The sizes come from the tensors themselves, so no text in a file can ask for more memory than the file holds.
std::vector<std::int64_t> layer_sizes_in(const fs::path& file) {
  const Bundle weights = read_weights(file);
  std::vector<std::int64_t> sizes;
  std::size_t layers = 0;
  for (auto found = weights.tensors.find("l1.weight"); found != weights.tensors.end();
       found = weights.tensors.find(fmt::format("l{}.weight", ++layers + 1))) {
    const Tensor& weight = found->second;
    if (weight.rank() != 2 || weight.numel() == 0 || (layers > 0 && weight.size(1) != sizes.back())) break;
    if (layers == 0) sizes.push_back(weight.size(1));
    sizes.push_back(weight.size(0));
  }
  if (layers == 0 || weights.tensors.size() != 2 * layers) {
    throw InputError{fmt::format(
        "{} does not hold an mlp, which is nothing but the weights and biases of linear layers l1, l2 and so on",
        file.string())};
  }
  return sizes;
}

std::shared_ptr<MultilayerPerceptron> network_in(const fs::path& file) {
  // Every value is about to be replaced, so none is drawn.
  auto network = make<MultilayerPerceptron>(layer_sizes_in(file), LinearOptions{.weight_init = init::constant(0)});
  try {
    load_weights(*network, file);
  } catch (const MismatchError& error) {
    throw InputError{error.what()};
  }
  return network;
}

ImageModel open_saved(const fs::path& weights, const ModelConfig& config) {
  if (!config.has("task", to_string(Task::image_classification)))
    config.refuse("it does not describe a Renshu image classifier");
  config.check_format_version();
  if (const auto type = config.get<std::string>("model_type"); type != "mlp") {
    config.refuse(fmt::format("the model_type '{}' is not known", type));
  }

  const auto sizes = config.get<std::vector<std::int64_t>>("image_shape");
  if (sizes.size() >= max_rank || std::ranges::any_of(sizes, [](std::int64_t size) { return size < 1; })) {
    config.refuse("its image_shape is not that of an image");
  }
  const auto network = network_in(weights);
  ImageModel model{.network = network, .image_shape = Shape{sizes}, .labels = {}};
  const auto names = config.get<std::map<std::string, std::string>>("id2label");
  for (const std::string& id : numbered_labels(std::ssize(names))) {
    if (!names.contains(id)) config.refuse(fmt::format("its id2label has no \"{}\"", id));
    model.labels.push_back(names.at(id));
  }
  if (std::set(model.labels.begin(), model.labels.end()).size() != names.size()) {
    config.refuse("its id2label gives two classes one name");
  }

  const std::vector<std::int64_t>& layers = network->sizes();
  if (model.image_shape.numel() != layers.front() || std::ssize(model.labels) != layers.back()) {
    config.refuse(
        fmt::format("it has images of {} and {} labels, but the weights beside it take {} pixels and give {} classes",
                    to_string(model.image_shape), model.labels.size(), layers.front(), layers.back()));
  }
  return model;
}

ImageModel open_weights(const fs::path& file) {
  if (auto text = note_in(file, model_config_note)) return open_saved(file, ModelConfig{file, *std::move(text)});
  const auto network = network_in(file);
  log_message(LogLevel::info, "tasks", fmt::format("reading {} as an mlp with ReLU between its layers", file.string()));
  return {.network = network,
          .image_shape = {network->sizes().front()},
          .labels = numbered_labels(network->sizes().back())};
}

/// The newest weights of a run: those of model/, unless it has not ended yet or has gone on since.
ImageModel open_run(const fs::path& run) {
  const fs::path folder = run / run_file::model_folder;
  std::optional<ImageModel> saved;
  std::int64_t saved_iteration = -1;
  if (std::error_code ignored; fs::exists(folder / run_file::model_config, ignored)) {
    const ModelConfig config{folder / run_file::model_config};
    saved = open_saved(folder / run_file::model_weights, config);
    saved_iteration = config.get<std::int64_t>("iteration");
  }
  for (const fs::path& snapshot : Snapshot{}.files_in(run)) {
    if (iteration_of_snapshot(snapshot) <= saved_iteration) break;
    try {
      ImageModel newer = open_weights(snapshot);
      if (saved && saved->image_shape.numel() == newer.image_shape.numel() &&
          saved->labels.size() == newer.labels.size()) {
        return {newer.network, saved->image_shape, saved->labels};
      }
      return newer;
    } catch (const InputError& error) {
      log_message(LogLevel::warn, "tasks", fmt::format("passing over a snapshot: {}", error.what()));
    }
  }
  if (saved) return *std::move(saved);
  throw InputError{fmt::format(
      "{} is neither a run's folder nor a saved model: it has no config.json, model/ or sound snapshot", run.string())};
}

}  // namespace

std::vector<std::string> numbered_labels(std::int64_t classes) {
  std::vector<std::string> labels;
  labels.reserve(static_cast<std::size_t>(classes));
  for (std::int64_t label = 0; label < classes; ++label) labels.push_back(std::to_string(label));
  return labels;
}

ImageModel ImageModel::mlp(const Shape& image_shape, std::vector<std::string> labels) {
  const std::vector<std::int64_t> sizes{image_shape.numel(), hidden_size, hidden_size, std::ssize(labels)};
  return {.network = make<MultilayerPerceptron>(sizes), .image_shape = image_shape, .labels = std::move(labels)};
}

ImageModel ImageModel::of(const NetworkModel& model) {
  const ImageNetworkConfig& config = model.config;
  return {.network = model.network,
          .image_shape = {config.backbone.image_channels, config.input.size.height, config.input.size.width},
          .labels = config.labels,
          .config = config};
}

ImageModel ImageModel::open_mlp(const fs::path& path) {
  if (!is_present(path) && is_built_in_model(path.string())) refuse_missing_model(path.string());
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return open_weights(path);
  if (fs::exists(path / run_file::model_config, ignored)) {
    return open_saved(path / run_file::model_weights, ModelConfig{path / run_file::model_config});
  }
  return open_run(path);
}

std::string ImageModel::mlp_config(std::optional<std::int64_t> iteration) const {
  Json file{{"format_version", ModelConfig::format_version},
            {"task", to_string(Task::image_classification)},
            {"model_type", "mlp"},
            {"image_shape", std::vector(image_shape.begin(), image_shape.end())},
            {"id2label", Json::object()}};
  for (std::size_t id = 0; id < labels.size(); ++id) {
    file["id2label"].get_ref<Json::object_t&>().emplace_back(std::to_string(id), labels[id]);
  }
  if (iteration) file["iteration"] = *iteration;
  return file.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

// The config goes last, since it is what makes a folder a model.
void ImageModel::save_mlp(const fs::path& folder, std::int64_t iteration) const {
  save_weights(*network, folder / run_file::model_weights);
  write_file(folder / run_file::model_config, mlp_config(iteration));
}

bool ImageModel::accepts(const Shape& shape) const {
  const Shape ours = without_ones(image_shape);
  const Shape theirs = without_ones(shape);
  const bool is_image = theirs.rank() == 2 || (theirs.rank() == 3 && (theirs[0] == 3 || theirs[2] == 3));
  return theirs.numel() == ours.numel() && (theirs == ours || theirs.rank() == 1 || (ours.rank() == 1 && is_image));
}

void ImageModel::check_batch(const Tensor& images, const std::string& source) const {
  if (images.rank() > 0 && accepts(item_shape(images))) return;
  throw InputError{fmt::format("{} has shape {}, but the model takes images of {}", source, to_string(images.shape()),
                               to_string(image_shape))};
}

Analysis ImageModel::analyze(std::int64_t batch_size, const AnalysisOptions& options) const {
  if (batch_size < 1 || batch_size > most_analysed_images) {
    throw ArgumentError{fmt::format("--batch-size must be from 1 to {}, but is {}", most_analysed_images, batch_size)};
  }
  const auto grey = [this](const Shape& shape) { return full(shape, 0.5, DType::f32, device()); };
  const Tensor images = config
                            ? grey({batch_size, image_shape[1], image_shape[2], image_shape[0]}).permute({0, 3, 1, 2})
                            : grey({batch_size, image_shape.numel()});
  return renshu::analyze(network, [&] { return (*network)(images); }, options);
}

Shape item_shape(const Tensor& images) {
  Shape shape = images.shape();
  shape.erase(0);
  return shape;
}

}  // namespace renshu::tasks
