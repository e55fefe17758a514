#pragma once

#include <renshu/tensor/tensor.hpp>

#include "core/function_ref.hpp"

namespace renshu::detail {

/// While it lives, a function is shown each tensor whose elements this thread reaches on the host, wherever an observer
/// would be shown an op.
class HostReadWatch {
 public:
  /// `function` must live as long.
  explicit HostReadWatch(FunctionRef<void(const Tensor&)> function) noexcept;
  HostReadWatch(const HostReadWatch&) = delete;
  HostReadWatch& operator=(const HostReadWatch&) = delete;
  ~HostReadWatch();

  static void show(const Tensor& tensor);

 private:
  FunctionRef<void(const Tensor&)> function_;
  HostReadWatch* outer_;
};

}  // namespace renshu::detail
