#include "ops/packed_weights.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

#include <renshu/tensor/creation.hpp>

#include "backend/packed_kernels.hpp"
#include "ops/images.hpp"
#include "tensor/launch.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu::detail {

using backend::PackedKernels;
using backend::Packing;

/// The forms of one weight. There may be several, since the best one depends on the size of the images.
class PackedForms {
 public:
  /// The handle keeps the form alive even if another thread drops it.
  Tensor form(const Tensor& weight, const PackedKernels& kernels, const backend::Convolution& shape, Packing packing) {
    const std::shared_ptr<Storage>& storage = elements_of(weight).storage;
    const std::uint64_t version = storage->version();
    const std::scoped_lock lock{mutex_};
    if (version != version_ || storage != storage_.lock()) {
      forms_.clear();
      storage_ = storage;
      version_ = version;
    }
    const auto kept = std::ranges::find_if(
        forms_, [&](const Form& form) { return form.packing == packing && form.groups == shape.groups; });
    if (kept != forms_.end()) return kept->elements;

    const Tensor filters = to_pixels(weight.rank() == 2 ? weight.unsqueeze(2).unsqueeze(3) : weight);
    const backend::MemoryUseScope lasting{backend::MemoryUse::weights};
    Tensor elements = empty({packing.size}, DType::f32, weight.device());
    kernels.pack(view_of(elements), view_of(filters), shape, packing);
    forms_.push_back({.packing = packing, .groups = shape.groups, .elements = elements});
    return elements;
  }

 private:
  struct Form {
    Packing packing;
    std::int64_t groups;
    Tensor elements;
  };

  std::mutex mutex_;
  std::weak_ptr<Storage> storage_;
  std::uint64_t version_ = 0;
  std::vector<Form> forms_;
};

namespace {

const PackedKernels* packed_kernels_for(Device device) {
  const Backend* kernels = backend::backend_for(device);
  return kernels != nullptr ? kernels->packed_kernels() : nullptr;
}

}  // namespace

void keep_packed(const Tensor& weight) {
  std::shared_ptr<PackedForms>& forms = impl_of(weight).packed_forms;
  if (!forms) forms = std::make_shared<PackedForms>();
}

bool runs_packed(const Op& op, const Tensor& weight) {
  return impl_of(weight).packed_forms && !op.needs_grad() && weight.numel() > 0 &&
         backend::compute_dtype(weight.dtype()) == DType::f32 && packed_kernels_for(weight.device()) != nullptr;
}

void convolve_packed(const Tensor& out, const Tensor& input, const Tensor& weight, const backend::Convolution& shape,
                     const Tensor& bias, const Tensor& residual, backend::Bounds activation) {
  if (out.numel() == 0) return;
  const PackedKernels& kernels = *packed_kernels_for(out.device());
  const Packing packing = kernels.choose_packing(shape, out.shape());
  const Tensor form = impl_of(weight).packed_forms->form(weight, kernels, shape, packing);
  const Tensor shift = bias.defined() ? packed(bias, DType::f32) : bias;
  kernels.convolve(view_of(out), view_of(input), view_of(form), shape, packing,
                   {.bias = view_of(shift), .residual = view_of(residual), .activation = activation});
}

}  // namespace renshu::detail
