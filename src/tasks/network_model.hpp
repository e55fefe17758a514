#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <renshu/io/model_files.hpp>
#include <renshu/vision/mask.hpp>
#include <renshu/vision/network_files.hpp>

namespace renshu::tasks {

class ModelConfig;

/// What a saved DeepLab holds beyond its network's configuration.
struct MaskStyle {
  std::vector<Color> colors{};          ///< Of each class, in results.
  std::vector<Color> data_colors{};     ///< Of each class in the training's masks, if those were RGB.
  std::optional<int> ignore_label{};    ///< In those masks, unless that could be inferred.
  double base_scale = 1;                ///< By which every image is resized first.
  std::vector<Color> ignored_colors{};  ///< Those that counted for no class in the training's masks.
};

/// A convolutional network with all that is needed to go from an image to a named answer.
struct NetworkModel {
  ImageNetworkConfig config;
  MaskStyle masks{};
  std::shared_ptr<ImageNetwork> network{};

  /// What a config.json describes, without a network.
  static NetworkModel described_by(const ModelConfig& file);
  /// Opens a run's folder, a snapshot, a saved model, a Hub id or a TensorFlow checkpoint, on the CPU and in evaluation
  /// mode. A run is read from its newest sound weights. Gives nothing for an mlp, and for whatever else has no
  /// config.json.
  static std::optional<NetworkModel> open(const std::string& name, const HubOptions& hub);

  /// Writes a saved model, which has been trained for `iteration` steps.
  void save(const std::filesystem::path& folder, std::int64_t iteration) const;
  /// As `TrainingJob::model_config`.
  std::string config_text() const;

  /// Rebuilds the network at another output stride, with the same weights.
  void change_output_stride(std::int64_t output_stride);
  Device device() const { return network->parameters().front().device(); }
};

/// A model that has no network yet, and the weights for one.
struct StoredModel {
  NetworkModel model;
  ImageCheckpoint weights;

  /// Takes what `NetworkModel::open` does. `cell` is for a TensorFlow checkpoint, which does not record its own.
  static std::optional<StoredModel> find(const std::string& name, const HubOptions& hub,
                                         const std::vector<CellBranch>& cell = {});
};

/// Whether a config.json is that of an mlp.
bool describes_mlp(const ModelConfig& config);

/// Throws the error for a name that `NetworkModel::open` has found no model at.
[[noreturn]] void refuse_missing_model(const std::string& name);

}  // namespace renshu::tasks
