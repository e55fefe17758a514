#include "io/tensorflow/checkpoint.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "core/geometry.hpp"
#include "io/crc32c.hpp"
#include "io/file_kind.hpp"
#include "io/stored_array.hpp"
#include "io/tensorflow/byte_cursor.hpp"

namespace renshu::detail {
namespace {

constexpr std::int64_t tensorflow_string = 7;
constexpr std::int64_t tensorflow_resource = 20;
constexpr std::int64_t tensorflow_variant = 21;

const StoredType* find_tensorflow_type(std::int64_t number) {
  constexpr auto codes = std::to_array<std::pair<std::int64_t, std::string_view>>({{1, "f4"},
                                                                                   {2, "f8"},
                                                                                   {3, "i4"},
                                                                                   {4, "u1"},
                                                                                   {5, "i2"},
                                                                                   {6, "i1"},
                                                                                   {9, "i8"},
                                                                                   {10, "b1"},
                                                                                   {14, "V2"},
                                                                                   {17, "u2"},
                                                                                   {19, "f2"},
                                                                                   {22, "u4"},
                                                                                   {23, "u8"}});
  const auto found = std::ranges::find(codes, number, [](const auto& code) { return code.first; });
  return found == codes.end() ? nullptr : find_numpy_type(found->second);
}

/// Data files have no signature, but what a failed download leaves has one.
void refuse_stand_in(const InputFile& file) {
  FileStream whole{file};
  const FileKind kind = file_kind(whole.first_bytes());
  if (kind == FileKind::html || kind == FileKind::lfs_pointer)
    fail_foreign(whole, "the data of a TensorFlow checkpoint");
}

/// The bytes of one variable.
class VariableStream final : public ByteStream {
 public:
  VariableStream(const InputFile& file, const CheckpointEntry& entry, std::string name)
      : ByteStream(std::move(name), {entry.bytes}), file_(file), entry_(entry) {}

  void verify(const Crc32c& crc) const {
    if (crc.masked() == entry_.checksum) return;
    fail<InputError>("{} fails its checksum: the file is damaged, or belongs to another index", name());
  }

 private:
  std::size_t read_some(std::span<std::byte> buffer) override {
    const auto left = static_cast<std::size_t>(entry_.bytes - done_);
    const std::size_t count = file_.read_at(entry_.offset + done_, buffer.first(std::min(buffer.size(), left)));
    crc_.add({reinterpret_cast<const char*>(buffer.data()), count});
    done_ += static_cast<std::int64_t>(count);
    if (count == 0 && entry_.type != tensorflow_string) verify(crc_);
    return count;
  }

  void restart() override {
    done_ = 0;
    crc_ = {};
  }

  const InputFile& file_;
  const CheckpointEntry& entry_;
  std::int64_t done_ = 0;
  Crc32c crc_;
};

class VariableReader {
 public:
  explicit VariableReader(const CheckpointIndex& index) : index_(index) {}

  Tensor read_tensor(const std::string& name, const CheckpointEntry& entry) {
    return entry.slices.empty() ? read_whole(name, entry) : read_partitioned(name, entry);
  }

  /// Its length, a checksum of that, and its bytes. Checksums cover the length as four bytes.
  std::string read_text(const std::string& name, const CheckpointEntry& entry) {
    VariableStream stream = open(name, entry);
    const std::string stored = stream.read_text(static_cast<std::size_t>(entry.bytes));
    try {
      ByteCursor cursor{stored};
      const std::uint64_t size = cursor.take_varint();
      std::string length = to_little_endian(size, 4);
      if (index_.is_big_endian) std::ranges::reverse(length);
      stream.verify(Crc32c{}.add(length).add(cursor.rest()));
      cursor.take(4);
      return std::string{cursor.take(size)};
    } catch (const protozero::exception&) {
      fail<InputError>("{} is damaged: its text is longer than its bytes", stream.name());
    }
  }

 private:
  [[noreturn]] void fail_for(const std::string& name, std::string_view finding) const {
    fail<InputError>("'{}.index' is damaged: '{}' {}", index_.prefix, excerpt(name), finding);
  }

