#include "tensor/launch.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "core/geometry.hpp"
#include "tensor/tensor_impl.hpp"
#include "tensor/transfer.hpp"

namespace renshu::detail {
namespace {

using backend::compute_dtype;

bool contains(const Axes& axes, std::int64_t axis) { return std::ranges::find(axes, axis) != axes.end(); }

// Whether the reduced axes lie side by side in `order`. Axes of size 1 may lie anywhere.
bool are_adjacent(const Axes& reduced, const Axes& order, const Shape& shape) {
  int runs = 0;
  bool inside = false;
  for (const std::int64_t axis : order) {
    if (shape[static_cast<int>(axis)] == 1) continue;
    if (contains(reduced, axis) && !inside) ++runs;
    inside = contains(reduced, axis);
  }
  return runs <= 1;
}

// An order of axes in which the reduced ones are adjacent: the order in memory if possible, which saves a copy.
Axes reduction_order(const Tensor& tensor, const Axes& reduced) {
  const Axes in_memory = memory_order(dense_strides_like(tensor.shape(), tensor.strides()));
  if (are_adjacent(reduced, in_memory, tensor.shape())) return in_memory;
  Axes order;
  for (const bool last : {false, true}) {
    for (const std::int64_t axis : in_memory) {
      if (contains(reduced, axis) == last) order.push_back(axis);
    }
  }
  return order;
}

// Reading `source` while writing `target` is safe only if they are apart or exactly the same elements.
Tensor safe_to_read(const Tensor& source, const Tensor& target) {
  const Elements& from = elements_of(source);
  const Elements& to = elements_of(target);
  Tensor stretched = broadcast_to(source, to.shape);
  if (from.storage != to.storage || (from.offset == to.offset && same_layout(stretched, target))) return stretched;
  const Tensor copy = allocate_like(source, from.dtype);
  launch(&Backend::copy, copy, source);
  return broadcast_to(copy, to.shape);
}

}  // namespace

backend::View view_of(const Tensor& tensor) {
  if (!tensor.defined()) return {};
  const Elements& elements = elements_of(tensor);
  std::byte* first =
      elements.storage->data() + static_cast<std::size_t>(elements.offset) * element_size(elements.dtype);
  return {.data = first, .dtype = elements.dtype, .shape = elements.shape, .strides = elements.strides};
}

Tensor broadcast_to(const Tensor& tensor, const Shape& shape) {
  if (tensor.shape() == shape) return tensor;
  const auto strides = broadcast_strides(tensor.shape(), tensor.strides(), shape);
  if (!strides) fail<ShapeError>("shape {} does not broadcast to {}", tensor.shape(), shape);
  return restrided(tensor, shape, *strides);
}

Tensor packed(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype && tensor.is_contiguous()) return tensor;
  const Tensor copy = empty(tensor.shape(), dtype, tensor.device());
  launch(&Backend::copy, copy, tensor);
  return copy;
}

Tensor packed_for_compute(const Tensor& tensor, const Shape& shape) {
  return restrided(packed(tensor, compute_dtype(tensor.dtype())), shape, contiguous_strides(shape));
}

void copy_elements(const Tensor& target, const Tensor& source) {
  const bool is_near = source.device() == target.device() || target.device() == Device::meta();
  launch(&Backend::copy, target, safe_to_read(is_near ? source : copied_to(source, target.device()), target));
}

DType result_dtype(const TensorOrScalar& a, const TensorOrScalar& b) {
  if (!a.is_scalar() && !b.is_scalar()) return promote_types(a.tensor().dtype(), b.tensor().dtype());
  const auto own_dtype = [](const TensorOrScalar& value) {
    return value.is_scalar() ? std::min(value.scalar().dtype(), DType::f32) : value.tensor().dtype();
  };
  if (a.is_scalar() && b.is_scalar()) return promote_types(own_dtype(a), own_dtype(b));
  const DType number = own_dtype(a.is_scalar() ? a : b);
  const DType tensor = own_dtype(a.is_scalar() ? b : a);
  const bool number_is_richer = tensor == DType::boolean || (is_floating(number) && !is_floating(tensor));
  return number_is_richer ? number : tensor;
}

