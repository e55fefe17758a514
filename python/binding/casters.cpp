#include "binding/casters.hpp"

#include "binding/exchange.hpp"

namespace renshu::python {
namespace {

std::optional<std::int64_t> read_integer(nb::handle object) noexcept {
  std::int64_t integer = 0;
  if (PyBool_Check(object.ptr()) || PyIndex_Check(object.ptr()) == 0 || !nb::try_cast(object, integer)) return {};
  return integer;
}

}  // namespace

std::optional<Shape> read_integers(nb::handle object) noexcept {
  if (const auto integer = read_integer(object)) return Shape{*integer};
  if (!nb::isinstance<nb::tuple>(object) && !nb::isinstance<nb::list>(object)) return {};
  Shape integers;
  for (const nb::handle item : object) {
    const auto integer = read_integer(item);
    if (!integer || integers.rank() == max_rank) return {};
    integers.push_back(*integer);
  }
  return integers;
}

std::optional<Axes> read_axes(nb::handle object) noexcept {
  const auto integers = read_integers(object);
  return integers ? std::optional{Axes{std::span{integers->begin(), integers->end()}}} : std::nullopt;
}

std::optional<Scalar> read_number(nb::handle object) noexcept {
  if (PyBool_Check(object.ptr())) return object.ptr() == Py_True;
  if (PyFloat_Check(object.ptr())) return PyFloat_AsDouble(object.ptr());
  if (const auto integer = read_integer(object)) return *integer;
  // NumPy's other numbers, but nothing that could be an array.
  double real = 0;
  if (PyIndex_Check(object.ptr()) == 0 && !nb::hasattr(object, "__len__") && nb::try_cast(object, real)) return real;
  return {};
}

std::optional<TensorOrScalar> read_operand(nb::handle object) noexcept {
  if (!nb::isinstance<Tensor>(object)) {
    if (const auto number = read_number(object)) return *number;
  }
  Tensor tensor;
  return nb::try_cast(object, tensor) ? std::optional<TensorOrScalar>{tensor} : std::nullopt;
}

std::optional<Size2d> read_size(nb::handle object) noexcept {
  const auto sides = read_integers(object);
  if (!sides || sides->empty() || sides->rank() > 2) return {};
  return Size2d{(*sides)[0], (*sides)[-1]};
}

std::optional<Padding> read_padding(nb::handle object) noexcept {
  if (PyUnicode_Check(object.ptr()) && PyUnicode_CompareWithASCIIString(object.ptr(), "same") == 0) {
    return Padding::same();
  }
  if (const auto size = read_size(object)) return Padding{size->height, size->width};
  const auto sides = read_integers(object);
  if (!sides || sides->rank() != 4) return {};
  return Padding{(*sides)[0], (*sides)[1], (*sides)[2], (*sides)[3]};
}

Shape integers_in(const nb::args& arguments) {
  const auto integers = read_integers(arguments.size() == 1 ? nb::handle{arguments[0]} : nb::handle{arguments});
  if (!integers) throw DTypeError{"expected up to 8 integers, but got " + std::string{nb::repr(arguments).c_str()}};
  return *integers;
}

nb::object to_tuple(const Shape& integers) {
  nb::list items;
  for (const std::int64_t integer : integers) items.append(integer);
  return nb::tuple{items};
}

}  // namespace renshu::python
