#pragma once

#include <cstdint>
#include <string_view>

namespace renshu::detail {

/// Castagnoli's CRC, which TensorFlow's files use and zlib lacks.
class Crc32c {
 public:
  Crc32c& add(std::string_view bytes) noexcept;
  /// As those files store it: scrambled, so that it can be part of what another CRC covers.
  std::uint32_t masked() const noexcept;

 private:
  std::uint32_t remainder_ = ~0U;
};

}  // namespace renshu::detail
