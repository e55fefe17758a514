#include "vision/image/raster.hpp"

#include <renshu/tensor/creation.hpp>
#include <renshu/vision/image.hpp>

#include "core/format.hpp"
#include "io/readable_text.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu::detail {
namespace {

Tensor unset_pixels(Size2d size, std::int64_t channels) {
  check_image_size(size, "the size of an image");
  return empty({size.height, size.width, channels}, DType::u8, Device::cpu());
}

// Not `mutable_values`, which would count as a write to a caller's tensor.
std::uint8_t* first_byte(const Tensor& pixels) {
  const Elements& elements = elements_of(pixels);
  return reinterpret_cast<std::uint8_t*>(elements.storage->data()) + elements.offset;
}

}  // namespace

bool is_image_size(Size2d size) noexcept {
  const auto fits = [](std::int64_t side) { return side > 0 && side <= max_image_side; };
  return fits(size.height) && fits(size.width) && size.height * size.width <= max_image_pixels;
}

void check_image_size(Size2d size, std::string_view what) {
  if (is_image_size(size)) return;
  fail<ArgumentError>("{} must be from 1 to {} pixels a side, and at most {} in all, but it is {}", what,
                      with_commas(max_image_side), with_commas(max_image_pixels), size_text(size));
}

std::string size_text(Size2d size) { return detail::format("{}x{}", size.width, size.height); }

Raster::Raster(const Tensor& pixels)
    : pixels_(pixels), size_(pixels.size(0), pixels.size(1)), channels_(pixels.size(2)), data_(first_byte(pixels)) {}

Raster::Raster(Size2d size, std::int64_t channels) : Raster(unset_pixels(size, channels)) {}

Raster Raster::of_image(const Tensor& image) {
  if (image.rank() != 3 || (image.size(0) != 1 && image.size(0) != 3) || image.numel() == 0) {
    fail<ShapeError>("an image must be [3, height, width] or [1, height, width], but this is {}", describe(image));
  }
  if (image.dtype() != DType::u8) fail<DTypeError>("an image must be u8, but this is {}", describe(image));
  return Raster{image.to(Device::cpu()).permute({1, 2, 0}).contiguous()};
}

Raster Raster::of_mask(const Tensor& mask) {
  if (mask.rank() != 2 || mask.numel() == 0) {
    fail<ShapeError>("a mask must be [height, width], but this is {}", describe(mask));
  }
  if (is_floating(mask.dtype())) fail<DTypeError>("a mask must hold integers, but this is {}", describe(mask));
  if (element_size(mask.dtype()) > 1) {
    for (const std::int64_t label : mask.to_vector<std::int64_t>()) {
      if (label < 0 || label > 255) fail<ArgumentError>("a mask holds labels from 0 to 255, but this has {}", label);
    }
  }
  return Raster{mask.to(Device::cpu()).to(DType::u8).contiguous().unsqueeze(2)};
}

Tensor Raster::image() const { return pixels_.permute({2, 0, 1}); }

Tensor Raster::mask() const { return pixels_.squeeze(2); }

void check_same_size(const Raster& image, const Raster& mask) {
  if (image.size() == mask.size()) return;
  fail<ShapeError>("the image is {} pixels, but its mask is {}", size_text(image.size()), size_text(mask.size()));
}

}  // namespace renshu::detail
