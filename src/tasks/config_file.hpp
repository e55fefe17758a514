#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace renshu::tasks {

/// Marks a flag's value that is a path if there is such a file, and otherwise a name such as a Hub id.
inline constexpr const char* model_placeholder = "PATH|ID";

/// One line of a `--config` file, as the flag that it stands for.
struct ConfigEntry {
  std::string flag;   ///< Such as "--batch-size", which may be written `batch-size` or `batch_size`.
  std::string value;  ///< As it would be typed.
  bool is_boolean;
  std::string place{};  ///< The file and line, for messages.
};

/// The flag that a key stands for.
std::string flag_for_key(std::string key);

/// Reads a flat TOML file. Throws InputError, with the line, if it is anything else.
std::vector<ConfigEntry> read_config(const std::filesystem::path& path);

}  // namespace renshu::tasks
