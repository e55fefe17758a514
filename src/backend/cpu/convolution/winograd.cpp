#include <optional>
#include <vector>

#include "backend/cpu/convolution/methods.hpp"
#include "backend/cpu/convolution/tile_grid.hpp"
#include "backend/cpu/routines.hpp"
#include "backend/cpu/serial_product.hpp"
#include "backend/cpu/workers.hpp"

// A tile is 2 x 2 pixels of the target and the 4 x 4 of the source that they read, all a dilation apart. Transformed,
// its 16 places each take one product by a matrix of weights, where the definition takes 36. Larger tiles would save
// more, but round ten times worse than the definition, which this does not.
namespace renshu::backend::cpu {
namespace {

using enum WinogradTransform;

constexpr std::int64_t places = 16;

/// A matrix of [rows, channels] for each place.
template <class T>
class Planes {
 public:
  Planes(std::int64_t rows, std::int64_t channels, std::int64_t copies = 1)
      : channels_(channels), planes_(rows * channels + stagger, places * copies) {}

  T* plane(std::int64_t place, std::int64_t copy = 0) const { return planes_[copy * places + place]; }
  WinogradSquare<T> square(std::int64_t row, std::int64_t copy = 0) const {
    WinogradSquare<T> pixels;
    for (std::int64_t place = 0; place < places; ++place) pixels[place] = plane(place, copy) + row * channels_;
    return pixels;
  }

 private:
  static constexpr std::int64_t stagger = 48;  // keeps the places of a tile out of one set of the cache

  std::int64_t channels_;
  Scratch<T> planes_;
};

template <class T>
class Tiles {
 public:
  /// With `transposed` the target is the convolution's input.
  Tiles(const ConvolutionArrays& arrays, bool transposed)
      : target(transposed ? arrays.input : arrays.output),
        source(transposed ? arrays.output : arrays.input),
        grid(target.shape, 2, arrays.shape),
        count(grid.count()),
        down_(arrays.shape.down),
        across_(arrays.shape.across),
        zeros_(static_cast<std::size_t>(std::max(target.shape[3], source.shape[3]))) {
    if (!transposed) return;
    for (WindowAxis* axis : {&down_, &across_}) axis->padding = 2 * axis->dilation - axis->padding;
  }

  /// The pixels that a tile reads, where zeros stand for those outside the image.
  WinogradSquare<T> sources(std::int64_t tile) {
    return square(source, tile, 4, down_.padding, across_.padding, zeros_.data());
  }
  /// The same for its own pixels.
  WinogradSquare<T> targets(std::int64_t tile) { return targets(tile, zeros_.data()); }
  WinogradSquare<T> targets(std::int64_t tile, T* outside) const { return square(target, tile, 2, 0, 0, outside); }

  /// The tiles to take at a time: enough to pay for a pass over the weights, and else few enough to stay in the cache.
  std::int64_t at_a_time() const {
    constexpr std::int64_t cached_elements = std::int64_t{128} * 1024;
    return std::min(std::max<std::int64_t>(cached_elements / places / (target.shape[3] + source.shape[3]), 128), count);
  }
  /// What one costs, in the units of `Loop`.
  std::int64_t cost() const { return places * target.shape[3] * source.shape[3] / products_per_element; }

  const View& target;
  const View& source;
  TileGrid grid;
  std::int64_t count;

 private:
  WinogradSquare<T> square(const View& images, std::int64_t tile, std::int64_t side, std::int64_t above,
                           std::int64_t left, T* outside) const {
    WinogradSquare<T> pixels{};
    grid.for_each_pixel(images.shape, tile, side, above, left, [&](std::int64_t place, std::int64_t offset) {
      pixels[place] = offset >= 0 ? images.as<T>() + offset : outside;
    });
    return pixels;
  }

  WindowAxis down_;
  WindowAxis across_;

