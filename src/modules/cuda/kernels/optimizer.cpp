#include <cmath>

#include "modules/cuda/kernels/launch.hpp"

// Each optimizer clips, decays and updates in one pass over memory.
namespace renshu::backend::cuda {
namespace {

template <class T>
struct SgdUpdate {
  T* weight;
  const T* grad;
  T* velocity;
  const T* grad_scale;
  T lr;
  T momentum;
  T weight_decay;
  bool nesterov;

  RENSHU_HOST_DEVICE void operator()(std::int64_t i) const {
    const T scale = grad_scale != nullptr ? *grad_scale : 1;
    if (std::isnan(scale)) return;
    const T w = weight[i];
    T direction = grad[i] * scale + weight_decay * w;
    if (velocity != nullptr) {
      const T v = momentum * velocity[i] + direction;
      velocity[i] = v;
      direction = nesterov ? direction + momentum * v : v;
    }
    weight[i] = w - lr * direction;
  }
};

template <class T>
struct AdamUpdate {
  T* weight;
  const T* grad;
  T* mean;
  T* variance;
  const T* grad_scale;
  T step_size;
  T variance_scale;
  T mean_rate;  ///< 1 - beta1
  T beta2;
  T variance_rate;  ///< 1 - beta2
  T eps;
  T weight_decay;
  T weight_multiplier;

  RENSHU_HOST_DEVICE void operator()(std::int64_t i) const {
    const T scale = grad_scale != nullptr ? *grad_scale : 1;
    if (std::isnan(scale)) return;
    const T w = weight[i];
    const T g = grad[i] * scale + weight_decay * w;
    const T m = mean[i] + mean_rate * (g - mean[i]);
    const T v = beta2 * variance[i] + variance_rate * g * g;
    mean[i] = m;
    variance[i] = v;
    weight[i] = w * weight_multiplier - step_size * (m / (std::sqrt(v) * variance_scale + eps));
  }
};

}  // namespace

void CardKernels::sgd(const View& weight, const View& grad, const View& velocity, const View& grad_scale,
                      const SgdStep& step) const {
  with_float_type(weight.dtype, [&]<class T>() {
    launch_threads(queue_, weight.numel(),
                   SgdUpdate<T>{weight.as<T>(), grad.as<T>(), velocity.as<T>(), grad_scale.as<T>(), T(step.lr),
                                T(step.momentum), T(step.weight_decay), step.nesterov});
  });
}

void CardKernels::adam(const View& weight, const View& grad, const View& mean, const View& variance,
                       const View& grad_scale, const AdamStep& step) const {
  with_float_type(weight.dtype, [&]<class T>() {
    launch_threads(queue_, weight.numel(),
                   AdamUpdate<T>{weight.as<T>(), grad.as<T>(), mean.as<T>(), variance.as<T>(), grad_scale.as<T>(),
                                 T(step.step_size), T(step.variance_scale), T(1 - step.beta1), T(step.beta2),
                                 T(1 - step.beta2), T(step.eps), T(step.weight_decay), T(step.weight_multiplier)});
  });
}

}  // namespace renshu::backend::cuda
