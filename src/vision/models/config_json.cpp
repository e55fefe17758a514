#include <algorithm>

#include <nlohmann/json.hpp>

#include <renshu/core/files.hpp>

#include "core/format.hpp"
#include "io/front/model_version.hpp"
#include "io/readable_text.hpp"
#include "vision/models/configs.hpp"
#include "vision/models/limits.hpp"

// Our own config.json, and the dense prediction cell's file, whose form it shares.
namespace renshu {
namespace {

using detail::fail;
using detail::JsonValue;
using Json = nlohmann::ordered_json;
using Kind = CellBranch::Kind;

constexpr std::int64_t max_cell_bytes = std::int64_t{1} << 20U;

/// A misspelt key, or one of a later version, would otherwise change nothing, silently.
void allow_only(const JsonValue& object, const std::vector<std::string_view>& keys) {
  object.for_each([&](const std::string& key, const JsonValue& value) {
    if (std::ranges::count(keys, key) == 0) value.fail("has no meaning here; there are: " + detail::join(keys));
  });
}

std::vector<std::int64_t> read_dilations(const JsonValue& list) {
  std::vector<std::int64_t> values;
  for (const JsonValue& item : list.items()) values.push_back(item.integer(1, detail::max_dilation));
  return values;
}

CellBranch read_branch(const JsonValue& json, std::int64_t number) {
  const std::string_view op = json["op"].string();
  if (op != "conv" && op != "pyramid_pooling") json["op"].refuse("conv, pyramid_pooling");
  const std::int64_t input =
      std::max<std::int64_t>(json["input"].integer(-detail::max_branches, detail::max_branches), -1);
  if (input >= number) json["input"].fail("should be an earlier branch, or -1 for the backbone");
  if (op == "pyramid_pooling") {
    allow_only(json, {"op", "input", "grid_size"});
    return {
        .kind = Kind::pyramid_pooling, .input = input, .grid = detail::read_size(json["grid_size"], detail::max_grid)};
  }
  allow_only(json, {"op", "input", "kernel", "rate"});
  return {.input = input,
          .kernel = detail::read_size(json["kernel"], detail::max_kernel),
          .rate = json.has("rate") ? detail::read_size(json["rate"], detail::max_dilation) : 1};
}

std::vector<CellBranch> read_cell(const std::vector<JsonValue>& items) {
  std::vector<CellBranch> cell;
  for (const JsonValue& item : items) {
    if (std::ssize(cell) == detail::max_branches) {
      item.fail(detail::format("is beyond the {} branches that a cell may have", detail::max_branches));
    }
    cell.push_back(read_branch(item, std::ssize(cell)));
  }
  return cell;
}

void read_input(const JsonValue& json, ImagePreprocessing& input) {
  allow_only(json, {"size", "crop_share", "filter", "mean", "stddev"});
  if (json.has("size")) input.size = detail::read_size(json["size"], detail::max_network_side);
  input.crop_share = json["crop_share"].number_or(input.crop_share);
  input.filter = detail::read_filter(json["filter"], input.filter);
  input.statistics = {.mean = detail::read_numbers(json["mean"], input.statistics.mean),
                      .stddev = detail::read_numbers(json["stddev"], input.statistics.stddev)};
}

void read_backbone(const JsonValue& json, BackboneOptions& options) {
  allow_only(json, {"output_stride", "width", "multi_grid", "same_padding", "norm_eps", "norm_momentum",
                    "image_channels", "channel_multiple"});
  options.output_stride = json["output_stride"].integer_or(options.output_stride, 8, 32);
  options.width = json["width"].number_or(options.width);
  options.multi_grid = read_dilations(json["multi_grid"]);
  if (!json["same_padding"].is_null()) options.same_padding = json["same_padding"].bool_or(false);
  if (!json["norm_eps"].is_null()) options.norm_eps = json["norm_eps"].number();
  options.norm_momentum = json["norm_momentum"].number_or(options.norm_momentum);
  options.image_channels = json["image_channels"].integer_or(options.image_channels, 1, detail::max_channels);
  options.channel_multiple = json["channel_multiple"].integer_or(options.channel_multiple, 1, detail::max_channels);
}

void read_head(const JsonValue& json, DeepLabOptions& options) {
  allow_only(json, {"atrous_rates", "decoder", "cell", "channels", "low_channels", "dropout"});
  if (json.has("atrous_rates")) options.atrous_rates = read_dilations(json["atrous_rates"]);
  options.decoder = json["decoder"].bool_or(options.decoder);
  options.cell = read_cell(json["cell"].items());
  options.channels = json["channels"].integer_or(options.channels, 1, detail::max_channels);
  options.low_channels = json["low_channels"].integer_or(options.low_channels, 1, detail::max_channels);
  options.dropout = json["dropout"].number_or(options.dropout);
}

ImageNetworkConfig read_own_config(const JsonValue& json) {
  const std::vector<std::string> names = image_network_names();
  const std::string type = json["model_type"].string_or("");
  if (std::ranges::count(names, type) == 0) json["model_type"].refuse(detail::join(names) + ", mobilenet_v2");
  ImageNetworkConfig config = image_network_config(type);
  config.labels = detail::read_labels(json["id2label"]);
  read_input(json["input"], config.input);
  read_backbone(json["backbone"], config.backbone);
  read_head(json["head"], config.head);
  return config;
}

Json size_json(Size2d size) { return Json::array({size.height, size.width}); }

Json backbone_json(const BackboneOptions& options) {
  Json json{{"output_stride", options.output_stride},   {"width", options.width},
            {"multi_grid", options.multi_grid},         {"norm_momentum", options.norm_momentum},
            {"image_channels", options.image_channels}, {"channel_multiple", options.channel_multiple}};
  if (options.same_padding) json["same_padding"] = *options.same_padding;
  if (options.norm_eps) json["norm_eps"] = *options.norm_eps;
  return json;
}

Json head_json(const DeepLabOptions& options) {
  Json cell = Json::array();
  for (const CellBranch& branch : options.cell) {
    cell.push_back(
        branch.kind == Kind::conv
            ? Json{{"op", "conv"},
                   {"input", branch.input},
                   {"kernel", size_json(branch.kernel)},
                   {"rate", size_json(branch.rate)}}
            : Json{{"op", "pyramid_pooling"}, {"input", branch.input}, {"grid_size", size_json(branch.grid)}});
  }
  return {{"atrous_rates", options.atrous_rates}, {"decoder", options.decoder},           {"cell", cell},
          {"channels", options.channels},         {"low_channels", options.low_channels}, {"dropout", options.dropout}};
}

}  // namespace

Size2d detail::read_size(const JsonValue& json, std::int64_t most) {
  if (!json.is_array()) return json.integer(1, most);
  const std::vector<JsonValue> sides = json.items();
  if (sides.size() != 2) json.fail("should be one number, or [height, width]");
  return {sides[0].integer(1, most), sides[1].integer(1, most)};
}

std::vector<double> detail::read_numbers(const JsonValue& json, const std::vector<double>& fallback) {
  if (json.is_null()) return fallback;
  if (!json.is_array()) return {json.number()};
  std::vector<double> values;
  for (const JsonValue& item : json.items()) values.push_back(item.number());
  return values;
}

ImageFilter detail::read_filter(const JsonValue& json, ImageFilter fallback) {
  if (json.is_null()) return fallback;
  if (json.string() != "bilinear" && json.string() != "bicubic") json.refuse("bilinear, bicubic");
  return json.string() == "bilinear" ? ImageFilter::bilinear : ImageFilter::bicubic;
}

std::vector<std::string> detail::read_labels(const JsonValue& id2label) {
  std::int64_t count = 0;
  id2label.for_each([&](const std::string& /*id*/, const JsonValue& /*label*/) { ++count; });
  if (count < 1 || count > max_classes) id2label.fail(format("should name from 1 to {} classes", max_classes));
  std::vector<std::string> labels;
  labels.reserve(static_cast<std::size_t>(count));
  for (std::int64_t id = 0; id < count; ++id) labels.push_back(id2label[std::to_string(id)].string());
  return labels;
}

detail::StoredConfig detail::read_stored_config(const JsonValue& json, const JsonValue& preprocessor) {
  if (json.has("task") && json.has("format_version")) {
    check_model_version(json["format_version"].number(), json.file());
  }
  StoredConfig stored = [&]() -> StoredConfig {
    if (json.has("architecture")) return {Producer::timm, read_timm_config(json)};
    if (json["model_type"].string_or("") != "mobilenet_v2") return {Producer::renshu, read_own_config(json)};
    return {Producer::transformers, read_transformers_config(json, preprocessor)};
  }();
  try {
    make_hollow_network(stored.config);
  } catch (const ArgumentError& error) {
    fail<InputError>("{} describes no network that can be built: {}", json.file(), readable(error.what(), 300));
  }
  return stored;
}

std::vector<CellBranch> read_dense_prediction_cell(const std::filesystem::path& file) {
  std::vector<CellBranch> cell = read_cell(JsonValue::list(read_file(file, max_cell_bytes), file.string()));
  if (cell.empty()) fail<InputError>("{} lists no branches", file);
  return cell;
}

ImageNetworkConfig parse_image_network_config(std::string_view text, const std::string& source) {
  return detail::read_stored_config(JsonValue{text, source}).config;
}

std::string to_json(const ImageNetworkConfig& config, const std::string& extra) {
  Json json = Json::parse(extra, nullptr, false);
  if (!json.is_object()) {
    fail<ArgumentError>("the extra configuration must be a JSON object, but is {}", detail::readable(extra, 100));
  }
  const ImagePreprocessing& input = config.input;
  json["model_type"] = config.architecture;
  json["input"] = {{"size", size_json(input.size)},
                   {"crop_share", input.crop_share},
                   {"filter", input.filter == ImageFilter::bilinear ? "bilinear" : "bicubic"},
                   {"mean", input.statistics.mean},
                   {"stddev", input.statistics.stddev}};
  json["backbone"] = backbone_json(detail::settled_backbone(config));
  if (is_deeplab(config.architecture)) json["head"] = head_json(config.head);
  // Appended, since looking each key up would take quadratic time.
  auto& labels = (json["id2label"] = Json::object()).get_ref<Json::object_t&>();
  for (std::size_t id = 0; id < config.labels.size(); ++id) labels.emplace_back(std::to_string(id), config.labels[id]);
  try {
    return json.dump(2) + '\n';
  } catch (const Json::type_error&) {
    fail<ArgumentError>("a model's labels must be UTF-8");
  }
}

}  // namespace renshu
