#include "core/console.hpp"

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <renshu/core/console.hpp>
#include <renshu/core/interruption.hpp>

#include "core/immortal.hpp"

namespace renshu::detail {
namespace {

struct StatusLine {
  std::recursive_mutex mutex;  // a sink may come back in
  std::string text;            // as it stands on the terminal
  std::shared_ptr<const ConsoleSink> sink = std::make_shared<const ConsoleSink>();
  std::atomic<bool> sink_shows_status = false;
};

StatusLine& status_line() { return immortal<StatusLine>(); }

constexpr std::string_view erase_line = "\r\x1b[K";

/// Waits for a reader that has stalled, such as a pager, but not once the run has been asked to save and stop.
bool await_reader(std::FILE* stream) {
  constexpr int patience_ms = 100;
  pollfd waiting{.fd = ::fileno(stream), .events = POLLOUT, .revents = 0};
  while (waiting.fd >= 0) {
    const int ready = ::poll(&waiting, 1, patience_ms);
    if (ready > 0 || (ready < 0 && errno != EINTR)) break;
    if (interruption_requested()) return false;
  }
  return true;
}

// A closed console is no reason to stop training, so failures are ignored.
void put(std::FILE* stream, std::string_view text) {
  if (!await_reader(stream)) return;
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stream));
  static_cast<void>(std::fflush(stream));
}

bool give_to_sink(std::function<void(std::string_view)> ConsoleSink::* part, std::string_view text) noexcept {
  const std::shared_ptr<const ConsoleSink> sink = status_line().sink;
  if (!(*sink.*part)) return false;
  try {
    (*sink.*part)(text);
  } catch (...) {  // NOLINT(bugprone-empty-catch): as with a closed console
  }
  return true;
}

bool is_terminal() noexcept {
  const char* terminal = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) == 1 && (terminal == nullptr || std::string_view{terminal} != "dumb");
}

}  // namespace

void write_console(Console console, std::string_view text) {
  StatusLine& status = status_line();
  const std::scoped_lock lock{status.mutex};
  if (!status.text.empty()) put(stderr, erase_line);
  if (!give_to_sink(console == Console::out ? &ConsoleSink::out : &ConsoleSink::err, text)) {
    put(console == Console::out ? stdout : stderr, text);
  }
  if (!status.text.empty()) put(stderr, status.text);
}

bool can_show_status_line() noexcept { return status_line().sink_shows_status || is_terminal(); }

int terminal_columns() {
  if (status_line().sink_shows_status) return 100;
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void set_status_line(std::string line) {
  StatusLine& status = status_line();
  const std::scoped_lock lock{status.mutex};
  if (give_to_sink(&ConsoleSink::status, line) || (line.empty() && status.text.empty())) return;
  status.text = std::move(line);
  put(stderr, std::string{erase_line} + status.text);
}

void erase_status_line() noexcept {
  StatusLine& status = status_line();
  const std::scoped_lock lock{status.mutex};
  status.text.clear();
  if (!give_to_sink(&ConsoleSink::status, "") && is_terminal()) put(stderr, erase_line);
}

}  // namespace renshu::detail

void renshu::set_console_sink(ConsoleSink sink) {
  detail::StatusLine& status = detail::status_line();
  const std::scoped_lock lock{status.mutex};
  status.sink_shows_status = sink.status != nullptr;
  status.sink = std::make_shared<const ConsoleSink>(std::move(sink));
}
