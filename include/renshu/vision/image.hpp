#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <renshu/ops/window.hpp>
#include <renshu/tensor/tensor.hpp>

// An image is a u8 tensor [3, height, width] of red, green and blue, on the CPU. Those that Renshu makes lie
// channels-last in memory, and one that lies so is not copied. Where a function takes an image, [1, height, width] is a
// grey one. The functions that encode or write one also take real numbers from 0 to 1, and clamp those beyond.
namespace renshu {

/// The most pixels in an image that is read or made: 16,384 squared. A larger file is refused before it is decoded.
inline constexpr std::int64_t max_image_pixels = std::int64_t{1} << 28;

/// The kinds of image file. A file's content tells which it is, never its name.
enum class ImageFormat : std::uint8_t { jpeg, png, webp };

/// What an image file says of itself.
struct ImageInfo {
  ImageFormat format = ImageFormat::jpeg;  ///< Its kind.
  Size2d size{};                           ///< When it stands upright, as `read_image` gives it.
  int orientation = 1;                     ///< EXIF's number for how it is stored: 1 is upright, 5 to 8 on its side.
};

/// Reads a JPEG, PNG or WebP file, and turns it upright as its EXIF data says. Alpha is dropped, and 16 bits become 8.
/// Throws InputError if the file is damaged, cut short or too large.
RENSHU_API Tensor read_image(const std::filesystem::path& file);
/// The same for bytes in memory. `name` stands in messages.
RENSHU_API Tensor decode_image(std::string_view bytes, const std::filesystem::path& name = "the image");

/// Looks at a file without decoding its pixels. Throws InputError.
RENSHU_API ImageInfo read_image_info(const std::filesystem::path& file);

/// An image as the bytes of a PNG file.
RENSHU_API std::string encode_png(const Tensor& image);
/// An image as the bytes of a JPEG file, of a quality from 1 to 100.
RENSHU_API std::string encode_jpeg(const Tensor& image, int quality = 90);
/// Writes an image atomically, in the format of the file's suffix: .png, .jpg or .jpeg. Throws OutputError.
RENSHU_API void write_image(const std::filesystem::path& file, const Tensor& image);

/// The files in a folder and below it that have the suffix of an image, in any case, sorted by path. Hidden files and
/// folders are passed over. Throws InputError if the folder cannot be read.
RENSHU_API std::vector<std::filesystem::path> list_images(const std::filesystem::path& folder);

}  // namespace renshu
