#include <algorithm>
#include <cmath>
#include <numbers>

#include <renshu/core/log.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/ops/joining.hpp>
#include <renshu/ops/pooling.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/resize.hpp>
#include <renshu/ops/softmax.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/vision/inference.hpp>
#include <renshu/vision/mask.hpp>

#include "core/format.hpp"
#include "core/geometry.hpp"

namespace renshu {
namespace {

using detail::ceil_div;
using detail::fail;

constexpr std::int64_t least_tile = 65;
constexpr std::int64_t most_tile = 1 << 16;
constexpr std::int64_t most_alignment = 256;
constexpr double least_scale = 1.0 / 64;
constexpr double most_scale = 8;
constexpr double least_probability = 1e-30;

void check(const Tensor& image, const SegmentImageOptions& options) {
  if (image.rank() != 3 || image.numel() == 0 || (image.size(0) != 1 && image.size(0) != 3)) {
    fail<ShapeError>("an image to segment must be [3, height, width] or [1, height, width], but is {}", image.shape());
  }
  if (image.dtype() != DType::u8) fail<DTypeError>("an image to segment must be u8, but is {}", image.dtype());
  if (options.scales.empty()) fail<ArgumentError>("segmenting an image takes at least one scale");
  for (const double scale : options.scales) {
    if (!(scale >= least_scale && scale <= most_scale)) {
      fail<ArgumentError>("a scale must be from 1/64 to {}, but is {}", most_scale, scale);
    }
  }
  if (options.tile < least_tile || options.tile > most_tile) {
    fail<ArgumentError>("a tile's side must be from {} to {}, but is {}", least_tile, most_tile, options.tile);
  }
  if (options.alignment < 1 || options.alignment > most_alignment) {
    fail<ArgumentError>("the alignment must be from 1 to {}, but is {}", most_alignment, options.alignment);
  }
}

Size2d size_of(const Tensor& pixels) { return {pixels.size(-2), pixels.size(-1)}; }

std::int64_t scaled(std::int64_t length, double scale) {
  return static_cast<std::int64_t>(static_cast<double>(length - 1) * scale) + 1;
}

/// Cuts an image into cores, each of which the network sees in a window with some context around it.
class Tiling {
 public:
  Tiling(Size2d image, const SegmentImageOptions& options)
      : image_(image), scale_(std::ranges::max(options.scales)), alignment_(options.alignment), tile_(options.tile) {}

  std::int64_t tile() const { return tile_; }

  ImageRegion window_of(const ImageRegion& core) const {
    const auto start = [&](std::int64_t first) {
      return std::max<std::int64_t>(first - margin(), 0) / grid() * grid();
    };
    const std::int64_t top = start(core.top);
    const std::int64_t left = start(core.left);
    return {.top = top,
            .left = left,
            .size = {std::min(core.top + core.size.height + margin(), image_.height) - top,
                     std::min(core.left + core.size.width + margin(), image_.width) - left}};
  }

  /// Equal parts whose windows are small enough.
  std::vector<ImageRegion> parts_of(const ImageRegion& core) const {
    const Size2d window = window_of(core).size;
    const auto count = [&](std::int64_t seen, std::int64_t length) {
      return seen <= longest_window() ? 1 : ceil_div(length, longest_window() - 2 * margin() - (grid() - 1));
    };
    const auto [height, width] = core.size;
    const std::int64_t rows = count(window.height, height);
    const std::int64_t columns = count(window.width, width);
    std::vector<ImageRegion> parts;
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = 0; column < columns; ++column) {
        const std::int64_t top = height * row / rows;
        const std::int64_t left = width * column / columns;
        parts.push_back({.top = core.top + top,
                         .left = core.left + left,
                         .size = {height * (row + 1) / rows - top, width * (column + 1) / columns - left}});
      }
    }
    return parts;
  }

  /// Makes tiles about half as large as the window of `core`. Returns false if they cannot be any smaller.
  bool shrink_below(const ImageRegion& core) {
    const Size2d window = window_of(core).size;
    const std::int64_t side = std::min(scaled(std::max(window.height, window.width), scale_), tile_);
    if (side <= least_tile) return false;
    tile_ = std::max(side * 7 / 10, least_tile);
    return true;
  }

 private:
  std::int64_t longest_window() const { return scaled(tile_, 1 / scale_); }
  std::int64_t margin() const { return longest_window() / 6; }
  /// Windows start where the whole image's strides would, unless that wastes too much of them.
  std::int64_t grid() const { return longest_window() >= 4 * alignment_ ? alignment_ : 1; }

  Size2d image_;
  double scale_;
  std::int64_t alignment_;
  std::int64_t tile_;
};

/// As `normalize_image`, on any device.
Tensor normalized(const Tensor& window, const PixelStatistics& statistics) {
  const auto per_channel = [&](const std::vector<double>& values) {
    return (tensor(values) * 255).to(DType::f32).reshape({-1, 1, 1}).to(window.device());
  };
  return ((window.to(DType::f32) - per_channel(statistics.mean)) / per_channel(statistics.stddev)).unsqueeze(0);
}

