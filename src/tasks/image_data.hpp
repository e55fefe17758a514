#pragma once

#include <filesystem>
#include <string>

#include <renshu/data/mnist.hpp>
#include <renshu/tasks/settings.hpp>
#include <renshu/vision/image_data.hpp>

#include "tasks/messages.hpp"

// Finding and checking the data of the image tasks.
namespace renshu::tasks {

/// The most classes that labels may imply. One wrong label must not ask for a huge model.
inline constexpr std::int64_t max_classes = 100'000;

/// One split, with the words that name it in messages.
struct ImageSplit {
  LabeledImages data;
  std::string name;
};

/// What a split is wanted for, which decides the names that it may have.
enum class SplitUse : std::uint8_t { training, validation, evaluation };

/// Whether `data` is to be read as folders of images, and not as IDX files.
bool holds_image_files(const std::filesystem::path& data);

/// The name of the split of `data` to use: `chosen` if it is given, else that of the file, else a usual one, else the
/// only one. For validation the last is left out, and the result is empty if there is none.
std::string find_split(const std::filesystem::path& data, const std::string& chosen, SplitUse use);

/// Reads a split of `data`, which is a folder or one of the IDX files in it, and checks its pixels.
ImageSplit load_split(const std::filesystem::path& data, const std::string& split);

/// Throws an InputError that names the first label outside 0 to `classes - 1`. `reason` explains that range.
void check_labels(const ImageSplit& split, std::int64_t classes, std::string_view reason);

/// `images` as bytes if they are integers, after checking the range. `source` names them in errors.
Tensor checked_pixels(const Tensor& images, const std::string& source);

DataPaths paths_of(const TrainSettings& settings, std::optional<double> val_share);

// `Data` is `ImageFolderData` or `SegmentationData`.

template <class Data>
DataCheck check_of(const Data& data) {
  return {.problems = data.problems,
          .summary = data.summary,
          .train_samples = data.train ? std::ssize(data.train->samples) : 0,
          .validation_samples = data.validation ? std::ssize(data.validation->samples) : 0,
          .labels = data.labels};
}

/// Logs the summary of sound data, and its warnings.
void say_what_was_found(const std::string& summary, const std::vector<DataProblem>& warnings);

/// The training and the validation split, after saying what they hold.
template <class Data>
auto splits_for_training(const Data& data, const TrainSettings& settings, bool has_val_share) {
  say_what_was_found(data.summary, data.problems);
  if (!data.train || !data.validation) {
    throw InputError{fmt::format("{} has too few images to hold any out for validation; add some, or give --val",
                                 settings.data.string())};
  }
  if (has_val_share && data.validation->name != "held out") {
    throw ArgumentError{"--val-share is of no use, since there is validation data"};
  }
  return std::pair{*data.train, *data.validation};
}

/// The one split of an evaluation, after saying what it holds.
template <class Data>
auto split_for_evaluation(Data data, const std::filesystem::path& source) {
  say_what_was_found(data.summary, data.problems);
  if (!data.validation) throw InputError{fmt::format("{} has no images to evaluate on", source.string())};
  if (data.validation->name == "all") {
    say("this scores all of these images, with any that the model was trained on; a run's eval_results.txt has its "
        "score on those held out");
  }
  return *std::move(data.validation);
}

}  // namespace renshu::tasks
