// Size and orientation, from a walk over a file's segments that skips the pixels. The codecs' own interfaces cannot do
// that: PNG and WebP may keep their EXIF data behind the pixels.

#include "vision/image/header.hpp"

#include <array>
#include <optional>
#include <utility>

#include <webp/decode.h>

#include "core/format.hpp"
#include "core/function_ref.hpp"
#include "core/input_file.hpp"
#include "data/table/problems.hpp"
#include "io/file_kind.hpp"
#include "io/readable_text.hpp"
#include "vision/image/orientation.hpp"

namespace renshu {
namespace detail {
namespace {

using namespace std::string_view_literals;

constexpr std::int64_t most_segments = 1'000'000;
constexpr std::int64_t most_exif_bytes = 1 << 20;

std::int64_t big_endian(std::string_view bytes) {
  std::int64_t value = 0;
  for (const char byte : bytes) value = value * 256 + static_cast<unsigned char>(byte);
  return value;
}

std::int64_t little_endian(std::string_view bytes) { return big_endian(std::string{bytes.rbegin(), bytes.rend()}); }

std::optional<ImageFormat> format_of(std::string_view start) {
  if (start.starts_with("\xff\xd8\xff")) return ImageFormat::jpeg;
  if (start.starts_with("\x89PNG\r\n\x1a\n")) return ImageFormat::png;
  if (start.starts_with("RIFF") && start.size() >= 12 && start.substr(8, 4) == "WEBP") return ImageFormat::webp;
  return std::nullopt;
}

/// The name of an image's format that is not read, or nothing.
std::string_view foreign_format_of(std::string_view start) {
  struct Signature {
    std::size_t offset;
    std::string_view bytes;
    std::string_view format;
  };
  constexpr auto signatures = std::to_array<Signature>({{0, "GIF8", "GIF"},
                                                        {0, "BM", "BMP"},
                                                        {0, "II*\0"sv, "TIFF"},
                                                        {0, "MM\0*"sv, "TIFF"},
                                                        {4, "ftypavi", "AVIF"},
                                                        {4, "ftyphei", "HEIC"},
                                                        {4, "ftypmif", "HEIC"}});
  for (const auto& [offset, bytes, name] : signatures) {
    if (start.size() > offset && start.substr(offset).starts_with(bytes)) return name;
  }
  return {};
}

std::string why_not_an_image(std::string_view start) {
  if (start.empty()) return "the file is empty";
  if (file_kind(start) == FileKind::lfs_pointer) return "it is a Git LFS pointer; fetch the image with 'git lfs pull'";
  if (file_kind(start) == FileKind::html) return "it is an HTML page; if a download left it, download it again";
  if (const std::string_view foreign = foreign_format_of(start); !foreign.empty()) {
    return detail::format("its format is {}, which is not read; convert it to JPEG, PNG or WebP", foreign);
  }
  return "it is not a JPEG, PNG or WebP image";
}

class HeaderReader {
 public:
  /// Gives the bytes at an offset, up to a count.
  using Read = FunctionRef<std::string(std::int64_t, std::size_t)>;

  HeaderReader(Read read, std::int64_t size, const std::filesystem::path& name)
      : read_(read), size_(size), name_(name) {}

  ImageInfo info() {
    const std::string start = read_(0, 256);
    const std::optional<ImageFormat> kind = format_of(start);
    if (kind == ImageFormat::jpeg) {
      walk_jpeg();
    } else if (kind == ImageFormat::png) {
      walk_png();
    } else if (kind == ImageFormat::webp) {
      walk_webp(start);
    } else {
      refuse(why_not_an_image(start));
    }
    if (info_.size.height == 0 || info_.size.width == 0) refuse("the image is damaged: it does not say its size");
    info_.size = turned(info_.size, info_.orientation);
    if (!is_image_size(info_.size)) {
      refuse(detail::format("the image is {} pixels, and the limit is {} in all and {} a side; shrink it or cut it up",
                            size_text(info_.size), with_commas(max_image_pixels), with_commas(max_image_side)));
    }
    return info_;
  }

 private:
  [[noreturn]] void refuse(std::string cause) const { throw UnusableFile{name_, 0, std::move(cause)}; }

