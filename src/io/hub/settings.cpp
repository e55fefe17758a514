#include "io/hub/settings.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include <renshu/core/files.hpp>

#include "core/format.hpp"
#include "core/system.hpp"

namespace renshu::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_id_part = 96;
constexpr std::size_t max_path_bytes = 1024;
constexpr std::int64_t max_token_bytes = 1 << 16;
constexpr std::int64_t max_patience_seconds = 3600;  // some set a huge number to mean "never", which libcurl refuses

bool is_on(const char* variable) {
  std::string value = environment_variable(variable).value_or("");
  for (char& letter : value) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

std::optional<fs::path> path_in(const char* variable) {
  const auto value = environment_variable(variable);
  const auto home = environment_variable("HOME");
  if (value && home && (*value == "~" || value->starts_with("~/"))) return *home + value->substr(1);
  return value;
}

std::chrono::seconds seconds_in(const char* variable, std::chrono::seconds otherwise) {
  const auto value = environment_variable(variable);
  if (!value) return otherwise;
  if (value->find_first_not_of("0123456789") != std::string::npos) {
    fail<ArgumentError>("{} must be a whole number of seconds, not '{}'", variable, *value);
  }
  std::int64_t seconds = max_patience_seconds;  // stays so if the number overflows
  std::from_chars(value->data(), value->data() + value->size(), seconds);
  return seconds == 0 ? otherwise : std::chrono::seconds{std::min(seconds, max_patience_seconds)};
}

std::optional<fs::path> hub_home() {
  if (auto folder = path_in("HF_HOME")) return folder;
  if (const auto folder = path_in("XDG_CACHE_HOME")) return *folder / "huggingface";
  if (const auto folder = path_in("HOME")) return *folder / ".cache" / "huggingface";
  return std::nullopt;
}

fs::path default_cache() {
  if (const auto folder = path_in("HF_HUB_CACHE")) return *folder;
  if (const auto folder = path_in("HUGGINGFACE_HUB_CACHE")) return *folder;
  if (const auto home = hub_home()) return *home / "hub";
  fail<InputError>("there is no folder for the Hub's downloads, since HOME is not set; set HF_HOME to one");
}

std::string checked_token(std::string token, std::string_view source) {
  token.erase(token.find_last_not_of(" \t\r\n") + 1);
  token.erase(0, token.find_first_not_of(" \t\r\n"));
  if (std::ranges::any_of(token, [](unsigned char letter) { return letter <= ' ' || letter > '~'; })) {
    fail<ArgumentError>("the token in {} has a space or an odd character in it; copy it again", source);
  }
  return token;
}

std::string find_token() {
  if (is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return "";
  for (const char* variable : {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}) {
    if (const auto token = environment_variable(variable)) return checked_token(*token, variable);
  }
  std::optional<fs::path> file = path_in("HF_TOKEN_PATH");
  if (const auto home = hub_home(); home && !file) file = *home / "token";
  std::error_code ignored;
  if (!file || !fs::is_regular_file(*file, ignored)) return "";
  return checked_token(read_file(*file, max_token_bytes), detail::format("'{}'", *file));
}

bool is_id_part(std::string_view part) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
  const auto is_mark = [](char letter) { return letter == '-' || letter == '.'; };
  return !part.empty() && part.size() <= max_id_part && part.find_first_not_of(letters) == std::string_view::npos &&
         !is_mark(part.front()) && !is_mark(part.back()) && part.find("--") == std::string_view::npos &&
         part.find("..") == std::string_view::npos;
}

}  // namespace

HubSettings read_hub_settings(const HubOptions& options) {
  HubSettings settings;
  settings.endpoint = environment_variable("HF_ENDPOINT").value_or(settings.endpoint);
  settings.endpoint.erase(settings.endpoint.find_last_not_of('/') + 1);
  if (!settings.endpoint.starts_with("https://") && !settings.endpoint.starts_with("http://")) {
    fail<ArgumentError>("HF_ENDPOINT must start with https:// or http://");
  }
  settings.cache = fs::absolute(options.cache_dir.empty() ? default_cache() : options.cache_dir);
  settings.is_offline = is_on("HF_HUB_OFFLINE") || is_on("TRANSFORMERS_OFFLINE");
  if (!settings.is_offline) settings.token = find_token();
  settings.shows_progress = options.show_progress && !is_on("HF_HUB_DISABLE_PROGRESS_BARS");
  settings.makes_links = !is_on("HF_HUB_DISABLE_SYMLINKS");
  settings.look_up_patience = seconds_in("HF_HUB_ETAG_TIMEOUT", settings.look_up_patience);
  settings.download_patience = seconds_in("HF_HUB_DOWNLOAD_TIMEOUT", settings.download_patience);
  return settings;
}

bool is_hub_id(std::string_view name) {
  const std::size_t slash = name.find('/');
  return (slash == std::string_view::npos || is_id_part(name.substr(0, slash))) && is_id_part(name.substr(slash + 1));
}

bool is_inner_path(std::string_view name) {
  const auto is_odd = [](unsigned char letter) { return letter < ' ' || letter == 0x7f || letter == '\\'; };
  if (name.size() > max_path_bytes || std::ranges::any_of(name, is_odd)) return false;
  const std::string enclosed = detail::format("/{}/", name);
  return std::ranges::none_of(std::array{"//", "/./", "/../"},
                              [&](const char* step) { return enclosed.find(step) != std::string::npos; });
}

bool is_hex(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace renshu::detail
