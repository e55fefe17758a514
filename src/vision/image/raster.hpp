#pragma once

#include <cstdint>
#include <span>

#include <renshu/ops/window.hpp>
#include <renshu/tensor/tensor.hpp>

namespace renshu::detail {

/// The longest side of an image, which is libpng's limit.
inline constexpr std::int64_t max_image_side = 1'000'000;

/// Whether an image may be that large, and has pixels.
bool is_image_size(Size2d size) noexcept;

/// Throws ArgumentError unless `is_image_size`. `what` names the size in the message.
void check_image_size(Size2d size, std::string_view what);

/// As people give it: "640x480", with the width first.
std::string size_text(Size2d size);

/// Bytes in rows of pixels, with the channels of each side by side. It shares them with a tensor.
class Raster {
 public:
  /// Unset pixels.
  Raster(Size2d size, std::int64_t channels);
  /// The pixels of an image, to be read. Throws if it is none.
  static Raster of_image(const Tensor& image);
  /// The labels of a mask, to be read. Throws if it is none.
  static Raster of_mask(const Tensor& mask);

  Size2d size() const noexcept { return size_; }
  std::int64_t channels() const noexcept { return channels_; }
  std::int64_t row_bytes() const noexcept { return size_.width * channels_; }
  std::uint8_t* row(std::int64_t y) const noexcept { return data_ + y * row_bytes(); }
  std::span<std::uint8_t> bytes() const noexcept { return {data_, row(size_.height)}; }

  /// As [channels, height, width].
  Tensor image() const;
  /// As [height, width], if it has one channel.
  Tensor mask() const;

 private:
  explicit Raster(const Tensor& pixels);

  Tensor pixels_;
  Size2d size_;
  std::int64_t channels_;
  std::uint8_t* data_;
};

/// Throws ShapeError unless an image and its mask have one size.
void check_same_size(const Raster& image, const Raster& mask);

}  // namespace renshu::detail
