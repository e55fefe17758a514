#include "core/front/bytes.hpp"

#include <array>
#include <cmath>

#include "core/format.hpp"

namespace renshu {

std::string describe_bytes(std::int64_t bytes) {
  constexpr auto units = std::to_array<std::string_view>({"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"});
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; std::abs(amount) >= 999.5; ++unit) amount /= 1024;
  const int decimals =
      unit == 0 ? 0 : static_cast<int>(std::abs(amount) < 99.95) + static_cast<int>(std::abs(amount) < 9.995);
  return detail::format("{:.{}f} {}", amount, decimals, units[unit]);
}

}  // namespace renshu
