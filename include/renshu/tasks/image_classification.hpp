#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <renshu/nn/analysis.hpp>
#include <renshu/tasks/image_networks.hpp>
#include <renshu/tasks/settings.hpp>
#include <renshu/train/memory_plan.hpp>

namespace renshu {

namespace tasks {
struct ImageModel;
}  // namespace tasks

/// What the training of an image classifier is told beyond `TrainSettings`. "mlp" has no use for most of `network`.
struct ImageTrainOptions {
  NetworkTrainOptions network{};      ///< What to start from, and how to train.
  std::vector<std::string> labels{};  ///< The classes, in order. By default the subfolders, or IDX data's numbers.
  /// What the network sees. By default a checkpoint's own size, or that of the data's images if those are small.
  std::optional<Size2d> image_size{};
  std::optional<RandomCrop> random_crop{};  ///< By default `resized`, but `none` for IDX data and small images.
  std::optional<bool> flip{};  ///< Mirrors half of the images. By default it does so unless `random_crop` is `none`.
};

/// Trains an image classifier on IDX files or on a folder of images per class, and returns its last evaluation. The
/// run's folder ends with a log, plots, snapshots, eval_results.txt, report.html, settings.toml and model/.
/// `settings.model` is "mlp", "cnn", a backbone such as "resnet18", or a saved model or Hub id to fine-tune.
RENSHU_API Evaluation train_image_classification(const TrainSettings& settings, const ImageTrainOptions& options = {});

/// The memory that `train_image_classification` would need. It reads the data, and writes nothing. Throws OutOfMemory
/// where the training would.
RENSHU_API MemoryPlan plan_image_classification(const TrainSettings& settings, const ImageTrainOptions& options = {});

/// Reads the data as `train_image_classification` would, and lists every problem of image files, or the first of each
/// IDX split. It needs no model.
RENSHU_API DataCheck check_image_classification(const TrainSettings& settings, const ImageTrainOptions& options = {});

/// Options of `ImageClassifier`.
struct ImageClassifierOptions {
  Device device = best_device();  ///< Where to compute.
  HubOptions hub{};               ///< How a Hub id is looked up.
};

/// A trained image classifier. A cheap handle, on which many threads may call `predict` at once.
class RENSHU_API ImageClassifier {
 public:
  /// Opens a run's folder, one of its snapshots, a saved model or a Hub id. Any other weight file or snapshot,
  /// Chainer's too, is read as a `MultilayerPerceptron` whose classes are numbered.
  explicit ImageClassifier(const std::string& model, const ImageClassifierOptions& options = {});

  /// The names of the classes.
  const std::vector<std::string>& labels() const;
  /// The answer for one image. A u8 one [3, height, width] or [1, height, width] may have any size, and is treated just
  /// as its file would be. Others are as in `predict_all`.
  Prediction predict(const Tensor& image) const;
  /// The answer for a JPEG, PNG or WebP file.
  Prediction predict(const std::filesystem::path& file) const;
  /// The answers for images along a first axis. Pixels are integers from 0 to 255, or reals from 0 to 1. A
  /// convolutional network takes them in any size, grey or in three channels.
  std::vector<Prediction> predict_all(const Tensor& images) const;
  /// The answers for all that a file holds: one image, or those of an IDX or .npy file.
  std::vector<Prediction> predict_all(const std::filesystem::path& file) const;
  /// Judges it on one split of a folder: by default the validation split, or else the test split.
  Evaluation evaluate(const std::filesystem::path& data, const std::string& split = {}) const;
  /// Counts and measures its network on a batch of up to a million grey images. One thread may do so at a time.
  Analysis analyze(std::int64_t batch_size = 1, const AnalysisOptions& options = {}) const;

 private:
  std::shared_ptr<const tasks::ImageModel> model_;
};

}  // namespace renshu