Tensor resized(const Tensor& x, Size2d size) {
  return size_of(x) == size ? x : resize(x, size, {.align_corners = true});
}

/// `x` as the network is to see it. A training's images are smoothed as they shrink, by a triangle whose variance is
/// that of this box.
Tensor rescaled(const Tensor& x, double scale) {
  const auto reach = static_cast<std::int64_t>(std::numbers::sqrt2 / 2 / scale);
  const Tensor smooth =
      reach == 0 ? x : avg_pool2d(x, 2 * reach + 1, {.stride = 1, .padding = reach, .count_padding = false});
  return resized(smooth, {scaled(x.size(2), scale), scaled(x.size(3), scale)});
}

/// A logit for each pixel of `x`.
Tensor full_logits(const PixelNetwork& network, const Tensor& x, std::int64_t alignment) {
  const Size2d size = size_of(x);
  const auto aligned = [&](std::int64_t length) { return ceil_div(length - 1, alignment) * alignment + 1; };
  const Size2d padded{aligned(size.height), aligned(size.width)};
  const Tensor logits = network(pad(x, {{0, padded.height - size.height}, {0, padded.width - size.width}}));
  if (logits.rank() != 4 || logits.size(0) != 1) {
    fail<ShapeError>("a network that segments must give [1, classes, rows, columns], but gave {}", logits.shape());
  }
  return crop(resized(logits, padded), {.size = size});
}

/// The logits of `core`, which is given within `window`.
Tensor core_logits(const PixelNetwork& network, const Tensor& window, const ImageRegion& core,
                   const SegmentImageOptions& options) {
  const Tensor x = normalized(window, options.statistics);
  const Size2d size = size_of(x);
  const auto pass = [&](double scale, bool is_mirrored) {
    const Tensor input = rescaled(x, scale);
    const Tensor logits = is_mirrored ? flip(full_logits(network, flip(input, -1), options.alignment), -1)
                                      : full_logits(network, input, options.alignment);
    return crop(resized(logits, size)[0], core).permute({1, 2, 0}).contiguous();
  };
  const std::int64_t passes = std::ssize(options.scales) * (options.flip ? 2 : 1);
  if (passes == 1) return pass(options.scales.front(), false);

  Tensor total;
  const auto add = [&](const Tensor& logits) { total = total.defined() ? total + softmax(logits) : softmax(logits); };
  for (const double scale : options.scales) {
    add(pass(scale, false));
    if (options.flip) add(pass(scale, true));
  }
  total /= passes;
  total += least_probability;
  return log(total);
}

}  // namespace

Tensor crop(const Tensor& pixels, const ImageRegion& region) {
  return pixels.slice(-2, region.top, region.top + region.size.height)
      .slice(-1, region.left, region.left + region.size.width);
}

std::int64_t visit_pixel_logits(const PixelNetwork& network, const Tensor& image, const SegmentImageOptions& options,
                                const std::function<void(const ImageRegion&, const Tensor&)>& visit) {
  check(image, options);
  const NoGrad no_grad;
  Tiling tiling{size_of(image), options};
  std::vector<ImageRegion> pending{{.size = size_of(image)}};
  while (!pending.empty()) {
    const ImageRegion core = pending.back();
    pending.pop_back();
    if (const std::vector<ImageRegion> parts = tiling.parts_of(core); parts.size() > 1) {
      pending.insert(pending.end(), parts.rbegin(), parts.rend());
      continue;
    }
    const ImageRegion window = tiling.window_of(core);
    const ImageRegion inner{.top = core.top - window.top, .left = core.left - window.left, .size = core.size};
    try {
      visit(core, core_logits(network, crop(image, window), inner, options));
    } catch (const OutOfMemory&) {
      if (!tiling.shrink_below(core)) throw;
      pending.push_back(core);
    }
  }
  if (tiling.tile() != options.tile && image.device() != Device::meta()) {
    log_message(LogLevel::warn, "vision",
                detail::format("memory is short, so images are segmented in tiles of {} pixels a side, which see less "
                               "of their surroundings",
                               tiling.tile()));
  }
  return tiling.tile();
}

Tensor segment_image(const PixelNetwork& network, const Tensor& image, const SegmentImageOptions& options) {
  check(image, options);
  const Tensor mask = empty({image.size(1), image.size(2)}, DType::u8, Device::cpu());
  visit_pixel_logits(network, image, options, [&](const ImageRegion& region, const Tensor& logits) {
    if (logits.size(-1) > ignored_pixel) {
      fail<ShapeError>("a mask holds up to {} classes, but the network has {}", ignored_pixel, logits.size(-1));
    }
    crop(mask, region).copy_from(argmax(logits, -1));
  });
  return mask;
}

}  // namespace renshu
