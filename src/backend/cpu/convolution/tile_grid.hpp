#pragma once

#include <algorithm>
#include <cstdint>

#include "backend/image_kernel_types.hpp"

namespace renshu::backend::cpu {

/// Covers images with Winograd's tiles: squares of pixels that lie a dilation apart, and so share their windows'
/// pixels.
class TileGrid {
 public:
  /// Tiles of `side` x `side` over `target`, which is [batch, height, width, channels].
  TileGrid(const Shape& target, std::int64_t side, const Convolution& shape)
      : side_(side),
        down_step_(shape.down.dilation),
        across_step_(shape.across.dilation),
        down_(tiles_along(target[1], down_step_)),
        across_(tiles_along(target[2], across_step_)),
        count_(target[0] * down_ * across_) {}

  std::int64_t count() const { return count_; }

  /// Calls `body(place, offset)` for the pixels of a square of `side` x `side` in `images`, row by row, which starts
  /// `above` and `left` of a tile. Outside the image the offset is negative.
  template <class Body>
  void for_each_pixel(const Shape& images, std::int64_t tile, std::int64_t side, std::int64_t above, std::int64_t left,
                      const Body& body) const {
    const std::int64_t height = images[1];
    const std::int64_t width = images[2];
    const std::int64_t channels = images[3];
    const std::int64_t image = tile / across_ / down_;
    const std::int64_t top = start(tile / across_ % down_, down_step_) - above;
    const std::int64_t first = start(tile % across_, across_step_) - left;
    for (std::int64_t i = 0; i < side; ++i) {
      for (std::int64_t j = 0; j < side; ++j) {
        const std::int64_t y = top + i * down_step_;
        const std::int64_t x = first + j * across_step_;
        const bool is_inside = y >= 0 && y < height && x >= 0 && x < width;
        body(i * side + j, is_inside ? ((image * height + y) * width + x) * channels : -1);
      }
    }
  }

 private:
  std::int64_t tiles_along(std::int64_t size, std::int64_t step) const {
    return size / (side_ * step) * step + std::min(size % (side_ * step), step);
  }
  std::int64_t start(std::int64_t index, std::int64_t step) const { return index / step * side_ * step + index % step; }

  std::int64_t side_;
  std::int64_t down_step_;
  std::int64_t across_step_;
  std::int64_t down_;
  std::int64_t across_;
  std::int64_t count_;
};

/// Whether Winograd's methods can do this convolution at all.
inline bool has_winograd_windows(const Convolution& shape) {
  const auto fits = [](const WindowAxis& axis) { return axis.size == 3 && axis.stride == 1; };
  return fits(shape.down) && fits(shape.across) && shape.groups == 1;
}

}  // namespace renshu::backend::cpu
