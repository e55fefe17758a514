#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <mutex>
#include <utility>

#include <unistd.h>

#include <renshu/core/interruption.hpp>

#include "core/activity_record.hpp"
#include "core/format.hpp"
#include "core/front/signal_name.hpp"
#include "core/interruption_state.hpp"

namespace renshu {
namespace {

constexpr int no_request = -1;
constexpr std::array handled_signals{SIGINT, SIGTERM, SIGHUP};

constinit std::atomic<int> request = no_request;
constinit thread_local bool is_interruptible = true;

constinit detail::SignalCounter signal_counter;
constinit std::atomic<bool> has_been_signalled = false;
constinit std::mutex scopes_mutex;
constinit int scope_count = 0;
constinit std::array<struct sigaction, handled_signals.size()> earlier_actions{};

[[noreturn]] void die_of(int signal) {
  static_cast<void>(std::signal(signal, SIG_DFL));
  sigset_t only{};
  sigemptyset(&only);
  sigaddset(&only, signal);
  ::pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  static_cast<void>(std::raise(signal));
  ::_exit(128 + signal);  // a container's first process does not die of signals
}

void on_signal(int signal, siginfo_t* info, void* /*context*/) {
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::steady_clock::now().time_since_epoch());
  const bool is_another = signal_counter.is_another(now, info->si_code == SI_USER && info->si_pid == ::getppid());
  const bool is_first = !has_been_signalled.exchange(true);
  if (is_first && detail::current_phase() == Phase::loading) die_of(signal);
  // A closing terminal sends SIGHUP more than once, and nobody is there to be impatient.
  if (is_another && signal != SIGHUP) die_of(signal);
  if (is_first || is_another) request_interruption(signal);
}

}  // namespace

void request_interruption(int signal) noexcept {
  int expected = no_request;
  request.compare_exchange_strong(expected, std::max(signal, 0));
}

bool interruption_requested() noexcept { return request != no_request; }

void throw_if_interrupted() {
  if (!is_interruptible) return;
  if (const auto signal = detail::take_interruption()) throw Interrupted{detail::interruption_text(*signal), *signal};
}

std::string signal_name(int signal) {
  const char* name = ::sigabbrev_np(signal);
  return name != nullptr ? detail::format("SIG{}", name) : detail::format("signal {}", signal);
}

SignalScope::SignalScope() {
  const std::scoped_lock lock{scopes_mutex};
  if (scope_count++ > 0) return;
  signal_counter.reset();
  has_been_signalled = false;
  struct sigaction action{};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  for (std::size_t i = 0; i < handled_signals.size(); ++i) {
    ::sigaction(handled_signals[i], nullptr, &earlier_actions[i]);
    if (earlier_actions[i].sa_handler != SIG_IGN) ::sigaction(handled_signals[i], &action, nullptr);
  }
}

SignalScope::~SignalScope() {
  const std::scoped_lock lock{scopes_mutex};
  if (--scope_count > 0) return;
  for (std::size_t i = 0; i < handled_signals.size(); ++i) {
    ::sigaction(handled_signals[i], &earlier_actions[i], nullptr);
  }
  request = no_request;
}

namespace detail {

std::optional<int> take_interruption() noexcept {
  if (!interruption_requested()) return std::nullopt;
  const int signal = request.exchange(no_request);
  return signal == no_request ? std::nullopt : std::optional{signal};
}

std::string interruption_text(int signal) { return signal == 0 ? "interrupted" : "stopped by " + signal_name(signal); }

InterruptibleScope::InterruptibleScope(bool allowed) noexcept : previous_(std::exchange(is_interruptible, allowed)) {}

InterruptibleScope::~InterruptibleScope() { is_interruptible = previous_; }

bool SignalCounter::is_another(std::chrono::milliseconds now, bool from_parent) noexcept {
  std::int64_t first = none;
  if (first_.compare_exchange_strong(first, now.count() * 2 + (from_parent ? 1 : 0))) return false;
  const std::chrono::milliseconds age{now.count() - first / 2};
  const bool is_echo = from_parent != (first % 2 == 1) && !has_echoed_.exchange(true);
  return age > (is_echo ? echo : burst);
}

void SignalCounter::reset() noexcept {
  first_ = none;
  has_echoed_ = false;
}

}  // namespace detail
}  // namespace renshu
