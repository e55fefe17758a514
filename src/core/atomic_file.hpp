#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/descriptor.hpp"
#include "core/front/folders.hpp"

namespace renshu::detail {

/// A new name that `is_temporary_file` knows.
std::string temporary_name();

/// A file that is written under a temporary name, and takes the place of `path` only on `commit`. Without that, nothing
/// is left behind. Every failure is an OutputError that names `path`.
class AtomicFile {
 public:
  /// Makes missing folders. If `path` is a link, the file that it leads to is the one replaced.
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  /// Writes at the current position. Small writes are gathered, since each call to a cloud drive is slow.
  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span{text})); }

  /// The file that is replaced.
  const std::filesystem::path& target() const noexcept { return target_; }

  /// Where the next write goes.
  std::int64_t position() const noexcept { return position_; }
  void seek(std::int64_t offset) noexcept { position_ = offset; }

  /// Puts the contents on the disk, and then under their name.
  void commit();

 private:
  void flush();
  void write_through(std::span<const std::byte> bytes);
  [[noreturn]] void fail_to_write(int error_number) const;

  std::filesystem::path path_;
  std::filesystem::path target_;     // path_, after following a link
  std::filesystem::path temporary_;  // empty once committed
  Descriptor file_;
  std::vector<std::byte> pending_;
  std::int64_t pending_offset_ = 0;
  std::int64_t position_ = 0;
};

}  // namespace renshu::detail
