#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "core/host_device.hpp"
#include "core/philox.hpp"

// How a key turns into the elements of a random tensor, on every device and in every dtype.
namespace renshu::backend {

/// Each group of 64 elements takes 16 Philox counters, word by word, so that vector lanes need no shuffling.
inline constexpr std::int64_t random_group_counters = 16;
inline constexpr std::int64_t random_group_size = 4 * random_group_counters;

/// The 32 random bits of element `index`.
RENSHU_HOST_DEVICE inline std::uint32_t random_word(std::uint64_t key, std::int64_t index) {
  const std::int64_t counter = index / random_group_size * random_group_counters + index % random_group_counters;
  const auto words = detail::philox(key, static_cast<std::uint64_t>(counter));
  // A subscript would move the words out of a graphics card's registers.
  const std::int64_t word = index % random_group_size / random_group_counters;
  if (word < 2) return word == 0 ? words[0] : words[1];
  return word == 2 ? words[2] : words[3];
}

/// Uniform on [0, 1), in steps of 2^-24 so that f32 holds it exactly.
RENSHU_HOST_DEVICE inline double uniform_element(std::uint64_t key, std::int64_t index) {
  return (random_word(key, index) >> 8U) * 0x1p-24;
}

/// The key of the angles in the Box-Muller transform, whose radii come from `key` itself.
constexpr std::uint64_t angle_key(std::uint64_t key) { return ~key; }

RENSHU_HOST_DEVICE inline double normal_element(std::uint64_t key, std::int64_t index) {
  const double radius = std::sqrt(-2 * std::log(1 - uniform_element(key, index)));
  return radius * std::cos(2 * std::numbers::pi * uniform_element(angle_key(key), index));
}

/// Dropout keeps an element whose `uniform_element` is at least this.
RENSHU_HOST_DEVICE inline float dropout_threshold(double rate) { return static_cast<float>(rate); }

RENSHU_HOST_DEVICE inline double dropout_scale(double rate) { return rate < 1 ? 1 / (1 - rate) : 0; }

/// The index, in an attention's dropout mask, of the weight that one head of one query gives its sequence's first key.
constexpr std::int64_t attention_mask_start(std::int64_t query, std::int64_t head, std::int64_t heads) {
  return (query * heads + head) * (std::int64_t{1} << 24U);
}

}  // namespace renshu::backend
