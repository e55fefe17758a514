#include <algorithm>
#include <array>
#include <vector>

#include "backend/cpu/convolution/tile_grid.hpp"
#include "backend/cpu/packed/methods.hpp"
#include "backend/cpu/packed/panels.hpp"
#include "backend/cpu/packed/routines.hpp"

// F(4 x 4, 3 x 3). The filters go in strips, and a strip has a packed matrix for each place, so the sums of a block of
// tiles stay in the cache until they are taken back to pixels.
namespace renshu::backend::cpu {
namespace {

constexpr std::int64_t large_tile_side = 4;
constexpr std::int64_t strip_columns = 64;

/// The values at the six points of the polynomial that three weights make, each over the product of that point's
/// distances from the other finite ones.
std::array<double, 6> weights_to_places(double first, double second, double third) {
  const auto at = [=](double point, double other) {
    return (first + (second + third * point) * point) * (1 / (2 * point * point * (point * point - other * other)));
  };
  constexpr double at_zero = 1 / (double{near_point} * near_point * far_point * far_point);
  return {first * at_zero,           at(near_point, far_point),  at(-near_point, far_point),
          at(far_point, near_point), at(-far_point, near_point), third};
}

/// Takes one filter, [3, 3, channels], to its places.
void filter_to_places(float* out, std::int64_t place_stride, const float* filter, std::int64_t channels) {
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    std::array<std::array<double, 6>, 3> rows{};
    for (std::int64_t i = 0; i < 3; ++i) {
      const float* row = filter + i * 3 * channels + channel;
      rows[i] = weights_to_places(row[0], row[channels], row[2 * channels]);
    }
    for (std::int64_t j = 0; j < 6; ++j) {
      const std::array<double, 6> column = weights_to_places(rows[0][j], rows[1][j], rows[2][j]);
      for (std::int64_t i = 0; i < 6; ++i) out[(i * 6 + j) * place_stride + channel] = static_cast<float>(column[i]);
    }
  }
}

/// From one matrix of `size` elements to the next: an odd number of cache lines, so that places fall in different sets.
std::int64_t place_stride_for(std::int64_t size) { return (detail::ceil_div(size, 16) | 1) * 16; }

/// The work of each thread on a block of tiles.
class TileBlocks {
 public:
  TileBlocks(const ConvolutionArrays& arrays, const TileGrid& grid, std::int64_t block_tiles, std::int64_t workers)
      : arrays_(arrays),
        grid_(grid),
        depth_(arrays.shape.in_channels),
        factor_stride_(place_stride_for(block_tiles * depth_)),
        sum_stride_(place_stride_for(block_tiles * strip_columns)),
        zeros_(static_cast<std::size_t>(depth_)),
        factors_(large_tile_places * factor_stride_, workers),
        sums_(large_tile_places * sum_stride_, workers),
        starts_(block_tiles, workers) {}

  void read(std::int64_t worker, Range tiles) const {
    const Convolution& shape = arrays_.shape;
    std::array<const float*, large_tile_places> pixels{};
    for (std::int64_t row = 0; row < tiles.size(); ++row) {
      grid_.for_each_pixel(arrays_.input.shape, tiles.begin + row, large_tile_side + 2, shape.down.padding,
                           shape.across.padding, [&](std::int64_t place, std::int64_t offset) {
                             pixels[place] = offset >= 0 ? arrays_.input.as<float>() + offset : zeros_.data();
                           });
      routines_.to_places(factors_[worker] + row * depth_, factor_stride_, pixels.data(), depth_);
    }
  }

  void multiply(std::int64_t worker, Range tiles, Range strip) const {
    const float* weights = arrays_.weight.as<float>() + large_tile_places * strip.begin * depth_;
    for (std::int64_t place = 0; place < large_tile_places; ++place) {
      const float* factors = factors_[worker] + place * factor_stride_;
      for (std::int64_t row = 0; row < tiles.size(); ++row) starts_[worker][row] = factors + row * depth_;
      routines_.multiply({.out = sums_[worker] + place * sum_stride_,
                          .out_stride = strip_columns,
                          .left = {.starts = starts_[worker], .stride = 0, .count = 1, .length = depth_},
                          .weights = weights + place * padded_columns(strip.size()) * depth_,
                          .rows = tiles.size(),
                          .columns = strip.size()});
    }
  }

