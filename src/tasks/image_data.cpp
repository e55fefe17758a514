#include "tasks/image_data.hpp"

#include <algorithm>
#include <cctype>

#include <renshu/core/error.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/vision/image.hpp>

#include "tasks/format.hpp"

namespace renshu::tasks {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& data) {
  std::error_code ignored;
  return fs::is_regular_file(data, ignored);
}

fs::path folder_of(const fs::path& data) {
  if (!is_file(data)) return data;
  return data.has_parent_path() ? data.parent_path() : ".";
}

/// Whether a split is called `usual`, perhaps after the dataset's own name, as in "emnist-digits-train".
bool is_called(std::string split, const std::string& usual) {
  std::ranges::transform(split, split.begin(),
                         [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); });
  return split == usual || split.ends_with('-' + usual) || split.ends_with('_' + usual);
}

std::string split_of_file(const fs::path& file, const std::vector<std::string>& splits) {
  // Of "a" and "a-b", the later is the longer, and the one that "a-b-images" belongs to.
  for (std::size_t i = splits.size(); i-- > 0;) {
    if (file.filename().string().starts_with(splits[i] + '-')) return splits[i];
  }
  throw InputError{fmt::format(
      "{} is not named like a split's IDX file, such as train-images-idx3-ubyte.gz beside train-labels-idx1-ubyte.gz",
      file.string())};
}

}  // namespace

bool holds_image_files(const fs::path& data) {
  std::error_code ignored;
  return fs::is_directory(data, ignored) && idx_splits(data).empty() && !list_images(data).empty();
}

std::string find_split(const fs::path& data, const std::string& chosen, SplitUse use) {
  if (!chosen.empty()) return chosen;
  const std::vector<std::string> splits = idx_splits(folder_of(data));
  if (is_file(data)) return use == SplitUse::validation ? "" : split_of_file(data, splits);
  if (splits.empty()) {
    throw InputError{fmt::format("{} holds no folders of images, and no IDX files such as train-images-idx3-ubyte.gz",
                                 data.string())};
  }

  const std::vector<std::string> usual_names =
      use == SplitUse::training ? std::vector<std::string>{"train", "training"}
                                : std::vector<std::string>{"val", "valid", "validation", "dev", "test", "t10k"};
  const std::string_view flag = use == SplitUse::training ? "--train-split" : "--val-split or --split";
  for (const std::string& usual : usual_names) {
    std::vector<std::string> found = splits;
    std::erase_if(found, [&](const std::string& split) { return !is_called(split, usual); });
    if (found.size() == 1) return found.front();
    if (!found.empty()) {
      throw InputError{fmt::format("{} has several such splits: {}; choose one with {}", data.string(),
                                   fmt::join(found, ", "), flag)};
    }
  }
  if (use == SplitUse::validation) return "";
  if (use == SplitUse::evaluation && splits.size() == 1) return splits.front();
  throw InputError{fmt::format("{} has no split called {}; choose one of {} with {}", data.string(),
                               fmt::join(usual_names, " or "), fmt::join(splits, ", "), flag)};
}

ImageSplit load_split(const fs::path& data, const std::string& split) {
  ImageSplit loaded{.data = load_idx_split(folder_of(data), split),
                    .name = fmt::format("the split '{}' of {}", split, folder_of(data).string())};
  loaded.data.images = checked_pixels(loaded.data.images, loaded.name);
  return loaded;
}

void check_labels(const ImageSplit& split, std::int64_t classes, std::string_view reason) {
  const auto labels = split.data.labels.values<std::int64_t>();
  const auto bad =
      std::ranges::find_if(labels, [classes](std::int64_t label) { return label < 0 || label >= classes; });
  if (bad == labels.end()) return;
  throw InputError{fmt::format("image {} of {} has the label {}, but {} 0 to {}", bad - labels.begin(), split.name,
                               *bad, reason, classes - 1)};
}

Tensor checked_pixels(const Tensor& images, const std::string& source) {
  if (images.dtype() == DType::u8 || images.numel() == 0) return images;
  const double low = min(images).item();
  const double high = max(images).item();
  // Resizing overshoots a little. Reals far beyond 1 were never divided by 255, and would silently get wrong answers.
  const bool fits = is_integer(images.dtype()) ? low >= 0 && high <= 255 : low >= -0.5 && high <= 1.5;
  if (!fits) {
    throw InputError{fmt::format(
        "the pixels of {} are {} from {:g} to {:g}; expected integers from 0 to 255, or real numbers from 0 to 1",
        source, to_string(images.dtype()), low, high)};
  }
  return images.to(is_integer(images.dtype()) ? DType::u8 : DType::f32);
}

DataPaths paths_of(const TrainSettings& settings, std::optional<double> val_share) {
  const double share = val_share.value_or(DataPaths{}.val_share);
  require(share > 0 && share < 1, "--val-share", "between 0 and 1", share);
  return {.data = settings.data,
          .val = settings.val,
          .train_split = settings.train_split,
          .val_split = settings.val_split,
          .val_share = share,
          .seed = settings.seed};
}

void say_what_was_found(const std::string& summary, const std::vector<DataProblem>& warnings) {
  constexpr std::size_t most_shown = 10;
  say(summary);
  for (std::size_t index = 0; index < std::min(warnings.size(), most_shown); ++index) warn(to_string(warnings[index]));
  if (warnings.size() > most_shown) {
    warn(fmt::format("'renshu check' lists {}",
                     counted(static_cast<std::int64_t>(warnings.size() - most_shown), "more warning")));
  }
}

}  // namespace renshu::tasks
