#include "core/log_format.hpp"

#include <array>

#include "core/escape.hpp"
#include "core/format.hpp"

namespace renshu::detail {
namespace {

std::string_view word_for(LogLevel level) {
  constexpr std::array words{"debug", "info", "warning", "error"};
  return words.at(static_cast<std::size_t>(level));
}

std::string as_json(const LogRecord& record) {
  return detail::format(R"({{"time":"{}","level":"{}","component":{},"message":{}{}}})", utc_timestamp(),
                        word_for(record.level), json_string(record.component), json_string(record.message),
                        record.count > 1 ? format(R"(,"count":{})", record.count) : "");
}

std::string as_plain(const LogRecord& record) {
  if (record.level == LogLevel::debug) return detail::format("[{}] {}", record.component, record.message);
  if (record.level == LogLevel::info) return std::string{record.message};
  return detail::format("renshu: {}: {}", word_for(record.level), record.message);
}

// A newline in a file's name must not start what looks like another message.
std::string with_later_lines_indented(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    if (result.ends_with('\n') && letter != ' ' && letter != '\n') result += "  ";
    result += letter;
  }
  return result;
}

}  // namespace

LogFormat::LogFormat(std::string_view name) : is_json_(name == "json") {
  if (!is_json_ && name != "plain") pattern_ = std::make_unique<LogPattern>(name);
}

std::string LogFormat::text_of(const LogRecord& record) {
  if (is_json_) return as_json(record) + '\n';
  return with_later_lines_indented(escape_controls(pattern_ ? pattern_->fill(record) : as_plain(record))) + '\n';
}

}  // namespace renshu::detail
