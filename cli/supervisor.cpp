#include "supervisor.hpp"

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string_view>
#include <utility>

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command_line.hpp"
#include "core/front/activity.hpp"
#include "post_mortem.hpp"

namespace renshu::cli {
namespace {

/// What the work has returned, which tells its own exit from that of a library.
using ReturnedStatus = std::atomic<int>;
constexpr int not_returned = -1;

constexpr timespec between_readings{.tv_sec = 30, .tv_nsec = 0};

bool is_wanted() {
  const char* setting = std::getenv("RENSHU_SUPERVISOR");
  return setting == nullptr || (std::string_view{setting} != "off" && std::string_view{setting} != "0");
}

/// A place that both processes see, or null.
ReturnedStatus* make_shared_status() {
  void* memory = ::mmap(nullptr, sizeof(ReturnedStatus), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  return memory == MAP_FAILED ? nullptr : new (memory) ReturnedStatus{not_returned};
}

sigset_t set_of(std::initializer_list<int> signals) {
  sigset_t set{};
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

/// Lets a signal that we hold back have its usual effect on this process.
void suffer(int signal) {
  const sigset_t only = set_of({signal});
  static_cast<void>(std::raise(signal));
  ::sigprocmask(SIG_UNBLOCK, &only, nullptr);
  ::sigprocmask(SIG_BLOCK, &only, nullptr);
}

/// The parent's side.
class Watch {
 public:
  Watch(pid_t worker, const sigset_t& signals, const MemoryReading& before)
      : worker_(worker), signals_(signals), older_(before), newer_(before) {}

  /// Waits for the worker, and returns the program's exit status.
  int run(const ReturnedStatus& returned) {
    int status = 0;
    rusage usage{};
    while (::wait4(worker_, &status, WNOHANG, &usage) == 0) await_signal();

    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    int result = signal != 0 ? ExitStatus::signalled + signal : WEXITSTATUS(status);
    const bool has_returned = returned != not_returned;
    if (has_returned && (signal == SIGINT || signal == SIGTERM || signal == SIGHUP)) {
      result = returned;                                           // the signal came too late to matter
    } else if (signal == 0 ? !has_returned : signal != SIGPIPE) {  // a reader such as 'head' may leave early
      static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
      report_death({.signal = signal,
                    .status = result,
                    .activity = current_activity(),
                    .memory = {.before = older_, .after = read_memory(), .peak_bytes = usage.ru_maxrss * 1024}});
      if (signal == 0) result = ExitStatus::failed;
    }
    // A shell breaks out of a loop only if Ctrl-C has killed the command. The status that it shows is the same.
    if (saw_ctrl_c_ && result == ExitStatus::signalled + SIGINT) suffer(SIGINT);
    return result;
  }

 private:
  void await_signal() {
    siginfo_t info{};
    const int signal = ::sigtimedwait(&signals_, &info, &between_readings);
    // What the kernel killed long ago is no evidence. The older reading is kept, since a large process dies slowly.
    if (signal < 0) older_ = std::exchange(newer_, read_memory());
    if (signal < 0 || signal == SIGCHLD) return;
    saw_ctrl_c_ = saw_ctrl_c_ || (signal == SIGINT && info.si_code == SI_KERNEL);
    ::kill(worker_, signal);  // if it got its own copy, its SignalScope counts the two as one
    if (signal == SIGTSTP) suffer(SIGTSTP);
  }

  pid_t worker_;
  sigset_t signals_;
  MemoryReading older_;
  MemoryReading newer_;
  bool saw_ctrl_c_ = false;
};

}  // namespace

int supervise(const std::function<int()>& work) {
  ReturnedStatus* returned = is_wanted() && share_activity() ? make_shared_status() : nullptr;
  if (returned == nullptr) return work();

  // They are held back from before the fork, so that none is lost.
  const sigset_t signals =
      set_of({SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGABRT, SIGTSTP, SIGCONT});
  sigset_t earlier_mask{};
  ::sigprocmask(SIG_BLOCK, &signals, &earlier_mask);
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));  // ignoring it, which is inherited, would discard the status
  const MemoryReading before = read_memory();
  const pid_t parent = ::getpid();
  const pid_t worker = ::fork();
  if (worker > 0) {
    const int status = Watch{worker, signals, before}.run(*returned);
    static_cast<void>(std::fflush(nullptr));
    std::_Exit(status);  // the worker has run the libraries' destructors
  }

  if (worker == 0) {
    // Whoever kills the process that they started means to kill the run, and may resume it right away.
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != parent) static_cast<void>(std::raise(SIGKILL));
  }
  ::sigprocmask(SIG_SETMASK, &earlier_mask, nullptr);
  const int status = work();
  *returned = status;
  return status;
}

}  // namespace renshu::cli
