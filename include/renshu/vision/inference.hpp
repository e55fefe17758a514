#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include <renshu/tensor/tensor.hpp>
#include <renshu/vision/transforms.hpp>

// Segmenting an image of any size, in tiles where need be.
namespace renshu {

/// Maps normalized images [1, channels, height, width] to logits [1, classes, rows, columns], which are enlarged with
/// `align_corners`. It should be in evaluation mode.
using PixelNetwork = std::function<Tensor(const Tensor&)>;

/// Options of `segment_image` and `visit_pixel_logits`.
struct SegmentImageOptions {
  std::vector<double> scales{1};  ///< The probabilities at these sizes are averaged. Each is from 1/64 to 8.
  bool flip = false;              ///< Adds those of the mirrored image.
  /// The longest side of what the network is given, at least 65. A larger image is cut into tiles that overlap, and so
  /// is one that does not fit in memory.
  std::int64_t tile = 2049;
  /// The network's input is padded with the mean pixel to a multiple of this, plus 1. With the network's output stride,
  /// each logit then lands on the pixel that it was computed for.
  std::int64_t alignment = 16;
  PixelStatistics statistics{};  ///< For normalizing.
};

/// A rectangle of an image.
struct ImageRegion {
  std::int64_t top = 0;   ///< Its first row.
  std::int64_t left = 0;  ///< Its first column.
  Size2d size{};          ///< Its rows and columns.
};

/// The part of `pixels` [..., height, width] that lies in `region`, as a view.
RENSHU_API Tensor crop(const Tensor& pixels, const ImageRegion& region);

/// Calls `visit` with regions that cover a u8 image [channels, height, width] once, and their logits [rows, columns,
/// classes]. Beyond the image, memory is that of one tile. If `visit` throws OutOfMemory it is given that region again
/// in smaller parts. Returns the `tile` that has fitted in the end, with which the next image can start.
RENSHU_API std::int64_t visit_pixel_logits(const PixelNetwork& network, const Tensor& image,
                                           const SegmentImageOptions& options,
                                           const std::function<void(const ImageRegion&, const Tensor&)>& visit);

/// The likeliest class of each pixel, as a u8 mask on the CPU. The image must be on the network's device.
RENSHU_API Tensor segment_image(const PixelNetwork& network, const Tensor& image,
                                const SegmentImageOptions& options = {});

}  // namespace renshu
