#pragma once

#include <string>

#include "io/crc32c.hpp"
#include "io/tensorflow/byte_cursor.hpp"

namespace renshu::testing {

/// A changed TensorFlow index of one block, with its checksums made right again, so that the change is looked at.
inline std::string resealed_index(std::string index) {
  constexpr std::size_t footer_bytes = 48;
  if (index.size() < footer_bytes) return index;
  const auto seal = [&](std::uint64_t begin, std::uint64_t end) {
    if (begin > end || end > index.size() - footer_bytes) return;
    index.replace(end, 4, detail::to_little_endian(detail::Crc32c{}.add(index.substr(begin, end - begin)).masked(), 4));
  };
  const std::string footer = index.substr(index.size() - footer_bytes);
  try {
    detail::ByteCursor places{footer};
    seal(0, places.take_varint() - 4);  // the block of filters follows it
    places.take_varint();
    const std::uint64_t list = places.take_varint();
    seal(list, list + places.take_varint() + 1);
    return index;
  } catch (const protozero::exception&) {
    return index;
  }
}

}  // namespace renshu::testing
