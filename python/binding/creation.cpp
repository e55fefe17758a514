#include <renshu/tensor/creation.hpp>

#include "binding/binder.hpp"
#include "binding/exchange.hpp"
#include "binding/parts.hpp"

namespace renshu::python {
namespace {

Device or_default(const DeviceName& name) { return named_device(name).value_or(default_device()); }

Tensor copy_of(nb::handle data, std::optional<DType> dtype, const DeviceName& device, bool requires_grad) {
  const bool is_tensor = nb::isinstance<Tensor>(data);
  const Tensor values = to_tensor(data, dtype);
  return unlocked([&] {
    Tensor copy = (is_tensor ? values.detach().clone() : values).to(named_device(device).value_or(values.device()));
    return requires_grad ? copy.requires_grad(true) : copy;
  });
}

/// Lets `zeros(2, 3)` stand for `zeros((2, 3))`.
void accept_separate_sizes(nb::module_& module, const char* name) {
  const std::string signature =
      std::string{"def "} + name + "(first: int, second: int, /, *sizes: int, **options: typing.Any) -> Tensor";
  def<KeepGil>(
      module, name,
      [name](std::int64_t first, std::int64_t second, const nb::args& sizes, const nb::kwargs& options) {
        return helper("renshu._core", name)(nb::make_tuple(first, second) + sizes, **options);
      },
      nb::sig(signature.c_str()), "The same, with the sizes one by one.");
}

}  // namespace

void bind_creation(nb::module_& module) {
  const auto f32 = "dtype"_a.noconvert() = DType::f32;
  const auto on = "device"_a = nb::none();

  def<KeepGil>(
      module, "tensor", copy_of, "data"_a, "dtype"_a.noconvert() = nb::none(), on, nb::kw_only{},
      "requires_grad"_a = false,
      "A copy of a number, nested lists, an array or a tensor. An array keeps its dtype, and Python's reals make f32.");
  for (const char* name : {"from_numpy", "from_dlpack"}) {
    def<KeepGil>(module, name, share_array, "array"_a,
                 "A tensor over the memory of a writable array on the CPU, without a copy. Writes show on both sides.");
  }

  using Filled = Tensor (*)(const Shape&, DType, Device);
  for (const auto& [name, fill] :
       std::initializer_list<std::pair<const char*, Filled>>{{"empty", empty}, {"zeros", zeros}, {"ones", ones}}) {
    def(
        module, name,
        [make = fill](const Shape& shape, DType dtype, const DeviceName& device) {
          return make(shape, dtype, or_default(device));
        },
        "shape"_a, f32, on);
  }
  using Drawn = Tensor (*)(const Shape&, const RandomOptions&);
  for (const auto& [name, draw] :
       std::initializer_list<std::pair<const char*, Drawn>>{{"rand", rand}, {"randn", randn}}) {
    def(
        module, name,
        [make = draw](const Shape& shape, DType dtype, const DeviceName& device, std::optional<RandomStream> stream) {
          return make(shape, {.dtype = dtype, .device = or_default(device), .stream = stream});
        },
        "shape"_a, f32, on, nb::kw_only{}, "stream"_a = nb::none());
  }
  for (const char* name : {"empty", "zeros", "ones", "rand", "randn"}) accept_separate_sizes(module, name);
  def(
      module, "full",
      [](const Shape& shape, Scalar value, DType dtype, const DeviceName& device) {
        return full(shape, value, dtype, or_default(device));
      },
      "shape"_a, "value"_a, f32, on);
  def(module, "empty_like", empty_like, "other"_a);
  def(module, "zeros_like", zeros_like, "other"_a);
  def(module, "ones_like", ones_like, "other"_a);
  def(module, "full_like", full_like, "other"_a, "value"_a);
  def(
      module, "arange",
      [](std::int64_t start, std::optional<std::int64_t> stop, std::int64_t step, const DeviceName& device) {
        return arange(stop ? start : 0, stop.value_or(start), step, or_default(device));
      },
      "start"_a, "stop"_a = nb::none(), "step"_a = 1, on, "The integers of Python's `range`, as i64.");
  def(
      module, "linspace",
      [](double first, double last, std::int64_t count, DType dtype, const DeviceName& device) {
        return linspace(first, last, count, dtype, or_default(device));
      },
      "first"_a, "last"_a, "count"_a, f32, on);
  def(
      module, "eye",
      [](std::int64_t size, DType dtype, const DeviceName& device) { return eye(size, dtype, or_default(device)); },
      "size"_a, f32, on);
  def(
      module, "randint",
      [](std::int64_t low, std::int64_t high, const Shape& shape, const DeviceName& device) {
        return randint(low, high, shape, or_default(device));
      },
      "low"_a, "high"_a, "shape"_a, on);
  def(module, "default_device", [] { return to_string(default_device()); });
}

}  // namespace renshu::python
