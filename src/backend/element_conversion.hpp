#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include <renshu/core/dtype.hpp>

#include "core/half.hpp"
#include "core/host_device.hpp"

// How an element of one dtype becomes one of another, on every device.
namespace renshu::backend {

/// A bool as memory may hold it: any byte, since files and users supply them.
enum class Flag : std::uint8_t {};

template <class T>
constexpr bool is_half = std::is_same_v<T, detail::Float16> || std::is_same_v<T, detail::BFloat16>;

template <class To, class From>
RENSHU_HOST_DEVICE To convert(From value) {
  if constexpr (is_half<From>) {
    return convert<To>(value.widen());
  } else if constexpr (std::is_same_v<From, Flag>) {
    return static_cast<To>(value != Flag{0});
  } else if constexpr (is_half<To>) {
    return To::from(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, Flag>) {
    return static_cast<Flag>(value != 0);
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    // C++ leaves NaN and values out of range undefined. Here they are the lowest i64, then wrap like any integer.
    const bool fits = value >= From{-0x1p63} && value < From{0x1p63};
    return static_cast<To>(fits ? static_cast<std::int64_t>(value) : std::numeric_limits<std::int64_t>::min());
  } else {
    return static_cast<To>(value);
  }
}

/// Calls `body` with `data` as a pointer to the elements of `dtype`.
template <class Body>
RENSHU_HOST_DEVICE void with_elements(void* data, DType dtype, const Body& body) {
  switch (dtype) {
    case DType::boolean:
      return body(static_cast<Flag*>(data));
    case DType::u8:
      return body(static_cast<std::uint8_t*>(data));
    case DType::i32:
      return body(static_cast<std::int32_t*>(data));
    case DType::i64:
      return body(static_cast<std::int64_t*>(data));
    case DType::f16:
      return body(static_cast<detail::Float16*>(data));
    case DType::bf16:
      return body(static_cast<detail::BFloat16*>(data));
    case DType::f32:
      return body(static_cast<float*>(data));
    case DType::f64:
      return body(static_cast<double*>(data));
  }
}

}  // namespace renshu::backend
