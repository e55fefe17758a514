#include "tasks/config_file.hpp"

#include <algorithm>
#include <array>
#include <charconv>

// The library loads no toml++, and writes its own files.
#define TOML_HEADER_ONLY 1
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include <renshu/core/error.hpp>
#include <renshu/core/files.hpp>

namespace renshu::tasks {
namespace {

constexpr std::int64_t max_config_bytes = 1 << 20;

std::string line_of(const std::filesystem::path& path, const toml::source_region& source) {
  return path.string() + ", line " + std::to_string(source.begin.line);
}

toml::table parse_toml(const std::filesystem::path& path) {
  const std::string text = read_file(path, max_config_bytes);
  if (text.find('\0') != std::string::npos) {
    throw InputError{path.string() + " is not UTF-8 text; if it is UTF-16, save it again as UTF-8"};
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const bool is_escape = error.description().find("escape") != std::string_view::npos;
    throw InputError{line_of(path, error.source()) + ": " + std::string{error.description()} +
                     (is_escape ? "; put a path with backslashes in 'single quotes'" : "")};
  }
}

std::string word_of(const toml::node& node, const std::string& place) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* real = node.as_floating_point()) {
    std::array<char, 32> digits{};
    return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), real->get()).ptr};
  }
  throw InputError{place + ": expected a flag's name and one value, such as epochs = 3, with no tables or lists"};
}

}  // namespace

std::string flag_for_key(std::string key) {
  std::ranges::replace(key, '_', '-');
  return "--" + key;
}

std::vector<ConfigEntry> read_config(const std::filesystem::path& path) {
  const toml::table table = parse_toml(path);
  std::vector<ConfigEntry> entries;
  for (const auto& [key, node] : table) {
    ConfigEntry entry{.flag = flag_for_key(std::string{key.str()}),
                      .value = {},
                      .is_boolean = node.is_boolean(),
                      .place = line_of(path, node.source())};

    entry.value = word_of(node, entry.place);
    if (std::ranges::count(entries, entry.flag, &ConfigEntry::flag) > 0) {
      throw InputError{entry.place + ": " + entry.flag + " is set twice"};
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace renshu::tasks
