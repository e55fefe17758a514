#include "binding/interpreter.hpp"

#include <atomic>
#include <chrono>
#include <system_error>
#include <thread>

#include <unistd.h>

#include <renshu/core/console.hpp>
#include <renshu/core/log.hpp>

namespace renshu::python {
namespace {

using namespace std::chrono_literals;

std::atomic<bool> is_closed = false;
std::atomic<int> visits = 0;  // to Python, by all threads
thread_local int own_visits = 0;
thread_local bool has_closed = false;
thread_local bool is_library_thread = false;

bool try_to_enter() noexcept {
  ++visits;
  if (is_closed && !has_closed) {
    --visits;
    return false;
  }
  ++own_visits;
  return true;
}

void enter() noexcept {
  if (try_to_enter()) return;
  visits -= own_visits;
  while (true) ::pause();
}

void leave() noexcept {
  --own_visits;
  --visits;
}

PyGILState_STATE take_gil() noexcept {
  if (PyGILState_GetThisThreadState() == nullptr) is_library_thread = true;
  return PyGILState_Ensure();
}

void drop(PyObject* object) noexcept {
  if (is_closed || !try_to_enter()) return;
  const PyGILState_STATE state = take_gil();
  Py_DECREF(object);
  PyGILState_Release(state);
  leave();
}

}  // namespace

Unlocked::~Unlocked() {
  enter();
  PyEval_RestoreThread(state_);
  leave();
}

Locked::Locked() noexcept : state_((enter(), take_gil())) {}

Locked::~Locked() {
  PyGILState_Release(state_);
  leave();
}

Reference reference_to(nb::handle object) { return {object.inc_ref().ptr(), drop}; }

bool on_library_thread() noexcept { return is_library_thread; }

void dispose(std::shared_ptr<void> owner) noexcept {
  const auto abandon = [&] { static_cast<void>(new (std::nothrow) std::shared_ptr<void>{std::move(owner)}); };
  if (is_closed) {
    abandon();
  } else if (is_library_thread) {
    // The garbage collector may strike on a loader thread, which cannot wait for itself.
    try {
      std::thread{[](std::shared_ptr<void>* last) { delete last; }, new std::shared_ptr<void>{std::move(owner)}}
          .detach();
    } catch (const std::exception&) {
      abandon();
    }
  } else if (PyGILState_Check() != 0) {
    unlocked([&] { owner.reset(); });
  }
}

void close_interpreter() {
  const Unlocked scope;
  // First, so that no thread is stopped while it holds the log's lock.
  set_log_sink({});
  set_console_sink({});
  has_closed = true;
  is_closed = true;
  // A visit that lasts longer is blocked, as on an empty queue, and will not come back for the GIL.
  const auto deadline = std::chrono::steady_clock::now() + 3s;
  while (visits > own_visits && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(1ms);
}

}  // namespace renshu::python
