#pragma once

#include <chrono>
#include <condition_variable>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "core/descriptor.hpp"
#include "core/front/folders.hpp"
#include "core/process_identity.hpp"
#include "core/small_thread.hpp"

namespace renshu::detail {

/// Takes an exclusive flock without waiting. Returns 0 or an `errno` value.
int try_flock(int descriptor);

/// What a lock takes from its surroundings. Tests play other file systems and machines through it.
struct LockSettings {
  int (*flock)(int descriptor) = try_flock;
  ProcessIdentity owner = this_process();
  std::chrono::milliseconds heartbeat{1000};  ///< How often the holder changes its record.
  std::chrono::milliseconds watch{5000};      ///< How long a record must stay unchanged to count as abandoned.
  std::chrono::milliseconds settle{200};      ///< How long a rival's write may take to show.
  std::chrono::milliseconds death{60'000};    ///< How long a holder that was killed may take to go.
};

/// As `is_folder_locked`. It never takes the flock, which could turn a starting run away.
bool has_live_holder(const std::filesystem::path& folder, const LockSettings& settings = {});

/// The workings of FolderLock. Three signs tell of a live holder, each covering for the one before: the flock, where
/// the file system has it; the process named in the file, if it is on this machine; and a heartbeat in the file.
/// Each beat also records what the holder is doing, for whoever finds the file after its death.
class LockFile {
 public:
  /// Locks a folder that exists. Throws OutputError.
  explicit LockFile(const std::filesystem::path& folder, LockSettings settings = {});
  LockFile(const LockFile&) = delete;
  LockFile& operator=(const LockFile&) = delete;
  ~LockFile();

  const std::optional<std::string>& abandoned() const noexcept { return abandoned_; }

 private:
  struct Heartbeat {
    std::mutex mutex;
    std::condition_variable wake;
    bool stopped = false;
    std::optional<SmallThread> thread;
  };

  bool try_acquire();
  void remove_inherited_lock();
  bool is_abandoned();
  Liveness settled_liveness(const std::optional<std::string>& record) const;
  bool is_ours() const;
  bool write_record(const Descriptor& file, std::uint64_t beat) const;
  bool beat(std::uint64_t count) const;
  void beat_until_stopped(Heartbeat& heartbeat) const;
  [[noreturn]] void fail_in_use() const;
  [[noreturn]] void fail_to_lock(int error_number) const;

  std::filesystem::path folder_;  // as the caller spelled it
  std::filesystem::path path_;    // absolute, since the working folder may change
  LockSettings settings_;
  std::string signature_;  // the record without its heartbeat
  std::optional<std::string> abandoned_;
  int creator_pid_;
  Descriptor flocked_file_;
  std::unique_ptr<Heartbeat> heartbeat_;
};

}  // namespace renshu::detail
