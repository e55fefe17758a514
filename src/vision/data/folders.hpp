#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <renshu/core/error.hpp>
#include <renshu/data/problem.hpp>

// Looking through users' folders. Hidden entries are never listed, and a folder that cannot be read is an UnusableFile.
namespace renshu::detail {

using Paths = std::vector<std::filesystem::path>;
using Problems = std::vector<DataProblem>;

/// What lies directly in a folder, sorted.
struct FolderContents {
  Paths folders;
  Paths files;
};

FolderContents contents_of(const std::filesystem::path& folder);

/// Whether a file has the suffix or the content of a JPEG, PNG or WebP image.
bool is_image_file(const std::filesystem::path& file);
/// What follows the dot in a name such as "frame.001" stays.
std::filesystem::path without_image_suffix(std::filesystem::path file);

/// The images in a folder and below it, sorted. Images of formats that are not read draw a warning.
Paths images_below(const std::filesystem::path& folder, Problems& problems);

/// An error of `read_file` as the cause of a problem, which names the file already.
std::string cause_of(const InputError& error);

/// A name in Unicode's composed form. macOS and Windows spell the same name differently.
std::string composed(const std::string& name);

/// The first few names, for a message.
std::string some_names(const std::vector<std::string>& names);

}  // namespace renshu::detail
