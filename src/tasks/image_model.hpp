#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <renshu/nn/analysis.hpp>
#include <renshu/nn/multilayer_perceptron.hpp>

#include "tasks/network_model.hpp"

namespace renshu::tasks {

/// An mlp or a convolutional network, with all that is needed to go from an image to a named answer.
struct ImageModel {
  std::shared_ptr<Layer> network;
  Shape image_shape;
  std::vector<std::string> labels;
  std::optional<ImageNetworkConfig> config{};  ///< An mlp has none.

  /// The built-in "mlp", with fresh weights.
  static ImageModel mlp(const Shape& image_shape, std::vector<std::string> labels);
  static ImageModel of(const NetworkModel& model);
  /// Opens a run's folder, a saved model or a weight file.
  static ImageModel open_mlp(const std::filesystem::path& path);
  /// The text of its config.json.
  std::string mlp_config(std::optional<std::int64_t> iteration = {}) const;
  /// Writes a saved model, which has been trained for `iteration` steps.
  void save_mlp(const std::filesystem::path& folder, std::int64_t iteration) const;

  Device device() const { return network->parameters().front().device(); }
  /// As `ImageClassifier::analyze`.
  Analysis analyze(std::int64_t batch_size, const AnalysisOptions& options) const;

  /// Whether images of this shape fit: axes of size 1 aside, it is the model's or flat. A model that
  /// knows only its number of pixels takes any plane of that many, in grey or in three colours.
  bool accepts(const Shape& shape) const;
  /// Throws an InputError that names `source` unless `images` is a batch of images that fit.
  void check_batch(const Tensor& images, const std::string& source) const;
};

/// "0", "1" and so on.
std::vector<std::string> numbered_labels(std::int64_t classes);

/// The shape of one of `images`.
Shape item_shape(const Tensor& images);

}  // namespace renshu::tasks
