#pragma once

#include <cstdint>
#include <string_view>

#include <protozero/varint.hpp>

#include "io/byte_stream.hpp"

namespace renshu::detail {

/// Takes fields from the front of some bytes. Throws `protozero::exception` where they run out, as messages do.
class ByteCursor {
 public:
  explicit ByteCursor(std::string_view bytes) noexcept : rest_(bytes) {}

  std::string_view rest() const noexcept { return rest_; }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) throw protozero::end_of_buffer_exception{};
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  /// A number of up to eight bytes, lowest first.
  std::uint64_t take_fixed(std::uint64_t count) { return from_little_endian(take(count)); }

  std::uint64_t take_varint() {
    const char* next = rest_.data();
    const std::uint64_t value = protozero::decode_varint(&next, next + rest_.size());
    rest_.remove_prefix(static_cast<std::size_t>(next - rest_.data()));
    return value;
  }

 private:
  std::string_view rest_;
};

}  // namespace renshu::detail
