#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <renshu/tasks/image_classification.hpp>

#include "tasks/image_data.hpp"
#include "tasks/image_model.hpp"

namespace renshu::tasks {

/// The data of an image classifier's training: IDX files, or folders of images.
class TrainingImages {
 public:
  /// Reads and checks the training split, and of images the validation split too.
  TrainingImages(TrainSettings settings, const ImageTrainOptions& options);
  /// As `check_image_classification`.
  static DataCheck check(const TrainSettings& settings, const ImageTrainOptions& options);

  bool are_files() const noexcept { return !idx_; }
  /// The classes that the data has, or was said to have.
  std::vector<std::string> labels() const;
  /// The shape of IDX images as they are stored, or [3, height, width] of images that all have one size.
  std::optional<Shape> shape() const;
  /// That as [channels, height, width].
  std::optional<Shape> chw_shape() const;

  /// The training and the validation data, as `model` takes them. Only the former is augmented.
  std::pair<Dataset, Dataset> datasets_for(const ImageModel& model,
                                           const std::optional<ImageAugmentation>& augmentation) const;

 private:
  std::pair<Dataset, Dataset> idx_examples(const ImageSplit& training, const ImageModel& model) const;

  TrainSettings settings_;
  std::optional<double> val_share_;
  std::vector<std::string> labels_;
  std::optional<ImageSplit> idx_;
  std::pair<ImageFolderSplit, ImageFolderSplit> files_;
};

}  // namespace renshu::tasks
