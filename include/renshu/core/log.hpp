#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include <renshu/core/api.hpp>

// The log starts as RENSHU_LOG, RENSHU_LOG_FORMAT and RENSHU_LOG_FILE say, and these functions override them. Each can
// be called at any time, from any thread.
namespace renshu {

/// How much a message matters.
enum class LogLevel : std::uint8_t { debug, info, warn, error, off };

/// One message. Its texts last only as long as the call of the sink.
struct LogRecord {
  LogLevel level;              ///< How much it matters.
  std::string_view component;  ///< Who speaks: a part of the library, such as "train", or your "app".
  std::string_view message;    ///< The text, unescaped and with no final newline.
  std::int64_t count = 1;      ///< Above 1 in the closing note on a repeated warning: how often that came in all.
};

/// Sends one message, if the filter lets it pass. A warning that has been sent already is only counted. Name your own
/// components "app" or "app.NAME", so that filters can select them.
RENSHU_API void log_message(LogLevel level, std::string_view component, std::string_view message) noexcept;

/// Whether the filter would let such a message pass. Ask before building one that is costly.
RENSHU_API bool log_enabled(LogLevel level, std::string_view component) noexcept;

/// Warns that `what` is deprecated, and gives `advice`: once in a process, under the component "deprecation".
RENSHU_API void log_deprecation(std::string_view what, std::string_view advice);

/// Sends the count of each warning that was repeated, and lets all warnings appear again. It happens by itself at exit,
/// unless a sink is set.
RENSHU_API void flush_log() noexcept;

/// Applies a filter such as "warn,memory=debug". One that has a bare level replaces the whole filter, and any other
/// changes only the components that it names. Throws ArgumentError, and changes nothing, if it is not understood.
RENSHU_API void set_log_filter(std::string_view spec);

/// The filter in force, in the form that `set_log_filter` takes.
RENSHU_API std::string log_filter();

/// Drops messages below `level`, whatever their component.
RENSHU_API void set_log_level(LogLevel level) noexcept;

/// The level of components that have none of their own.
RENSHU_API LogLevel log_level() noexcept;

/// The level to use while neither RENSHU_LOG nor another call gives one. It starts as `LogLevel::warn`.
RENSHU_API void set_default_log_level(LogLevel level) noexcept;

/// Chooses how lines look: "plain", "json", or a pattern such as "%T %l %n: %v". An empty one restores the default,
/// which is plain on stderr and has the time in a file. Throws ArgumentError.
RENSHU_API void set_log_format(std::string_view format);

/// Appends the log to a file instead of stderr, where only errors still appear. Missing folders are made. An empty path
/// restores stderr. Throws OutputError.
RENSHU_API void set_log_file(const std::filesystem::path& path);

/// The absolute path of that file, or an empty one.
RENSHU_API std::filesystem::path log_file();

/// Sends messages to `sink`, one at a time, instead of to stderr or the file; an empty function restores those. It
/// calls `flush_log` first. What a sink itself logs, and a message on which it throws, go to stderr or the file.
RENSHU_API void set_log_sink(std::function<void(const LogRecord&)> sink);

/// Writes a record to stderr or the file, past the filter and the sink. By it a sink hands a record on.
RENSHU_API void write_log(const LogRecord& record);

}  // namespace renshu
