#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "core/format.hpp"
#include "vision/models/configs.hpp"
#include "vision/models/limits.hpp"

// The configurations of timm and transformers, and their names for our tensors.
namespace renshu::detail {
namespace {

using Renaming = std::pair<std::string, std::string>;

/// ImageNet has two classes called "crane".
std::vector<std::string> made_distinct(std::vector<std::string> labels) {
  std::set<std::string> seen;
  for (std::size_t id = 0; id < labels.size(); ++id) {
    if (!seen.insert(labels[id]).second) labels[id] += format(" ({})", id);
  }
  return labels;
}

void require_text(const JsonValue& value, std::string_view only) {
  if (value.string_or(only) != only) value.refuse(only);
}

void require_true(const JsonValue& value) {
  if (!value.bool_or(true)) value.refuse("true");
}

ImageNetworkConfig timm_architecture(const JsonValue& architecture) {
  constexpr std::string_view mobilenet = "mobilenetv2_";
  const std::string& name = architecture.string();
  if (name.starts_with(mobilenet) && name.size() == mobilenet.size() + 3 &&
      name.find_first_not_of("0123456789", mobilenet.size()) == std::string::npos) {
    ImageNetworkConfig config = image_network_config("mobilenetv2");
    config.backbone = {
        .width = std::stoi(name.substr(mobilenet.size())) / 100.0, .same_padding = false, .norm_eps = 1e-5};
    return config;
  }
  if (name == "mobilenetv2" || std::ranges::count(backbone_names(), name) == 0) {
    architecture.refuse(
        "resnet18, resnet34, resnet50, resnet101, xception65, and mobilenetv2_100 and its other widths");
  }
  return image_network_config(name);
}

/// Those that only training knew are passed over.
void read_timm_arguments(const JsonValue& arguments, BackboneOptions& backbone) {
  constexpr std::array known{"in_chans", "output_stride", "global_pool", "num_classes", "drop_rate", "drop_path_rate"};
  arguments.for_each([&](const std::string& key, const JsonValue& value) {
    if (std::ranges::count(known, key) == 0) value.refuse();
  });
  require_text(arguments["global_pool"], "avg");
  backbone.image_channels = arguments["in_chans"].integer_or(backbone.image_channels, 1, max_channels);
  backbone.output_stride = arguments["output_stride"].integer_or(backbone.output_stride, 8, 32);
}

std::vector<std::string> read_timm_labels(const JsonValue& json, const JsonValue& pretrained) {
  const auto either = [&](const char* key) { return json.has(key) ? json[key] : pretrained[key]; };
  const std::int64_t count = either("num_classes").integer_or(1000, 0, max_classes);
  const JsonValue names = either("label_names");
  if (names.is_null()) return numbered_labels(count);
  std::vector<std::string> labels;
  if (names.is_object()) {
    labels = read_labels(names);
  } else {
    for (const JsonValue& name : names.items()) labels.push_back(name.string());
  }
  if (std::ssize(labels) != count) names.fail(format("has {} names for {} classes", labels.size(), count));
  return made_distinct(std::move(labels));
}

/// Old files have a number, and new ones an object.
std::int64_t read_side(const JsonValue& size, const char* key, std::int64_t fallback) {
  return size.is_object() ? size[key].integer(1, max_network_side) : size.integer_or(fallback, 1, max_network_side);
}

void read_preprocessor(const JsonValue& json, ImagePreprocessing& input) {
  require_true(json["do_rescale"]);
  if (std::abs(json["rescale_factor"].number_or(1.0 / 255) * 255 - 1) > 1e-6) json["rescale_factor"].refuse("1 / 255");
  input.statistics = json["do_normalize"].bool_or(true) ? PixelStatistics{read_numbers(json["image_mean"], {0.5}),
                                                                          read_numbers(json["image_std"], {0.5})}
                                                        : PixelStatistics{.mean = {0}, .stddev = {1}};
  const std::int64_t resized = read_side(json["size"], "shortest_edge", 256);
  input.size = json["do_center_crop"].bool_or(true)
                   ? Size2d{read_side(json["crop_size"], "height", 224), read_side(json["crop_size"], "width", 224)}
                   : Size2d{resized};
  input.crop_share = static_cast<double>(std::min(input.size.height, input.size.width)) / static_cast<double>(resized);
  // These are Pillow's numbers.
  input.filter = json["resample"].integer_or(2, 2, 3) == 2 ? ImageFilter::bilinear : ImageFilter::bicubic;
}

std::vector<Renaming> timm_renamings(const std::string& architecture) {
  const char* logits = architecture == "mobilenetv2" ? "classifier." : "fc.";
  return {{"backbone.", ""}, {"neck.", ""}, {"logits.", architecture == "xception65" ? "head.fc." : logits}};
}

std::vector<Renaming> transformers_renamings() {
  std::vector<Renaming> renamings;
  const auto unit = [&](const std::string& owner, const char* conv, const char* norm, const std::string& theirs) {
    renamings.emplace_back(format("{}.{}.", owner, conv), theirs + ".convolution.");
    renamings.emplace_back(format("{}.{}.", owner, norm), theirs + ".normalization.");
  };
  unit("backbone", "conv_stem", "bn1", "conv_stem.first_conv");
  unit("backbone.blocks.0.0", "conv_dw", "bn1", "conv_stem.conv_3x3");
  unit("backbone.blocks.0.0", "conv_pw", "bn2", "conv_stem.reduce_1x1");
  for (int layer = 0; const std::string& owner : expanding_mobilenet_blocks()) {
    unit(owner, "conv_pw", "bn1", format("layer.{}.expand_1x1", layer));
    unit(owner, "conv_dw", "bn2", format("layer.{}.conv_3x3", layer));
    unit(owner, "conv_pwl", "bn3", format("layer.{}.reduce_1x1", layer++));
  }
  unit("neck", "conv_head", "bn2", "conv_1x1");
  unit("context.branches.0", "conv", "bn", "segmentation_head.conv_pool");
  unit("context.branches.1", "conv", "bn", "segmentation_head.conv_aspp");
  unit("context.projection", "conv", "bn", "segmentation_head.conv_projection");
  return renamings;
}

std::string renamed(const std::string& name, const std::vector<Renaming>& renamings) {
  for (const auto& [ours, theirs] : renamings) {
    if (name.starts_with(ours)) return theirs + name.substr(ours.size());
  }
  return name;
}

}  // namespace

std::vector<std::string> numbered_labels(std::int64_t count) {
  std::vector<std::string> labels;
  labels.reserve(static_cast<std::size_t>(count));
  for (std::int64_t id = 0; id < count; ++id) labels.push_back(std::to_string(id));
  return labels;
}

ImageNetworkConfig read_timm_config(const JsonValue& json) {
  ImageNetworkConfig config = timm_architecture(json["architecture"]);
  const JsonValue pretrained = json.has("pretrained_cfg") ? json["pretrained_cfg"] : json;  // old files are flat
  require_text(json["global_pool"], "avg");
  require_text(pretrained["crop_mode"], "center");
  config.labels = read_timm_labels(json, pretrained);

  const PixelStatistics imagenet;
  config.input = {.crop_share = pretrained["crop_pct"].number_or(0.875),
                  .filter = read_filter(pretrained["interpolation"], ImageFilter::bicubic),
                  .statistics = {read_numbers(pretrained["mean"], imagenet.mean),
                                 read_numbers(pretrained["std"], imagenet.stddev)}};
  if (const JsonValue size = pretrained["input_size"]; !size.is_null()) {
    const std::vector<JsonValue> sides = size.items();
    if (sides.size() != 3) size.fail("should be [channels, height, width]");
    config.backbone.image_channels = sides[0].integer(1, max_channels);
    config.input.size = {sides[1].integer(1, max_network_side), sides[2].integer(1, max_network_side)};
  }
  read_timm_arguments(json["model_args"], config.backbone);
  return config;
}

ImageNetworkConfig read_transformers_config(const JsonValue& json, const JsonValue& preprocessor) {
  const auto is_a = [&](std::string_view kind) {
    return std::ranges::any_of(json["architectures"].items(),
                               [&](const JsonValue& name) { return name.string().ends_with(kind); });
  };
  const bool segments = is_a("ForSemanticSegmentation");
  ImageNetworkConfig config = image_network_config(segments ? "deeplab-mobilenetv2" : "mobilenetv2");
  if (segments || is_a("ForImageClassification")) {
    config.labels = json["id2label"].is_null() ? numbered_labels(json["num_labels"].integer_or(2, 0, max_classes))
                                               : made_distinct(read_labels(json["id2label"]));
  }
  config.backbone = {.output_stride = json["output_stride"].integer_or(32, 8, 32),
                     .width = json["depth_multiplier"].number_or(1),
                     .same_padding = json["tf_padding"].bool_or(true),
                     .norm_eps = json["layer_norm_eps"].number_or(1e-3),
                     .image_channels = json["num_channels"].integer_or(3, 1, max_channels),
                     .channel_multiple = json["depth_divisible_by"].integer_or(8, 1, max_channels)};
  if (json["min_depth"].integer_or(8, 1, max_channels) != config.backbone.channel_multiple) {
    json["min_depth"].refuse("that of depth_divisible_by");
  }
  if (json["expand_ratio"].number_or(6) != 6) json["expand_ratio"].refuse("6");
  require_text(json["hidden_act"], "relu6");
  require_true(json["first_layer_is_expansion"]);
  if (!segments && config.backbone.width < 1) require_true(json["finegrained_output"]);
  if (!segments || !preprocessor.is_null()) read_preprocessor(preprocessor, config.input);
  return config;
}

std::string stored_name(const StoredConfig& stored, const std::string& name) {
  if (stored.producer == Producer::renshu) return name;
  if (stored.producer == Producer::timm) return renamed(name, timm_renamings(stored.config.architecture));
  static const std::vector<Renaming> renamings = transformers_renamings();
  const char* logits =
      is_deeplab(stored.config.architecture) ? "segmentation_head.classifier.convolution." : "classifier.";
  return renamed(renamed(name, renamings), {{"logits.", logits}});
}

}  // namespace renshu::detail
