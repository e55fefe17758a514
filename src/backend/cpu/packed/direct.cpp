#include <algorithm>
#include <utility>
#include <vector>

#include "backend/cpu/packed/methods.hpp"
#include "backend/cpu/packed/panels.hpp"
#include "backend/cpu/packed/routines.hpp"

namespace renshu::backend::cpu {
namespace {

/// The columns and the depth of one group's weights.
struct GroupMatrix {
  explicit GroupMatrix(const Convolution& shape)
      : channels(shape.in_channels / shape.groups),
        columns(shape.out_channels / shape.groups),
        depth(shape.down.size * shape.across.size * channels),
        packed_size(padded_columns(columns) * depth) {}

  std::int64_t channels;
  std::int64_t columns;
  std::int64_t depth;
  std::int64_t packed_size;
};

/// Finds where the windows of a block of pixels lie. A segment is one pixel of a window or, where pixels are too short
/// to be worth a pointer each, a whole row of it. Only a row that crosses the image's edge is then copied.
class WindowFinder {
 public:
  WindowFinder(const ConvolutionArrays& arrays, std::int64_t block_rows, std::int64_t workers)
      : arrays_(arrays),
        channels_(arrays.shape.in_channels / arrays.shape.groups),
        span_(arrays.shape.groups == 1 && arrays.shape.across.dilation == 1 && channels_ < 32 ? arrays.shape.across.size
                                                                                              : 1),
        across_(arrays.shape.across.size / span_),
        block_rows_(block_rows),
        zeros_(static_cast<std::size_t>(span_ * channels_)),
        starts_(arrays.shape.down.size * across_ * block_rows, workers),
        patches_(span_ > 1 ? arrays.shape.down.size * block_rows * span_ * channels_ : 0, workers) {}

  Segments find(std::int64_t worker, std::int64_t group, Range pixels) const {
    const Convolution& shape = arrays_.shape;
    const std::int64_t height = arrays_.input.shape[1];
    const std::int64_t line_size = arrays_.input.shape[2] * shape.in_channels;
    const std::int64_t out_height = arrays_.output.shape[1];
    const std::int64_t out_width = arrays_.output.shape[2];
    float* patch = patches_[worker];
    for (std::int64_t line = pixels.begin / out_width; line * out_width < pixels.end; ++line) {
      const Range windows{std::max<std::int64_t>(pixels.begin - line * out_width, 0),
                          std::min(pixels.end - line * out_width, out_width)};
      const float* image = arrays_.input.as<float>() + line / out_height * height * line_size + group * channels_;
      const float** starts = starts_[worker] + (line * out_width + windows.begin - pixels.begin);
      for (std::int64_t i = 0; i < shape.down.size; ++i) {
        const std::int64_t y = shape.down.source(line % out_height, i);
        for (std::int64_t j = 0; j < across_; ++j, starts += block_rows_) {
          if (y < 0 || y >= height) {
            std::fill_n(starts, windows.size(), zeros_.data());
          } else {
            find_in_line(starts, image + y * line_size, windows, j, patch);
          }
        }
      }
    }
    return {.starts = starts_[worker],
            .stride = block_rows_,
            .count = shape.down.size * across_,
            .length = span_ * channels_};
  }

 private:
  void find_in_line(const float** starts, const float* line, Range windows, std::int64_t element, float*& patch) const {
    const WindowAxis axis = arrays_.shape.across;
    const std::int64_t width = arrays_.input.shape[2];
    const std::int64_t pixel_size = arrays_.shape.in_channels;
    for (std::int64_t window = windows.begin; window < windows.end; ++window, ++starts) {
      const std::int64_t x = axis.source(window, element);
      if (x >= 0 && x + span_ <= width) {
        *starts = line + x * pixel_size;
      } else if (x + span_ <= 0 || x >= width) {
        *starts = zeros_.data();
      } else {
        const Range inside{std::max<std::int64_t>(x, 0), std::min(x + span_, width)};
        std::ranges::copy(zeros_, patch);
        std::copy_n(line + inside.begin * pixel_size, inside.size() * pixel_size,
                    patch + (inside.begin - x) * pixel_size);
        *starts = std::exchange(patch, patch + zeros_.size());
      }
    }
  }

  const ConvolutionArrays& arrays_;
  std::int64_t channels_;
  std::int64_t span_;    ///< Pixels in a segment.
  std::int64_t across_;  ///< Segments in a row of a window.
  std::int64_t block_rows_;
  std::vector<float> zeros_;
  Scratch<const float*> starts_;
  Scratch<float> patches_;
};

}  // namespace

std::int64_t PackedDirect::size(const Convolution& shape) { return shape.groups * GroupMatrix{shape}.packed_size; }

void PackedDirect::pack(float* out, const View& weight, const Convolution& shape) {
  const GroupMatrix matrix{shape};
  const std::int64_t width = packed_routines().panel_columns;
  const std::int64_t panels = detail::ceil_div(matrix.columns, width);
  parallel_each({.count = shape.groups * panels, .item_size = width * matrix.depth}, [&](std::int64_t panel) {
    const std::int64_t group = panel / panels;
    const std::int64_t first = panel % panels * width;
    pack_panels(out + group * matrix.packed_size + first * matrix.depth,
                weight.as<float>() + (group * matrix.columns + first) * matrix.depth,
                std::min(width, matrix.columns - first), matrix.depth);
  });
}

void PackedDirect::convolve(const ConvolutionArrays& arrays, const Finish& finish) {
  const Convolution& shape = arrays.shape;
  const PackedRoutines& routines = packed_routines();
  const GroupMatrix matrix{shape};
  const ProductShares shares{arrays.output.numel() / shape.out_channels, matrix.columns, shape.groups * matrix.depth,
                             routines.panel_columns};
  // Enough to pay for a pass over the weights, and else few enough to stay in the cache.
  constexpr std::int64_t cached_elements = std::int64_t{64} * 1024;
  const std::int64_t block_rows =
      std::clamp<std::int64_t>(cached_elements / matrix.depth / panel_tile_rows, 12, 32) * panel_tile_rows;
  const WindowFinder windows{arrays, std::min(block_rows, shares.rows()), shares.count()};
  shares.run([&](std::int64_t worker, Range pixels, Range columns) {
    pixels.for_each_share(block_rows, [&](Range block) {
      for (std::int64_t group = 0; group < shape.groups; ++group) {
        const std::int64_t channel = group * matrix.columns + columns.begin;
        const std::int64_t element = block.begin * shape.out_channels + channel;
        routines.multiply(
            {.out = arrays.output.as<float>() + element,
             .out_stride = shape.out_channels,
             .left = windows.find(worker, group, block),
             .weights = arrays.weight.as<float>() + group * matrix.packed_size + columns.begin * matrix.depth,
             .rows = block.size(),
             .columns = columns.size(),
             .epilogue = {finish, element, channel}});
      }
    });
  });
}

}  // namespace renshu::backend::cpu
