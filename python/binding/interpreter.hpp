#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include <nanobind/nanobind.h>

// Who holds the GIL, and when. The library calls Python on its own threads and under its own locks, so a thread that
// enters the library, or destroys what has threads, must let go of the GIL first.

namespace renshu::python {

namespace nb = nanobind;

/// Lets go of the GIL while it lives.
class Unlocked {
 public:
  Unlocked() noexcept : state_(PyEval_SaveThread()) {}
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked();

 private:
  PyThreadState* state_;
};

/// Holds the GIL while it lives, on any thread.
class Locked {
 public:
  Locked() noexcept;
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked();

 private:
  PyGILState_STATE state_;
};

/// The result of `work`, which runs without the GIL.
template <class Work>
decltype(auto) unlocked(const Work& work) {
  const Unlocked scope;
  return work();
}

/// A Python object that can be copied and dropped on any thread.
using Reference = std::shared_ptr<PyObject>;

Reference reference_to(nb::handle object);

/// Drops what may own loader threads, and so may wait for Python code that runs on them.
void dispose(std::shared_ptr<void> owner) noexcept;

/// Whether the library, and not Python, has started this thread.
bool on_library_thread() noexcept;

/// A handle of that kind, as Python holds it.
template <class Handle>
struct Owned : Handle {
  Owned(Handle handle) noexcept : Handle(std::move(handle)) {}
  Owned(const Owned&) = default;
  Owned(Owned&&) noexcept = default;
  ~Owned() { dispose(std::make_shared<Handle>(std::move(static_cast<Handle&>(*this)))); }
};

/// Called as Python begins to end. From then on other threads wait for ever rather than enter it, since it would end
/// them by an unwinding that aborts the process.
void close_interpreter();

/// A function of the package's Python side, such as `helper("renshu._arrays", "as_array")`.
inline nb::object helper(const char* module, const char* name) { return nb::module_::import_(module).attr(name); }

}  // namespace renshu::python
