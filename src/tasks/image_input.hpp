#pragma once

#include <optional>
#include <string>

#include <renshu/vision/image_data.hpp>

#include "tasks/image_data.hpp"
#include "tasks/image_model.hpp"

namespace renshu::tasks {

/// Up to this side an image is small: it is taken at its own size, and in large batches.
inline constexpr std::int64_t small_image_side = 64;
inline bool is_small(Size2d size) { return size.height <= small_image_side && size.width <= small_image_side; }

/// Grey, or three colours.
inline bool is_channel_count(std::int64_t size) { return size == 1 || size == 3; }

/// An array of images as u8 [count, channels, height, width]. `source` names it in errors.
Tensor as_u8_images(const Tensor& images, const std::string& source);

/// Turns images into what a classifier takes, whatever their size and whether or not they are grey.
class ImageInput {
 public:
  /// Throws InputError for an mlp whose input is not that of an image.
  explicit ImageInput(const ImageModel& model, const std::optional<ImageAugmentation>& augmentation = {});

  /// The input for one u8 image [channels, height, width].
  Tensor operator()(const Tensor& given) const;
  /// The same for a dataset of such images and their labels.
  Dataset operator()(const Dataset& images) const;
  /// The same for files.
  Dataset operator()(const ImageFolderSplit& split) const;

 private:
  Tensor laid_out(Tensor normalized) const;

  ImagePreprocessing preprocessing_;
  std::optional<ImageAugmentation> augmentation_;
  std::int64_t channels_ = 1;
  bool is_flat_ = false;
  bool has_channels_last_ = false;
};

/// The examples of an IDX split, after checking them against the model: as an mlp takes them, or else as images.
Dataset checked_examples(const ImageSplit& split, const ImageModel& model);

/// The images in one pass of an evaluation.
std::int64_t inference_batch_size(const ImageModel& model);

}  // namespace renshu::tasks
