#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <renshu/vision/image_data.hpp>
#include <renshu/vision/mask.hpp>

namespace renshu {

/// How to read masks. What is left unset comes from the data's labels.txt, or is inferred from all masks together.
struct SegmentationDataOptions {
  std::vector<std::string> labels{};    ///< The classes, in the order of their ids.
  std::vector<Color> colors{};          ///< Their colours in RGB masks.
  std::filesystem::path labels_file{};  ///< A file of classes and colours, in place of the data's labels.txt.
  /// The value in the masks that counts for no class. Unset, it is 255, unless the masks hold only 0 and 255, which are
  /// then two classes.
  std::optional<int> ignore_label{};
  std::vector<Color> ignored_colors{};  ///< Those that count for no class in RGB masks, beside any that the file gives.
};

/// An image file and its mask's.
struct MaskedImageFile {
  std::filesystem::path image{};  ///< The image.
  std::filesystem::path mask{};   ///< Its mask.
  Size2d size{};                  ///< Of both, upright.
};

/// The images of one split.
struct SegmentationSplit {
  std::string name{};                        ///< Such as "train" or "val".
  std::vector<MaskedImageFile> samples{};    ///< In the order of their list, or sorted by path.
  MaskCoding coding{};                       ///< For `read_mask`.
  std::vector<std::int64_t> class_pixels{};  ///< The number of pixels of each class.
  std::int64_t ignored_pixels = 0;           ///< The number of the others.
};

/// Images and masks for a training or an evaluation.
struct SegmentationData {
  std::optional<SegmentationSplit> train{};       ///< Absent if only an evaluation's data was asked for.
  std::optional<SegmentationSplit> validation{};  ///< Absent if there is none, and none could be held out.
  std::vector<std::string> labels{};              ///< The classes. Those without a name have their number.
  std::vector<Color> colors{};                    ///< A colour to show each class in: the data's own, or PASCAL's.
  std::vector<DataProblem> problems{};            ///< In the order of their files.
  std::string summary{};                          ///< What was taken, in lines of text, with the class histogram.
};

/// Finds the images and masks of a training, in PASCAL VOC's layout or in images/ and masks/, decodes each file that
/// has changed since it was last checked, and lists every problem. It throws only for bad options.
RENSHU_API SegmentationData check_segmentation_data(const DataPaths& paths,
                                                    const SegmentationDataOptions& options = {});
/// The same, but throws an InputError that lists the errors, if there are any.
RENSHU_API SegmentationData load_segmentation_data(const DataPaths& paths, const SegmentationDataOptions& options = {});
/// Like `load_segmentation_data`, for an evaluation: one split, as `validation`. By default that is the validation
/// split, or else the test split, or else the whole of a folder that has no splits.
RENSHU_API SegmentationData load_segmentation_split(const std::filesystem::path& data, const std::string& split = {},
                                                    const SegmentationDataOptions& options = {});

/// Examples of a normalized f32 image and its u8 mask: crops with augmentation, and otherwise whole images, whose sizes
/// may differ. Each file is read when it is needed.
RENSHU_API Dataset segmentation_dataset(const SegmentationSplit& split, const PixelStatistics& statistics = {},
                                        const std::optional<SegmentationAugmentation>& augmentation = {});

}  // namespace renshu
