#pragma once

#include <bit>
#include <cstdint>

#include "core/host_device.hpp"

// The two 16-bit floating-point formats. They are storage only: arithmetic widens to float.
namespace renshu::detail {

/// `condition ? a : b` without a branch, so that loops of conversions are vectorized.
constexpr std::uint32_t select_bits(bool condition, std::uint32_t a, std::uint32_t b) noexcept {
  return b ^ ((a ^ b) & -static_cast<std::uint32_t>(condition));
}

/// IEEE 754 binary16.
struct Float16 {
  std::uint16_t bits;

  /// Rounds to the nearest value, ties to even.
  RENSHU_HOST_DEVICE static Float16 from(float value) noexcept {
    const auto all = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = all & 0x7fffffffU;
    const std::uint32_t normal = (magnitude - (112U << 23U) + 0xfffU + ((magnitude >> 13U) & 1U)) >> 13U;
    // Adding 0.5 lets the hardware round at 2^-24.
    const std::uint32_t subnormal = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000U;
    const std::uint32_t not_finite = select_bits(magnitude > 0x7f800000U, 0x7e00U, 0x7c00U);
    const std::uint32_t finite = select_bits(magnitude < 0x38800000U, subnormal, normal);
    const std::uint32_t result = select_bits(magnitude < 0x47800000U, finite, not_finite);  // below 65536
    return {static_cast<std::uint16_t>(result | ((all >> 16U) & 0x8000U))};
  }

  RENSHU_HOST_DEVICE float widen() const noexcept {
    const std::uint32_t magnitude = bits & 0x7fffU;
    const std::uint32_t rebiased = (magnitude << 13U) + select_bits(magnitude < 0x7c00U, 112U << 23U, 224U << 23U);
    const auto subnormal = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    const std::uint32_t result = select_bits(magnitude < 0x0400U, subnormal, rebiased);
    return std::bit_cast<float>(result | ((bits & 0x8000U) << 16U));
  }
};

/// The upper half of a float.
struct BFloat16 {
  std::uint16_t bits;

  /// Rounds to the nearest value, ties to even.
  RENSHU_HOST_DEVICE static BFloat16 from(float value) noexcept {
    const auto all = std::bit_cast<std::uint32_t>(value);
    const bool is_nan = (all & 0x7fffffffU) > 0x7f800000U;
    return {static_cast<std::uint16_t>(is_nan ? 0x7fc0U : (all + 0x7fffU + ((all >> 16U) & 1U)) >> 16U)};
  }

  RENSHU_HOST_DEVICE float widen() const noexcept {
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16U);
  }
};

}  // namespace renshu::detail