  VariableStream open(const std::string& name, const CheckpointEntry& entry) {
    if (entry.shard < 0 || entry.shard >= index_.shards || entry.offset < 0 || entry.bytes < 0) {
      fail_for(name, "lies in no data file");
    }
    // There may be more shards than a process can keep open.
    if (const auto path = index_.shard_file(entry.shard); !file_ || file_->path() != path)
      refuse_stand_in(file_.emplace(path));
    if (entry.bytes > file_->size() - entry.offset) {
      fail<InputError>("'{}' is cut short: its {} bytes end before '{}' does; copy or download it again", file_->path(),
                       file_->size(), excerpt(name));
    }
    // Otherwise a small file could fill any memory.
    taken_[entry.shard] += entry.bytes;
    if (taken_[entry.shard] > file_->size()) fail_for(name, "shares its bytes with other variables");
    return {*file_, entry, format("'{}' in '{}'", excerpt(name), file_->path())};
  }

  Tensor read_whole(const std::string& name, const CheckpointEntry& entry) {
    const StoredType* type = find_tensorflow_type(entry.type);
    if (!type) {
      fail<InputError>("'{}' in '{}.index' is of TensorFlow's type {}, but only reals, integers and booleans are read",
                       excerpt(name), index_.prefix, entry.type);
    }
    VariableStream stream = open(name, entry);
    return read_array(stream, {.type = *type, .sizes = entry.sizes, .is_big_endian = index_.is_big_endian});
  }

  static bool is_within(const CheckpointEntry& part, const CheckpointEntry::Slice& slice,
                        const CheckpointEntry& whole) {
    if (part.type != whole.type || slice.size() != whole.sizes.size() || slice.size() != part.sizes.size())
      return false;
    for (std::size_t axis = 0; axis < slice.size(); ++axis) {
      const auto [start, length] = slice[axis];
      const std::int64_t size = part.sizes[axis];
      if (size != (length < 0 ? whole.sizes[axis] : length) || size < 0) return false;
      if (start < 0 || start > whole.sizes[axis] || size > whole.sizes[axis] - start) return false;
    }
    return true;
  }

  /// The parts are read first, so that no more is allocated than the files hold.
  Tensor read_partitioned(const std::string& name, const CheckpointEntry& entry) {
    std::vector<Tensor> parts;
    std::int64_t elements = 0;
    for (const CheckpointEntry::Slice& slice : entry.slices) {
      const CheckpointEntry* part = index_.find_slice(name, slice);
      if (!part || !is_within(*part, slice, entry)) fail_for(name, "has a slice that is missing or does not fit");
      elements += parts.emplace_back(read_whole(name, *part)).numel();
    }
    const Shape shape{entry.sizes};
    if (try_numel(shape) != elements) fail_for(name, "has slices that do not add up to it");
    const Tensor whole = empty(shape, parts.front().dtype(), Device::cpu());
    const Tensor is_set = zeros(shape, DType::u8, Device::cpu());
    for (std::size_t number = 0; number < parts.size(); ++number) {
      const auto place_in = [&](Tensor view) {
        for (int axis = 0; axis < view.rank(); ++axis) {
          const std::int64_t start = entry.slices[number][axis].start;
          view = view.slice(axis, start, start + parts[number].size(axis));
        }
        return view;
      };
      place_in(whole).copy_from(parts[number]);
      place_in(is_set).fill(1);
    }
    if (std::ranges::count(is_set.values<std::uint8_t>(), 0) > 0) fail_for(name, "has slices that overlap");
    return whole;
  }

  const CheckpointIndex& index_;
  std::optional<InputFile> file_;
  std::map<std::int64_t, std::int64_t> taken_;  // bytes, by shard
};

}  // namespace

Bundle read_checkpoint_variables(const CheckpointIndex& index, const NameFilter& wanted) {
  VariableReader reader{index};
  Bundle bundle;
  for (const auto& [name, entry] : index.variables) {
    if (entry.type == tensorflow_resource || entry.type == tensorflow_variant || !wanted(name)) continue;
    if (entry.type != tensorflow_string) {
      bundle.tensors[name] = reader.read_tensor(name, entry);
    } else if (entry.sizes.empty()) {
      bundle.texts[name] = reader.read_text(name, entry);
    }
  }
  return bundle;
}

}  // namespace renshu::detail
