#include "binding/errors.hpp"

#include <csignal>
#include <string>

#include <renshu/core/error.hpp>
#include <renshu/core/interruption.hpp>

#include "binding/parts.hpp"

namespace renshu::python {
namespace {

struct RaisedInPython {
  Reference exception;
};

/// Also a `Kind`, for the library acts on some errors: it finds a batch size that fits, or saves a snapshot.
template <class Kind>
struct Raised : Kind, RaisedInPython {
  Raised(const Kind& error, RaisedInPython raised) : Kind(error), RaisedInPython(std::move(raised)) {}
};

nb::object error_class(const char* name) { return helper("renshu.errors", name); }

template <class Kind>
bool is(const Error& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

const char* class_name(const Error& error) {
  if (is<ShapeError>(error)) return "ShapeError";
  if (is<DTypeError>(error)) return "DTypeError";
  if (is<IndexError>(error)) return "IndexError";
  if (is<MismatchError>(error)) return "MismatchError";
  if (is<ArgumentError>(error)) return "ArgumentError";
  if (is<GradientError>(error)) return "GradientError";
  if (is<InputError>(error)) return "InputError";
  if (is<OutputError>(error)) return "OutputError";
  if (is<NonFiniteError>(error)) return "NonFiniteError";
  return is<Interrupted>(error) ? "Interrupted" : "Error";
}

/// Throws again what is not ours.
nb::object own_exception(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const RaisedInPython& raised) {
    return nb::borrow(raised.exception.get());
  } catch (const OutOfMemory& error) {
    const auto [requested, limit, fitting] = error.shortage();
    return error_class("OutOfMemory")(lenient_text(error.what()), requested, limit, fitting);
  } catch (const Error& error) {
    return error_class(class_name(error))(lenient_text(error.what()));
  }
}

}  // namespace

nb::str lenient_text(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
  if (decoded == nullptr) throw nb::python_error{};
  return nb::steal<nb::str>(decoded);
}

void throw_into_library(const nb::python_error& error) {
  nb::object exception = nb::borrow(error.value());
  if (error.matches(PyExc_StopIteration)) {  // it would end the caller's loop without a word
    exception = nb::handle{PyExc_RuntimeError}("a function that the library called raised StopIteration");
    exception.attr("__cause__") = error.value();
  }
  const RaisedInPython raised{reference_to(exception)};
  const std::string text = nb::cast<nb::bytes>(nb::str{exception}.attr("encode")("utf-8", "backslashreplace")).c_str();
  if (error.matches(error_class("Interrupted"))) throw Raised<Interrupted>{{text, SIGINT}, raised};
  if (error.matches(error_class("NonFiniteError"))) throw Raised<NonFiniteError>{NonFiniteError{text}, raised};
  if (error.matches(error_class("OutOfMemory"))) {
    const MemoryShortage shortage{.requested_bytes = nb::cast<std::int64_t>(exception.attr("requested_bytes")),
                                  .limit_bytes = nb::cast<std::int64_t>(exception.attr("limit_bytes"))};
    throw Raised<OutOfMemory>{OutOfMemory{text, shortage}, raised};
  }
  throw Raised<std::runtime_error>{std::runtime_error{nb::inst_name(exception).c_str() + (": " + text)}, raised};
}

nb::object to_exception(const std::exception_ptr& thrown) {
  try {
    return own_exception(thrown);
  } catch (const std::exception& error) {
    return nb::handle{PyExc_RuntimeError}(lenient_text(error.what()));
  }
}

void bind_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    const nb::object exception = own_exception(thrown);
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  });
}

}  // namespace renshu::python
