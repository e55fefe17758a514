#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <renshu/vision/mask.hpp>

// The small text files beside images: lists of names, and labels.txt. Their readers throw UnusableFile.
namespace renshu::detail {

struct ListedLine {
  std::string text;
  std::int64_t number;
};

/// The lines that are not blank, without the spaces round them.
std::vector<ListedLine> read_lines(const std::filesystem::path& file);

/// Classes in the order of their ids.
struct ClassList {
  std::vector<std::string> names{};
  std::vector<Color> colors{};          ///< One for each, or none.
  std::vector<Color> ignored_colors{};  ///< Of the lines whose id is 255 or -1.
};

/// The file in a folder that names its classes.
std::optional<std::filesystem::path> find_labels_file(const std::filesystem::path& folder);

/// Reads classes whose names are whole lines.
std::vector<std::string> read_class_names(const std::filesystem::path& file);

/// Reads classes whose lines may also hold ids and colours.
ClassList read_class_list(const std::filesystem::path& file);

/// What is wrong with a list of classes, and with which of them.
struct ClassFault {
  std::size_t index;
  std::string cause;
};

std::optional<ClassFault> find_fault(const ClassList& classes);

}  // namespace renshu::detail
