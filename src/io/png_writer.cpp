#include "io/png_writer.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include <png.h>

#include <renshu/core/log.hpp>

#include "core/format.hpp"
#include "io/front/pixel_levels.hpp"

namespace renshu::detail {
namespace {

constexpr std::int64_t longest_side = 8192;

/// How a batch is laid out: row by row, in a grid that is about square.
struct Grid {
  explicit Grid(const Tensor& image)
      : count(image.rank() == 4 ? image.size(0) : 1),
        channels(image.rank() > 2 ? image.size(-3) : 1),
        tile_height(image.size(-2)),
        tile_width(image.size(-1)),
        columns(static_cast<std::int64_t>(std::ceil(std::sqrt(static_cast<double>(count))))) {}

  std::int64_t height() const { return (count + columns - 1) / columns * tile_height; }
  std::int64_t width() const { return columns * tile_width; }

  std::int64_t count;
  std::int64_t channels;
  std::int64_t tile_height;
  std::int64_t tile_width;
  std::int64_t columns;
};

std::vector<std::uint8_t> pixels_of(const Tensor& image, const Grid& grid) {
  const Tensor numbers = image.dtype() == DType::boolean ? image.to(DType::f32) : image;
  const auto values = pixel_levels(numbers).to_vector<std::uint8_t>();
  std::vector<std::uint8_t> pixels(static_cast<std::size_t>(grid.height() * grid.width() * grid.channels));
  auto value = values.begin();
  for (std::int64_t plane = 0; plane < grid.count * grid.channels; ++plane) {
    const std::int64_t tile = plane / grid.channels;
    const std::int64_t top = tile / grid.columns * grid.tile_height;
    const std::int64_t left = tile % grid.columns * grid.tile_width;
    for (std::int64_t y = top; y < top + grid.tile_height; ++y) {
      for (std::int64_t x = left; x < left + grid.tile_width; ++x, ++value) {
        const std::int64_t place = ((y * grid.width() + x) * grid.channels) + (plane % grid.channels);
        pixels[static_cast<std::size_t>(place)] = *value;
      }
    }
  }
  return pixels;
}

png_uint_32 format_for(std::int64_t channels) {
  if (channels == 1) return PNG_FORMAT_GRAY;
  return channels == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_RGBA;
}

}  // namespace

std::string compress_png(std::span<const std::uint8_t> pixels, std::int64_t width, std::int64_t channels,
                         std::span<const std::uint8_t> palette) {
  // This interface of libpng prints nothing: it leaves an error or a warning in `message`.
  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  png.width = static_cast<png_uint_32>(width);
  png.height = static_cast<png_uint_32>(std::ssize(pixels) / (width * channels));
  png.format = palette.empty() ? format_for(channels) : PNG_FORMAT_RGB_COLORMAP;
  png.colormap_entries = static_cast<png_uint_32>(palette.size() / 3);
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(size, '\0');
  const bool is_written =
      png_image_write_to_memory(&png, bytes.data(), &size, 0, pixels.data(), 0, palette.data()) != 0;
  const char* message = png.message;
  if (!is_written) fail<Error>("libpng cannot encode an image: {}", message);
  if (png.warning_or_error != 0) log_message(LogLevel::warn, "io", detail::format("libpng: {}", message));
  bytes.resize(size);
  return bytes;
}

void check_image(std::string_view name, const Tensor& image) {
  const std::int64_t channels = image.rank() > 2 ? image.size(-3) : 1;
  if (image.rank() < 2 || image.rank() > 4 || image.numel() == 0 || channels == 2 || channels > 4) {
    fail<ShapeError>(
        "the image '{}' must have shape (H, W), (C, H, W) or (N, C, H, W), with 1, 3 or 4 channels, but has {}", name,
        image.shape());
  }
  if (image.dtype() == DType::i32 || image.dtype() == DType::i64) {
    fail<DTypeError>("the image '{}' must be u8, bool, or floating from 0 to 1, but is {}", name, image.dtype());
  }
  if (const Grid grid{image}; std::max(grid.height(), grid.width()) > longest_side) {
    fail<ShapeError>("the image '{}' would be {} by {} pixels, and the limit is {} a side", name, grid.width(),
                     grid.height(), longest_side);
  }
}

Png encode_png(std::string_view name, const Tensor& image) {
  check_image(name, image);
  const Grid grid{image};
  return {.height = static_cast<std::int32_t>(grid.height()),
          .width = static_cast<std::int32_t>(grid.width()),
          .channels = static_cast<std::int32_t>(grid.channels),
          .bytes = compress_png(pixels_of(image, grid), grid.width(), grid.channels)};
}

}  // namespace renshu::detail
