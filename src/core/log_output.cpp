#include "core/log_output.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/console.hpp"
#include "core/format.hpp"
#include "core/system.hpp"

namespace renshu::detail {
namespace {

constexpr std::string_view timed_pattern = "%Y-%m-%d %T.%e %l %n: %v";

/// For when memory has run out, which is just when a message is needed.
void write_without_allocating(std::string_view message) noexcept {
  std::array<char, 1024> line{};
  auto* end = std::ranges::copy(std::string_view{"renshu: "}, line.data()).out;
  for (const char letter : message.substr(0, line.size() - 16)) {
    *end++ = (letter >= ' ' && letter <= '~') || letter == '\n' ? letter : '?';
  }
  *end++ = '\n';
  write_console(Console::err, {line.data(), end});
}

}  // namespace

void LogOutput::set_format(std::string_view name) {
  format_ = name.empty() ? std::nullopt : std::optional{LogFormat{name}};
}

void LogOutput::set_sink(Sink sink) {
  sink_ = sink ? std::make_shared<const Sink>(std::move(sink)) : nullptr;
  sink_has_thrown_ = false;
}

void LogOutput::send(const LogRecord& record) noexcept {
  try {
    if (!send_to_sink(record)) write(record);
  } catch (...) {
    write_without_allocating(record.message);
  }
}

void LogOutput::send_progress(std::string_view text) {
  const bool stderr_is_json = !sink_ && format_ && format_->is_json() && (!file_ || file_->is_stderr());
  const LogRecord record{.level = LogLevel::info, .component = "train", .message = text};
  write_console(Console::err, stderr_is_json ? format_->text_of(record) : LogFormat{}.text_of(record));
}

bool LogOutput::send_to_sink(const LogRecord& record) {
  if (!sink_ || is_in_sink_) return false;
  const std::shared_ptr<const Sink> sink = sink_;
  const auto complain = [&](std::string_view cause) {
    is_in_sink_ = false;
    if (std::exchange(sink_has_thrown_, true)) return;
    const std::string text = detail::format("the log's sink threw, so what it refuses appears here: {}", cause);
    write({.level = LogLevel::warn, .component = "core", .message = text});
  };
  try {
    is_in_sink_ = true;
    (*sink)(record);
    is_in_sink_ = false;
    return true;
  } catch (const std::exception& error) {
    complain(error.what());
  } catch (...) {
    complain("an unknown exception");
  }
  return false;
}

void LogOutput::write(const LogRecord& record) {
  if (!send_to_file(record) || record.level == LogLevel::error) send_to_stderr(record);
}

bool LogOutput::send_to_file(const LogRecord& record) {
  if (!file_ || file_->is_stderr()) return false;
  if (!default_file_format_) default_file_format_.emplace(timed_pattern);
  const int error = file_->write((format_ ? *format_ : *default_file_format_).text_of(record));
  if (error == 0) return true;
  const std::string text =
      detail::format("cannot write the log to '{}': {}; it goes on here", file(), error_text(error));
  file_.reset();
  send_to_stderr({.level = LogLevel::warn, .component = "core", .message = text});
  return false;
}

void LogOutput::send_to_stderr(const LogRecord& record) {
  write_console(Console::err, format_ ? format_->text_of(record) : LogFormat{}.text_of(record));
}

}  // namespace renshu::detail
