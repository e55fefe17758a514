#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <renshu/tasks/image_networks.hpp>
#include <renshu/tasks/settings.hpp>
#include <renshu/train/memory_plan.hpp>
#include <renshu/vision/inference.hpp>
#include <renshu/vision/segmentation_data.hpp>

namespace renshu {

namespace tasks {
struct NetworkModel;
}  // namespace tasks

/// What the training of a segmentation is told beyond `TrainSettings`.
struct SegmentationTrainOptions {
  NetworkTrainOptions network{};    ///< What to start from, and how to train.
  DeepLabForm form{};               ///< Changes to the model. A built-in one's atrous rates shrink with the crop.
  SegmentationDataOptions masks{};  ///< How to read the data.

  std::optional<Size2d> crop{};  ///< What is trained on. By default 225, or less if the images are smaller.
  /// Resizes every image by this first, in training and whenever the model is used. By default 1, or the model's own.
  std::optional<double> base_scale{};
  std::optional<double> min_scale{};  ///< The least random scale. By default 0.75.
  std::optional<double> max_scale{};  ///< The greatest. By default 1.5.
  double scale_step = 0.25;           ///< The distance between the scales that are drawn, or 0 for any scale.
  bool flip = true;                   ///< Mirrors half of the crops.

  std::vector<double> class_weights{};  ///< One per class, for the loss.
  bool balance_classes = true;          ///< Without those, weights each class by the inverse root of its pixels.
  double hard_pixels = 1;               ///< The share of each batch's pixels that counts: those with the highest loss.
  std::int64_t hard_pixel_steps = 0;    ///< The steps over which the share falls to that from 1.
};

/// Checks a folder of images and masks, trains DeepLab on it, and returns its last evaluation. `settings.model` is a
/// name such as "deeplab-resnet18", or a saved model or Hub id to fine-tune. The run's folder ends with a log, plots,
/// snapshots, eval_results.txt, report.html, settings.toml and model/.
RENSHU_API Evaluation train_segmentation(const TrainSettings& settings, const SegmentationTrainOptions& options = {});

/// The memory that `train_segmentation` would need. It checks the data, but reads no weights. Throws OutOfMemory where
/// the training would.
RENSHU_API MemoryPlan plan_segmentation(const TrainSettings& settings, const SegmentationTrainOptions& options = {});

/// Reads the data as `train_segmentation` would, and lists every problem. It needs no model.
RENSHU_API DataCheck check_segmentation(const TrainSettings& settings, const SegmentationTrainOptions& options = {});

/// Options of `Segmenter`.
struct SegmenterOptions {
  std::vector<double> scales{1};  ///< As in `SegmentImageOptions`. They multiply the model's base scale.
  bool flip = false;              ///< As in `SegmentImageOptions`.
  std::int64_t tile = SegmentImageOptions{}.tile;  ///< As in `SegmentImageOptions`.
  std::optional<std::int64_t> output_stride{};     ///< In place of the one that it was trained at.
  Device device = best_device();                   ///< Where to compute.
  HubOptions hub{};                                ///< How a Hub id is looked up.
  bool show_progress = false;                      ///< Counts the images of an evaluation on stderr.
};

/// What became of one image in `Segmenter::predict_files`.
struct SegmentedFile {
  std::filesystem::path input{};             ///< The image.
  std::filesystem::path mask{};              ///< The palette PNG of its classes.
  std::filesystem::path overlay{};           ///< The image with their colours laid over it.
  Size2d size{};                             ///< Of all three, upright.
  std::vector<std::int64_t> class_pixels{};  ///< How many pixels each class got.
};

/// A trained DeepLab. A cheap handle, on which many threads may predict and evaluate at once.
///
///     const rs::Segmenter model{"result"};
///     const rs::Tensor mask = model.predict("street.jpg");
class RENSHU_API Segmenter {
 public:
  /// Opens a run's folder, one of its snapshots, a saved model, a Hub id or a TensorFlow checkpoint.
  explicit Segmenter(const std::string& model, const SegmenterOptions& options = {});

  /// The names of the classes.
  const std::vector<std::string>& labels() const;
  /// The colour of each.
  const std::vector<Color>& colors() const;

  /// The mask of a u8 image [3, height, width] or [1, height, width], of any size.
  Tensor predict(const Tensor& image) const;
  /// The mask of a JPEG, PNG or WebP image.
  Tensor predict(const std::filesystem::path& file) const;
  /// Writes NAME_prediction.png and NAME_overlay.png to the folder `out` for each of `inputs`, which are images or
  /// folders of them, and then calls `done`. Names that would clash are numbered, and it throws ArgumentError at once
  /// if a result would replace an input. An unreadable image is logged, and ends in InputError after all the others.
  void predict_files(const std::vector<std::filesystem::path>& inputs, const std::filesystem::path& out,
                     const std::function<void(const SegmentedFile&)>& done = {}) const;

  /// Judges it at the images' own size on one split of a folder: by default the validation split, or else the test
  /// split. The metrics are "miou", "accuracy" and "loss", of all pixels together. Masks are read as in its training,
  /// unless `options` say otherwise.
  Evaluation evaluate(const std::filesystem::path& data, const std::string& split = {},
                      const SegmentationDataOptions& options = {}) const;

 private:
  std::shared_ptr<const tasks::NetworkModel> model_;
  SegmentImageOptions inference_;
  bool shows_progress_;
};

}  // namespace renshu
