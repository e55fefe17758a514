#include <algorithm>
#include <array>
#include <cerrno>

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <renshu/core/files.hpp>
#include <renshu/core/log.hpp>

#include "core/format.hpp"
#include "core/front/bytes.hpp"
#include "core/system.hpp"
#include "core/write_failure.hpp"

// What can go wrong with a disk: foreseeing it, and putting it in words.
namespace renshu {
namespace {

namespace fs = std::filesystem;

// Others, such as network drives, may make their free space up.
constexpr std::array<std::uint32_t, 8> local_file_systems{EXT4_SUPER_MAGIC,  XFS_SUPER_MAGIC,  BTRFS_SUPER_MAGIC,
                                                          F2FS_SUPER_MAGIC,  TMPFS_MAGIC,      OVERLAYFS_SUPER_MAGIC,
                                                          MSDOS_SUPER_MAGIC, EXFAT_SUPER_MAGIC};

void check_file_size(const fs::path& folder, std::int64_t bytes) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) != 0 || static_cast<rlim_t>(bytes) <= limit.rlim_cur) return;
  detail::fail<OutputError>("cannot write a file of {} in '{}': 'ulimit -f' allows {}; raise that limit",
                            describe_bytes(bytes), folder, describe_bytes(static_cast<std::int64_t>(limit.rlim_cur)));
}

void check_free_space(const fs::path& folder, std::int64_t bytes) {
  struct statfs disk{};
  if (::statfs(folder.c_str(), &disk) != 0 || disk.f_blocks == 0) return;
  const auto blocks = ::geteuid() == 0 ? std::max(disk.f_bfree, disk.f_bavail) : disk.f_bavail;
  const double free = static_cast<double>(blocks) * static_cast<double>(disk.f_frsize);
  if (static_cast<double>(bytes) <= free) return;
  const std::string lack = detail::format("'{}' needs {} more, and has {} free", folder, describe_bytes(bytes),
                                          describe_bytes(static_cast<std::int64_t>(free)));
  if (std::ranges::count(local_file_systems, static_cast<std::uint32_t>(disk.f_type)) > 0) {
    detail::fail<OutputError>("the disk is too full: {}; free some space, or choose another folder", lack);
  }
  log_message(LogLevel::warn, "core",
              detail::format("the disk may be too full: {}; going on, since such drives can misreport that", lack));
}

std::pair<std::string_view, std::string_view> cause_and_cure(int error_number) {
  switch (error_number) {
    case ENOSPC:
      return {"the disk is full", "free some space"};
    case EDQUOT:
      return {"your disk quota is used up", "remove some of your files"};
    case EROFS:
      return {"the file system is read-only", "mount it for writing"};
    case EACCES:
    case EPERM:
      return {"you may not write there", "change the folder's permissions"};
    case EFBIG:
      return {"it is larger than 'ulimit -f' or the file system allows", "raise the limit"};
    default:
      return {};
  }
}

}  // namespace

void check_room(const fs::path& folder, const Room& room) {
  if (::faccessat(AT_FDCWD, folder.c_str(), W_OK | X_OK, AT_EACCESS) != 0 && (errno == EACCES || errno == EROFS)) {
    detail::fail<OutputError>("cannot write in '{}': {}", folder, detail::write_failure_text(errno));
  }
  check_file_size(folder, room.largest_file);
  check_free_space(folder, room.bytes);
}

std::string detail::write_failure_text(int error_number) {
  const auto [cause, cure] = cause_and_cure(error_number);
  if (cause.empty()) return error_text(error_number);
  return detail::format("{} ({}); {}, or choose another folder", cause, error_text(error_number), cure);
}

}  // namespace renshu
