#pragma once

#include <functional>

#include <renshu/train/objective.hpp>

#include "binding/casters.hpp"
#include "binding/errors.hpp"
#include "binding/exchange.hpp"

// Python's functions as the library's. Unlike nanobind's own, these suit any thread, and keep a traceback.

namespace renshu::python {

/// An argument for a Python function. What cannot be copied, such as a module, is an object that Python has already.
template <class Value>
nb::object to_python(const Value& value) {
  if constexpr (std::is_copy_constructible_v<Value>) {
    return nb::cast(value, nb::rv_policy::copy);
  } else {
    return nb::cast(value, nb::rv_policy::reference);
  }
}

/// What a Python function has returned.
template <class Result>
Result from_python(nb::handle value) {
  if constexpr (std::is_void_v<Result>) {
    return;
  } else if constexpr (std::is_same_v<Result, Tensor>) {
    // Stacked through NumPy, several tensors would lose their gradients.
    if (!is_array(value)) {
      throw DTypeError{std::string{"one tensor must be returned, not a "} + nb::inst_name(value).c_str() +
                       "; a Module's forward, unlike a Layer's, may return anything"};
    }
    return to_tensor(value);
  } else if constexpr (std::is_same_v<Result, Example>) {
    return to_example(value);
  } else if constexpr (std::is_same_v<Result, Batch>) {
    return to_batch(value);
  } else if constexpr (std::is_same_v<Result, Loss>) {
    return nb::isinstance<Loss>(value) ? nb::cast<Loss>(value) : Loss{to_tensor(value)};
  } else if constexpr (std::is_same_v<Result, bool>) {
    return static_cast<bool>(nb::bool_{value});
  } else if constexpr (std::is_same_v<Result, TensorOrScalar>) {
    return read_operand(value).value_or(to_tensor(value));
  } else {
    try {
      return nb::cast<Result>(value);
    } catch (const nb::cast_error&) {
      throw DTypeError{std::string{"the library was given a "} + nb::inst_name(value).c_str() +
                       " where its type hints ask for something else"};
    }
  }
}

/// Whether `from_python` takes many types for it.
template <class Result>
concept Lenient = std::is_void_v<Result> || std::is_same_v<Result, Loss> || std::is_base_of_v<Example, Result>;

template <class Result, class... Arguments>
std::optional<std::function<Result(Arguments...)>> read_function(nb::handle object) noexcept {
  if (PyCallable_Check(object.ptr()) == 0) return {};
  return [function = reference_to(object)](Arguments... arguments) -> Result {
    return in_python(
        [&]() -> Result { return from_python<Result>(nb::handle{function.get()}(to_python(arguments)...)); });
  };
}

}  // namespace renshu::python

// NOLINTBEGIN(readability-identifier-naming): nanobind's names
namespace nanobind::detail {
/// The type of what a function is given. A shape may be read from many things, but is always given as a tuple.
template <class Argument>
inline constexpr auto given_name = make_caster<Argument>::Name;
template <>
inline constexpr auto given_name<const renshu::Shape&> = const_name("tuple[int, ...]");
}  // namespace nanobind::detail

template <class Result, class... Arguments>
struct nanobind::detail::type_caster<std::function<Result(Arguments...)>>
    : renshu::python::ReadingCaster<std::function<Result(Arguments...)>,
                                    renshu::python::read_function<Result, Arguments...>> {
  static constexpr auto Name =
      const_name("collections.abc.Callable[[") + concat(given_name<Arguments>...) + const_name("], ") +
      make_caster<std::conditional_t<renshu::python::Lenient<Result>, object, Result>>::Name + const_name("]");

  static handle from_cpp(const std::function<Result(Arguments...)>& function, rv_policy /*policy*/,
                         cleanup_list* /*list*/) noexcept {
    return cpp_function(function, call_guard<renshu::python::Unlocked>{}).release();
  }
};
// NOLINTEND(readability-identifier-naming)
