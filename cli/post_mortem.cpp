#include "post_mortem.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include <sys/resource.h>
#include <unistd.h>

#include <renshu/core/interruption.hpp>
#include <renshu/core/log.hpp>
#include <renshu/distributed/communicator.hpp>

#include "core/front/bytes.hpp"
#include "core/front/signal_name.hpp"
#include "log_flags.hpp"
#include "rank_failure.hpp"

namespace renshu::cli {
namespace {

constexpr std::array crash_signals{SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};

bool is_crash(const Death& death) { return death.signal == 0 || std::ranges::count(crash_signals, death.signal) > 0; }

void erase_progress_bar() {
  const char* terminal = std::getenv("TERM");
  if (::isatty(STDERR_FILENO) == 0 || (terminal != nullptr && std::string_view{terminal} == "dumb")) return;
  std::cerr << "\r\x1b[K" << std::flush;
}

std::string event(const Death& death) {
  if (death.signal == 0) return "a library ended the working process with status " + std::to_string(death.status);
  if (death.signal == SIGKILL) return "the working process was killed by SIGKILL";
  return (is_crash(death) ? "the working process crashed with " : "stopped at once by ") + signal_name(death.signal);
}

std::string crash_advice() {
  if (rlimit limit{}; ::getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    return "'ulimit -v' allows " + describe_bytes(static_cast<std::int64_t>(limit.rlim_cur)) +
           ", and some libraries fail like this when they reach it: raise it, or use fewer --threads.";
  }
  return "This is a fault in Renshu, a library or the machine. To debug it, set RENSHU_SUPERVISOR=off.";
}

}  // namespace

void report_death(const Death& death) {
  const std::string place = to_string(death.activity);
  const std::string snapshot = death.activity.snapshot.string();
  std::string message = event(death) + (place.empty() ? "" : " " + place);
  const bool has_plain_cause = !is_crash(death) && death.signal != SIGKILL;
  if (has_plain_cause) {
    if (!snapshot.empty()) message += "; to go on from " + snapshot + ", " + std::string{how_to_resume};
  } else {
    message += ".\n  " + (is_crash(death) ? crash_advice() : explain_kill(death.memory));
    if (!snapshot.empty()) {
      message += "\n  The newest snapshot is " + snapshot + ". To go on, " + std::string{how_to_resume} + ".";
    } else if (death.activity.iteration > 0) {
      message += "\n  No snapshot had been saved yet.";
    }
  }
  const bool was_asked_for = death.signal == SIGINT || death.signal == SIGTERM || death.signal == SIGHUP;
  if (was_asked_for && Communicator::launched_rank() > 0) return;  // the launcher is ending all ranks
  adopt_workers_log();
  erase_progress_bar();
  log_message(was_asked_for ? LogLevel::warn : LogLevel::error, "cli", naming_rank(message));
}

}  // namespace renshu::cli
