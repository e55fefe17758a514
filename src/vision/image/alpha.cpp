#include <memory>
#include <optional>

#include <png.h>
#include <webp/decode.h>

#include "vision/image/codecs.hpp"

namespace renshu::detail {
namespace {

constexpr std::int64_t rgba_channels = 4;

std::optional<Raster> png_with_alpha(std::string_view bytes) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  const std::unique_ptr<png_image, void (*)(png_imagep)> owner{&image, png_image_free};
  if (png_image_begin_read_from_memory(&image, bytes.data(), bytes.size()) == 0) return std::nullopt;
  if ((image.format & PNG_FORMAT_FLAG_ALPHA) == 0) return std::nullopt;
  image.format = PNG_FORMAT_RGBA;
  Raster pixels{{image.height, image.width}, rgba_channels};
  if (png_image_finish_read(&image, nullptr, pixels.row(0), 0, nullptr) == 0) return std::nullopt;
  return pixels;
}

std::optional<Raster> webp_with_alpha(std::string_view bytes) {
  const auto* data = reinterpret_cast<const std::uint8_t*>(bytes.data());
  WebPBitstreamFeatures features{};
  if (WebPGetFeatures(data, bytes.size(), &features) != VP8_STATUS_OK || features.has_alpha == 0) return std::nullopt;
  Raster pixels{{features.height, features.width}, rgba_channels};
  const auto stride = static_cast<int>(pixels.row_bytes());
  if (WebPDecodeRGBAInto(data, bytes.size(), pixels.row(0), pixels.bytes().size(), stride) == nullptr) {
    return std::nullopt;
  }
  return pixels;
}

}  // namespace

bool has_uneven_alpha(std::string_view bytes, ImageFormat kind) {
  if (kind == ImageFormat::jpeg) return false;
  const std::optional<Raster> pixels = kind == ImageFormat::png ? png_with_alpha(bytes) : webp_with_alpha(bytes);
  if (!pixels) return false;
  const std::span<const std::uint8_t> levels = pixels->bytes();
  for (std::int64_t alpha = rgba_channels - 1; alpha < std::ssize(levels); alpha += rgba_channels) {
    if (levels[alpha] != levels[rgba_channels - 1]) return true;
  }
  return false;
}

}  // namespace renshu::detail
