#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <renshu/data/dataset.hpp>
#include <renshu/data/paths.hpp>
#include <renshu/data/problem.hpp>
#include <renshu/vision/transforms.hpp>

namespace renshu {

/// How to read folders with a subfolder per class.
struct ImageFolderOptions {
  /// The classes, in the order of their ids. By default those in labels.txt, or else the subfolders, sorted by name.
  std::vector<std::string> labels{};
};

/// An image file and its class.
struct LabeledImageFile {
  std::filesystem::path file{};  ///< Where it lies.
  std::int64_t label = 0;        ///< Its class.
  Size2d size{};                 ///< Upright.
};

/// The images of one split.
struct ImageFolderSplit {
  std::string name{};                        ///< Such as "train" or "val".
  std::vector<LabeledImageFile> samples{};   ///< Sorted by path.
  std::vector<std::int64_t> class_counts{};  ///< The number of images in each class.
};

/// Labelled images for a training or an evaluation.
struct ImageFolderData {
  std::optional<ImageFolderSplit> train{};       ///< Absent if only an evaluation's data was asked for.
  std::optional<ImageFolderSplit> validation{};  ///< Absent if there is none, and none could be held out.
  std::vector<std::string> labels{};             ///< The classes.
  std::vector<DataProblem> problems{};           ///< In the order of their files.
  std::string summary{};                         ///< What was taken, in lines of text, with the count of each class.
};

/// Finds the images of a training, decodes each that has changed since it was last checked, and lists every problem.
/// It throws only for bad options.
RENSHU_API ImageFolderData check_image_folder(const DataPaths& paths, const ImageFolderOptions& options = {});
/// The same, but throws an InputError that lists the errors, if there are any.
RENSHU_API ImageFolderData load_image_folder(const DataPaths& paths, const ImageFolderOptions& options = {});
/// Like `load_image_folder`, for an evaluation: one split, as `validation`. By default that is the validation split, or
/// else the test split, or else the whole of a folder that has no splits.
RENSHU_API ImageFolderData load_image_folder_split(const std::filesystem::path& data, const std::string& split = {},
                                                   const ImageFolderOptions& options = {});

/// Examples of an f32 image and its i64 label. Each file is read when it is needed.
RENSHU_API Dataset image_dataset(const ImageFolderSplit& split, const ImagePreprocessing& preprocessing,
                                 const std::optional<ImageAugmentation>& augmentation = {});

}  // namespace renshu
