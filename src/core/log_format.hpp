#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <renshu/core/log.hpp>

#include "core/log_pattern.hpp"

namespace renshu::detail {

/// Turns records into text that is safe to show.
class LogFormat {
 public:
  LogFormat() = default;
  /// From "plain", "json" or a pattern. Throws ArgumentError.
  explicit LogFormat(std::string_view name);

  bool is_json() const noexcept { return is_json_; }
  /// The record's text, with a final newline.
  std::string text_of(const LogRecord& record);

 private:
  bool is_json_ = false;
  std::unique_ptr<LogPattern> pattern_;
};

}  // namespace renshu::detail