  std::vector<T> zeros_;
};

/// Calls `body(filter, pixels)` with the 3 x 3 of each of the weight's filters, perhaps turned round.
template <class T, class Body>
void for_each_filter(const View& weights, bool turned, const Body& body) {
  const std::int64_t channels = weights.shape[3];
  parallel_each(arithmetic_loop(weights.dtype, weights.shape[0], places * channels), [&](std::int64_t filter) {
    WinogradSquare<T> pixels{};
    for (std::int64_t k = 0; k < 9; ++k) pixels[turned ? 8 - k : k] = weights.as<T>() + (filter * 9 + k) * channels;
    body(filter, pixels);
  });
}

template <class T>
void convolve(const ConvolutionArrays& arrays, bool transposed) {
  const ImageRoutines<T>& routines = image_routines<T>();
  const std::int64_t in_channels = arrays.shape.in_channels;
  const Planes<T> weights{arrays.shape.out_channels, in_channels};
  for_each_filter<T>(arrays.weight, transposed, [&](std::int64_t filter, const WinogradSquare<T>& pixels) {
    routines.winograd(weight, weights.square(filter), pixels, in_channels);
  });

  Tiles<T> tiles{arrays, transposed};
  const std::int64_t depth = tiles.source.shape[3];
  const std::int64_t width = tiles.target.shape[3];
  const Workers<T> workers{tiles.count, tiles.cost()};
  const Planes<T> factors{tiles.at_a_time(), depth, workers.count()};
  const Planes<T> sums{tiles.at_a_time(), width, workers.count()};
  const Scratch<T> outside{width, workers.count()};
  SerialProducts products;
  const auto do_block = [&](std::int64_t worker, Range block) {
    for (std::int64_t row = 0; row < block.size(); ++row) {
      routines.winograd(input, factors.square(row, worker), tiles.sources(block.begin + row), depth);
    }
    for (std::int64_t place = 0; place < places; ++place) {
      products.multiply<T>({.out = sums.plane(place, worker),
                            .out_stride = width,
                            .a = {factors.plane(place, worker), depth},
                            .b = {weights.plane(place), in_channels, !transposed},
                            .rows = block.size(),
                            .columns = width,
                            .depth = depth});
    }
    for (std::int64_t row = 0; row < block.size(); ++row) {
      const WinogradSquare<T> pixels = tiles.targets(block.begin + row, outside[worker]);
      routines.winograd(output, pixels, sums.square(row, worker), width);
      for (std::int64_t k = 0; k < 4 && !transposed; ++k) {
        if (pixels[k] != outside[worker]) arrays.finish<T>((pixels[k] - arrays.output.as<T>()) / width, 1);
      }
    }
  };
  workers.run([&](std::int64_t worker, Range share) {
    share.for_each_share(tiles.at_a_time(), [&](Range block) { do_block(worker, block); });
  });
  products.check();
}

}  // namespace

bool suits_winograd(const ConvolutionArrays& arrays) {
  const Convolution& shape = arrays.shape;
  if (!has_winograd_windows(shape)) return false;
  // With few channels the transforms of the images cost more than is saved, and with few tiles that of the weight does.
  const std::int64_t pixels = arrays.output.numel() / shape.out_channels;
  return std::min(shape.in_channels, shape.out_channels) >= 24 &&
         (TileGrid{arrays.output.shape, 2, shape}.count() + 40) * 20 < pixels * 9;
}

template <class T>
void WinogradMethod<T>::forward(const ConvolutionArrays& arrays) {
  convolve<T>(arrays, false);
}

template <class T>
void WinogradMethod<T>::input_grad(const ConvolutionArrays& arrays) {
  convolve<T>(arrays, true);
}

// Each thread sums over tiles of its own, unless a sum would be larger than those. There is then one sum, and threads
// share first the tiles of a block and then the places.
template <class T>
void WinogradMethod<T>::weight_grad(const ConvolutionArrays& arrays) {
  const ImageRoutines<T>& routines = image_routines<T>();
  const std::int64_t in_channels = arrays.shape.in_channels;
  const std::int64_t out_channels = arrays.shape.out_channels;
  Tiles<T> tiles{arrays, false};
  const bool shares_tiles = tiles.count >= std::min(in_channels, out_channels) * detail::kernel_threads();
  const Workers<T> workers{tiles.count, shares_tiles ? tiles.cost() : 0};
  const std::int64_t block_tiles = std::min((shares_tiles ? 1 : 2) * tiles.at_a_time(), tiles.count);
  const Planes<T> factors{block_tiles, in_channels, workers.count()};
  const Planes<T> grads{block_tiles, out_channels, workers.count()};
  const Planes<T> sums{out_channels, in_channels, workers.count()};
  SerialProducts products;
  const auto add_block = [&](std::int64_t worker, Range block, bool accumulate) {
    parallel_each(
        arithmetic_loop(dtype_of<T>(), block.size(), places * (in_channels + out_channels)), [&](std::int64_t row) {
          routines.winograd(input, factors.square(row, worker), tiles.sources(block.begin + row), in_channels);
          routines.winograd(output_grad, grads.square(row, worker), tiles.targets(block.begin + row), out_channels);
        });
    parallel_each(arithmetic_loop(dtype_of<T>(), places, block.size() * tiles.cost() / places),
                  [&](std::int64_t place) {
                    products.multiply<T>({.out = sums.plane(place, worker),
                                          .out_stride = in_channels,
                                          .a = {grads.plane(place, worker), out_channels, true},
                                          .b = {factors.plane(place, worker), in_channels},
                                          .rows = out_channels,
                                          .columns = in_channels,
                                          .depth = block.size(),
                                          .accumulate = accumulate});
                  });
  };
  workers.run([&](std::int64_t worker, Range share) {
    std::optional<detail::SingleThreadScope> alone;
    if (workers.count() > 1) alone.emplace();
    share.for_each_share(block_tiles, [&](Range block) { add_block(worker, block, block.begin != share.begin); });
  });
  products.check();
  for_each_filter<T>(arrays.weight, false, [&](std::int64_t filter, const WinogradSquare<T>& pixels) {
    const WinogradSquare<T> totals = sums.square(filter);
    for (std::int64_t worker = 1; worker < workers.count(); ++worker) {
      const WinogradSquare<T> terms = sums.square(filter, worker);
      for (std::int64_t k = 0; k < places; ++k)
        Routines<T>::binary(BinaryKind::add, totals[k], totals[k], terms[k], in_channels);
    }
    routines.winograd(WinogradTransform::weight_grad, pixels, totals, in_channels);
  });
}

template struct WinogradMethod<float>;

}  // namespace renshu::backend::cpu
