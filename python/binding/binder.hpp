#pragma once

#include <renshu/backend/device.hpp>

#include "binding/casters.hpp"
#include "binding/docstrings.hpp"
#include "binding/interpreter.hpp"

// nanobind's `def`, with our two rules: a call lets go of the GIL, and its docstring is the C++ doc comment of that
// name unless one is given.

namespace renshu::python {

using namespace nb::literals;

/// Guards a function that touches Python objects, and that lets go of the GIL by itself where it must.
struct KeepGil {};

using MaybeTensor = std::optional<Tensor>;
using DeviceName = std::optional<std::string>;

inline Tensor given(const MaybeTensor& tensor) { return tensor.value_or(Tensor{}); }

inline MaybeTensor if_defined(const Tensor& tensor) { return tensor.defined() ? MaybeTensor{tensor} : std::nullopt; }

inline std::optional<Device> named_device(const DeviceName& name) {
  return name ? std::optional{Device{*name}} : std::nullopt;
}

template <class Extra>
const char* argument_name(const Extra& extra) {
  if constexpr (requires { extra.name_; }) return extra.name_;
  return nullptr;
}

/// Calls `define` with `extras` and the docstring.
template <class Define, class... Extras>
void documented(const char* owner, const char* name, const Define& define, const Extras&... extras) {
  if constexpr ((std::is_convertible_v<const Extras&, const char*> || ...)) {
    define(extras...);
  } else {
    define(extras..., docstring(owner, name, {argument_name(extras)...}).c_str());
  }
}

/// Adds a function to the module.
template <class Guard = Unlocked, class Function, class... Extras>
void def(nb::module_& module, const char* name, Function function, const Extras&... extras) {
  documented(
      "", name, [&](const auto&... all) { module.def(name, function, nb::call_guard<Guard>{}, all...); }, extras...);
}

/// Adds a class to the module, and members to that.
template <class Type, class... Bases>
class Class {
 public:
  template <class... Extras>
  Class(nb::module_& module, const char* name, const Extras&... extras)
      : name_(name), class_(make(module, name, extras...)) {}

  template <class Guard = Unlocked, class Function, class... Extras>
  Class& def(const char* name, Function function, const Extras&... extras) {
    documented(
        name_, name, [&](const auto&... all) { class_.def(name, function, nb::call_guard<Guard>{}, all...); },
        extras...);
    return *this;
  }

  template <class Guard = Unlocked, class Function, class... Extras>
  Class& def_static(const char* name, Function function, const Extras&... extras) {
    documented(
        name_, name, [&](const auto&... all) { class_.def_static(name, function, nb::call_guard<Guard>{}, all...); },
        extras...);
    return *this;
  }

  /// `getter` keeps the GIL. Its result is copied.
  template <class Getter, class... Extras>
  Class& property(const char* name, Getter getter, const Extras&... extras) {
    documented(
        name_, name, [&](const auto&... all) { class_.def_prop_ro(name, getter, nb::rv_policy::copy, all...); },
        extras...);
    return *this;
  }

  template <class Getter, class Setter>
  Class& settable(const char* name, Getter getter, Setter setter) {
    class_.def_prop_rw(name, getter, setter, docstring(name_, name).c_str());
    return *this;
  }

  /// A data member. An undefined tensor is None.
  template <class Value, class Owner>
  Class& field(const char* name, Value Owner::* member) {
    if constexpr (std::is_base_of_v<Tensor, Value>) {
      // `layer.weight -= step` writes in place, and then assigns the tensor to itself.
      return settable(
          name,
          [member](const Type& self) { return nb::typed<nb::object, Tensor>{nb::cast(if_defined(self.*member))}; },
          [member](const Type& self, const Tensor& value) {
            if ((self.*member).defined() && (self.*member).id() == value.id()) return;
            throw ArgumentError{"a layer's tensor cannot be replaced; write its values with copy_from(), under NoGrad"};
          });
    } else {
      return property(name, [member](const Type& self) -> const Value& { return self.*member; });
    }
  }

  /// A module that is a part of this one.
  template <class Getter>
  Class& part(const char* name, Getter getter) {
    class_.def_prop_ro(name, getter, docstring(name_, name).c_str());
    return *this;
  }

  nb::class_<Type, Bases...>& raw() { return class_; }

 private:
  template <class... Extras>
  static nb::class_<Type, Bases...> make(nb::module_& module, const char* name, const Extras&... extras) {
    if constexpr ((std::is_convertible_v<const Extras&, const char*> || ...)) {
      return {module, name, extras...};
    } else {
      return {module, name, docstring("", name).c_str(), extras...};
    }
  }

  const char* name_;
  nb::class_<Type, Bases...> class_;
};

}  // namespace renshu::python
