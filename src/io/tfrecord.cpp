#include "io/tfrecord.hpp"

#include <bit>
#include <cstdint>
#include <cstring>

#include "core/input_file.hpp"
#include "io/crc32c.hpp"

namespace renshu::detail {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t record_length_bytes = 8;
constexpr std::size_t checksum_bytes = 4;
constexpr std::size_t header_bytes = record_length_bytes + checksum_bytes;

template <class Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string checksum_of(std::string_view bytes) { return bytes_of(Crc32c{}.add(bytes).masked()); }

bool ends_with_its_checksum(std::string_view bytes) {
  return bytes.size() >= checksum_bytes && bytes.ends_with(checksum_of(bytes.substr(0, bytes.size() - checksum_bytes)));
}

}  // namespace

std::string frame_record(std::string_view payload) {
  const std::string length = bytes_of(std::uint64_t{payload.size()});
  return (length + checksum_of(length)).append(payload).append(checksum_of(payload));
}

bool read_records(const std::filesystem::path& path, FunctionRef<void(std::string_view)> visit) {
  const InputFile file{path};
  bool is_sound = true;
  for (std::int64_t offset = 0;;) {
    const std::string header = file.text_at(offset, header_bytes);
    if (header.size() < header_bytes) return is_sound;
    if (!ends_with_its_checksum(header)) return false;
    std::uint64_t length = 0;
    std::memcpy(&length, header.data(), record_length_bytes);
    offset += std::ssize(header);
    const std::int64_t room = file.size() - offset - std::int64_t{checksum_bytes};
    if (room < 0 || length > static_cast<std::uint64_t>(room)) return is_sound;

    const std::string body = file.text_at(offset, length + checksum_bytes);
    offset += std::ssize(body);
    if (ends_with_its_checksum(body)) {
      visit(std::string_view{body}.substr(0, length));
    } else {
      is_sound = false;
    }
  }
}

}  // namespace renshu::detail
