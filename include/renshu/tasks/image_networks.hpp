#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <renshu/io/model_files.hpp>
#include <renshu/nn/analysis.hpp>
#include <renshu/vision/transforms.hpp>

// What image classification and segmentation share.
namespace renshu {

/// How a convolutional network is trained. What is left unset has a default that suits a small data set, and an option
/// that would have no effect is an error.
struct NetworkTrainOptions {
  /// A run's folder, a snapshot, a saved model, a Hub id or a TensorFlow checkpoint to start a built-in network from.
  std::string init{};
  std::optional<double> val_share{};  ///< Without validation data, this much is held out. By default 0.1.
  std::optional<double> width{};      ///< Multiplies the channels of a backbone that starts at random.

  std::string optimizer{};           ///< "adamw", the default, or "sgd".
  std::optional<double> momentum{};  ///< SGD's. By default 0.9.
  /// Of all but biases, norms and depthwise kernels. By default 0.01 with AdamW, and 4e-5 with SGD.
  std::optional<double> weight_decay{};

  std::string schedule{};                          ///< "poly", the default, "step" or "constant".
  std::optional<double> poly_power{};              ///< Of "poly". By default 0.9.
  std::optional<std::int64_t> decay_every{};       ///< The steps between the drops of "step". By default 2,000.
  std::optional<double> decay_factor{};            ///< What each drop multiplies by. By default 0.1.
  std::optional<std::int64_t> slow_start_steps{};  ///< Steps at a lower rate, before the schedule begins.
  std::optional<double> slow_start_lr{};           ///< That rate. By default a tenth of the learning rate.

  /// Keeps batch norm's statistics as they are. By default so if a checkpoint is trained on fewer than 4 images at
  /// once.
  std::optional<bool> freeze_batch_norm{};
  /// Multiplies the rate of all that follows the backbone. By default 1, or with a checkpoint 10; DeepLab 5.
  std::optional<double> last_layer_multiplier{};
  bool new_last_layers = false;  ///< Starts those layers at random, even where the checkpoint's would fit.
  bool logits_only = false;      ///< Counts only the logits' layer as the last layers.
};

/// Changes to a DeepLab's form. What is left unset stays as the model has it.
struct DeepLabForm {
  std::optional<std::int64_t> output_stride{};              ///< 8, 16 or 32. Atrous rates that are not given follow it.
  std::optional<std::vector<std::int64_t>> atrous_rates{};  ///< Of ASPP. There may be none.
  std::optional<bool> decoder{};                            ///< Whether it has that of v3+.
  std::optional<std::vector<std::int64_t>> multi_grid{};    ///< As in `BackboneOptions`.
  std::filesystem::path cell{};                             ///< The JSON of a dense prediction cell, in place of ASPP.
};

/// Options of `analyze_image_model`.
struct ImageAnalysisOptions {
  std::int64_t batch_size = 1;         ///< The images in a step.
  std::optional<Size2d> image_size{};  ///< By default the model's own. A built-in DeepLab's is 513.
  std::optional<std::int64_t>
      classes{};                  ///< Of a built-in model. By default 21 in a DeepLab, 1,000 after a backbone, else 10.
  std::optional<double> width{};  ///< Of a built-in backbone.
  DeepLabForm form{};             ///< Of a built-in DeepLab. A saved one can change its output stride alone.
  Device device = best_device();  ///< Where to compute.
  HubOptions hub{};               ///< How a Hub id is looked up.
  AnalysisOptions analysis{};     ///< What to measure.
};

/// Counts and measures an image classifier or a DeepLab: a built-in one, a run's, a saved one or a Hub id.
RENSHU_API Analysis analyze_image_model(const std::string& model, const ImageAnalysisOptions& options = {});

}  // namespace renshu
