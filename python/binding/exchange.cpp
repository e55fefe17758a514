#include "binding/exchange.hpp"

#include <algorithm>

#include <nanobind/ndarray.h>

#include <renshu/core/error.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/tensor/shared_memory.hpp>

#include "binding/casters.hpp"

namespace renshu::python {
namespace {

nb::dlpack::dtype dlpack_dtype(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  Code code = is_floating(dtype) ? Code::Float : Code::Int;
  if (dtype == DType::boolean) code = Code::Bool;
  if (dtype == DType::u8) code = Code::UInt;
  if (dtype == DType::bf16) code = Code::Bfloat;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * element_size(dtype)), 1};
}

/// Nothing if no tensor can lie over the array. The result has no owner.
template <class Array>
std::optional<SharedMemory> memory_of(const Array& array) {
  using enum DType;
  constexpr std::array dtypes{boolean, u8, i32, i64, f16, bf16, f32, f64};
  const auto dtype = std::ranges::find(dtypes, array.dtype(), dlpack_dtype);
  if (dtype == dtypes.end() || reinterpret_cast<std::uintptr_t>(array.data()) % element_size(*dtype) != 0) return {};
  SharedMemory memory{.data = const_cast<void*>(static_cast<const void*>(array.data())), .dtype = *dtype};
  for (std::size_t axis = 0; axis < array.ndim(); ++axis) {
    if (array.stride(axis) < 0) return {};
    memory.shape.push_back(static_cast<std::int64_t>(array.shape(axis)));
    memory.strides.push_back(array.stride(axis));
  }
  return memory;
}

std::optional<Tensor> copy_of_array(nb::handle value, std::optional<DType> dtype) {
  nb::ndarray<nb::ro, nb::device::cpu> array;
  const auto memory = nb::try_cast(value, array, false) ? memory_of(array) : std::nullopt;
  if (!memory) return {};
  return unlocked(
      [&] { return empty(memory->shape, dtype.value_or(memory->dtype)).copy_from(from_shared_memory(*memory)); });
}

template <class Framework>
nb::object array_over(const Tensor& tensor) {
  const SharedMemory memory = unlocked([&] { return shared_memory(tensor); });
  const std::vector<std::size_t> shape(memory.shape.begin(), memory.shape.end());
  const nb::capsule owner{new std::shared_ptr<void>{memory.owner},
                          [](void* kept) noexcept { delete static_cast<std::shared_ptr<void>*>(kept); }};
  static double nothing = 0;  // an array without elements still needs an address
  return nb::cast(nb::ndarray<Framework>{tensor.numel() > 0 ? memory.data : &nothing, shape.size(), shape.data(), owner,
                                         memory.strides.begin(), dlpack_dtype(memory.dtype), nb::device::cpu::value});
}

}  // namespace

bool is_array(nb::handle value) noexcept {
  return nb::hasattr(value.type(), "__array__") || nb::hasattr(value.type(), "__dlpack__");
}

Tensor to_tensor(nb::handle value, std::optional<DType> dtype) {
  if (nb::isinstance<Tensor>(value)) {
    const auto tensor = nb::cast<Tensor>(value);
    return dtype ? unlocked([&] { return tensor.to(*dtype); }) : tensor;
  }
  if (const auto number =
          PyFloat_CheckExact(value.ptr()) || PyLong_Check(value.ptr()) ? read_number(value) : std::nullopt) {
    const DType own = number->dtype() == DType::f64 ? DType::f32 : number->dtype();
    return unlocked([&] { return full({}, *number, dtype.value_or(own)); });
  }
  if (const auto copy = copy_of_array(value, dtype)) return *copy;
  if (const auto copy = copy_of_array(helper("renshu._arrays", "as_array")(value, dtype.has_value()), dtype))
    return *copy;
  throw DTypeError{std::string{"cannot make a tensor of this "} + nb::inst_name(value).c_str()};
}

Tensor share_array(nb::handle array) {
  nb::ndarray<nb::device::cpu> writable;
  auto memory = nb::try_cast(array, writable, false) ? memory_of(writable) : std::nullopt;
  if (!memory) {
    throw ArgumentError{
        "only a writable array on the CPU can be shared, with one of our dtypes and no negative stride; "
        "renshu.tensor() makes a copy"};
  }
  using Array = decltype(writable);
  memory->owner = reference_to(
      nb::capsule{new Array{std::move(writable)}, [](void* kept) noexcept { delete static_cast<Array*>(kept); }});
  return from_shared_memory(std::move(*memory));
}

nb::object to_numpy(const Tensor& tensor) {
  if (tensor.dtype() == DType::bf16) throw DTypeError{"NumPy has no bf16; convert with .to(renshu.f32) first"};
  nb::object array = array_over<nb::numpy>(tensor);
  // A write would go unnoticed, and spoil the gradient.
  if (tensor.requires_grad()) array.attr("setflags")(false);
  return array;
}

nb::object to_dlpack_source(const Tensor& tensor) { return array_over<nb::array_api>(tensor); }

Example to_example(nb::handle value) {
  if (nb::isinstance<Example>(value)) return nb::cast<Example>(value);
  std::vector<Field> fields;
  if (nb::isinstance<nb::tuple>(value)) {
    for (const nb::handle item : value) fields.emplace_back(to_tensor(item));
  } else if (nb::hasattr(value, "items") && !is_array(value)) {
    for (const nb::handle item : value.attr("items")())
      fields.emplace_back(nb::str{item[0]}.c_str(), to_tensor(item[1]));
  } else {
    fields.emplace_back(to_tensor(value));
  }
  return Example{std::move(fields)};
}

Batch to_batch(nb::handle value, std::optional<std::int64_t> size) {
  if (nb::isinstance<Batch>(value) && !size) return nb::cast<Batch>(value);
  const Example fields = to_example(value);
  return {fields, size ? *size : fields[0].size(0)};
}

}  // namespace renshu::python
