#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <renshu/io/model_files.hpp>
#include <renshu/io/tensor_files.hpp>
#include <renshu/vision/network_config.hpp>

// Image networks to and from folders and the Hub. To fine-tune:
//
//     auto config = rs::image_network_config("deeplab-resnet18");
//     config.labels = {"road", "car"};
//     const rs::ModelFiles files{"timm/resnet18.a1_in1k"};
//     rs::suit_checkpoint(config, files);
//     auto network = rs::start_image_network(config, files).network;
namespace renshu {

namespace detail {
struct StoredNetwork;
}  // namespace detail

/// A trained network to start from or to load. A cheap handle. Weights in files are read only when they are needed.
class RENSHU_API ImageCheckpoint {
 public:
  /// A model that we, timm or transformers saved. Throws as `read_image_network_config` does.
  ImageCheckpoint(const ModelFiles& files);
  /// Tensors under our own names, such as `read_weights` finds in a snapshot. `name` stands for them in messages.
  ImageCheckpoint(std::string name, ImageNetworkConfig config, Bundle weights);
  /// A MobileNetV2, an Xception-65 or a DeepLab on either, in a checkpoint that `find_tensorflow_checkpoint` finds. Its
  /// form is told by its variables. If it has a dense prediction cell other than the published one, give that.
  static ImageCheckpoint from_tensorflow(const std::filesystem::path& path, const std::vector<CellBranch>& cell = {});

  /// Its folder, file or id.
  const std::string& name() const noexcept;
  /// The network that it holds. Classes that it does not name are numbered.
  const ImageNetworkConfig& config() const noexcept;
  /// One line for the user on what `config` has only by custom, since the files do not record it. Usually empty.
  const std::string& assumptions() const noexcept;

 private:
  friend struct detail::StoredNetwork;
  explicit ImageCheckpoint(detail::StoredNetwork stored);

  std::shared_ptr<const detail::StoredNetwork> stored_;
};

/// The configuration of a model that we, timm or transformers saved, with that checkpoint's own preprocessing. Classes
/// that it does not name are numbered. Throws InputError, naming it, for an architecture that is not supported.
RENSHU_API ImageNetworkConfig read_image_network_config(const ModelFiles& files);

/// Gives `config` what a checkpoint's weights were trained with: the backbone's width, padding, eps and channels, and
/// the input's mean and deviation. Throws InputError if the checkpoint has another backbone.
RENSHU_API void suit_checkpoint(ImageNetworkConfig& config, const ImageCheckpoint& checkpoint);

/// Options of `start_image_network`.
struct StartImageNetworkOptions {
  bool new_last_layers = false;   ///< Leaves the last layers random, even where the checkpoint's would fit.
  bool logits_only = false;       ///< Counts only the logits' layer as those.
  Device device = best_device();  ///< Where the weights go.
};

/// A network as it was started.
struct StartedImageNetwork {
  std::shared_ptr<ImageNetwork> network;  ///< In training mode.
  bool has_new_layers = false;            ///< Whether some are yet to be trained.
  std::string summary{};                  ///< One line for the user: what was loaded, what is new, and why.
};

/// Builds `config` with a checkpoint's backbone, and as much of its head as has the same form. The logits are kept if
/// the labels name or number the stored classes, in any order, or are as many as TensorFlow's. Throws an InputError
/// that names each missing or misshapen tensor.
RENSHU_API StartedImageNetwork start_image_network(const ImageNetworkConfig& config, const ImageCheckpoint& checkpoint,
                                                   const StartImageNetworkOptions& options = {});

/// The whole network that a checkpoint holds, in training mode.
RENSHU_API std::shared_ptr<ImageNetwork> load_image_network(const ImageCheckpoint& checkpoint,
                                                            Device device = best_device());

/// Writes model.safetensors and then config.json, which gets the members of the JSON object `extra_config` too.
RENSHU_API void save_image_network(const ImageNetwork& network, const ImageNetworkConfig& config,
                                   const std::filesystem::path& folder, const std::string& extra_config = "{}");

}  // namespace renshu
