#include "tasks/image_input.hpp"

#include <cmath>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/tensor/creation.hpp>

#include "io/front/pixel_levels.hpp"

namespace renshu::tasks {
namespace {

std::optional<std::int64_t> side_of_square(std::int64_t pixels) {
  const std::int64_t side = std::llround(std::sqrt(static_cast<double>(pixels)));
  return side > 0 && side * side == pixels ? std::optional{side} : std::nullopt;
}

/// A view of a batch as [count, channels, height, width], if its shape can be that of images.
std::optional<Tensor> planes_of(const Tensor& batch) {
  if (batch.rank() == 2) {
    const auto side = side_of_square(batch.size(1));
    return side ? std::optional{batch.reshape({batch.size(0), 1, *side, *side})} : std::nullopt;
  }
  if (batch.rank() == 3) return batch.unsqueeze(1);
  if (batch.rank() != 4) return std::nullopt;
  if (is_channel_count(batch.size(1))) return batch;
  return is_channel_count(batch.size(3)) ? std::optional{batch.permute({0, 3, 1, 2})} : std::nullopt;
}

}  // namespace

Tensor as_u8_images(const Tensor& images, const std::string& source) {
  const std::optional<Tensor> planes = planes_of(images);
  if (!planes || item_shape(*planes).numel() == 0) {
    throw InputError{fmt::format("{} has shape {}, which is not that of images in grey or in three colours", source,
                                 to_string(images.shape()))};
  }
  return pixel_levels(checked_pixels(*planes, source));
}

ImageInput::ImageInput(const ImageModel& model, const std::optional<ImageAugmentation>& augmentation)
    : augmentation_(augmentation), is_flat_(!model.config) {
  const std::optional<Tensor> planes = planes_of(empty(model.image_shape, DType::u8, Device::meta()).unsqueeze(0));
  if (!planes) {
    throw InputError{fmt::format("the model takes arrays of {}, which are not images", to_string(model.image_shape))};
  }
  channels_ = planes->size(1);
  has_channels_last_ = model.image_shape.rank() == 3 && !is_channel_count(model.image_shape[0]);
  preprocessing_ = model.config ? model.config->input
                                : ImagePreprocessing{.size = {planes->size(2), planes->size(3)},
                                                     .crop_share = 1,
                                                     .statistics = {.mean = {0}, .stddev = {1}}};
}

Tensor ImageInput::laid_out(Tensor normalized) const {
  if (normalized.size(0) != channels_) {
    normalized = (0.299 * normalized[0] + 0.587 * normalized[1] + 0.114 * normalized[2]).unsqueeze(0);
  }
  if (has_channels_last_) normalized = normalized.permute({1, 2, 0});
  return is_flat_ ? normalized.flatten() : normalized;
}

Tensor ImageInput::operator()(const Tensor& given) const {
  const Tensor image = given.size(0) < channels_ ? given.expand({channels_, given.size(1), given.size(2)}) : given;
  return laid_out(augmentation_ ? augment_image(image, preprocessing_, *augmentation_)
                                : preprocess_image(image, preprocessing_));
}

Dataset ImageInput::operator()(const Dataset& images) const {
  return images.map([input = *this](const Example& example) { return Example{input(example[0]), example[1]}; });
}

Dataset ImageInput::operator()(const ImageFolderSplit& split) const {
  return image_dataset(split, preprocessing_, augmentation_).map([input = *this](const Example& example) {
    return Example{input.laid_out(example[0]), example[1]};
  });
}

Dataset checked_examples(const ImageSplit& split, const ImageModel& model) {
  if (!model.config) model.check_batch(split.data.images, split.name);
  check_labels(split, std::ssize(model.labels), "the model's classes are");
  if (!model.config) return split.data.dataset();
  return Dataset::from_tensors({as_u8_images(split.data.images, split.name), split.data.labels});
}

std::int64_t inference_batch_size(const ImageModel& model) {
  return !model.config || is_small(model.config->input.size) ? 250 : 16;
}

}  // namespace renshu::tasks
