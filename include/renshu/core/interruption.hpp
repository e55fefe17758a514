#pragma once

#include <string>

#include <renshu/core/error.hpp>

namespace renshu {

/// Work was cut short on request. A `Trainer` throws it once it has saved what it could.
class RENSHU_API Interrupted : public Error {
 public:
  /// `signal` is 0 if the request did not come from one.
  Interrupted(const std::string& message, int signal) : Error(message), signal_(signal) {}

  /// The number of the signal, or 0. By custom a program then exits with 128 plus that number.
  int signal() const noexcept { return signal_; }

 private:
  int signal_;
};

/// Asks the running trainer, evaluation or loop to save and leave. Safe from any thread and from a signal handler.
RENSHU_API void request_interruption(int signal = 0) noexcept;

/// Whether a request is waiting. It is cheap enough to ask in every step.
RENSHU_API bool interruption_requested() noexcept;

/// Takes a waiting request, if there is one, and throws it as `Interrupted`. Inside a trainer it acts only in an
/// extension's `run`, which is then called again when the run is resumed.
RENSHU_API void throw_if_interrupted();

/// While it lives, SIGINT, SIGTERM and SIGHUP call `request_interruption`, unless they were being ignored. A second
/// SIGINT or SIGTERM ends the process at once, as does the first while a ready job loads its data. Scopes may overlap.
class RENSHU_API SignalScope {
 public:
  /// Installs the handlers.
  SignalScope();
  SignalScope(const SignalScope&) = delete;
  SignalScope& operator=(const SignalScope&) = delete;
  /// The last scope to end restores the earlier handlers, and drops a request that still waits.
  ~SignalScope();
};

}  // namespace renshu
