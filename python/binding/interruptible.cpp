#include "binding/interruptible.hpp"

#include <atomic>

#include <renshu/core/interruption.hpp>

namespace renshu::python {
namespace {

struct sigaction pythons_action{};
std::atomic<bool> was_pressed = false;

void on_ctrl_c(int signal) {
  if (was_pressed.exchange(true)) {
    PyErr_SetInterrupt();
  } else {
    request_interruption(signal);
  }
}

bool may_take_over() {
  struct sigaction current{};
  ::sigaction(SIGINT, nullptr, &current);
  if (current.sa_handler == on_ctrl_c) return false;
  const nb::module_ threading = nb::module_::import_("threading");
  const nb::module_ signal = nb::module_::import_("signal");
  return threading.attr("current_thread")().is(threading.attr("main_thread")()) &&
         signal.attr("getsignal")(SIGINT).is(signal.attr("default_int_handler"));
}

}  // namespace

CtrlC::CtrlC() : is_installed_(may_take_over()) {
  if (!is_installed_) return;
  was_pressed = false;
  struct sigaction action{};
  action.sa_handler = on_ctrl_c;
  action.sa_flags = SA_ONSTACK;
  ::sigaction(SIGINT, &action, &pythons_action);
}

CtrlC::~CtrlC() {
  if (!is_installed_) return;
  ::sigaction(SIGINT, &pythons_action, nullptr);
  if (!was_pressed) return;
  // A request that came too late for the work is Python's, and must not stop the next training.
  try {
    throw_if_interrupted();
  } catch (const Interrupted&) {
    if (std::uncaught_exceptions() == 0) PyErr_SetInterrupt();
  }
}

}  // namespace renshu::python
