#include "output.hpp"

#include <iostream>

#include <renshu/backend/hardware.hpp>
#include <renshu/core/error.hpp>

#include "backend/front/device_choice.hpp"

namespace renshu::cli {

void print(const std::string& results) {
  keep_device();  // or they might be printed twice
  if (!(std::cout << results << std::flush)) throw OutputError{"cannot write the results to stdout; is the disk full?"};
}

std::string for_terminal(std::string_view text, std::string_view kept) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string shown;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    const std::size_t named = std::string_view{"\t\n\r\\"}.find(letter);
    if ((code >= ' ' && code != 0x7f && letter != '\\') || kept.find(letter) != std::string_view::npos) {
      shown += letter;
    } else if (named != std::string_view::npos) {
      shown += {'\\', "tnr\\"[named]};
    } else {
      shown += {'\\', 'x', digits[code / 16], digits[code % 16]};
    }
  }
  return shown;
}

std::string_view start_of(std::string_view text, std::size_t bytes) {
  while (bytes > 0 && bytes < text.size() && (static_cast<unsigned char>(text[bytes]) & 0xc0U) == 0x80) --bytes;
  return text.substr(0, bytes);
}

std::string json_line(const Json& object) { return object.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n'; }

Json json_of(const MemoryBudget& budget) {
  return {{"source", budget.source}, {"limit_bytes", budget.limit_bytes}, {"tensor_bytes", budget.tensor_bytes}};
}

}  // namespace renshu::cli
