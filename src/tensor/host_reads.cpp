#include "tensor/host_reads.hpp"

#include <utility>

#include "tensor/observers.hpp"

namespace renshu::detail {
namespace {

thread_local HostReadWatch* innermost_watch = nullptr;

}  // namespace

HostReadWatch::HostReadWatch(FunctionRef<void(const Tensor&)> function) noexcept
    : function_(function), outer_(std::exchange(innermost_watch, this)) {}

HostReadWatch::~HostReadWatch() { innermost_watch = outer_; }

void HostReadWatch::show(const Tensor& tensor) {
  if (innermost_watch == nullptr) return;
  if (const HiddenOps inside; inside.watched()) innermost_watch->function_(tensor);
}

}  // namespace renshu::detail
