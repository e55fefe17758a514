#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "backend/cpu/dispatch.hpp"
#include "backend/cpu/routines.hpp"
#include "backend/element_functions.hpp"
#include "backend/random_elements.hpp"

namespace renshu::backend::cpu {

template <class T>
T reduce_identity(ReduceKind kind) {
  using Limits = std::numeric_limits<T>;
  if (kind == ReduceKind::max) return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  if (kind == ReduceKind::min) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  return kind == ReduceKind::prod ? 1 : 0;
}

template <class T>
void Routines<T>::unary(Unary function, T* out, const T* in, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) out[i] = unary_element(function, in[i]);
}

template <class T>
void Routines<T>::binary(BinaryKind kind, T* out, const T* a, const T* b, std::int64_t count) {
  with_constant<binary_kind_count>(kind, [&]<BinaryKind Kind>() {
    for (std::int64_t i = 0; i < count; ++i) out[i] = binary_element(Kind, a[i], b[i]);
  });
}

template <class T>
void Routines<T>::where(T* out, const T* condition, const T* a, const T* b, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) out[i] = condition[i] != 0 ? a[i] : b[i];
}

template <class T>
T Routines<T>::reduce(ReduceKind kind, const T* in, std::int64_t count) {
  return std::accumulate(in, in + count, reduce_identity<T>(kind), [kind](T total, T value) {
    return binary_element(reduce_combiner(kind), total,
                          kind == ReduceKind::sum_of_squares ? wrapping_multiply(value, value) : value);
  });
}

template <class T>
std::int64_t Routines<T>::find(const T* in, T value, std::int64_t count) {
  return std::find_if(in, in + count, [value](T x) { return x == value || is_nan_element(x); }) - in;
}

template <class T>
void FloatRoutines<T>::unary_backward(Unary function, T* out, const T* grad, const T* saved, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) out[i] = unary_gradient_element(function, grad[i], saved[i]);
}

template <class T>
void FloatRoutines<T>::random(Distribution distribution, std::uint64_t key, std::int64_t first, T* out,
                              std::int64_t count) {
  const auto element = distribution == Distribution::uniform ? uniform_element : normal_element;
  for (std::int64_t i = 0; i < count; ++i) out[i] = element(key, first + i);
}

template <class T>
void FloatRoutines<T>::dropout(T* out, const T* in, const T* uniform, double rate, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    out[i] = in[i] * (uniform[i] < dropout_threshold(rate) ? 0 : dropout_scale(rate));
  }
}

template <class T>
T FloatRoutines<T>::dot(const T* a, const T* b, std::int64_t count) {
  return std::inner_product(a, a + count, b, T{0});
}

template <class T>
void FloatRoutines<T>::affine(T* out, const T* in, T shift, T scale, T offset, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) out[i] = (in[i] - shift) * scale + offset;
}

template <class T>
T FloatRoutines<T>::exp_sum(T* out, const T* in, T shift, std::int64_t count) {
  T total = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const T term = std::exp(in[i] - shift);
    if (out != nullptr) out[i] = term;
    total += term;
  }
  return total;
}

template <class T>
void FloatRoutines<T>::blend(T* out, const T* a, T a_scale, const T* b, T b_scale, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) out[i] = a[i] * a_scale + b[i] * b_scale;
}

template <class T>
void plain_product(const BlockProduct<T>& product, std::int64_t b_column_stride) {
  for (std::int64_t i = 0; i < product.rows; ++i) {
    T* out = product.out + i * product.out_stride;
    if (!product.accumulate) std::fill_n(out, product.columns, T{0});
    for (std::int64_t k = 0; k < product.depth; ++k) {
      const T factor = product.a[i * product.a_row_stride + k * product.a_column_stride];
      const T* b = product.b + k * product.b_stride;
      for (std::int64_t j = 0; j < product.columns; ++j)
        out[j] = wrapping_add(out[j], wrapping_multiply(factor, b[j * b_column_stride]));
    }
  }
}

template <class T>
void FloatRoutines<T>::multiply(const BlockProduct<T>& product) {
  plain_product(product, 1);
}

template <class T>
Moments<T> FloatRoutines<T>::layer_norm(T* out, const T* in, const T* weight, const T* bias, T eps,
                                        std::int64_t count) {
  const T mean = std::accumulate(in, in + count, T{0}) / static_cast<T>(count);
  T squares = 0;
  for (std::int64_t i = 0; i < count; ++i) squares += (in[i] - mean) * (in[i] - mean);
  const T inverse_stddev = 1 / std::sqrt(squares / static_cast<T>(count) + eps);
  for (std::int64_t i = 0; i < count; ++i) out[i] = (in[i] - mean) * inverse_stddev * weight[i] + bias[i];
  return {.mean = mean, .inverse_stddev = inverse_stddev};
}

template <class T>
void FloatRoutines<T>::layer_norm_backward(const LayerNormRow<T>& row, std::int64_t count) {
  const auto normalized = [&](std::int64_t i) {
    return (row.input[i] - row.moments.mean) * row.moments.inverse_stddev;
  };
  const T level = dot(row.grad, row.weight, count) / static_cast<T>(count);
  T tilt = 0;
  for (std::int64_t i = 0; i < count; ++i) tilt += row.grad[i] * row.weight[i] * normalized(i) / static_cast<T>(count);
  for (std::int64_t i = 0; i < count; ++i) {
    row.input_grad[i] = (row.grad[i] * row.weight[i] - level - tilt * normalized(i)) * row.moments.inverse_stddev;
    row.weight_grad[i] += row.grad[i] * normalized(i);
    row.bias_grad[i] += row.grad[i];
  }
}

template <class T>
void FloatRoutines<T>::sgd(const SgdStep& step, T* weight, const T* grad, T* velocity, T grad_scale,
                           std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    T direction = grad[i] * grad_scale + step.weight_decay * weight[i];
    if (velocity != nullptr) {
      velocity[i] = step.momentum * velocity[i] + direction;
      direction = step.nesterov ? direction + step.momentum * velocity[i] : velocity[i];
    }
    weight[i] -= step.lr * direction;
  }
}

template <class T>
void FloatRoutines<T>::adam(const AdamStep& step, T* weight, const T* grad, T* mean, T* variance, T grad_scale,
                            std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    const T g = grad[i] * grad_scale + step.weight_decay * weight[i];
    mean[i] += (1 - step.beta1) * (g - mean[i]);
    variance[i] = step.beta2 * variance[i] + (1 - step.beta2) * g * g;
    weight[i] = weight[i] * step.weight_multiplier -
                step.step_size * mean[i] / (std::sqrt(variance[i]) * step.variance_scale + step.eps);
  }
}

template float reduce_identity(ReduceKind);
template double reduce_identity(ReduceKind);
template std::int64_t reduce_identity(ReduceKind);
template void plain_product(const BlockProduct<double>&, std::int64_t);
template void plain_product(const BlockProduct<std::int64_t>&, std::int64_t);
template struct Routines<double>;
template struct Routines<std::int64_t>;
template struct FloatRoutines<double>;

}  // namespace renshu::backend::cpu
