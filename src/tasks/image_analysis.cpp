#include <renshu/tasks/image_networks.hpp>
#include <renshu/tensor/creation.hpp>

#include "tasks/image_data.hpp"
#include "tasks/image_model.hpp"
#include "tasks/messages.hpp"
#include "tasks/model_lookup.hpp"
#include "tasks/network_training.hpp"
#include "tasks/run_folder.hpp"

namespace renshu {
namespace {

using tasks::ImageModel;
using tasks::NetworkModel;

constexpr std::int64_t pascal_classes = 21;
constexpr std::int64_t imagenet_classes = 1000;
constexpr std::int64_t digit_classes = 10;
constexpr std::int64_t digit_side = 28;

bool changes_head(const DeepLabForm& form) {
  return form.atrous_rates || form.decoder || form.multi_grid || !form.cell.empty();
}

void check_form(const DeepLabForm& form, const std::string& model, bool has_form) {
  if (!has_form && (form.output_stride || changes_head(form))) {
    throw ArgumentError{
        fmt::format("the output stride and the head can be chosen in a DeepLab, which {} is not", model)};
  }
}

ImageModel built_in(const std::string& name, const ImageAnalysisOptions& options) {
  const std::int64_t classifier_classes = name == "mlp" || name == "cnn" ? digit_classes : imagenet_classes;
  const std::int64_t classes = options.classes.value_or(is_deeplab(name) ? pascal_classes : classifier_classes);
  tasks::require(classes >= 1 && classes <= tasks::max_classes, "--classes",
                 fmt::format("from 1 to {}", tasks::max_classes), static_cast<double>(classes));
  check_form(options.form, name, is_deeplab(name));
  const DefaultDevice device{options.device};
  if (name == "mlp") {
    if (options.width) throw ArgumentError{"--width does not apply to an mlp"};
    const Size2d size = options.image_size.value_or(digit_side);
    return ImageModel::mlp({size.height, size.width}, tasks::numbered_labels(classes));
  }
  NetworkModel model{.config = image_network_config(name)};
  model.config.labels = tasks::numbered_labels(classes);
  model.config.input.size = options.image_size.value_or(model.config.input.size);
  model.config.backbone.width = options.width.value_or(1);
  if (is_deeplab(name)) tasks::apply_form(options.form, model.config);
  model.network = make_image_network(model.config);
  return ImageModel::of(model);
}

ImageModel saved(const std::string& name, const ImageAnalysisOptions& options) {
  if (options.classes || options.width || changes_head(options.form)) {
    throw ArgumentError{
        fmt::format("the classes, the width and the head can be chosen in a built-in model, but not in {}", name)};
  }
  std::optional<NetworkModel> model = NetworkModel::open(name, options.hub);
  check_form(options.form, name, model && is_deeplab(model->config.architecture));
  if (!model) {
    if (options.image_size) throw ArgumentError{"--image-size cannot be chosen in a saved mlp"};
    return ImageModel::open_mlp(name);
  }
  if (options.form.output_stride) model->change_output_stride(*options.form.output_stride);
  model->config.input.size = options.image_size.value_or(model->config.input.size);
  return ImageModel::of(*model);
}

}  // namespace

Analysis analyze_image_model(const std::string& model, const ImageAnalysisOptions& options) {
  tasks::check_size(options.image_size, "--image-size");
  const ImageModel opened =
      tasks::is_built_in_model(model) && !tasks::is_present(model) ? built_in(model, options) : saved(model, options);
  opened.network->to(options.device);
  opened.network->eval();
  if (opened.config) {
    tasks::say(fmt::format("measuring images of {} in {}", tasks::size_text(opened.config->input.size),
                           tasks::counted(std::ssize(opened.labels), "class")));
  }
  return opened.analyze(options.batch_size, options.analysis);
}

}  // namespace renshu
