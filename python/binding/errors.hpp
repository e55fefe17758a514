#pragma once

#include "binding/interpreter.hpp"

namespace renshu::python {

/// Throws a Python exception in a form that passes through the library and arrives as itself, traceback and all.
[[noreturn]] void throw_into_library(const nb::python_error& error);

/// The Python exception for anything that was thrown.
nb::object to_exception(const std::exception_ptr& thrown);

/// Text that may not be UTF-8, such as a message with a file's name in it.
nb::str lenient_text(std::string_view text);

/// The result of `work`, which runs with the GIL on behalf of the library.
template <class Work>
decltype(auto) in_python(const Work& work) {
  const Locked scope;
  try {
    return work();
  } catch (const nb::python_error& error) {
    throw_into_library(error);
  }
}

}  // namespace renshu::python
