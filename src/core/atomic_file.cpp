#include "core/atomic_file.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <random>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <renshu/core/files.hpp>

#include "core/format.hpp"
#include "core/front/folders.hpp"
#include "core/write_failure.hpp"

namespace renshu {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t gathered_bytes = std::size_t{1} << 18U;

// The name owes nothing to the target's, so it is never too long and never matches a pattern meant for the target.
constexpr std::string_view temporary_prefix = ".renshu-";
constexpr std::string_view temporary_suffix = ".tmp";
constexpr std::size_t temporary_digits = 16;

fs::path folder_of(const fs::path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

fs::path after_link(const fs::path& path) {
  std::error_code error;
  if (!fs::is_symlink(path, error)) return path;
  const fs::path target = fs::canonical(path, error);
  return error ? path : target;
}

}  // namespace

bool is_temporary_file(const fs::path& path) {
  const std::string name = path.filename().string();
  const std::size_t suffix_start = temporary_prefix.size() + temporary_digits;
  return name.starts_with(temporary_prefix) &&
         name.find_first_not_of("0123456789abcdef", temporary_prefix.size()) == suffix_start &&
         name.substr(suffix_start) == temporary_suffix;
}

namespace detail {

std::string temporary_name() {
  std::random_device entropy;
  return format("{}{:08x}{:08x}{}", temporary_prefix, entropy(), entropy(), temporary_suffix);
}

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)), target_(after_link(path_)) {
  struct stat old{};
  const bool replaces = ::stat(target_.c_str(), &old) == 0;
  if (!target_.has_filename() || (replaces && S_ISDIR(old.st_mode))) {
    fail<OutputError>("cannot write '{}': it names a folder, not a file", path_);
  }
  if (replaces && !S_ISREG(old.st_mode)) {
    fail<OutputError>("cannot write '{}': it is a pipe or a device, not a file", path_);
  }

  std::error_code error;
  fs::create_directories(folder_of(target_), error);
  if (error) fail_to_write(error.value());
  temporary_ = folder_of(target_) / temporary_name();
  file_ = Descriptor{temporary_, O_WRONLY | O_CREAT | O_EXCL};
  if (!file_.is_open()) fail_to_write(errno);
  if (replaces) ::fchmod(file_.number(), old.st_mode & 0777U);  // a private file stays private, where modes exist
}

AtomicFile::~AtomicFile() {
  file_.close();
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  // A zip writer goes back to each member's header, which is usually still waiting here.
  const bool is_within = position_ >= pending_offset_ && position_ <= pending_offset_ + std::ssize(pending_);
  if (!is_within || static_cast<std::size_t>(position_ - pending_offset_) + bytes.size() > gathered_bytes) {
    flush();
    pending_offset_ = position_;
  }
  if (bytes.size() > gathered_bytes) {
    write_through(bytes);
  } else {
    const std::int64_t start = position_ - pending_offset_;
    const auto overlap = std::min(bytes.size(), pending_.size() - static_cast<std::size_t>(start));
    std::ranges::copy(bytes.first(overlap), pending_.begin() + start);
    pending_.insert(pending_.end(), bytes.begin() + static_cast<std::ptrdiff_t>(overlap), bytes.end());
  }
  position_ += std::ssize(bytes);
}

void AtomicFile::commit() {
  flush();
  if (!file_.sync() || !file_.close() || std::rename(temporary_.c_str(), target_.c_str()) != 0) fail_to_write(errno);
  temporary_.clear();
  // This only hastens the new name to the disk, and cloud drives refuse it in many ways, so no result is an error.
  if (const Descriptor folder{folder_of(target_), O_RDONLY | O_DIRECTORY}; folder.is_open()) folder.sync();
}

void AtomicFile::flush() {
  write_through(pending_);
  pending_.clear();
}

void AtomicFile::write_through(std::span<const std::byte> bytes) {
  if (!file_.write_at(pending_offset_, bytes)) fail_to_write(errno);
  pending_offset_ += std::ssize(bytes);
}

void AtomicFile::fail_to_write(int error_number) const {
  fail<OutputError>("cannot write '{}': {}", path_, write_failure_text(error_number));
}

}  // namespace detail
}  // namespace renshu
