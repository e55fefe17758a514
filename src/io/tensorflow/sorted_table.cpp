#include "io/tensorflow/sorted_table.hpp"

#include "core/format.hpp"
#include "io/crc32c.hpp"
#include "io/tensorflow/byte_cursor.hpp"

namespace renshu::detail {
namespace {

constexpr std::string_view table_magic = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
constexpr std::int64_t table_footer_bytes = 48;
constexpr std::uint64_t block_trailer_bytes = 5;  // the compression, and a checksum
constexpr std::uint64_t max_table_bytes = 64U << 20U;
constexpr std::size_t max_table_keys = 500'000;

class TableReader {
 public:
  explicit TableReader(const InputFile& file) : file_(file) {}

  SortedTable read() {
    const std::string footer = file_.text_at(file_.size() - table_footer_bytes, table_footer_bytes);
    ByteCursor places{footer};
    take_place(places);  // of a block for filters, which is empty
    SortedTable blocks;
    read_block(take_place(places), blocks);
    SortedTable table;
    for (const auto& [last_key, place] : blocks) {
      ByteCursor cursor{place};
      read_block(take_place(cursor), table);
    }
    return table;
  }

  [[noreturn]] void fail_as_damaged(std::string_view finding) const {
    fail<InputError>("'{}' is damaged: {}; copy or download it again", file_.path(), finding);
  }

 private:
  struct Place {
    std::uint64_t offset;
    std::uint64_t size;
  };

  static Place take_place(ByteCursor& cursor) { return {cursor.take_varint(), cursor.take_varint()}; }

  /// Blocks may be packed or listed twice, and keys share their beginnings, so the file's size bounds none of them.
  void spend(std::uint64_t bytes) {
    if (bytes > room_)
      fail<InputError>("'{}' unpacks to more than the limit of {} bytes", file_.path(), max_table_bytes);
    room_ -= bytes;
  }

  void read_block(Place place, SortedTable& table) {
    const std::string block = contents_at(place);
    // Offsets for a binary search follow the entries, and then their count.
    const std::uint64_t count = block.size() < 4 ? 0 : from_little_endian(block.substr(block.size() - 4));
    ByteCursor entries{ByteCursor{block}.take(block.size() - 4 * (count + 1))};
    for (std::string key; !entries.rest().empty();) {
      const std::uint64_t shared = entries.take_varint();
      const std::uint64_t own = entries.take_varint();
      const std::uint64_t value_bytes = entries.take_varint();
      if (shared > key.size()) fail_as_damaged("a name shares more than there is of the one before");
      key.resize(shared);
      key += entries.take(own);
      if (!table.empty() && key <= table.rbegin()->first) fail_as_damaged("its names are out of order");
      if (table.size() == max_table_keys) fail<InputError>("'{}' has over {} entries", file_.path(), max_table_keys);
      spend(shared);
      table.emplace_hint(table.end(), key, entries.take(value_bytes));
    }
  }

  std::string contents_at(Place place) {
    const auto end = static_cast<std::uint64_t>(file_.size() - table_footer_bytes);
    if (place.offset > end || place.size > end || place.offset + place.size + block_trailer_bytes > end) {
      fail_as_damaged("a block lies beyond its end");
    }
    spend(place.size);
    const std::string stored = file_.text_at(static_cast<std::int64_t>(place.offset), place.size + block_trailer_bytes);
    ByteCursor cursor{stored};
    const std::string_view contents = cursor.take(place.size);
    const std::string_view compression = cursor.take(1);
    if (Crc32c{}.add(contents).add(compression).masked() != cursor.take_fixed(4)) {
      fail_as_damaged(format("the block at byte {} fails its checksum", place.offset));
    }
    if (compression[0] == 0) return std::string{contents};
    if (compression[0] != 1) fail_as_damaged("a block is packed by an unknown method");
    return unpack_snappy(ByteCursor{contents});
  }

  /// The size, and then runs of new bytes or of ones that came some distance before.
  std::string unpack_snappy(ByteCursor packed) {
    const std::uint64_t size = packed.take_varint();
    spend(size);
    std::string plain;
    while (!packed.rest().empty() && plain.size() <= size) {
      const std::uint64_t tag = packed.take_fixed(1);
      const std::uint64_t kind = tag % 4;
      const std::uint64_t number = tag / 4;
      if (kind == 0) {
        plain += packed.take(1 + (number < 60 ? number : packed.take_fixed(number - 59)));
        continue;
      }
      const std::uint64_t length = kind == 1 ? 4 + number % 8 : 1 + number;
      const std::uint64_t distance =
          kind == 1 ? number / 8 * 256 + packed.take_fixed(1) : packed.take_fixed(2 * (kind - 1));
      if (distance == 0 || distance > plain.size()) fail_as_damaged("a packed block repeats what it does not have");
      for (std::uint64_t copied = 0; copied < length; ++copied) plain += plain[plain.size() - distance];
    }
    if (plain.size() != size) fail_as_damaged("a packed block is not of the size that it states");
    return plain;
  }

  const InputFile& file_;
  std::uint64_t room_ = max_table_bytes;
};

}  // namespace

bool is_sorted_table(const InputFile& file) {
  return file.size() >= table_footer_bytes &&
         file.text_at(file.size() - std::ssize(table_magic), table_magic.size()) == table_magic;
}

SortedTable read_sorted_table(const InputFile& file) {
  TableReader reader{file};
  if (!is_sorted_table(file)) reader.fail_as_damaged("its end is missing");
  try {
    return reader.read();
  } catch (const protozero::exception&) {
    reader.fail_as_damaged("an entry reaches beyond its block");
  }
}

}  // namespace renshu::detail
