#pragma once

#include <renshu/nn/module.hpp>

#include "binding/callbacks.hpp"

namespace renshu::python {

/// Marks a module whose class is written in Python.
struct WrittenInPython {};

/// The C++ side of such a module, which passes the virtual calls on.
template <class Base>
class Subclass : public Base, public WrittenInPython {
 public:
  template <class... Arguments>
  explicit Subclass(const Arguments&... arguments) : Base(arguments...) {}

  bool couples_examples() const noexcept override {
    try {
      return call<bool>("couples_examples");
    } catch (...) {
      return true;  // the answer that changes no result
    }
  }

 protected:
  template <class Result, class... Arguments>
  Result call(const char* method, const Arguments&... arguments) const {
    return in_python([&] {
      const nb::object self = nb::find(static_cast<const Base*>(this));
      return from_python<Result>(self.attr(method)(to_python(arguments)...));
    });
  }
};

/// A model's lists may have grown since it was made. What they hold now becomes part of it.
template <class Model>
Model& completed(Model& model) {
  in_python([&] { helper("renshu._modules", "adopt_latecomers")(to_python(model)); });
  return model;  // NOLINT(bugprone-return-const-ref-from-parameter): it cannot be a temporary
}

/// For the base's own method, which Python reaches only if the subclass has none.
inline void refuse_if_abstract(const Module& module, const char* method) {
  if (dynamic_cast<const WrittenInPython*>(&module) == nullptr) return;
  in_python([&] {
    PyErr_Format(PyExc_NotImplementedError, "%U must define %s", nb::inst_name(nb::find(&module)).ptr(), method);
    throw nb::python_error{};
  });
}

}  // namespace renshu::python
