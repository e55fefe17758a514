#include <csignal>
#include <exception>
#include <new>

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <renshu/core/interruption.hpp>
#include <renshu/core/log.hpp>

#include "command_line.hpp"
#include "core/front/activity.hpp"
#include "log_flags.hpp"
#include "post_mortem.hpp"
#include "rank_failure.hpp"
#include "supervisor.hpp"

namespace {

using renshu::cli::ExitStatus;

int report(std::string_view message, ExitStatus status) {
  renshu::cli::let_lead_go_first();
  renshu::log_message(renshu::LogLevel::error, "cli", renshu::cli::naming_rank(message));
  return status;
}

int report(const renshu::Interrupted& interruption) {
  std::string message = interruption.what();
  renshu::cli::let_lead_go_first();
  if (!renshu::current_activity().snapshot.empty()) message += "; to go on, " + std::string{renshu::cli::how_to_resume};
  renshu::log_message(renshu::LogLevel::warn, "cli", message);
  return ExitStatus::signalled + interruption.signal();
}

void prepare_for_limits() {
  // Each thread's arena would reserve 64 MB of the address space.
  if (rlimit limit{}; ::getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) ::mallopt(M_ARENA_MAX, 1);
  // A write beyond 'ulimit -f' then fails like any other, and is explained.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
}

/// A closed stdout's number would go to the next file that is opened, and the results with it.
void fill_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
}

int work(int argc, const char* const* argv) {
  try {
    renshu::cli::run_command_line(argc, argv);
    return ExitStatus::done;
  } catch (const renshu::Interrupted& interruption) {
    return report(interruption);
  } catch (const renshu::ArgumentError& error) {
    return report(error.what(), ExitStatus::bad_usage);
  } catch (const renshu::InputError& error) {
    return report(error.what(), ExitStatus::bad_input);
  } catch (const renshu::OutOfMemory& error) {
    return report(error.what(), ExitStatus::out_of_memory);
  } catch (const std::bad_alloc&) {
    return report("out of memory; try a smaller batch or model", ExitStatus::out_of_memory);
  } catch (const std::exception& error) {
    return report(error.what(), ExitStatus::failed);
  }
}

}  // namespace

int main(int argc, char** argv) {
  fill_closed_streams();
  prepare_for_limits();
  renshu::cli::start_log(argc, argv);  // before the fork, so that the parent logs as the worker does
  return renshu::cli::supervise([&] { return work(argc, argv); });
}
