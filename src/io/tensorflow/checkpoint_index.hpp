#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

// What the .index file of a TensorFlow checkpoint says.
namespace renshu::detail {

/// A variable, or one slice of it.
struct CheckpointEntry {
  /// A slice's place along one axis.
  struct Extent {
    std::int64_t start = 0;
    std::int64_t length = -1;  ///< Or -1 for all of the axis.
  };
  using Slice = std::vector<Extent>;

  std::int64_t type = 0;              ///< TensorFlow's number for it.
  std::vector<std::int64_t> sizes{};  ///< Not yet checked, nor is the rest.
  std::int64_t shard = 0;
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
  std::uint32_t checksum = 0;
  std::vector<Slice> slices{};  ///< Of a partitioned variable, which has no bytes of its own.
};

struct CheckpointIndex {
  using Entries = std::map<std::string, CheckpointEntry, std::less<>>;

  /// The entry of one slice of a variable, or null.
  const CheckpointEntry* find_slice(const std::string& variable, const CheckpointEntry::Slice& slice) const;
  std::filesystem::path shard_file(std::int64_t shard) const;

  std::filesystem::path prefix;
  std::int64_t shards = 0;
  bool is_big_endian = false;
  Entries variables{};
  Entries slices{};
};

/// Reads PREFIX.index. Throws InputError.
CheckpointIndex read_checkpoint_index(const std::filesystem::path& prefix);

}  // namespace renshu::detail
