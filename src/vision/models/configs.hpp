#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <renshu/vision/network_config.hpp>

#include "io/json_value.hpp"

// What the readers of image networks' configurations and weights share.
namespace renshu::detail {

/// One of `backbone_names`, or "cnn".
std::string backbone_of(const ImageNetworkConfig& config);
/// The backbone's options, with nothing left unset.
BackboneOptions settled_backbone(const ImageNetworkConfig& config);
/// A network whose tensors have shapes and no elements. Without labels it has one class.
std::shared_ptr<ImageNetwork> make_hollow_network(ImageNetworkConfig config);

/// Who saved a checkpoint, and so named its tensors.
enum class Producer : std::uint8_t { renshu, timm, transformers };

struct StoredConfig {
  Producer producer;
  ImageNetworkConfig config;  ///< It can be built. A checkpoint without logits has no labels.
};

/// Reads any producer's config.json. `preprocessor` is transformers' preprocessor_config.json, or null.
StoredConfig read_stored_config(const JsonValue& json, const JsonValue& preprocessor = {});
ImageNetworkConfig read_timm_config(const JsonValue& json);
ImageNetworkConfig read_transformers_config(const JsonValue& json, const JsonValue& preprocessor);

/// The name under which a checkpoint holds one of our tensors, less the prefix of transformers' base model.
std::string stored_name(const StoredConfig& stored, const std::string& name);

/// The paths in a network of MobileNetV2's blocks after the first, which others number in one row.
std::vector<std::string> expanding_mobilenet_blocks();
/// "0", "1" and so on.
std::vector<std::string> numbered_labels(std::int64_t count);

/// A number for both sides, or [height, width].
Size2d read_size(const JsonValue& json, std::int64_t most);
/// A number or a list of them.
std::vector<double> read_numbers(const JsonValue& json, const std::vector<double>& fallback);
/// "bilinear" or "bicubic".
ImageFilter read_filter(const JsonValue& json, ImageFilter fallback);
/// An object from each id to its label.
std::vector<std::string> read_labels(const JsonValue& id2label);

}  // namespace renshu::detail
