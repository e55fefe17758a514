#include <webp/decode.h>

#include <renshu/core/files.hpp>
#include <renshu/vision/image.hpp>

#include "core/format.hpp"
#include "data/table/cell_text.hpp"
#include "data/table/problems.hpp"
#include "io/front/pixel_levels.hpp"
#include "io/png_writer.hpp"
#include "vision/image/codecs.hpp"
#include "vision/image/header.hpp"
#include "vision/image/orientation.hpp"

namespace renshu {
namespace detail {
namespace {

Raster decode_webp(const EncodedImage& file) {
  Raster pixels{file.size, 3};
  if (WebPDecodeRGBInto(reinterpret_cast<const std::uint8_t*>(file.bytes.data()), file.bytes.size(), pixels.row(0),
                        pixels.bytes().size(), static_cast<int>(pixels.row_bytes())) == nullptr) {
    file.fail_as_damaged("its WebP data is not valid");
  }
  return pixels;
}

}  // namespace

void EncodedImage::fail_as_damaged(std::string_view finding) const {
  throw UnusableFile{name, 0, detail::format("the image cannot be decoded ({}); replace or remove it", finding)};
}

void EncodedImage::check_size(Size2d found) const {
  if (found != size) fail_as_damaged("it states two sizes");
}

DecodedImage decode(std::string_view bytes, const std::filesystem::path& name, Decoding purpose) {
  const ImageInfo info = image_info(bytes, name);
  const EncodedImage file{.bytes = bytes, .name = name, .size = turned(info.size, info.orientation)};
  DecodedImage image = [&] {
    if (info.format == ImageFormat::png) return decode_png(file, purpose);
    return DecodedImage{info.format == ImageFormat::jpeg ? decode_jpeg(file, purpose) : decode_webp(file)};
  }();
  if (purpose != Decoding::check) image.pixels = upright(image.pixels, info.orientation);
  image.info = info;
  return image;
}

}  // namespace detail

Tensor read_image(const std::filesystem::path& file) { return decode_image(read_file(file), file); }

Tensor decode_image(std::string_view bytes, const std::filesystem::path& name) {
  return detail::decode(bytes, name, detail::Decoding::colors).pixels.image();
}

std::string encode_png(const Tensor& image) {
  const detail::Raster pixels = detail::Raster::of_image(pixel_levels(image));
  return detail::compress_png(pixels.bytes(), pixels.size().width, pixels.channels());
}

void write_image(const std::filesystem::path& file, const Tensor& image) {
  const std::string suffix = detail::extension_of(file);
  if (suffix != ".png" && suffix != ".jpg" && suffix != ".jpeg") {
    detail::fail<ArgumentError>("cannot write the image '{}': its name must end in .png, .jpg or .jpeg", file);
  }
  write_file(file, suffix == ".png" ? encode_png(image) : encode_jpeg(image));
}

}  // namespace renshu
