#pragma once

#include <filesystem>
#include <string>

#include <renshu/vision/transforms.hpp>

namespace renshu::testing {

/// Noisy grey ground, class 0, with a red block, class 1, and a blue one, class 2. The first row is ignored.
MaskedImage toy_scene(int seed, Size2d size = {32, 40});

/// Adds a split of such scenes to a folder in PASCAL VOC's layout, as JPEGImages/SPLITn.jpg, and returns the folder.
std::filesystem::path write_toy_scenes(const std::filesystem::path& folder, const std::string& split, int count,
                                       Size2d size = {32, 40});

/// Writes `count` noisy pictures of several sizes to each of the subfolders "blue", "red" and "緑", and returns
/// `folder`.
std::filesystem::path write_toy_colours(const std::filesystem::path& folder, int count);

}  // namespace renshu::testing