Tensor as_tensor(const TensorOrScalar& value, DType dtype, Device device) {
  return value.is_scalar() ? full({}, value.scalar(), compute_dtype(dtype), device) : value.tensor();
}

void check_storable(Scalar value, DType dtype) {
  if (!is_integer(dtype) || (dtype == DType::i64 && !is_floating(value.dtype()))) return;
  const double number = value.real();
  const bool is_signed = dtype != DType::u8;
  const double bound = std::ldexp(1, 8 * static_cast<int>(element_size(dtype)) - (is_signed ? 1 : 0));
  if (number == std::floor(number) && number < bound && number >= (is_signed ? -bound : 0)) return;
  fail<DTypeError>("a tensor of {} cannot hold {}; convert it with to() first", dtype, number);
}

Tensor as_stored_tensor(const TensorOrScalar& value, DType dtype, Device device) {
  if (value.is_scalar()) check_storable(value.scalar(), dtype);
  return as_tensor(value, dtype, device);
}

Device device_of(const TensorOrScalar& a, const TensorOrScalar& b) {
  if (!a.is_scalar()) return a.tensor().device();
  return b.is_scalar() ? default_device() : b.tensor().device();
}

Tensor allocate_result(const Shape& shape, DType dtype, std::initializer_list<Tensor> inputs) {
  for (const Tensor& input : inputs) {
    if (input.shape() == shape && !is_broadcast(input.strides())) return allocate_like(input, dtype);
  }
  return empty(shape, dtype, inputs.begin()->device());
}

Tensor binary(backend::BinaryKind kind, const Tensor& a, const Tensor& b, DType dtype, DType result) {
  const Shape shape = broadcast_shapes(a.shape(), b.shape());
  const Tensor out = allocate_result(shape, result, {a, b});
  launch(&Backend::binary, out, broadcast_to(a, shape), broadcast_to(b, shape), kind, compute_dtype(dtype));
  return out;
}

void binary_in_place(backend::BinaryKind kind, const Tensor& target, const Tensor& other) {
  launch(&Backend::binary, target, target, safe_to_read(other, target), kind,
         compute_dtype(promote_types(target.dtype(), other.dtype())));
  mark_written(target);
}

Tensor reduce(backend::ReduceKind kind, const Tensor& tensor, const Axes& axes) {
  const Axes order = reduction_order(tensor, axes);
  Shape kept = tensor.shape();
  Shape split{1, 1, 1};
  for (const std::int64_t axis : order) {
    std::int64_t& size = kept[static_cast<int>(axis)];
    if (contains(axes, axis)) {
      split[1] *= std::exchange(size, 1);
    } else {
      split[split[1] == 1 ? 0 : 2] *= size;
    }
  }
  const Tensor in =
      packed_for_compute(restrided(tensor, permuted(tensor.shape(), order), permuted(tensor.strides(), order)), split);
  const Tensor out = allocate(kept, strides_in_order(kept, order), in.dtype(), in.device());
  launch(&Backend::reduce, restrided(out, {split[0], split[2]}, {split[2], 1}), in, kind);
  return out;
}

Tensor sum_to(const Tensor& tensor, const Shape& shape) {
  if (tensor.shape() == shape) return tensor;
  const int lead = tensor.rank() - shape.rank();
  Axes axes;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (axis < lead || shape[axis - lead] != tensor.shape()[axis]) axes.push_back(axis);
  }
  const Tensor sums = reduce(backend::ReduceKind::sum, tensor, axes);
  return restrided(sums, shape, subshape(sums.strides(), lead, sums.rank()));
}

}  // namespace renshu::detail