  std::string bytes_at(std::int64_t offset, std::int64_t count) {
    if (++reads_ > most_segments) refuse(detail::format("the image has over {} segments", with_commas(most_segments)));
    std::string bytes = offset > size_ ? std::string{} : read_(offset, static_cast<std::size_t>(count));
    if (std::ssize(bytes) < count) refuse(image_cut_short);
    return bytes;
  }

  void take_exif(std::int64_t offset, std::int64_t count) {
    if (!std::exchange(has_exif_, true)) {
      info_.orientation = exif_orientation(bytes_at(offset, std::min(count, most_exif_bytes)));
    }
  }

  void walk_jpeg() {
    constexpr int start_of_scan = 0xda;
    constexpr int exif_segment = 0xe1;
    info_.format = ImageFormat::jpeg;
    for (std::int64_t at = 2;;) {
      const std::string head = bytes_at(at, 4);
      const int marker = static_cast<unsigned char>(head[1]);
      // Cameras leave stray bytes between segments, and some markers have no length.
      if (head[0] != '\xff' || marker <= 1 || marker == 0xff || (marker >= 0xd0 && marker <= 0xd9)) {
        ++at;
        continue;
      }
      if (marker == start_of_scan) return;
      const std::int64_t length = big_endian(head.substr(2));
      const bool is_frame = marker >= 0xc0 && marker <= 0xcf && marker != 0xc4 && marker != 0xc8 && marker != 0xcc;
      if (is_frame) info_.size = {big_endian(bytes_at(at + 5, 2)), big_endian(bytes_at(at + 7, 2))};
      if (marker == exif_segment && length > 8 && bytes_at(at + 4, 5) == "Exif\0"sv) take_exif(at + 10, length - 8);
      at += 2 + length;
    }
  }

  void walk_png() {
    info_.format = ImageFormat::png;
    for (std::int64_t at = 8;;) {
      const std::string head = bytes_at(at, 12);
      const std::int64_t length = big_endian(head.substr(0, 4));
      const std::string type = head.substr(4, 4);
      if (type == "IEND") return;
      if (type == "IHDR") info_.size = {big_endian(bytes_at(at + 12, 4)), big_endian(head.substr(8))};
      if (type == "eXIf") take_exif(at + 8, length);
      at += 12 + length;
    }
  }

  void walk_webp(std::string_view start) {
    info_.format = ImageFormat::webp;
    const std::int64_t end = 8 + little_endian(start.substr(4, 4));
    if (end > size_) refuse(image_cut_short);
    int width = 0;
    int height = 0;
    if (WebPGetInfo(reinterpret_cast<const std::uint8_t*>(start.data()), start.size(), &width, &height) != 0) {
      info_.size = {height, width};
    }
    for (std::int64_t at = 12; at + 8 <= end;) {
      const std::string head = bytes_at(at, 8);
      const std::int64_t length = little_endian(head.substr(4));
      if (head.starts_with("ANIM")) refuse("it is an animation; save one frame of it as an image");
      if (head.starts_with("EXIF")) take_exif(at + 8, length);
      at += 8 + length + length % 2;
    }
  }

  Read read_;
  std::int64_t size_;
  const std::filesystem::path& name_;
  ImageInfo info_;
  bool has_exif_ = false;
  std::int64_t reads_ = 0;
};

}  // namespace

FileContent content_of(std::string_view first_bytes) {
  if (format_of(first_bytes)) return FileContent::image;
  return foreign_format_of(first_bytes).empty() ? FileContent::other : FileContent::foreign_image;
}

ImageInfo image_info(std::string_view bytes, const std::filesystem::path& name) {
  const auto read = [&](std::int64_t offset, std::size_t count) {
    return std::string{bytes.substr(static_cast<std::size_t>(offset), count)};
  };
  return HeaderReader{read, std::ssize(bytes), name}.info();
}

}  // namespace detail

ImageInfo read_image_info(const std::filesystem::path& file) {
  const detail::InputFile input{file};
  const auto read = [&](std::int64_t offset, std::size_t count) { return input.text_at(offset, count); };
  return detail::HeaderReader{read, input.size(), file}.info();
}

}  // namespace renshu
