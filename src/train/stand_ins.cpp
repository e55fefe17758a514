#include "train/stand_ins.hpp"

#include "core/geometry.hpp"

namespace renshu::detail {

std::int64_t bytes_of(const Tensor& tensor) {
  return tensor.numel() * static_cast<std::int64_t>(element_size(tensor.dtype()));
}

Tensor meta_like(const Tensor& tensor) {
  return allocate(tensor.shape(), dense_strides_like(tensor.shape(), tensor.strides()), tensor.dtype(), Device::meta());
}

StandIns::~StandIns() {
  for (auto& [id, original] : originals_) *TensorAccess::pointer(original.handle) = std::move(original.contents);
}

void StandIns::cover(const Module& model) {
  for (const auto& [name, tensor] : model.named_tensors()) {
    TensorImpl& impl = impl_of(tensor);
    if (!originals_.try_emplace(tensor.id(), Original{tensor, impl}).second) continue;
    if (impl.grad.defined() && tensor.device() == device_) covered_.gradients += bytes_of(impl.grad);
    impl.elements = elements_of(twin_of(tensor, backend::MemoryUse::weights));
    impl.grad = {};
    impl.hooks.clear();
  }
}

Tensor StandIns::twin_of(const Tensor& original, backend::MemoryUse use) {
  if (original.device() == device_) share_of(covered_, use) += bytes_of(original);
  const backend::MemoryUseScope scope{use};
  return meta_like(original);
}

}  // namespace renshu::detail
