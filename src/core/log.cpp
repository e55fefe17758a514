#include <atomic>
#include <cstdlib>
#include <mutex>
#include <utility>

#include <renshu/core/log.hpp>

#include "core/console.hpp"
#include "core/format.hpp"
#include "core/immortal.hpp"
#include "core/log_filter.hpp"
#include "core/log_output.hpp"
#include "core/log_progress.hpp"
#include "core/log_repeats.hpp"
#include "core/ranks.hpp"
#include "core/system.hpp"

namespace renshu {
namespace {

using detail::LogRepeats;

class Logger {
 public:
  Logger() {
    read_variable("RENSHU_LOG", [&](const std::string& spec) { filter.apply(spec); });
    read_variable("RENSHU_LOG_FORMAT", [&](const std::string& value) { output.set_format(value); });
    read_variable("RENSHU_LOG_FILE", [&](const std::string& path) { output.set_file(detail::LogFile{path}); });
  }

  /// Says what was wrong with the environment. No filter applies, since the filter may be what was wrong.
  void complain() noexcept {
    if (!has_complaints_) return;
    const std::scoped_lock lock{mutex};
    has_complaints_ = false;
    for (const std::string& complaint : std::exchange(complaints_, {})) {
      output.send({.level = LogLevel::warn, .component = "core", .message = complaint});
    }
  }

  void warn(const LogRecord& record) noexcept {
    if (is_new(record)) {
      output.send(record);
    } else if (!flushes_at_exit_) {
      flushes_at_exit_ = std::atexit([] { detail::immortal<Logger>().flush_at_exit(); }) == 0;
    }
    if (const auto forgotten = repeats_.take_excess()) send_count(*forgotten);
  }

  void flush() noexcept {
    for (const LogRepeats::Tally& tally : repeats_.take_all()) send_count(tally);
  }

  detail::LogFilter filter;
  std::recursive_mutex mutex;  // for all but the filter; a sink may come back in
  detail::LogOutput output;

 private:
  template <class Apply>
  void read_variable(const char* name, const Apply& apply) {
    try {
      if (const auto value = detail::environment_variable(name)) apply(*value);
    } catch (const Error& error) {
      complaints_.push_back(detail::format("{} is ignored: {}", name, error.what()));
      has_complaints_ = true;
    }
  }

  bool is_new(const LogRecord& warning) noexcept {
    try {
      return repeats_.is_new(warning);
    } catch (const std::bad_alloc&) {
      return true;
    }
  }

  void send_count(const LogRepeats::Tally& tally) noexcept {
    if (tally.count == 1) return;
    LogRecord note{.level = LogLevel::warn, .component = tally.component, .message = {}, .count = tally.count};
    std::string text;
    try {
      text = detail::format("{} times in all: {}", tally.count, tally.opening);
      note.message = text;
    } catch (const std::bad_alloc&) {
      note.message = "a warning was repeated";
    }
    output.send(note);
  }

  // What a sink refers to is usually gone by now.
  void flush_at_exit() noexcept {
    const std::scoped_lock lock{mutex};
    flushes_at_exit_ = false;
    if (!output.has_sink()) flush();
  }

  LogRepeats repeats_;
  bool flushes_at_exit_ = false;
  std::vector<std::string> complaints_;
  std::atomic<bool> has_complaints_ = false;
};

Logger& logger() {
  auto& instance = detail::immortal<Logger>();
  instance.complain();
  return instance;
}

/// Complaints about the environment come after the change, so that they go where the caller wants the log to go.
template <class Change>
void change_output(const Change& change) {
  auto& instance = detail::immortal<Logger>();
  const std::scoped_lock lock{instance.mutex};
  change(instance);
  instance.complain();
}

/// The program's only error is the one that ends it, and it must never end without saying why.
bool is_last_word(LogLevel level, std::string_view component) { return level == LogLevel::error && component == "cli"; }

/// Of several ranks the lead speaks for all, but for their errors, and for components that are being debugged.
bool is_left_to_lead(LogLevel level, std::string_view component) {
  const auto member = detail::membership();
  return member && member->rank != 0 && level < LogLevel::error && !logger().filter.passes(LogLevel::debug, component);
}

}  // namespace

bool log_enabled(LogLevel level, std::string_view component) noexcept {
  return (logger().filter.passes(level, component) && !is_left_to_lead(level, component)) ||
         is_last_word(level, component);
}

void log_message(LogLevel level, std::string_view component, std::string_view message) noexcept {
  if (!log_enabled(level, component)) return;
  Logger& log = logger();
  const std::scoped_lock lock{log.mutex};
  if (is_last_word(level, component)) {
    detail::erase_status_line();
    log.flush();
  }
  const LogRecord record{.level = level, .component = component, .message = message};
  level == LogLevel::warn ? log.warn(record) : log.output.send(record);
}

void log_deprecation(std::string_view what, std::string_view advice) {
  log_message(LogLevel::warn, detail::deprecation_component, detail::format("{} is deprecated; {}", what, advice));
}

void flush_log() noexcept {
  const std::scoped_lock lock{logger().mutex};
  logger().flush();
}

void set_log_filter(std::string_view spec) { logger().filter.apply(spec); }

std::string log_filter() { return logger().filter.spec(); }

void set_log_level(LogLevel level) noexcept { logger().filter.set_level(level); }

LogLevel log_level() noexcept { return logger().filter.level(); }

void set_default_log_level(LogLevel level) noexcept { logger().filter.set_default_level(level); }

void set_log_format(std::string_view format) {
  change_output([&](Logger& log) { log.output.set_format(format); });
}

void set_log_file(const std::filesystem::path& path) {
  // Opening a pipe waits for its reader, and other threads must be able to log meanwhile.
  std::optional<detail::LogFile> file;
  if (!path.empty()) file.emplace(path);
  change_output([&](Logger& log) { log.output.set_file(std::move(file)); });
}

std::filesystem::path log_file() {
  const std::scoped_lock lock{logger().mutex};
  return logger().output.file();
}

void set_log_sink(std::function<void(const LogRecord&)> sink) {
  change_output([&](Logger& log) {
    log.flush();
    log.output.set_sink(std::move(sink));
  });
}

void write_log(const LogRecord& record) {
  const std::scoped_lock lock{logger().mutex};
  logger().output.write(record);
}

void detail::write_progress(std::string_view text) {
  if (const auto member = membership(); member && member->rank != 0) return;
  const std::scoped_lock lock{logger().mutex};
  logger().output.send_progress(text);
}

}  // namespace renshu
