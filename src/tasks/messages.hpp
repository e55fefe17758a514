#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include <renshu/core/error.hpp>
#include <renshu/core/log.hpp>

#include "tasks/format.hpp"

// What every task says to its user.
namespace renshu::tasks {

/// Logs each line as a message of its own.
inline void say(std::string_view lines) {
  while (!lines.empty()) {
    const std::size_t end = lines.find('\n');
    log_message(LogLevel::info, "tasks", lines.substr(0, end));
    lines.remove_prefix(end == std::string_view::npos ? lines.size() : end + 1);
  }
}

/// Such as "1 image" and "2 classes".
inline std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : std::string_view{noun.ends_with('s') ? "es" : "s"});
}

inline void warn(std::string_view message) { log_message(LogLevel::warn, "tasks", message); }

inline void require(bool is_right, std::string_view flag, std::string_view range, double value) {
  if (!is_right || !std::isfinite(value)) {
    throw ArgumentError{fmt::format("{} must be {}, but is {}", flag, range, value)};
  }
}

template <class Number>
void check_positive(const std::optional<Number>& value, std::string_view flag) {
  if (value && !(*value > 0 && std::isfinite(static_cast<double>(*value)))) {
    throw ArgumentError{fmt::format("{} must be positive, but is {}", flag, *value)};
  }
}

}  // namespace renshu::tasks
