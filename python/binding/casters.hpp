#pragma once

#include <array>
#include <optional>

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <renshu/core/error.hpp>
#include <renshu/ops/batch_norm.hpp>
#include <renshu/ops/loss.hpp>
#include <renshu/ops/resize.hpp>
#include <renshu/tensor/precision.hpp>

// The small types of the API, as plain Python values.

namespace renshu::python {

/// An integer, or a tuple or list of a few. Nothing for anything else.
std::optional<Shape> read_integers(nanobind::handle object) noexcept;
std::optional<Scalar> read_number(nanobind::handle object) noexcept;
std::optional<TensorOrScalar> read_operand(nanobind::handle object) noexcept;
std::optional<Size2d> read_size(nanobind::handle object) noexcept;
std::optional<Padding> read_padding(nanobind::handle object) noexcept;
std::optional<Axes> read_axes(nanobind::handle object) noexcept;

nanobind::object to_tuple(const Shape& integers);

/// So that `x.reshape(2, 3)` and `x.reshape((2, 3))` are the same.
Shape integers_in(const nanobind::args& arguments);

/// Passes `Type` into C++ by `Read`.
template <class Type, auto Read>
struct ReadingCaster {
  using Value = Type;
  template <class T>
  using Cast = nanobind::detail::movable_cast_t<T>;

  template <class T>
  static constexpr bool can_cast() {
    return true;
  }
  bool from_python(nanobind::handle object, std::uint32_t /*flags*/,
                   nanobind::detail::cleanup_list* /*list*/) noexcept {
    value = Read(object);
    return value.has_value();
  }
  // NOLINTBEGIN(bugprone-unchecked-optional-access): nanobind asks only once `from_python` has agreed
  explicit operator Type&() { return *value; }
  explicit operator Type&&() { return std::move(*value); }
  // NOLINTEND(bugprone-unchecked-optional-access)

  std::optional<Type> value;
};

/// The names of an enum's values, in their order.
template <class Enum>
inline constexpr std::array<const char*, 0> value_names{};
template <>
inline constexpr std::array value_names<Activation>{"none", "relu", "relu6"};
template <>
inline constexpr std::array value_names<Reduction>{"mean", "sum", "none"};
template <>
inline constexpr std::array value_names<Interpolation>{"nearest", "bilinear"};
template <>
inline constexpr std::array value_names<Precision>{"f32", "bf16", "fp16"};

template <class Enum>
std::optional<Enum> read_name(nanobind::handle object) noexcept {
  for (std::size_t i = 0; PyUnicode_Check(object.ptr()) && i < value_names<Enum>.size(); ++i) {
    if (PyUnicode_CompareWithASCIIString(object.ptr(), value_names<Enum>[i]) == 0) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace renshu::python

// NOLINTBEGIN(readability-identifier-naming): nanobind's names
namespace nanobind::detail {

template <>
struct type_caster<renshu::Shape> : renshu::python::ReadingCaster<renshu::Shape, renshu::python::read_integers> {
  static constexpr auto Name = io_name("int | collections.abc.Sequence[int]", "tuple[int, ...]");
  static handle from_cpp(const renshu::Shape& shape, rv_policy /*policy*/, cleanup_list* /*list*/) noexcept {
    return renshu::python::to_tuple(shape).release();
  }
};

template <>
struct type_caster<renshu::Axes> : renshu::python::ReadingCaster<renshu::Axes, renshu::python::read_axes> {
  static constexpr auto Name = const_name("int | collections.abc.Sequence[int]");
};

template <>
struct type_caster<renshu::Scalar> : renshu::python::ReadingCaster<renshu::Scalar, renshu::python::read_number> {
  static constexpr auto Name = const_name("float");
};

template <>
struct type_caster<renshu::TensorOrScalar>
    : renshu::python::ReadingCaster<renshu::TensorOrScalar, renshu::python::read_operand> {
  static constexpr auto Name = make_caster<renshu::Tensor>::Name + const_name(" | float");
};

template <>
struct type_caster<renshu::Size2d> : renshu::python::ReadingCaster<renshu::Size2d, renshu::python::read_size> {
  static constexpr auto Name = const_name("int | collections.abc.Sequence[int]");
};

template <>
struct type_caster<renshu::Padding> : renshu::python::ReadingCaster<renshu::Padding, renshu::python::read_padding> {
  static constexpr auto Name = const_name("int | collections.abc.Sequence[int] | typing.Literal['same']");
};

template <class Enum>
using name_caster = renshu::python::ReadingCaster<Enum, renshu::python::read_name<Enum>>;

template <>
struct type_caster<renshu::Activation> : name_caster<renshu::Activation> {
  static constexpr auto Name = const_name("typing.Literal['none', 'relu', 'relu6']");
};

template <>
struct type_caster<renshu::Reduction> : name_caster<renshu::Reduction> {
  static constexpr auto Name = const_name("typing.Literal['mean', 'sum', 'none']");
};

template <>
struct type_caster<renshu::Interpolation> : name_caster<renshu::Interpolation> {
  static constexpr auto Name = const_name("typing.Literal['nearest', 'bilinear']");
};

template <>
struct type_caster<renshu::Precision> : name_caster<renshu::Precision> {
  static constexpr auto Name = const_name("typing.Literal['f32', 'bf16', 'fp16']");
};

}  // namespace nanobind::detail
// NOLINTEND(readability-identifier-naming)
