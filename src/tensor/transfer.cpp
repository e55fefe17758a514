#include "tensor/transfer.hpp"

#include "backend/cards.hpp"
#include "core/format.hpp"
#include "core/geometry.hpp"
#include "tensor/deferred_checks.hpp"
#include "tensor/launch.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu::detail {
namespace {

// More would cost the host longer to check than the card.
constexpr std::int64_t most_mirrored_elements = 1 << 16;

/// The deleter of a card's storage that has a mirror, which thus lives as long and costs other storages nothing.
struct Mirror {
  std::shared_ptr<Storage> on_host;
  void operator()(const Storage* storage) const { delete storage; }
};

std::size_t byte_count(const Tensor& tensor) {
  return static_cast<std::size_t>(tensor.numel()) * element_size(tensor.dtype());
}

Tensor dense_copy(const Tensor& tensor) {
  Tensor copy = allocate_like(tensor, tensor.dtype());
  launch(&Backend::copy, copy, tensor);
  return copy;
}

Tensor without_gaps(const Tensor& tensor) {
  const bool is_dense =
      same_layout(tensor, restrided(tensor, tensor.shape(), dense_strides_like(tensor.shape(), tensor.strides())));
  return is_dense ? tensor : dense_copy(tensor);
}

Tensor unset_on(Device device, const Tensor& like) {
  return allocate(like.shape(), dense_strides_like(like.shape(), like.strides()), like.dtype(), device);
}

Tensor mirrored_on(Device card, const Tensor& host) {
  Elements elements = elements_of(host);
  elements.storage = std::shared_ptr<Storage>(new Storage{byte_count(host), card}, Mirror{elements.storage});
  return make_tensor(std::move(elements));
}

Tensor uploaded(const Tensor& source, Device card) {
  const bool is_mirrored = is_integer(source.dtype()) && source.numel() <= most_mirrored_elements;
  const Tensor host = is_mirrored ? dense_copy(source) : without_gaps(source);
  Tensor copy = is_mirrored ? mirrored_on(card, host) : unset_on(card, source);
  if (host.numel() > 0) backend::runtime_for(card).upload(view_of(copy).data, view_of(host).data, byte_count(host));
  return copy;
}

Tensor downloaded(const Tensor& source) {
  if (source.device() == Device::meta()) {
    fail<ArgumentError>("cannot read the elements of a tensor on the meta device, which has none");
  }
  raise_deferred_failure(source.device());
  Tensor host = unset_on(Device::cpu(), source);
  if (host.numel() == 0) return host;
  const Tensor dense = without_gaps(source);
  backend::runtime_for(source.device()).download(view_of(host).data, view_of(dense).data, byte_count(host));
  return host;
}

}  // namespace

Tensor copied_to(const Tensor& source, Device device) {
  if (device == Device::meta()) return unset_on(device, source);
  if (backend::is_card(device)) return uploaded(on_host_to_read(source), device);
  const Tensor known = known_on_host(source);
  if (!known.defined()) return downloaded(source);
  Tensor copy = unset_on(device, source);
  launch(&Backend::copy, copy, known);
  return copy;
}

Tensor known_on_host(const Tensor& tensor) {
  if (tensor.device() == Device::cpu()) return tensor;
  Elements elements = elements_of(tensor);
  const Mirror* mirror = std::get_deleter<Mirror>(elements.storage);
  if (mirror == nullptr || elements.storage->version() != 0) return {};
  elements.storage = mirror->on_host;
  return make_tensor(std::move(elements));
}

Tensor on_host_to_read(const Tensor& tensor) {
  const Tensor known = known_on_host(tensor);
  return known.defined() ? known : downloaded(tensor);
}

}  // namespace renshu::detail
