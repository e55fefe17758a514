#include <renshu/graph/graph_file.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/resize.hpp>
#include <renshu/tasks/export_model.hpp>
#include <renshu/tensor/creation.hpp>

#include "graph/front/is_graph_file.hpp"
#include "tasks/image_input.hpp"
#include "tasks/model_lookup.hpp"
#include "tasks/run_folder.hpp"
#include "tasks/text_model.hpp"

namespace renshu {
namespace {

using MetadataJson = nlohmann::ordered_json;

// Every size is free, so small examples serve, and they are quick.
constexpr std::int64_t example_side = 33;
constexpr std::int64_t example_length = 8;

std::string metadata_text(const MetadataJson& json) {
  return json.dump(-1, ' ', false, MetadataJson::error_handler_t::replace);
}

ExportOnnxOptions described(Task task, const std::string& architecture, const std::vector<std::string>& labels,
                            const MetadataJson& preprocessing) {
  return {.output_names = {"logits"},
          .metadata = {{"task", to_string(task)},
                       {"architecture", architecture},
                       {"labels", metadata_text(labels)},
                       {"preprocessing", metadata_text(preprocessing)}}};
}

Tensor example_pixels(const Shape& shape) {
  return rand(shape, {.device = Device::cpu(), .stream = RandomStream{0, "export"}});
}

ExportedGraph export_mlp(const tasks::ImageModel& model, const std::filesystem::path& file) {
  const MetadataJson preprocessing{
      {"image_shape", std::vector(model.image_shape.begin(), model.image_shape.end())}, {"mean", {0}}, {"stddev", {1}}};
  return export_onnx(
      model.network, [&](const Example& inputs) { return (*model.network)(inputs[0]); },
      {{"pixel_values", example_pixels({2, model.image_shape.numel()})}}, file,
      described(Task::image_classification, "mlp", model.labels, preprocessing));
}

ExportedGraph export_network(const tasks::NetworkModel& model, const std::filesystem::path& file) {
  const ImageNetworkConfig& config = model.config;
  const ImagePreprocessing& input = config.input;
  const bool segments = is_deeplab(config.architecture);
  MetadataJson preprocessing{{"mean", input.statistics.mean}, {"stddev", input.statistics.stddev}};
  if (segments) {
    preprocessing["scale"] = model.masks.base_scale;
    preprocessing["alignment"] = config.backbone.output_stride;
  } else {
    preprocessing["size"] = {input.size.height, input.size.width};
    preprocessing["crop_share"] = input.crop_share;
    preprocessing["filter"] = input.filter == ImageFilter::bilinear ? "bilinear" : "bicubic";
  }
  ExportOnnxOptions options = described(segments ? Task::segmentation : Task::image_classification, config.architecture,
                                        config.labels, preprocessing);
  options.dynamic_axes = {{0, "batch"}, {2, "height"}, {3, "width"}};
  if (segments) {
    MetadataJson colors = MetadataJson::array();
    for (const Color color : model.masks.colors) colors.push_back(to_string(color));
    options.metadata["colors"] = metadata_text(colors);
  }
  const auto forward = [&](const Example& inputs) {
    const Tensor logits = (*model.network)(inputs[0]);
    return segments ? resize_like(logits, inputs[0], {.align_corners = true}) : logits;
  };
  const Tensor images = example_pixels({1, config.backbone.image_channels, example_side, example_side});
  return export_onnx(model.network, forward, {{"pixel_values", images}}, file, options);
}

/// Two texts, of which the second is padded.
Example example_texts(const TextEncoderConfig& config) {
  const DefaultDevice on_host{Device::cpu()};
  const std::int64_t length = std::min(example_length, max_length(config));
  RandomStream stream{0, "export"};
  std::vector<std::int64_t> ids(static_cast<std::size_t>(2 * length));
  for (std::int64_t& id : ids) id = stream.below(config.vocab_size);
  const Tensor is_token = arange(length) < tensor({length, (length + 1) / 2}).unsqueeze(1);
  std::vector<Field> fields{{"input_ids", where(is_token, tensor(ids, {2, length}), config.padding_id)},
                            {"attention_mask", is_token.to(DType::i64)}};
  if (config.token_types > 1) {
    fields.emplace_back("token_type_ids", (is_token & (arange(length) >= length / 2)).to(DType::i64));
  }
  return Example{std::move(fields)};
}

std::string family_name(TextModelFamily family) {
  if (family == TextModelFamily::bert) return "bert";
  return family == TextModelFamily::distilbert ? "distilbert" : "roberta";
}

// The tokenizer is not opened, so a Japanese model needs no dictionary here.
ExportedGraph export_text_model(const std::string& name, const std::filesystem::path& file, const HubOptions& hub) {
  const ModelFiles files = tasks::files_of_model(name, hub);
  const auto [config, input] = tasks::read_trained_text_config(files, name);
  const auto network = load_sequence_classifier(files, {.device = Device::cpu()}).model;
  MetadataJson preprocessing{{"max_length", std::min(input.max_length, max_length(config.encoder))},
                             {"padding_id", config.encoder.padding_id}};
  if (input.pairs) preprocessing["pairs"] = *input.pairs;
  ExportOnnxOptions options =
      described(Task::text_classification, family_name(config.encoder.family), network->labels(), preprocessing);
  options.dynamic_axes = {{0, "batch"}, {1, "sequence"}};
  const auto forward = [&](const Example& inputs) {
    return network->padded(
        {.ids = inputs[0], .mask = inputs[1], .types = inputs.fields().size() > 2 ? inputs[2] : Tensor{}});
  };
  return export_onnx(network, forward, example_texts(config.encoder), file, options);
}

}  // namespace

ExportedGraph export_model(const std::string& model, const std::filesystem::path& file,
                           const ExportModelOptions& options) {
  // One slip in a path must not cost a model.
  if (std::error_code ignored; std::filesystem::is_regular_file(file, ignored) && file.extension() != ".onnx") {
    throw ArgumentError{
        fmt::format("the export would overwrite {}, which is no .onnx file; choose another name", file.string())};
  }
  if (is_graph_file(model) && !tasks::is_hub_id(model)) {
    throw ArgumentError{
        fmt::format("{} is an ONNX or TensorFlow graph, and no model of a task; in C++, load it as an "
                    "rs::Graph and write that with rs::export_onnx",
                    model)};
  }
  const Task task = task_of_model(model, options.hub);
  if (options.output_stride && task != Task::segmentation) {
    throw ArgumentError{fmt::format("--output-stride is for a DeepLab, which {} is not", model)};
  }
  if (task == Task::text_classification) return export_text_model(model, file, options.hub);
  if (auto network = tasks::NetworkModel::open(model, options.hub)) {
    if (options.output_stride) network->change_output_stride(*options.output_stride);
    return export_network(*network, file);
  }
  return export_mlp(tasks::ImageModel::open_mlp(model), file);
}

}  // namespace renshu
