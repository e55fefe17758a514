#include <renshu/core/files.hpp>

#include "vision/models/limits.hpp"
#include "vision/models/stored_network.hpp"

namespace renshu {
namespace {

using detail::JsonValue;
using detail::StoredConfig;
using detail::StoredNetwork;

JsonValue read_config_file(const std::filesystem::path& file) {
  return {read_file(file, detail::max_config_bytes), file.string()};
}

StoredConfig read_config_files(const ModelFiles& files) {
  const JsonValue json = read_config_file(files.get("config.json"));
  const bool has_preprocessor = json["model_type"].string_or("") == "mobilenet_v2";
  const auto preprocessor = has_preprocessor ? files.find("preprocessor_config.json") : std::nullopt;
  return detail::read_stored_config(json, preprocessor ? read_config_file(*preprocessor) : JsonValue{});
}

StoredNetwork::Tensors read_weight_files(const ModelFiles& files, const StoredConfig& stored) {
  constexpr std::string_view base_model = "mobilenet_v2.";
  // transformers' DeepLab holds the classifier's wide convolution, which it does not use.
  const bool has_spare = stored.producer == detail::Producer::transformers && is_deeplab(stored.config.architecture);
  const auto wanted = [&](std::string_view name) {
    return !name.ends_with(".num_batches_tracked") && !(has_spare && name.starts_with("mobilenet_v2.conv_1x1."));
  };
  StoredNetwork::Tensors found;
  for (const std::filesystem::path& file : files.weight_files()) {
    for (auto& [name, tensor] : load_bundle(file, wanted).tensors) {
      found[name.substr(name.starts_with(base_model) ? base_model.size() : 0)] = std::move(tensor);
    }
  }
  return found;
}

}  // namespace

ImageCheckpoint::ImageCheckpoint(StoredNetwork stored)
    : stored_(std::make_shared<const StoredNetwork>(std::move(stored))) {}

ImageCheckpoint::ImageCheckpoint(const ModelFiles& files)
    : ImageCheckpoint([&] {
        const StoredConfig stored = read_config_files(files);
        return StoredNetwork{files.name(), stored.config,
                             [stored](const std::string& ours) { return detail::stored_name(stored, ours); },
                             [files, stored] { return read_weight_files(files, stored); }};
      }()) {}

ImageCheckpoint::ImageCheckpoint(std::string name, ImageNetworkConfig config, Bundle weights)
    : ImageCheckpoint(StoredNetwork{std::move(name), std::move(config), std::identity{},
                                    [tensors = std::move(weights.tensors)] { return tensors; }}) {}

const std::string& ImageCheckpoint::name() const noexcept { return stored_->name; }

const ImageNetworkConfig& ImageCheckpoint::config() const noexcept { return stored_->config; }

const std::string& ImageCheckpoint::assumptions() const noexcept { return stored_->assumptions; }

ImageNetworkConfig read_image_network_config(const ModelFiles& files) { return read_config_files(files).config; }

}  // namespace renshu
