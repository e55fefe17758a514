#include "io/crc32c.hpp"

#include <array>
#include <bit>

namespace renshu::detail {
namespace {

constexpr auto crc_table = [] {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    std::uint32_t remainder = byte;
    for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1U) ^ ((remainder & 1U) * 0x82f63b78U);
    table[byte] = remainder;
  }
  return table;
}();

}  // namespace

Crc32c& Crc32c::add(std::string_view bytes) noexcept {
  std::uint32_t crc = remainder_;
  for (const char byte : bytes) crc = (crc >> 8U) ^ crc_table[(crc ^ static_cast<unsigned char>(byte)) & 0xffU];
  remainder_ = crc;
  return *this;
}

std::uint32_t Crc32c::masked() const noexcept { return std::rotr(~remainder_, 15) + 0xa282ead8U; }

}  // namespace renshu::detail
