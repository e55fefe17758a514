#include <algorithm>
#include <cstdint>

#include <renshu/tensor/shared_memory.hpp>

#include "core/format.hpp"
#include "core/geometry.hpp"
#include "tensor/host_reads.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu {

Tensor from_shared_memory(SharedMemory memory) {
  using detail::fail;
  if (memory.strides.rank() != memory.shape.rank() ||
      std::ranges::any_of(memory.strides, [](std::int64_t stride) { return stride < 0; })) {
    fail<ArgumentError>("cannot share shape {} with strides {}: each axis needs one, and none may be negative",
                        memory.shape, memory.strides);
  }
  const bool has_elements = detail::checked_numel(memory.shape) > 0;
  if (has_elements &&
      (memory.data == nullptr || reinterpret_cast<std::uintptr_t>(memory.data) % element_size(memory.dtype) != 0)) {
    fail<ArgumentError>("cannot share {} elements at an address that is null or no multiple of their size",
                        memory.dtype);
  }
  return detail::make_tensor(
      {.storage = std::make_shared<detail::Storage>(static_cast<std::byte*>(memory.data), std::move(memory.owner)),
       .dtype = memory.dtype,
       .shape = memory.shape,
       .strides = memory.strides,
       .offset = 0});
}

SharedMemory shared_memory(const Tensor& tensor) {
  if (tensor.device() != Device::cpu()) {
    detail::fail<ArgumentError>("cannot share elements that are on the {} device; move them to the CPU first",
                                tensor.device());
  }
  detail::HostReadWatch::show(tensor);
  const detail::Elements& elements = detail::elements_of(tensor);
  return {.data = elements.storage->data() + elements.offset * static_cast<std::int64_t>(element_size(elements.dtype)),
          .dtype = elements.dtype,
          .shape = elements.shape,
          .strides = elements.strides,
          .owner = elements.storage};
}

}  // namespace renshu
