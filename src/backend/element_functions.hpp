#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <numbers>
#include <type_traits>

#include "backend/kernel_types.hpp"
#include "core/host_device.hpp"

// What each elementwise kernel means, on one element. A graphics card's kernels call these, as do the CPU's for f64 and
// integers; the CPU's f32 kernels are their vector forms.
namespace renshu::backend {

inline constexpr double inverse_sqrt2 = std::numbers::sqrt2 / 2;
inline constexpr double inverse_sqrt_2pi = std::numbers::inv_sqrtpi * inverse_sqrt2;
/// gelu_tanh(x) = x sigmoid(gelu_linear x + gelu_cubic x^3)
inline constexpr double gelu_linear = 4 * inverse_sqrt_2pi;
inline constexpr double gelu_cubic = 0.044715 * gelu_linear;

template <std::floating_point T>
RENSHU_HOST_DEVICE T logistic(T x) {
  return 1 / (1 + std::exp(-x));
}

template <std::floating_point T>
RENSHU_HOST_DEVICE T softplus_of(T x) {
  return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x)));
}

template <class T>
RENSHU_HOST_DEVICE T positive_part(T x) {
  return x < 0 ? 0 : x;
}

template <class T>
RENSHU_HOST_DEVICE T sign_of(T x) {
  return static_cast<T>(static_cast<int>(x > 0) - static_cast<int>(x < 0));
}

template <std::floating_point T>
RENSHU_HOST_DEVICE T unary_element(Unary function, T x) {
  using enum UnaryKind;
  switch (function.kind) {
    case neg:
      return -x;
    case abs:
      return std::abs(x);
    case sign:
      return sign_of(x);
    case square:
      return x * x;
    case floor:
      return std::floor(x);
    case ceil:
      return std::ceil(x);
    case round:
      return std::nearbyint(x);
    case relu:
      return positive_part(x);
    case is_nan:
      return std::isnan(x) ? 1 : 0;
    case is_finite:
      return std::isfinite(x) ? 1 : 0;
    case reciprocal:
      return 1 / x;
    case sqrt:
      return std::sqrt(x);
    case rsqrt:
      return 1 / std::sqrt(x);
    case exp:
      return std::exp(x);
    case expm1:
      return std::expm1(x);
    case log:
      return std::log(x);
    case log1p:
      return std::log1p(x);
    case sin:
      return std::sin(x);
    case cos:
      return std::cos(x);
    case tanh:
      return std::tanh(x);
    case erf:
      return std::erf(x);
    case sigmoid:
      return logistic(x);
    case log_sigmoid:
      return -softplus_of(-x);
    case softplus:
      return softplus_of(x);
    case silu:
      return x * logistic(x);
    case gelu:
      return x * T{0.5} * std::erfc(-x * T(inverse_sqrt2));
    case gelu_tanh:
      return x * logistic(x * (T(gelu_linear) + T(gelu_cubic) * x * x));
    case relu6:
      return x > 6 ? 6 : positive_part(x);
    case leaky_relu:
      return x > 0 ? x : static_cast<T>(function.alpha) * x;
    case elu:
      return x > 0 ? x : static_cast<T>(function.alpha) * std::expm1(x);
  }
  return x;
}

/// The gradient of the input. `s` is the saved output or input, as `gradient_uses_output` says.
template <std::floating_point T>
RENSHU_HOST_DEVICE T unary_gradient_element(Unary function, T grad, T s) {
  using enum UnaryKind;
  switch (function.kind) {
    case neg:
      return -grad;
    case abs:
      return grad * sign_of(s);
    case square:
      return grad * 2 * s;
    case relu:
      return s <= 0 ? 0 : grad;
    case reciprocal:
      return -grad * s * s;
    case sqrt:
      return grad / (2 * s);
    case rsqrt:
      return T{-0.5} * grad * s * s * s;
    case exp:
      return grad * s;
    case expm1:
      return grad * std::exp(s);
    case log:
      return grad / s;
    case log1p:
      return grad / (1 + s);
    case sin:
      return grad * std::cos(s);
    case cos:
      return -grad * std::sin(s);
    case tanh:
      return grad * (1 - s * s);
    case erf:
      return grad * 2 * std::numbers::inv_sqrtpi_v<T> * std::exp(-s * s);
    case sigmoid:
      return grad * s * (1 - s);
    case log_sigmoid:
      return grad * logistic(-s);
    case softplus:
      return grad * logistic(s);
    case silu:
      return grad * logistic(s) * (1 + s * (1 - logistic(s)));
    case gelu:
      return grad * (T{0.5} * std::erfc(-s * T(inverse_sqrt2)) + s * T(inverse_sqrt_2pi) * std::exp(T{-0.5} * s * s));
    case gelu_tanh: {
      const T gate = logistic(s * (T(gelu_linear) + T(gelu_cubic) * s * s));
      return grad * gate * (1 + s * (1 - gate) * (T(gelu_linear) + 3 * T(gelu_cubic) * s * s));
    }
    case relu6:
      return s <= 0 || s >= 6 ? 0 : grad;
    case leaky_relu:
      return s > 0 ? grad : static_cast<T>(function.alpha) * grad;
    case elu:
      return s > 0 ? grad : static_cast<T>(function.alpha) * grad * std::exp(s);
    default:
      return 0;  // the step functions
  }
}

