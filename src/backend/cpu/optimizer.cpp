#include <cmath>

#include "backend/cpu/cpu_backend.hpp"
#include "backend/cpu/dispatch.hpp"
#include "backend/cpu/parallel.hpp"
#include "backend/cpu/routines.hpp"

namespace renshu::backend::cpu {
namespace {

template <class T>
T scale_of(const View& grad_scale) {
  return grad_scale.data != nullptr ? *grad_scale.as<T>() : T{1};
}

}  // namespace

void CpuBackend::sgd(const View& weight, const View& grad, const View& velocity, const View& grad_scale,
                     const SgdStep& step) const {
  with_float_type(weight.dtype, [&]<class T>() {
    if (std::isnan(scale_of<T>(grad_scale))) return;
    parallel_for(arithmetic_loop(weight.dtype, weight.numel(), 1), [&](std::int64_t begin, std::int64_t end) {
      FloatRoutines<T>::sgd(step, weight.as<T>() + begin, grad.as<T>() + begin,
                            velocity.data != nullptr ? velocity.as<T>() + begin : nullptr, scale_of<T>(grad_scale),
                            end - begin);
    });
  });
}

void CpuBackend::adam(const View& weight, const View& grad, const View& mean, const View& variance,
                      const View& grad_scale, const AdamStep& step) const {
  with_float_type(weight.dtype, [&]<class T>() {
    if (std::isnan(scale_of<T>(grad_scale))) return;
    parallel_for(arithmetic_loop(weight.dtype, weight.numel(), 2), [&](std::int64_t begin, std::int64_t end) {
      FloatRoutines<T>::adam(step, weight.as<T>() + begin, grad.as<T>() + begin, mean.as<T>() + begin,
                             variance.as<T>() + begin, scale_of<T>(grad_scale), end - begin);
    });
  });
}

}  // namespace renshu::backend::cpu
