#pragma once

#include <bit>
#include <cstdint>

#include "core/host_device.hpp"

namespace renshu::backend::cuda {

struct Division {
  std::int64_t quotient;
  std::int64_t remainder;
};

/// Divides by a multiplication (Granlund and Montgomery, 1994), since a card has no instruction that divides integers.
class Divider {
 public:
  Divider() = default;
  /// A divisor of 0, from an empty array, is taken for 1.
  explicit Divider(std::int64_t divisor) : divisor_(divisor > 0 ? divisor : 1) {
    const auto value = static_cast<std::uint64_t>(divisor_);
    shift_ = static_cast<int>(std::bit_width(value - 1));
    magic_ = static_cast<std::uint64_t>((((Wide{1} << shift_) - value) << 64U) / value) + 1;
  }

  constexpr std::int64_t divisor() const { return divisor_; }

  /// `number` is not negative.
  RENSHU_HOST_DEVICE Division divide(std::int64_t number) const {
    const auto bits = static_cast<std::uint64_t>(number);
    const auto high = static_cast<std::uint64_t>(Wide{bits} * magic_ >> 64U);
    const auto quotient = static_cast<std::int64_t>((high + bits) >> shift_);
    return {quotient, number - quotient * divisor_};
  }

 private:
  using Wide = __uint128_t;

  std::int64_t divisor_ = 1;
  std::uint64_t magic_ = 1;
  int shift_ = 0;
};

}  // namespace renshu::backend::cuda
