#include <algorithm>

#include <renshu/tensor/creation.hpp>
#include <renshu/tensor/op.hpp>

#include "core/format.hpp"
#include "core/geometry.hpp"
#include "tensor/launch.hpp"
#include "tensor/tensor_impl.hpp"
#include "tensor/transfer.hpp"

// Conversions, copies, and writes in place.
namespace renshu {
namespace {

using backend::BinaryKind;
using detail::fail;

Tensor finish_copy(Op& op, const Tensor& source, const Tensor& target) {
  detail::copy_elements(target, source);
  return op.finish(target, [](Backward& b) { b.set(0, b.grad()); });
}

void check_writable(const Op& op, const Tensor& target) {
  if (op.needs_grad()) {
    fail<GradientError>(
        "a write in place would lose a gradient; make a new tensor, as in x = x + y, or write under NoGrad");
  }
  for (int axis = 0; axis < target.rank(); ++axis) {
    if (target.shape()[axis] > 1 && target.strides()[axis] == 0) {
      fail<ArgumentError>("cannot write to an expanded tensor, whose axis {} repeats one element; clone it first",
                          axis);
    }
  }
}

Tensor& update(std::string_view name, BinaryKind kind, Tensor& target, const TensorOrScalar& other) {
  Op op{name, {target, other.tensor()}, {{"value", other.scalar().real()}}};
  check_writable(op, target);
  const DType dtype = detail::result_dtype(target, other);
  if (target.dtype() == DType::boolean) {
    fail<DTypeError>("cannot do arithmetic in a bool tensor; use & and |, or convert it with to(DType::i64) first");
  }
  if (!is_floating(target.dtype()) && (is_floating(dtype) || kind == BinaryKind::divide)) {
    fail<DTypeError>("cannot store a real result in a tensor of {}; convert it with to(DType::f32) first",
                     target.dtype());
  }
  detail::binary_in_place(kind, target, detail::as_tensor(other, dtype, target.device()));
  op.finish(target);
  return target;
}

}  // namespace

Tensor Tensor::to(DType new_dtype) const {
  if (new_dtype == dtype()) return *this;
  Op op{"cast", {*this}, {{"dtype", new_dtype}}};
  return finish_copy(op, *this, detail::allocate_like(*this, new_dtype));
}

Tensor Tensor::to(Device new_device) const {
  if (new_device == device()) return *this;
  Op op{"to_device", {*this}};
  return op.finish(detail::copied_to(*this, new_device),
                   [source = device()](Backward& b) { b.set(0, b.grad().to(source)); });
}

Tensor Tensor::contiguous() const { return is_contiguous() ? *this : clone(); }

Tensor Tensor::clone() const {
  Op op{"clone", {*this}};
  return finish_copy(op, *this, empty(shape(), dtype(), device()));
}

Tensor Tensor::detach() const {
  Tensor alias = detail::make_tensor(detail::elements_of(*this));
  alias.impl_->id = id();
  return alias;
}

Tensor& Tensor::copy_from(const Tensor& source) {
  const Tensor nearby = source.to(device());
  Op op{"copy_from", {*this, nearby}};
  check_writable(op, *this);
  detail::copy_elements(*this, nearby);
  detail::mark_written(*this);
  op.finish(*this);
  return *this;
}

Tensor& Tensor::fill(Scalar value) {
  Op op{"fill", {*this}, {{"value", value.real()}}};
  check_writable(op, *this);
  detail::check_storable(value, dtype());
  detail::launch(&backend::Backend::fill, *this, value);
  detail::mark_written(*this);
  op.finish(*this);
  return *this;
}

Tensor& Tensor::operator+=(const TensorOrScalar& other) {
  return update("add_in_place", BinaryKind::add, *this, other);
}

Tensor& Tensor::operator-=(const TensorOrScalar& other) {
  return update("subtract_in_place", BinaryKind::subtract, *this, other);
}

Tensor& Tensor::operator*=(const TensorOrScalar& other) {
  return update("multiply_in_place", BinaryKind::multiply, *this, other);
}

Tensor& Tensor::operator/=(const TensorOrScalar& other) {
  return update("divide_in_place", BinaryKind::divide, *this, other);
}

}  // namespace renshu
