#include "vision/data/folders.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <set>

#include <utf8proc.h>

#include <renshu/core/log.hpp>
#include <renshu/vision/image.hpp>

#include "core/format.hpp"
#include "core/input_file.hpp"
#include "data/table/cell_text.hpp"
#include "data/table/problems.hpp"
#include "vision/image/header.hpp"

namespace renshu {
namespace detail {
namespace {

namespace fs = std::filesystem;

/// Also what macOS leaves in archives, and Synology's servers on drives.
bool is_hidden(const std::string& name) { return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir"; }

bool has_image_suffix(const fs::path& file) {
  constexpr auto suffixes = std::to_array<std::string_view>({".jfif", ".jpe", ".jpeg", ".jpg", ".png", ".webp"});
  return std::ranges::count(suffixes, extension_of(file)) > 0;
}

bool has_foreign_image_suffix(const fs::path& file) {
  constexpr auto suffixes = std::to_array<std::string_view>(
      {".avif", ".bmp", ".gif", ".heic", ".heif", ".jp2", ".jxl", ".pgm", ".ppm", ".tif", ".tiff"});
  return std::ranges::count(suffixes, extension_of(file)) > 0;
}

/// Annotations, which may be as many as the images and slow to open, and what editors and downloads leave behind.
bool is_known_as_no_image(const fs::path& file) {
  constexpr auto suffixes = std::to_array<std::string_view>(
      {".bak", ".crdownload", ".csv", ".json", ".mat", ".npy", ".old", ".orig", ".part", ".tmp", ".txt", ".xml"});
  return std::ranges::count(suffixes, extension_of(file)) > 0 || file.native().ends_with('~');
}

/// What is named like an image should fail as one, and need not be opened.
FileContent kind_of(const fs::path& file) {
  constexpr std::size_t telling_bytes = 16;
  if (has_image_suffix(file)) return FileContent::image;
  if (is_known_as_no_image(file)) return FileContent::other;
  const FileContent by_name = has_foreign_image_suffix(file) ? FileContent::foreign_image : FileContent::other;
  if (std::error_code ignored; !fs::is_regular_file(file, ignored)) return by_name;
  try {
    const FileContent content = content_of(InputFile{file}.text_at(0, telling_bytes));
    return content == FileContent::other ? by_name : content;
  } catch (const InputError&) {
    return by_name;
  }
}

}  // namespace

FolderContents contents_of(const fs::path& folder) {
  FolderContents contents;
  std::error_code error;
  for (fs::directory_iterator entry{folder, error}; !error && entry != end(entry); entry.increment(error)) {
    if (is_hidden(entry->path().filename().string())) continue;
    std::error_code broken_link;
    (entry->is_directory(broken_link) ? contents.folders : contents.files).push_back(entry->path());
  }
  if (error == std::errc::not_a_directory) throw UnusableFile{folder, 0, "it is a file; give a folder of images"};
  if (error) throw UnusableFile{folder, 0, "the folder cannot be read: " + error.message()};
  std::ranges::sort(contents.folders);
  std::ranges::sort(contents.files);
  return contents;
}

bool is_image_file(const fs::path& file) { return kind_of(file) == FileContent::image; }

fs::path without_image_suffix(fs::path file) {
  if (has_image_suffix(file) || has_foreign_image_suffix(file)) file.replace_extension();
  return file;
}

Paths images_below(const fs::path& folder, Problems& problems) {
  Paths images;
  std::set<fs::path> visited;  // Links may lead in a circle.
  for (Paths waiting{folder}; !waiting.empty();) {
    const fs::path place = std::move(waiting.back());
    waiting.pop_back();
    std::error_code unresolved;
    if (!visited.insert(fs::canonical(place, unresolved)).second && !unresolved) continue;

    const FolderContents contents = contents_of(place);
    waiting.insert(waiting.end(), contents.folders.rbegin(), contents.folders.rend());
    std::vector<std::string> foreign;
    for (const fs::path& file : contents.files) {
      if (const FileContent kind = kind_of(file); kind == FileContent::image) {
        images.push_back(file);
      } else if (kind == FileContent::foreign_image) {
        foreign.push_back(file.filename().string());
      }
    }
    if (foreign.empty()) continue;
    problems.push_back({place, 0,
                        detail::format("passed over {} in other formats than JPEG, PNG and WebP: {}",
                                       counted(std::ssize(foreign), "image"), some_names(foreign)),
                        false});
  }
  std::ranges::sort(images);
  return images;
}

std::string cause_of(const InputError& error) {
  const std::string_view message = error.what();
  if (const std::size_t cause = message.rfind("': "); cause != std::string_view::npos) {
    return detail::format("the file cannot be read{}", message.substr(cause + 1));
  }
  return std::string{message};
}

std::string composed(const std::string& name) {
  // Composing takes quadratic time in a long run of combining marks, and no path is longer.
  constexpr std::size_t longest_name = 4096;
  if (name.size() > longest_name || name.find('\0') != std::string::npos) return name;
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> result{
      utf8proc_NFC(reinterpret_cast<const utf8proc_uint8_t*>(name.c_str())), std::free};
  return result ? reinterpret_cast<const char*>(result.get()) : name;
}

std::string some_names(const std::vector<std::string>& names) {
  constexpr std::size_t most_names = 8;
  std::vector<std::string> first;
  for (std::size_t i = 0; i < std::min(names.size(), most_names); ++i) first.push_back(shown(names[i]));
  return join(first) + (names.size() > most_names ? ", ..." : "");
}

}  // namespace detail

std::vector<std::filesystem::path> list_images(const std::filesystem::path& folder) {
  detail::Problems problems;
  detail::Paths images = detail::images_below(folder, problems);
  for (const DataProblem& problem : problems) log_message(LogLevel::warn, "data", to_string(problem));
  return images;
}

}  // namespace renshu
