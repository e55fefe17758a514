#pragma once

#include <array>
#include <cstdint>

namespace renshu::detail {

/// The multipliers and key increments of Philox4x32-10 (Salmon et al., 2011).
inline constexpr std::array<std::uint32_t, 2> philox_multipliers{0xD2511F53U, 0xCD9E8D57U};
inline constexpr std::array<std::uint32_t, 2> philox_increments{0x9E3779B9U, 0xBB67AE85U};
inline constexpr int philox_rounds = 10;

/// 128 random bits that depend on a key and a 128-bit counter alone.
constexpr std::array<std::uint32_t, 4> philox(std::uint64_t key, std::uint64_t counter,
                                              std::uint64_t upper_counter = 0) noexcept {
  // Copies, since a graphics card cannot read the host's arrays.
  constexpr auto multipliers = philox_multipliers;
  constexpr auto increments = philox_increments;
  const auto low = [](std::uint64_t value) { return static_cast<std::uint32_t>(value); };
  const auto high = [](std::uint64_t value) { return static_cast<std::uint32_t>(value >> 32U); };
  std::array<std::uint32_t, 4> words{low(counter), high(counter), low(upper_counter), high(upper_counter)};
  std::array<std::uint32_t, 2> keys{low(key), high(key)};
  for (int round = 0; round < philox_rounds; ++round) {
    const std::uint64_t first = std::uint64_t{multipliers[0]} * words[0];
    const std::uint64_t second = std::uint64_t{multipliers[1]} * words[2];
    words = {high(second) ^ words[1] ^ keys[0], low(second), high(first) ^ words[3] ^ keys[1], low(first)};
    keys = {keys[0] + increments[0], keys[1] + increments[1]};
  }
  return words;
}

}  // namespace renshu::detail
