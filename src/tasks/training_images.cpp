#include "tasks/training_images.hpp"

#include <algorithm>
#include <set>

#include <renshu/tensor/creation.hpp>

#include "tasks/image_input.hpp"

namespace renshu::tasks {
namespace {

namespace fs = std::filesystem;

std::optional<ImageSplit> load_validation_split(const TrainSettings& settings) {
  const fs::path& source = settings.val.empty() ? settings.data : settings.val;
  const std::string split =
      find_split(source, settings.val_split, settings.val.empty() ? SplitUse::validation : SplitUse::evaluation);
  return split.empty() ? std::nullopt : std::optional{load_split(source, split)};
}

std::int64_t held_out_of(std::int64_t images, const TrainSettings& settings, std::optional<double> val_share) {
  const double count = paths_of(settings, val_share).val_share * static_cast<double>(images) + 1e-9;
  return std::max<std::int64_t>(std::min(static_cast<std::int64_t>(count), images - 1), 1);
}

}  // namespace

TrainingImages::TrainingImages(TrainSettings settings, const ImageTrainOptions& options)
    : settings_(std::move(settings)), val_share_(options.network.val_share), labels_(options.labels) {
  if (holds_image_files(settings_.data)) {
    const ImageFolderData data = load_image_folder(paths_of(settings_, val_share_), {.labels = labels_});
    files_ = splits_for_training(data, settings_, val_share_.has_value());
    labels_ = data.labels;
    return;
  }
  if (std::set(labels_.begin(), labels_.end()).size() != labels_.size()) {
    throw ArgumentError{"--labels gives two classes one name"};
  }
  idx_ = load_split(settings_.data, find_split(settings_.data, settings_.train_split, SplitUse::training));
}

std::vector<std::string> TrainingImages::labels() const {
  if (!idx_) return labels_;
  if (!labels_.empty()) {
    check_labels(*idx_, std::ssize(labels_), "--labels names the classes");
    return labels_;
  }
  check_labels(*idx_, max_classes, "labels must be from");
  return numbered_labels(std::ranges::max(idx_->data.labels.values<std::int64_t>()) + 1);
}

std::optional<Shape> TrainingImages::shape() const {
  if (idx_) return item_shape(idx_->data.images);
  const Size2d size = files_.first.samples.front().size;
  const bool are_alike =
      std::ranges::all_of(files_.first.samples, [&](const auto& sample) { return sample.size == size; });
  return are_alike ? std::optional{Shape{3, size.height, size.width}} : std::nullopt;
}

std::optional<Shape> TrainingImages::chw_shape() const {
  return idx_ ? item_shape(as_u8_images(idx_->data.images.slice(0, 0, 1), idx_->name)) : shape();
}

/// Without a validation split, a share of the training split is held out.
std::pair<Dataset, Dataset> TrainingImages::idx_examples(const ImageSplit& training, const ImageModel& model) const {
  const Dataset all = checked_examples(training, model);
  const auto describe = [&](const Dataset& train, const Dataset& validation, const std::string& origin) {
    say(fmt::format("training on {} of {} in {}, from {}", counted(train.size(), "image"),
                    to_string(item_shape(training.data.images)), counted(std::ssize(model.labels), "class"),
                    training.name));
    say(fmt::format("validating on {}, from {}", counted(validation.size(), "image"), origin));
    return std::pair{train, validation};
  };
  if (const std::optional<ImageSplit> validation = load_validation_split(settings_)) {
    if (val_share_) throw ArgumentError{fmt::format("--val-share is of no use, since there is {}", validation->name)};
    if (validation->name == training.name) warn(fmt::format("validating on the training data, {}", training.name));
    return describe(all, checked_examples(*validation, model), validation->name);
  }
  if (all.size() < 2) {
    throw InputError{
        fmt::format("{} has one image, which cannot serve for both training and validation", training.name)};
  }
  const auto [validation, train] = all.split_randomly(held_out_of(all.size(), settings_, val_share_), settings_.seed);
  return describe(train, validation, "a random share held out of it, since there is no validation or test split");
}

std::pair<Dataset, Dataset> TrainingImages::datasets_for(const ImageModel& model,
                                                         const std::optional<ImageAugmentation>& augmentation) const {
  if (!idx_) return {ImageInput{model, augmentation}(files_.first), ImageInput{model}(files_.second)};
  const auto [train, validation] = idx_examples(*idx_, model);
  if (!model.config) return {train, validation};
  return {ImageInput{model, augmentation}(train), ImageInput{model}(validation)};
}

DataCheck TrainingImages::check(const TrainSettings& settings, const ImageTrainOptions& options) {
  const DataPaths paths = paths_of(settings, options.network.val_share);
  DataCheck found;
  const auto attempt = [&](const fs::path& source, const auto& look) {
    try {
      look();
    } catch (const InputError& error) {
      const bool is_new = found.problems.empty() || found.problems.back().cause != error.what();
      if (is_new) found.problems.push_back({.file = source, .cause = error.what()});
    }
  };
  bool are_image_files = false;
  attempt(settings.data, [&] { are_image_files = holds_image_files(settings.data); });
  if (are_image_files) return check_of(check_image_folder(paths, {.labels = options.labels}));

  std::optional<ImageModel> model;
  attempt(settings.data, [&] {
    const TrainingImages images{settings, options};
    if (!images.idx_) return;
    const DefaultDevice shapes_alone{Device::meta()};
    model = ImageModel::mlp(item_shape(images.idx_->data.images), images.labels());
    found.labels = model->labels;
    found.train_samples = images.idx_->data.images.size(0);
    found.summary =
        fmt::format("{} of {} in {}, from {}\n", counted(found.train_samples, "image"), to_string(model->image_shape),
                    counted(std::ssize(found.labels), "class"), images.idx_->name);
  });
  attempt(settings.val.empty() ? settings.data : settings.val, [&] {
    if (const std::optional<ImageSplit> validation = load_validation_split(settings)) {
      found.validation_samples = (model ? checked_examples(*validation, *model) : validation->data.dataset()).size();
      found.summary +=
          fmt::format("{} to validate on, from {}\n", counted(found.validation_samples, "image"), validation->name);
    } else if (model) {
      found.validation_samples = held_out_of(found.train_samples, settings, options.network.val_share);
      found.train_samples -= found.validation_samples;
      found.summary += fmt::format("{} of them {} held out to validate on\n", found.validation_samples,
                                   found.validation_samples == 1 ? "is" : "are");
    }
  });
  return found;
}

}  // namespace renshu::tasks