  void write(std::int64_t worker, Range tiles, Range strip, const Finish& finish) const {
    std::array<std::int64_t, large_tile_side * large_tile_side> offsets{};
    for (std::int64_t row = 0; row < tiles.size(); ++row) {
      grid_.for_each_pixel(arrays_.output.shape, tiles.begin + row, large_tile_side, 0, 0,
                           [&](std::int64_t place, std::int64_t offset) { offsets[place] = offset; });
      routines_.from_places(arrays_.output.as<float>() + strip.begin, offsets.data(),
                            sums_[worker] + row * strip_columns, sum_stride_, strip.size(),
                            {finish, strip.begin, strip.begin});
    }
  }

 private:
  const PackedRoutines& routines_ = packed_routines();
  const ConvolutionArrays& arrays_;
  const TileGrid& grid_;
  std::int64_t depth_;
  std::int64_t factor_stride_;
  std::int64_t sum_stride_;
  std::vector<float> zeros_;
  Scratch<float> factors_;
  Scratch<float> sums_;
  Scratch<const float*> starts_;
};

}  // namespace

bool PackedWinograd::suits(const Convolution& shape, const Shape& output) {
  if (!has_winograd_windows(shape) || std::min(shape.in_channels, shape.out_channels) < 16) return false;
  // A tile costs about five pixels with its transforms, and fetching the larger weight about as much as twelve tiles.
  return (TileGrid{output, large_tile_side, shape}.count() + 12) * 5 < output.numel() / shape.out_channels;
}

std::int64_t PackedWinograd::size(const Convolution& shape) {
  return large_tile_places * padded_columns(shape.out_channels) * shape.in_channels;
}

void PackedWinograd::pack(float* out, const View& weight, const Convolution& shape) {
  const std::int64_t depth = shape.in_channels;
  const std::int64_t place_stride = place_stride_for(strip_columns * depth);
  const Workers<float> workers{detail::ceil_div(shape.out_channels, strip_columns), large_tile_places * place_stride};
  const Scratch<float> matrices{large_tile_places * place_stride, workers.count()};
  workers.run([&](std::int64_t worker, Range strips) {
    for (std::int64_t first = strips.begin * strip_columns; first < strips.end * strip_columns;
         first += strip_columns) {
      const std::int64_t columns = std::min(strip_columns, shape.out_channels - first);
      for (std::int64_t j = 0; j < columns; ++j) {
        filter_to_places(matrices[worker] + j * depth, place_stride, weight.as<float>() + (first + j) * 9 * depth,
                         depth);
      }
      for (std::int64_t place = 0; place < large_tile_places; ++place) {
        pack_panels(out + (large_tile_places * first + place * padded_columns(columns)) * depth,
                    matrices[worker] + place * place_stride, columns, depth);
      }
    }
  });
}

void PackedWinograd::convolve(const ConvolutionArrays& arrays, const Finish& finish) {
  const Convolution& shape = arrays.shape;
  const TileGrid grid{arrays.output.shape, large_tile_side, shape};
  const ProductShares shares{grid.count(), shape.out_channels, large_tile_places * shape.in_channels, strip_columns};
  constexpr std::int64_t block_tiles = 8 * panel_tile_rows;  // enough to pay for a pass over the weights
  const TileBlocks blocks{arrays, grid, std::min(block_tiles, shares.rows()), shares.count()};
  shares.run([&](std::int64_t worker, Range own_tiles, Range columns) {
    own_tiles.for_each_share(block_tiles, [&](Range tiles) {
      blocks.read(worker, tiles);
      for (std::int64_t first = columns.begin; first < columns.end; first += strip_columns) {
        const Range strip{first, std::min(first + strip_columns, columns.end)};
        blocks.multiply(worker, tiles, strip);
        blocks.write(worker, tiles, strip, finish);
      }
    });
  });
}

}  // namespace renshu::backend::cpu
