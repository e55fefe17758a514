#include "core/lock_file.hpp"

#include <cerrno>
#include <random>
#include <tuple>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <renshu/core/files.hpp>
#include <renshu/core/log.hpp>

#include "core/format.hpp"
#include "core/front/activity.hpp"
#include "core/front/folders.hpp"
#include "core/write_failure.hpp"

namespace renshu {
namespace detail {
namespace {

constexpr std::size_t max_record_bytes = 1024;
constexpr int max_attempts = 8;
constexpr int looks_per_watch = 20;
constexpr std::string_view activity_label = "\nactivity ";

/// Opens the file anew each time, since a network file system shows others' writes only then.
std::optional<std::string> read_record(const std::filesystem::path& path) {
  const Descriptor file{path, O_RDONLY | O_NONBLOCK};
  std::string record(max_record_bytes, '\0');
  const std::int64_t count = file.is_open() ? file.read_at(0, std::as_writable_bytes(std::span{record})) : -1;
  if (count < 0) return std::nullopt;
  record.resize(static_cast<std::size_t>(count));
  return record;
}

Liveness holder_liveness(const std::optional<std::string>& record) {
  const auto holder = parse_process_record(record.value_or(""));
  return holder ? liveness(*holder) : Liveness::unknown;
}

std::string holder_name(const std::optional<std::string>& record) {
  const auto holder = parse_process_record(record.value_or(""));
  return holder ? detail::format("process {} on {}", holder->pid, holder->host) : "another process";
}

std::string activity_in(const std::string& record) {
  const std::size_t label = record.find(activity_label);
  if (label == std::string::npos) return "";
  const std::string rest = record.substr(label + activity_label.size());
  const std::string line = rest.substr(0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789, "));
  return line.substr(0, line.find_last_not_of(' ') + 1);
}

}  // namespace

int try_flock(int descriptor) { return ::flock(descriptor, LOCK_EX | LOCK_NB) == 0 ? 0 : errno; }

bool has_live_holder(const std::filesystem::path& folder, const LockSettings& settings) {
  const std::filesystem::path path = folder / FolderLock::filename;
  const auto record = read_record(path);
  if (!record) return false;
  if (const Liveness holder = holder_liveness(record); holder != Liveness::unknown) return holder == Liveness::alive;
  for (int look = 0; look < looks_per_watch; ++look) {
    std::this_thread::sleep_for(settings.watch / looks_per_watch);
    if (const auto latest = read_record(path); latest != record) return latest.has_value();
  }
  return false;
}

LockFile::LockFile(const std::filesystem::path& folder, LockSettings settings)
    : folder_(folder),
      path_(std::filesystem::absolute(folder / FolderLock::filename)),
      settings_(std::move(settings)),
      signature_(detail::format("{}ticket {}\n", to_record(settings_.owner), std::random_device{}())),
      creator_pid_(::getpid()),
      heartbeat_(std::make_unique<Heartbeat>()) {
  for (int attempt = 1; !try_acquire(); ++attempt) {
    if (attempt == max_attempts) fail_in_use();
  }
  try {
    heartbeat_->thread.emplace([this] { beat_until_stopped(*heartbeat_); });
  } catch (const std::system_error& error) {
    ::unlink(path_.c_str());
    fail_to_lock(error.code().value());
  }
}

LockFile::~LockFile() {
  if (::getpid() != creator_pid_) {
    std::ignore = heartbeat_.release();  // a forked child has neither the thread nor the right to unlock
    return;
  }
  {
    const std::scoped_lock lock{heartbeat_->mutex};
    heartbeat_->stopped = true;
  }
  heartbeat_->wake.notify_one();
  heartbeat_->thread.reset();
  if (is_ours()) ::unlink(path_.c_str());
}

/// Returns false if the file changed hands meanwhile, so that it must be looked at again.
bool LockFile::try_acquire() {
  Descriptor file{path_, O_RDWR | O_CREAT | O_EXCL};
  const bool is_new = file.is_open();
  if (!is_new) {
    if (errno != EEXIST) fail_to_lock(errno);
    file = Descriptor{path_, O_RDWR | O_NOFOLLOW};
    if (!file.is_open() && errno == ENOENT) return false;
    if (!file.is_open()) fail_to_lock(errno);
  }

  // File systems without flock refuse it in many ways, and only this one means that someone has it.
  const int flock_error = settings_.flock(file.number());
  if (flock_error == EWOULDBLOCK) {
    remove_inherited_lock();
    return false;
  }
  if (!is_new && !is_abandoned()) return false;

  if (::ftruncate(file.number(), 0) != 0 || !write_record(file, 0) || !file.sync()) {
    const int error_number = errno;
    ::unlink(path_.c_str());
    fail_to_lock(error_number);
  }
  // Of rivals that no flock has kept apart, the last to write wins.
  if (flock_error != 0 || !is_new) std::this_thread::sleep_for(settings_.settle);
  if (!is_ours()) return false;
  if (flock_error == 0) flocked_file_ = std::move(file);
  return true;
}

/// A flock outlives its owner in any child that the owner forked. Throws unless that is why the file is locked.
void LockFile::remove_inherited_lock() {
  const auto record = read_record(path_);
  if (settled_liveness(record) != Liveness::dead) fail_in_use();
  std::this_thread::sleep_for(settings_.settle);  // or else a rival is taking over, and is about to sign
  if (!record || read_record(path_) != record) return;
  abandoned_ = activity_in(*record);
  ::unlink(path_.c_str());
}

/// Waits for a holder that is on its way out. One whose parent has just been killed may not know it yet.
Liveness LockFile::settled_liveness(const std::optional<std::string>& record) const {
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    const Liveness holder = holder_liveness(record);
    if (holder == Liveness::dead || holder == Liveness::unknown) return holder;
    const auto patience = holder == Liveness::dying ? settings_.death : settings_.settle;
    if (std::chrono::steady_clock::now() - start >= patience) return Liveness::alive;
    std::this_thread::sleep_for(settings_.settle / looks_per_watch);
  }
}

/// Throws if the holder lives. Returns false if the file has gone.
bool LockFile::is_abandoned() {
  const auto record = read_record(path_);
  if (!record) return false;
  const Liveness holder = settled_liveness(record);
  if (holder == Liveness::alive) fail_in_use();
  if (holder == Liveness::dead) {
    // It may have ended in good order while we waited.
    if (!read_record(path_)) return false;
    abandoned_ = activity_in(*record);
    return true;
  }

  for (int look = 0; look < looks_per_watch; ++look) {
    std::this_thread::sleep_for(settings_.watch / looks_per_watch);
    const auto latest = read_record(path_);
    if (!latest) return false;
    if (latest != record) fail_in_use();
  }
  log_message(LogLevel::info, "core",
              detail::format("taking over '{}' from {}, which has shown no sign of life for {:g} s", folder_,
                             holder_name(record), std::chrono::duration<double>{settings_.watch}.count()));
  abandoned_ = activity_in(*record);
  return true;
}

bool LockFile::is_ours() const { return read_record(path_).value_or("").starts_with(signature_); }

bool LockFile::write_record(const Descriptor& file, std::uint64_t beat) const {
  // The padding covers a longer line that was there before.
  const std::string record =
      detail::format("{}beat {}{}{:80}\n", signature_, beat, activity_label, to_string(current_activity()));
  return file.write_at(0, std::as_bytes(std::span{record}));
}

/// Returns false if the lock is another's now.
bool LockFile::beat(std::uint64_t count) const {
  // A cloud drive sends a file on when it is closed. A beat that fails is made good by the next.
  const std::string record = read_record(path_).value_or("");
  if (record.starts_with(signature_)) {
    write_record(Descriptor{path_, O_WRONLY}, count);
  } else if (parse_process_record(record)) {
    log_message(LogLevel::warn, "core",
                detail::format("the folder '{}' has been taken over by {}; stop one of the two runs", folder_,
                               holder_name(record)));
    return false;
  }
  return true;
}

void LockFile::beat_until_stopped(Heartbeat& heartbeat) const {
  std::unique_lock lock{heartbeat.mutex};
  std::uint64_t count = 0;
  // The first beats come sooner, so that a run which dies young is not still said to be preparing.
  const auto pause = [&] { return settings_.heartbeat / (count < 3 ? 4 : 1); };
  while (!heartbeat.wake.wait_for(lock, pause(), [&] { return heartbeat.stopped; })) {
    try {
      if (!beat(++count)) return;
    } catch (const std::bad_alloc&) {
      continue;  // the thread that does the work will report it
    }
  }
}

void LockFile::fail_in_use() const {
  fail<OutputError>("the folder '{}' is in use by {}; wait for it to finish, or choose another folder", folder_,
                    holder_name(read_record(path_)));
}

void LockFile::fail_to_lock(int error_number) const {
  fail<OutputError>("cannot lock the folder '{}': {}", folder_, write_failure_text(error_number));
}

}  // namespace detail

bool is_folder_locked(const std::filesystem::path& folder) { return detail::has_live_holder(folder); }

struct FolderLock::State : detail::LockFile {
  using LockFile::LockFile;
};

FolderLock::FolderLock(const std::filesystem::path& folder) {
  make_folder(folder);
  state_ = std::make_unique<State>(folder);
}

FolderLock::~FolderLock() = default;

const std::optional<std::string>& FolderLock::abandoned() const noexcept { return state_->abandoned(); }

}  // namespace renshu
