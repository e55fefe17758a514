#include <renshu/tensor/tensor.hpp>

#include "core/format.hpp"
#include "core/geometry.hpp"
#include "tensor/host_reads.hpp"
#include "tensor/launch.hpp"
#include "tensor/tensor_impl.hpp"
#include "tensor/transfer.hpp"

// A tensor's properties, and the host's access to its elements.
namespace renshu {

using detail::elements_of;
using detail::fail;

const Shape& Tensor::shape() const { return elements_of(*this).shape; }

std::int64_t Tensor::size(int axis) const { return shape()[detail::normalize_axis(axis, shape())]; }

const Strides& Tensor::strides() const { return elements_of(*this).strides; }

bool Tensor::is_contiguous() const { return detail::is_contiguous(shape(), strides()); }

DType Tensor::dtype() const { return elements_of(*this).dtype; }

Device Tensor::device() const { return elements_of(*this).storage->device(); }

std::uint64_t Tensor::id() const { return detail::impl_of(*this).id; }

void Tensor::read(void* destination, DType as, std::int64_t count) const {
  if (count != numel()) fail<ShapeError>("item() needs a tensor of one element, but this one has shape {}", shape());
  const Tensor source = detail::on_host_to_read(*this);
  detail::HostReadWatch::show(*this);
  const backend::View host{
      .data = destination, .dtype = as, .shape = shape(), .strides = detail::contiguous_strides(shape())};
  if (count > 0) backend::backend_for(Device::cpu())->copy(host, detail::view_of(source));
}

void* Tensor::host_data(DType as, bool for_writing) const {
  if (as != dtype()) {
    fail<DTypeError>("cannot view {} elements as {}; convert them with to(DType::{})", dtype(), as, as);
  }
  if (device() != Device::cpu()) {
    fail<ArgumentError>("cannot view elements that are on the {} device; move them with to(Device::cpu())", device());
  }
  if (!is_contiguous()) {
    fail<ArgumentError>("cannot view shape {} with strides {} as one array; call contiguous() first", shape(),
                        strides());
  }
  detail::HostReadWatch::show(*this);
  if (for_writing) detail::mark_written(*this);
  return detail::view_of(*this).data;
}

std::span<const std::byte> Tensor::bytes() const& {
  return {static_cast<const std::byte*>(host_data(dtype(), false)),
          static_cast<std::size_t>(numel()) * element_size(dtype())};
}

std::span<std::byte> Tensor::mutable_bytes() & {
  return {static_cast<std::byte*>(host_data(dtype(), true)), bytes().size()};
}

}  // namespace renshu
