#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <renshu/core/api.hpp>

namespace renshu {

/// The whole of a file. Throws InputError if it cannot be read or is larger than `max_bytes`.
RENSHU_API std::string read_file(const std::filesystem::path& path, std::int64_t max_bytes = std::int64_t{1} << 30);

/// Replaces a file atomically, through a temporary file, fsync and rename: a reader, or a crash, sees the old contents
/// or the new. Missing folders are made. Throws OutputError.
RENSHU_API void write_file(const std::filesystem::path& path, std::string_view contents);

/// What is going to be written to a folder.
struct Room {
  std::int64_t bytes = 0;         ///< How much more it will hold at its fullest.
  std::int64_t largest_file = 0;  ///< The bytes of the largest file.
};

/// Throws OutputError if a folder is read-only or lacks the room, as far as that can be foreseen. Too little space is
/// only a warning on a file system that may misreport it, such as a network drive. A missing folder passes.
RENSHU_API void check_room(const std::filesystem::path& folder, const Room& room);

/// Keeps other processes out of a folder while it lives. The lock of a process that has died is taken over.
class RENSHU_API FolderLock {
 public:
  /// The file in the folder that holds the lock. It is removed on release.
  static constexpr std::string_view filename = ".lock";

  /// Makes the folder and locks it. Throws OutputError, naming the holder, if a live process has it, this one included.
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

  /// Set if the holder before this one died without releasing the lock: what it was doing, in words, as of about a
  /// second before, or empty if that is not known.
  const std::optional<std::string>& abandoned() const noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace renshu
