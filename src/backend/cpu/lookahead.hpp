#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "backend/kernel_types.hpp"

namespace renshu::backend::cpu {

inline constexpr std::int64_t cache_line_bytes = 64;

/// Arrays that will be needed after some arithmetic, whose inner loops fetch them evenly meanwhile. Fetches that come
/// all at once would stall the multipliers, and then leave memory idle.
class Lookahead {
 public:
  using Bytes = std::span<const std::byte>;

  /// Fetches up to `Lines` in each step of one loop.
  template <std::int64_t Lines>
  class Fetcher {
   public:
    /// `upcoming` may be null. A step does `products` multiply-adds. The end of an array is left to the hardware.
    [[gnu::always_inline]] Fetcher(Lookahead* upcoming, std::int64_t steps, std::int64_t products) noexcept {
      if (Lines == 0 || upcoming == nullptr) return;
      const std::int64_t stride = std::min(products * upcoming->pace_ / pace_unit + 1, Lines * cache_line_bytes);
      const auto size = static_cast<std::size_t>(steps * stride);
      for (Bytes& array : upcoming->arrays_) {
        if (array.size() < size) continue;
        next_ = array.data();
        stride_ = stride;
        array = array.subspan(size);
        return;
      }
    }

    [[gnu::always_inline]] void step() noexcept {
      for (std::int64_t line = 0; line < Lines; ++line) __builtin_prefetch(next_ + line * cache_line_bytes);
      next_ += stride_;
    }

   private:
    /// Fetching this again and again costs less than a branch.
    static constexpr std::array<std::byte, (Lines + 1) * cache_line_bytes> idle{};

    const std::byte* next_ = idle.data();
    std::int64_t stride_ = 0;
  };

  Lookahead() = default;
  /// Any array may be empty. The arithmetic has so many `products`.
  Lookahead(std::array<Bytes, 4> arrays, std::int64_t products) noexcept : arrays_(arrays) {
    for (const Bytes& array : arrays) pace_ += std::ssize(array) * pace_unit / products;
  }

  /// The pixels of `images`, which may be absent, from `begin` up to `end`.
  template <class T>
  static Bytes pixels(const View& images, std::int64_t begin, std::int64_t end) noexcept {
    if (images.data == nullptr) return {};
    return std::as_bytes(std::span{images.as<T>() + begin * images.shape[3], images.as<T>() + end * images.shape[3]});
  }

 private:
  static constexpr std::int64_t pace_unit = 1024;

  std::array<Bytes, 4> arrays_;
  std::int64_t pace_ = 0;  ///< Bytes for `pace_unit` multiply-adds.
};

}  // namespace renshu::backend::cpu
