#pragma once

#include <cstdint>
#include <vector>

#include <renshu/nn/module.hpp>

// What keeps NaN out of the weights. Each check throws NonFiniteError: at once on the CPU, and on a card when the host
// next waits.
namespace renshu::detail {

void check_loss(std::int64_t step, const Tensor& loss);

/// Checks the gradients, and returns `gradient_norm` of them.
Tensor checked_gradient_norm(std::int64_t step, const std::vector<NamedTensor>& parameters);

/// The optimizer kernels' `grad_scale`: `scale`, which may be undefined, but NaN once a deferred check on the device of
/// `norm` has failed. The weights then stay as they were before the first bad step.
Tensor scale_unless_failed(std::int64_t step, const Tensor& scale, const Tensor& norm);

}  // namespace renshu::detail
