#pragma once

#include <functional>
#include <memory>
#include <optional>

#include <renshu/core/log.hpp>

#include "core/log_file.hpp"
#include "core/log_format.hpp"

namespace renshu::detail {

/// Where records go, and in what form. Its owner keeps threads apart.
class LogOutput {
 public:
  using Sink = std::function<void(const LogRecord&)>;

  /// As `set_log_format`, `set_log_file` and `set_log_sink`.
  void set_format(std::string_view name);
  void set_file(std::optional<LogFile> file) noexcept { file_ = std::move(file); }
  void set_sink(Sink sink);

  std::filesystem::path file() const { return file_ ? file_->path() : std::filesystem::path{}; }
  bool has_sink() const noexcept { return sink_ != nullptr; }

  /// Gives the record to the sink, the file or stderr. If one of them fails the next is used.
  void send(const LogRecord& record) noexcept;
  /// As `write_log`.
  void write(const LogRecord& record);
  /// As `write_progress`.
  void send_progress(std::string_view text);

 private:
  bool send_to_sink(const LogRecord& record);
  bool send_to_file(const LogRecord& record);
  void send_to_stderr(const LogRecord& record);

  std::optional<LogFormat> format_;
  std::optional<LogFormat> default_file_format_;
  std::optional<LogFile> file_;
  std::shared_ptr<const Sink> sink_;  // shared, since a sink may replace itself while it runs
  bool is_in_sink_ = false;
  bool sink_has_thrown_ = false;
};

}  // namespace renshu::detail
