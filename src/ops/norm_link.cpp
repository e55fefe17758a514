#include "ops/norm_link.hpp"

#include <utility>

#include "tensor/launch.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu::detail {
namespace {

thread_local NormLinkScope* innermost_link_scope = nullptr;

}  // namespace

backend::StatisticsGradient OwedGradient::arguments() const {
  return {.input = view_of(input), .coefficients = view_of(coefficients), .batch_means = view_of(batch_means)};
}

NormLinkScope::NormLinkScope() noexcept : outer_(std::exchange(innermost_link_scope, this)) {}

NormLinkScope::~NormLinkScope() { innermost_link_scope = outer_; }

bool NormLinkScope::wants_link() noexcept {
  return innermost_link_scope != nullptr && innermost_link_scope->wants_link_;
}

Tensor NormLinkScope::offer(Tensor result, std::shared_ptr<NormLink> link) {
  if (NormLinkScope* scope = innermost_link_scope) {
    scope->link_ = std::move(link);
    scope->result_id_ = result.id();
    scope->result_version_ = elements_of(result).storage->version();
  }
  return result;
}

std::shared_ptr<NormLink> NormLinkScope::take(const Tensor& x) {
  NormLinkScope* scope = innermost_link_scope;
  if (scope == nullptr || x.id() != scope->result_id_ || elements_of(x).storage->version() != scope->result_version_)
    return nullptr;
  return std::exchange(scope->link_, nullptr);
}

const backend::ChainKernels* chain_kernels_for(const Tensor& tensor) {
  const Backend* kernels = backend::backend_for(tensor.device());
  return kernels != nullptr && tensor.dtype() == DType::f32 ? kernels->chain_kernels() : nullptr;
}

}  // namespace renshu::detail
