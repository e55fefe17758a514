#include "io/tensorflow/checkpoint_index.hpp"

#include <bit>

#include <protozero/pbf_reader.hpp>

#include "core/format.hpp"
#include "io/file_kind.hpp"
#include "io/tensorflow/sorted_table.hpp"

namespace renshu::detail {
namespace {

using protozero::pbf_reader;

constexpr std::int64_t checkpoint_version = 1;
constexpr std::size_t max_repeated_fields = 100'000;
constexpr std::size_t max_stated_axes = 254;  // TensorFlow's own limit

/// The number in one field of a message.
std::int64_t number_in(pbf_reader message, protozero::pbf_tag_type tag, std::int64_t fallback = 0) {
  while (message.next(tag, protozero::pbf_wire_type::varint)) fallback = message.get_int64();
  return fallback;
}

/// What `read` makes of each message in a repeated field.
template <class Read>
auto each_in(pbf_reader message, protozero::pbf_tag_type tag, std::size_t most, const Read& read) {
  std::vector<decltype(read(message))> items;
  while (message.next(tag, protozero::pbf_wire_type::length_delimited)) {
    if (items.size() == most) throw protozero::invalid_length_exception{};
    items.push_back(read(message.get_message()));
  }
  return items;
}

// The tags are those of BundleEntryProto, TensorShapeProto and TensorSliceProto.
CheckpointEntry parse_checkpoint_entry(const pbf_reader& message) {
  const auto size_of = [](const pbf_reader& axis) { return number_in(axis, 1); };
  const auto extent_of = [](const pbf_reader& axis) {
    return CheckpointEntry::Extent{.start = number_in(axis, 1), .length = number_in(axis, 2, -1)};
  };
  const auto slice_of = [&](const pbf_reader& slice) { return each_in(slice, 1, max_stated_axes, extent_of); };
  CheckpointEntry entry{.type = number_in(message, 1),
                        .shard = number_in(message, 3),
                        .offset = number_in(message, 4),
                        .bytes = number_in(message, 5),
                        .slices = each_in(message, 7, max_repeated_fields, slice_of)};
  if (pbf_reader shape = message; shape.next(2, protozero::pbf_wire_type::length_delimited)) {
    entry.sizes = each_in(shape.get_message(), 2, max_stated_axes, size_of);
  }
  if (pbf_reader sum = message; sum.next(6, protozero::pbf_wire_type::fixed32)) entry.checksum = sum.get_fixed32();
  return entry;
}

// The tags are those of BundleHeaderProto and VersionDef.
void parse_checkpoint_header(pbf_reader header, const std::filesystem::path& file, CheckpointIndex& index) {
  index.shards = number_in(header, 1);
  index.is_big_endian = number_in(header, 2) == 1;
  if (index.shards < 1) fail<InputError>("'{}' is a table, but not the index of a TensorFlow checkpoint", file);
  if (!header.next(3, protozero::pbf_wire_type::length_delimited)) return;
  if (const std::int64_t needed = number_in(header.get_message(), 2); needed > checkpoint_version) {
    fail<InputError>("'{}' needs a reader of version {}, and this one is of {}", file, needed, checkpoint_version);
  }
}

/// A number from -1 to below 2^55, in bytes that sort as numbers do: a leading bit for each byte, and then the value.
std::string sortable(std::int64_t number) {
  if (number < 0) return "\x7f";
  const auto value = static_cast<std::uint64_t>(number);
  const std::uint64_t bytes = std::min<std::uint64_t>(static_cast<std::uint64_t>(std::bit_width(value)) / 7 + 1, 8);
  const std::string reversed = to_little_endian(value | (((1ULL << bytes) - 1) << (7 * bytes)), bytes);
  return {reversed.rbegin(), reversed.rend()};
}

}  // namespace

const CheckpointEntry* CheckpointIndex::find_slice(const std::string& variable,
                                                   const CheckpointEntry::Slice& slice) const {
  std::string key{'\0'};
  for (const char byte : variable) {
    key += byte;
    if (byte == '\0' || byte == '\xff') key += static_cast<char>(~byte);
  }
  key += {'\0', '\1'};
  key += slice.empty() ? std::string{'\0'} : std::string{'\1', static_cast<char>(slice.size())};
  for (const auto& [start, length] : slice) key += sortable(start) + sortable(length);
  const auto found = slices.find(key);
  return found == slices.end() ? nullptr : &found->second;
}

std::filesystem::path CheckpointIndex::shard_file(std::int64_t shard) const {
  return format("{}.data-{:05}-of-{:05}", prefix.string(), shard, shards);
}

CheckpointIndex read_checkpoint_index(const std::filesystem::path& prefix) {
  const InputFile file{prefix.string() + ".index"};
  // An index begins with the header's empty key, or else with the size of a packed block.
  if (FileStream stream{file}; !is_sorted_table(file) && !stream.first_bytes().starts_with('\0')) {
    fail_foreign(stream, "the index of a TensorFlow checkpoint, or is cut short");
  }
  SortedTable table = read_sorted_table(file);
  CheckpointIndex index{.prefix = prefix};
  table.try_emplace("");
  for (const auto& [key, value] : table) {
    try {
      if (key.empty()) {
        parse_checkpoint_header(pbf_reader{value}, file.path(), index);
      } else {
        (key.front() == '\0' ? index.slices : index.variables)[key] = parse_checkpoint_entry(pbf_reader{value});
      }
    } catch (const protozero::exception&) {
      fail<InputError>("'{}' is damaged: its entry '{}' cannot be read", file.path(), excerpt(key));
    }
  }
  return index;
}

}  // namespace renshu::detail
