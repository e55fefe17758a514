#include <cerrno>

#include <fcntl.h>
#include <unistd.h>

#include <renshu/core/files.hpp>

#include "core/atomic_file.hpp"
#include "core/format.hpp"
#include "core/front/folders.hpp"
#include "core/input_file.hpp"
#include "core/write_failure.hpp"

namespace renshu {

std::string read_file(const std::filesystem::path& path, std::int64_t max_bytes) {
  const detail::Descriptor file{path, O_RDONLY};
  if (!file.is_open()) detail::fail_to_read(path, errno);
  const auto check_size = [&](std::int64_t bytes) {
    if (bytes > max_bytes) detail::fail<InputError>("'{}' is larger than the limit of {} bytes", path, max_bytes);
  };

  // The size is only a hint, since a pipe has none.
  std::string contents;
  std::error_code no_size;
  if (const auto size = std::filesystem::file_size(path, no_size); !no_size) {
    check_size(static_cast<std::int64_t>(size));
    contents.reserve(size);
  }
  std::string chunk(std::size_t{1} << 16U, '\0');
  while (const auto count = ::read(file.number(), chunk.data(), chunk.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) detail::fail_to_read(path, errno);
    check_size(std::ssize(contents) + count);
    contents.append(chunk, 0, static_cast<std::size_t>(count));
  }
  return contents;
}

void write_file(const std::filesystem::path& path, std::string_view contents) {
  detail::AtomicFile file{path};
  file.write(contents);
  file.commit();
}

void make_folder(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error)
    detail::fail<OutputError>("cannot make the folder '{}': {}", path, detail::write_failure_text(error.value()));
}

}  // namespace renshu
