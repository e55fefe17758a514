#pragma once

#include <optional>
#include <string>
#include <vector>

#include <renshu/vision/segmentation_data.hpp>

#include "vision/data/image_splits.hpp"

// Where images and their masks lie.
namespace renshu::detail {

/// The folder that holds the data: the one given, or one below it, as in VOCdevkit/VOC2012. Throws UnusableFile.
std::filesystem::path find_segmentation_root(const std::filesystem::path& folder);

/// The splits in such a folder, which are lists of names or subfolders.
std::vector<std::string> segmentation_splits(const std::filesystem::path& root);

/// The files of a split.
struct PairedFiles {
  std::vector<MaskedImageFile> samples;
  Paths lone_images;        ///< Those without a mask, which are problems too.
  std::string description;  ///< Where they were found.
};

PairedFiles pair_files(const SplitPlace& place, Problems& problems);

/// Whether any image of a split has a mask.
bool has_masks(const SplitPlace& place);

}  // namespace renshu::detail
