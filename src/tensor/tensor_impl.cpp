#include "tensor/tensor_impl.hpp"

#include "backend/allocator.hpp"
#include "core/format.hpp"
#include "core/geometry.hpp"

namespace renshu::detail {

Storage::Storage(std::size_t bytes, Device device)
    : data_(static_cast<std::byte*>(backend::allocator_for(device).allocate(bytes, backend::current_memory_use()))),
      device_(device) {}

Storage::~Storage() {
  if (!is_borrowed_) backend::allocator_for(device_).deallocate(data_);
}

void Storage::reassign(backend::MemoryUse use) noexcept {
  if (!is_borrowed_) backend::allocator_for(device_).reassign(data_, use);
}

TensorImpl& impl_of(const Tensor& tensor) {
  if (!tensor.defined()) {
    fail<ArgumentError>("the tensor is undefined: it was never assigned, or is a gradient that has not been computed");
  }
  return *TensorAccess::pointer(tensor);
}

Tensor make_tensor(Elements elements) {
  static std::atomic<std::uint64_t> next_id{1};
  Tensor tensor;
  TensorImpl& impl = *(TensorAccess::pointer(tensor) = std::make_shared<TensorImpl>());
  impl.elements = std::move(elements);
  impl.id = next_id.fetch_add(1, std::memory_order_relaxed);
  return tensor;
}

Tensor allocate(const Shape& shape, const Strides& strides, DType dtype, Device device) {
  const std::size_t bytes = static_cast<std::size_t>(checked_numel(shape)) * element_size(dtype);
  return make_tensor({.storage = std::make_shared<Storage>(bytes, device),
                      .dtype = dtype,
                      .shape = shape,
                      .strides = strides,
                      .offset = 0});
}

Tensor allocate_like(const Tensor& like, DType dtype) {
  return allocate(like.shape(), dense_strides_like(like.shape(), like.strides()), dtype, like.device());
}

Tensor restrided(const Tensor& base, const Shape& shape, const Strides& strides, std::int64_t shift) {
  const Elements& elements = elements_of(base);
  const std::int64_t offset = shape.numel() == 0 ? 0 : elements.offset + shift;
  return make_tensor(
      {.storage = elements.storage, .dtype = elements.dtype, .shape = shape, .strides = strides, .offset = offset});
}

void replace_elements(const Tensor& tensor, const Tensor& source) {
  TensorImpl& impl = impl_of(tensor);
  Elements replacement = elements_of(source);
  // A graph that saved the old elements must notice.
  replacement.storage->advance_version(impl.elements.storage->version() + 1);
  impl.elements = std::move(replacement);
}

bool is_sole_owner(const Tensor& tensor) {
  const Elements& elements = elements_of(tensor);
  const Axes order = memory_order(elements.strides);
  return TensorAccess::pointer(tensor).use_count() == 1 && elements.storage.use_count() == 1 &&
         !elements.storage->is_borrowed() &&
         is_contiguous(permuted(elements.shape, order), permuted(elements.strides, order));
}

bool same_layout(const Tensor& a, const Tensor& b) {
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape()[axis] != 1 && a.strides()[axis] != b.strides()[axis]) return false;
  }
  return true;
}

std::string describe(const Tensor& tensor) { return format("{} {}", tensor.dtype(), tensor.shape()); }

}  // namespace renshu::detail