// Integers wrap on overflow.
template <class T>
RENSHU_HOST_DEVICE T wrapping_add(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
  } else {
    return a + b;
  }
}

template <class T>
RENSHU_HOST_DEVICE T wrapping_multiply(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
  } else {
    return a * b;
  }
}

RENSHU_HOST_DEVICE inline std::int64_t unary_element(Unary function, std::int64_t x) {
  using enum UnaryKind;
  switch (function.kind) {
    case neg:
      return wrapping_multiply<std::int64_t>(x, -1);
    case abs:
      return wrapping_multiply(x, sign_of(x));
    case sign:
      return sign_of(x);
    case square:
      return wrapping_multiply(x, x);
    case relu:
      return positive_part(x);
    case is_nan:
      return 0;
    case is_finite:
      return 1;
    default:
      return x;  // the roundings
  }
}

/// The remainder with the sign of the divisor. As in NumPy, an integer divided by 0 gives 0.
template <class T>
RENSHU_HOST_DEVICE T floor_remainder(T a, T b) {
  T rest = 0;
  if constexpr (std::is_integral_v<T>) {
    if (b != 0 && b != -1) rest = a % b;
  } else {
    rest = std::fmod(a, b);
  }
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

RENSHU_HOST_DEVICE inline std::int64_t floor_quotient(std::int64_t a, std::int64_t b) {
  if (b == 0 || b == -1) return wrapping_multiply(a, b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

template <std::floating_point T>
RENSHU_HOST_DEVICE T floor_quotient(T a, T b) {
  return b == 0 ? a / b
                : std::nearbyint((a - std::fmod(a, b)) / b) - (floor_remainder(a, b) != std::fmod(a, b) ? 1 : 0);
}

template <std::floating_point T>
RENSHU_HOST_DEVICE T power(T base, T exponent) {
  return std::pow(base, exponent);
}

RENSHU_HOST_DEVICE inline std::int64_t power(std::int64_t base, std::int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  std::int64_t result = 1;
  for (; exponent != 0; exponent /= 2) {
    if (exponent % 2 != 0) result = wrapping_multiply(result, base);
    base = wrapping_multiply(base, base);
  }
  return result;
}

template <class T>
RENSHU_HOST_DEVICE bool is_nan_element(T x) {
  if constexpr (std::is_integral_v<T>) {
    return false;
  } else {
    return std::isnan(x);
  }
}

/// `T` is float, double or std::int64_t. Integers are never given to `divide`.
template <class T>
RENSHU_HOST_DEVICE T binary_element(BinaryKind kind, T a, T b) {
  using enum BinaryKind;
  switch (kind) {
    case add:
      return wrapping_add(a, b);
    case subtract:
      return wrapping_add(a, wrapping_multiply<T>(b, -1));
    case multiply:
      return wrapping_multiply(a, b);
    case divide:
      return a / b;
    case floor_divide:
      return floor_quotient(a, b);
    case remainder:
      return floor_remainder(a, b);
    case pow:
      return power(a, b);
    case maximum:
      return a > b || is_nan_element(a) ? a : b;
    case minimum:
      return a < b || is_nan_element(a) ? a : b;
    case equal:
      return a == b ? 1 : 0;
    case not_equal:
      return a != b ? 1 : 0;
    case less:
      return a < b ? 1 : 0;
    case less_equal:
      return a <= b ? 1 : 0;
  }
  return a;
}

}  // namespace renshu::backend
