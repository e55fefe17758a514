// Preloaded into the program, it turns calls into named events, such as "write snapshot" or "product 20 64 16", and
// does something at one of them. The environment says what:
//
//   FAULT_EVENT, FAULT_COUNT   the event is the COUNTth whose name contains that text
//   FAULT_ACTION               "fail ERRNO", "exit STATUS", "hold" for good, or "await" an interruption
//   FAULT_NOTE                 a file that gets the process's id and the event's name when it comes
//   FAULT_BARE                 if set, the file system has no links, locks, modes or fsync of folders
//   FAULT_FREE                 if set, the bytes that the disk says are free; it is local unless it is bare
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <renshu/core/files.hpp>
#include <renshu/core/interruption.hpp>

#include "core/front/folders.hpp"

namespace {

namespace fs = std::filesystem;

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

template <class Function>
Function* real(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

int refuse(int error_number) {
  errno = error_number;
  return -1;
}

bool is_bare() { return !setting("FAULT_BARE").empty(); }

/// Returns whether the call is to fail, having set `errno`.
bool happen(const std::string& event) {
  static std::atomic<int> count = 0;
  const std::string action = setting("FAULT_ACTION");
  if (action.empty() || event.find(setting("FAULT_EVENT")) == std::string::npos) return false;
  if (++count != std::stoi(setting("FAULT_COUNT"))) return false;

  std::ofstream{setting("FAULT_NOTE")} << ::getpid() << ' ' << event << '\n';
  if (action.starts_with("exit")) std::exit(std::stoi(action.substr(4)));
  if (action.starts_with("fail")) return refuse(std::stoi(action.substr(4))) != 0;
  while (action == "hold" || !renshu::interruption_requested()) ::usleep(1000);
  return false;
}

/// What a descriptor is open on: "snapshot" or "file" under a temporary name, or nothing that is of interest.
std::string kind_of(int descriptor, std::string_view first_bytes = {}) {
  const fs::path link = "/proc/self/fd/" + std::to_string(descriptor);
  std::error_code ignored;
  if (!renshu::is_temporary_file(fs::read_symlink(link, ignored))) return "";
  std::array<char, 2> start{};
  std::ifstream{link}.read(start.data(), start.size());
  return first_bytes.starts_with("PK") || start == std::array{'P', 'K'} ? "snapshot" : "file";
}

bool is_lock_command(int command) {
  return command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK || command == F_OFD_SETLKW;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones
extern "C" {

ssize_t pread(int descriptor, void* buffer, size_t size, off_t offset) {
  return happen("read") ? -1 : real(pread, "pread")(descriptor, buffer, size, offset);
}

ssize_t pwrite(int descriptor, const void* bytes, size_t size, off_t offset) {
  const std::string kind = kind_of(descriptor, {static_cast<const char*>(bytes), offset == 0 ? size : 0});
  if (!kind.empty() && happen("save: write " + kind)) return -1;
  return real(pwrite, "pwrite")(descriptor, bytes, size, offset);
}

int fsync(int descriptor) {
  if (struct stat status{}; is_bare() && ::fstat(descriptor, &status) == 0 && S_ISDIR(status.st_mode)) {
    return refuse(EIO);
  }
  const std::string kind = kind_of(descriptor);
  return !kind.empty() && happen("save: sync " + kind) ? -1 : real(fsync, "fsync")(descriptor);
}

int rename(const char* from, const char* to) noexcept {
  return happen("save: rename " + fs::path{to}.filename().string()) ? -1 : real(rename, "rename")(from, to);
}

int remove(const char* path) noexcept {
  return happen("remove " + fs::path{path}.filename().string()) ? -1 : real(remove, "remove")(path);
}

int dnnl_sgemm(char transpose_a, char transpose_b, std::int64_t rows, std::int64_t columns, std::int64_t depth,
               float alpha, const float* a, std::int64_t lda, const float* b, std::int64_t ldb, float beta, float* c,
               std::int64_t ldc) {
  happen("product " + std::to_string(rows) + ' ' + std::to_string(columns) + ' ' + std::to_string(depth));
  return real(dnnl_sgemm, "dnnl_sgemm")(transpose_a, transpose_b, rows, columns, depth, alpha, a, lda, b, ldb, beta, c,
                                        ldc);
}

int statfs(const char* path, struct statfs* disk) noexcept {
  const int result = real(statfs, "statfs")(path, disk);
  if (result != 0 || setting("FAULT_FREE").empty()) return result;
  disk->f_type = is_bare() ? FUSE_SUPER_MAGIC : EXT4_SUPER_MAGIC;
  disk->f_frsize = 1;
  disk->f_blocks = 1'000'000'000;
  disk->f_bfree = disk->f_bavail = std::stoul(setting("FAULT_FREE"));
  return 0;
}

int link(const char* from, const char* to) noexcept { return is_bare() ? refuse(EPERM) : real(link, "link")(from, to); }

int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) noexcept {
  return is_bare() ? refuse(EPERM) : real(linkat, "linkat")(from_folder, from, to_folder, to, flags);
}

int symlink(const char* target, const char* path) noexcept {
  return is_bare() ? refuse(ENOTSUP) : real(symlink, "symlink")(target, path);
}

int symlinkat(const char* target, int folder, const char* path) noexcept {
  return is_bare() ? refuse(ENOTSUP) : real(symlinkat, "symlinkat")(target, folder, path);
}

int fchmod(int descriptor, mode_t mode) noexcept {
  return is_bare() ? refuse(EPERM) : real(fchmod, "fchmod")(descriptor, mode);
}

int flock(int descriptor, int operation) noexcept {
  return is_bare() ? refuse(ENOSYS) : real(flock, "flock")(descriptor, operation);
}

int fcntl(int descriptor, int command, ...) {
  va_list rest;
  va_start(rest, command);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  return is_lock_command(command) && is_bare() ? refuse(ENOLCK) : real(fcntl, "fcntl")(descriptor, command, argument);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
