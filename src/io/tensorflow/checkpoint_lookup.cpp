#include <algorithm>
#include <vector>

#include <renshu/core/files.hpp>
#include <renshu/io/tensor_files.hpp>

#include "core/format.hpp"
#include "io/file_kind.hpp"

// From whatever names a TensorFlow checkpoint to the prefix of its files.
namespace renshu {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t max_state_bytes = 16 << 20;
constexpr std::string_view newest_key = "model_checkpoint_path";

bool has_index(const fs::path& prefix) {
  std::error_code ignored;
  return fs::is_regular_file(prefix.string() + ".index", ignored);
}

/// The checkpoints in a folder whose names begin with `start`.
std::vector<std::string> checkpoints_in(const fs::path& folder, std::string_view start = {}) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry{folder / ".", error}; !error && entry != end(entry); entry.increment(error)) {
    const std::string name = entry->path().stem().string();
    if (entry->path().extension() == ".index" && name.starts_with(start) && !name.starts_with("._"))
      names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

/// The last part of the path that a `checkpoint` file gives as the newest. The rest is often that of another machine.
std::string newest_named_in(std::string_view state) {
  std::size_t key = state.find(newest_key);
  while (key != std::string_view::npos && state.substr(0, key).ends_with("all_")) key = state.find(newest_key, key + 1);
  const std::size_t quote = state.find_first_of("\"'", key);
  std::string name;
  if (quote == std::string_view::npos) return name;
  for (std::size_t at = quote + 1; at < state.size() && state[at] != state[quote]; ++at) {
    const std::string_view escaped = state[at] == '\\' ? state.substr(at + 1, 3) : "";
    if (escaped.size() == 3 && escaped.find_first_not_of("01234567") == std::string_view::npos) {
      name += static_cast<char>(std::stoi(std::string{escaped}, nullptr, 8));
      at += 3;
    } else if (escaped.starts_with('"') || escaped.starts_with('\'')) {
      name += state[++at];
    } else {
      name += state[at];
    }
  }
  return name.substr(name.find_last_of("/\\") + 1);
}

std::optional<fs::path> checkpoint_of_folder(const fs::path& folder) {
  const std::vector<std::string> names = checkpoints_in(folder);
  if (names.empty()) return std::nullopt;
  if (names.size() == 1) return folder / names.front();
  std::error_code ignored;
  const fs::path state = folder / "checkpoint";
  const std::string newest =
      fs::is_regular_file(state, ignored) ? newest_named_in(read_file(state, max_state_bytes)) : "";
  if (std::ranges::count(names, newest) > 0) return folder / newest;
  detail::fail<InputError>(
      "'{}' holds {} TensorFlow checkpoints, and no file 'checkpoint' that names one of them; give one of {}", folder,
      names.size(), detail::excerpt(detail::join(names)));
}

}  // namespace

std::optional<fs::path> find_tensorflow_checkpoint(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return checkpoint_of_folder(path);
  if (!fs::exists(path, ignored)) {
    if (has_index(path)) return path;
    const std::string start = path.filename().string() + '-';
    if (const auto names = checkpoints_in(path.parent_path(), start); !names.empty()) {
      detail::fail<InputError>("there is no checkpoint '{}'; give its step too, as in {}", path,
                               detail::excerpt(names.back()));
    }
    return std::nullopt;
  }
  const std::string suffix = path.extension().string();
  fs::path prefix = fs::path{path}.replace_extension();
  const bool is_shard = suffix.starts_with(".data-") && suffix.find("-of-") != std::string::npos;
  if (is_shard || suffix == ".index" || (suffix == ".meta" && has_index(prefix))) return prefix;
  const bool is_state =
      path.filename() == "checkpoint" && detail::InputFile{path}.text_at(0, 64).find(newest_key) != std::string::npos;
  return is_state ? checkpoint_of_folder(path.parent_path()) : std::nullopt;
}

}  // namespace renshu
