#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <renshu/vision/image.hpp>
#include <renshu/vision/mask.hpp>

#include "vision/image/raster.hpp"

// Every decoder throws UnusableFile, and prints nothing.
namespace renshu::detail {

/// What an image is decoded for.
enum class Decoding : std::uint8_t {
  colors,  ///< Red, green and blue.
  labels,  ///< A PNG keeps its palette indices or grey levels, in one channel, or in two for 16 bits, high byte first.
  check,   ///< Only to find damage: the pixels may be fewer, and are not turned.
};

/// A file's bytes, and its size as stored, which is known to be within the limit.
struct EncodedImage {
  std::string_view bytes;
  const std::filesystem::path& name;
  Size2d size;

  /// Throws the error for what a codec has found.
  [[noreturn]] void fail_as_damaged(std::string_view finding) const;
  /// Throws unless a codec has found the same size.
  void check_size(Size2d found) const;
};

struct DecodedImage {
  Raster pixels;
  std::vector<Color> palette{};  ///< Set if the pixels are its indices.
  ImageInfo info{};
};

Raster decode_jpeg(const EncodedImage& file, Decoding purpose);
DecodedImage decode_png(const EncodedImage& file, Decoding purpose);

/// Whether a sound image is more transparent in some places than in others. Decoding drops that.
bool has_uneven_alpha(std::string_view bytes, ImageFormat kind);

/// Decodes any of the formats, upright.
DecodedImage decode(std::string_view bytes, const std::filesystem::path& name, Decoding purpose);

}  // namespace renshu::detail
