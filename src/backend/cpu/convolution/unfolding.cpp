#include <ranges>

#include "backend/cpu/convolution/methods.hpp"
#include "backend/cpu/mixed_products.hpp"
#include "backend/cpu/routines.hpp"
#include "backend/cpu/workers.hpp"

namespace renshu::backend::cpu {
namespace {

/// The input of one group as a matrix, with a row for each output pixel and a column for each element of a window.
template <class T>
class Unfolded {
 public:
  explicit Unfolded(const ConvolutionArrays& arrays)
      : channels(arrays.shape.in_channels / arrays.shape.groups),
        filters(arrays.shape.out_channels / arrays.shape.groups),
        row_columns(arrays.shape.across.size * channels),
        columns(arrays.shape.down.size * row_columns),
        pixels(arrays.output.numel() / arrays.shape.out_channels),
        arrays_(arrays) {}

  /// The pixels to take at a time: enough to pay for a pass over the weights, and else few enough to stay in the cache.
  std::int64_t tile_pixels(std::int64_t width) const {
    constexpr std::int64_t cached_elements = std::int64_t{96} * 1024;
    return std::min(std::max<std::int64_t>(cached_elements / (width + filters), 256), pixels);
  }

  /// The room that `block` needs for a tile.
  std::int64_t scratch_size(std::int64_t width) const {
    return arrays_.shape.is_pointwise() && !arrays_.normalizes_input() ? 0 : tile_pixels(width) * width;
  }

  /// A part of the matrix, made in `scratch` unless the input is that already.
  Factor<T> block(T* scratch, std::int64_t group, Range rows, Range wanted) const {
    const Convolution& shape = arrays_.shape;
    if (shape.is_pointwise()) {
      const std::int64_t channel = group * channels + wanted.begin;
      const T* first = arrays_.input.as<T>() + rows.begin * shape.in_channels + channel;
      if (!arrays_.normalizes_input()) return {first, shape.in_channels};
      image_routines<T>().normalize(scratch, first, nullptr, {rows.size(), wanted.size(), shape.in_channels},
                                    Normalizer<T>{arrays_.before, channel});
      return {scratch, wanted.size()};
    }
    for (std::int64_t k = wanted.begin / row_columns; k * row_columns < wanted.end; ++k) {
      for_each_stretch(group, rows, k, [&](std::int64_t row, Range stretch, const T* elements) {
        const std::int64_t first = k * row_columns + stretch.begin;
        const std::int64_t begin = std::max(first, wanted.begin);
        const std::int64_t count = std::min(first + stretch.size(), wanted.end) - begin;
        if (count <= 0) return;
        T* out = scratch + row * wanted.size() + begin - wanted.begin;
        elements != nullptr ? std::copy_n(elements + (begin - first), count, out) : std::fill_n(out, count, T{0});
      });
    }
    return {scratch, wanted.size()};
  }

  /// Calls `body(row, stretch, elements)` for each stretch of row `k` of each window that lies in one piece in the
  /// input. Rows count from `rows.begin`, and columns within that row of the window. Outside the image `elements` is
  /// null.
  template <class Body>
  void for_each_stretch(std::int64_t group, Range rows, std::int64_t k, const Body& body) const {
    const Convolution& shape = arrays_.shape;
    const std::int64_t height = arrays_.input.shape[1];
    const std::int64_t width = arrays_.input.shape[2];
    const std::int64_t out_height = arrays_.output.shape[1];
    const std::int64_t out_width = arrays_.output.shape[2];
    const bool is_dense = shape.groups == 1 && shape.across.dilation == 1;
    for (std::int64_t pixel = rows.begin; pixel < rows.end;) {
      const std::int64_t line = pixel / out_width;
      const std::int64_t y = shape.down.source(line % out_height, k);
      const bool is_inside = y >= 0 && y < height;
      const std::int64_t start = (line / out_height * height + y) * width * shape.in_channels + group * channels;
      const auto at = [&](std::int64_t x) {
        return is_inside && x >= 0 && x < width ? arrays_.input.as<T>() + start + x * shape.in_channels : nullptr;
      };
      for (const std::int64_t end = std::min(rows.end, (line + 1) * out_width); pixel < end; ++pixel) {
        const std::int64_t x = shape.across.source(pixel - line * out_width, 0);
        if (is_dense && x >= 0 && x + shape.across.size <= width) {
          body(pixel - rows.begin, Range{0, row_columns}, at(x));
          continue;
        }
        for (std::int64_t j = 0; j < shape.across.size; ++j) {
          body(pixel - rows.begin, Range{j * channels, (j + 1) * channels}, at(x + j * shape.across.dilation));
        }
      }
    }
  }

  /// The output pixels whose windows have their row `k` in `lines`, which counts the input's rows through all images.
  /// Those that have it outside an image go with its first or last row, so the result has no gaps.
  Range pixels_reaching(Range lines, std::int64_t k) const {
    const std::int64_t height = arrays_.input.shape[1];
    const std::int64_t out_height = arrays_.output.shape[1];
    const auto first_pixel = [&](std::int64_t line) {
      const std::int64_t y = line % height;
      const std::int64_t distance = std::max<std::int64_t>(y - arrays_.shape.down.source(0, k), 0);
      const std::int64_t row = y == 0 ? 0 : std::min(detail::ceil_div(distance, arrays_.shape.down.stride), out_height);
      return (line / height * out_height + row) * arrays_.output.shape[2];
    };
    return {.begin = first_pixel(lines.begin), .end = first_pixel(lines.end)};
  }

  /// The output, or its gradient, from one pixel and group on.
  T* output(std::int64_t pixel, std::int64_t group) const {
    return arrays_.output.as<T>() + pixel * arrays_.shape.out_channels + group * filters;
  }
  /// A group's [filters, columns] of the weight.
  T* weight(std::int64_t group) const { return arrays_.weight.as<T>() + group * filters * columns; }

  /// What all products of one pixel cost, in the units of `Loop`.
  std::int64_t pixel_cost() const { return arrays_.weight.numel() / products_per_element; }

  std::int64_t channels;     ///< Of one group.
  std::int64_t filters;      ///< Of one group.
  std::int64_t row_columns;  ///< In one row of a window.
  std::int64_t columns;
  std::int64_t pixels;

 private:
  const ConvolutionArrays& arrays_;
};

template <class T>
void pointwise_input_grad(const ConvolutionArrays& arrays) {
  const Unfolded<T> matrix{arrays};
  const Convolution& shape = arrays.shape;
  const Workers<T> workers{matrix.pixels, matrix.pixel_cost()};
  MixedProducts products{arrays.shape.factors, workers.count()};
  workers.run([&](std::int64_t worker, Range pixels) {
    pixels.for_each_share(matrix.tile_pixels(matrix.columns), [&](Range tile) {
      for (std::int64_t group = 0; group < shape.groups; ++group) {
        products.multiply(
            worker, Product<T>{.out = arrays.input.as<T>() + tile.begin * shape.in_channels + group * matrix.channels,
                               .out_stride = shape.in_channels,
                               .a = {matrix.output(tile.begin, group), shape.out_channels},
                               .b = {matrix.weight(group), matrix.columns},
                               .rows = tile.size(),
                               .columns = matrix.columns,
                               .depth = matrix.filters});
      }
    });
  });
  products.check();
}

}  // namespace

template <class T>
void UnfoldingMethod<T>::forward(const ConvolutionArrays& arrays) {
  const Unfolded<T> matrix{arrays};
  const Workers<T> workers{matrix.pixels, matrix.pixel_cost()};
  const Scratch<T> blocks{matrix.scratch_size(matrix.columns), workers.count()};
  MixedProducts products{arrays.shape.factors, workers.count()};
  workers.run([&](std::int64_t worker, Range pixels) {
    pixels.for_each_share(matrix.tile_pixels(matrix.columns), [&](Range tile) {
      for (std::int64_t group = 0; group < arrays.shape.groups; ++group) {
        products.multiply(worker, Product<T>{.out = matrix.output(tile.begin, group),
                                             .out_stride = arrays.shape.out_channels,
                                             .a = matrix.block(blocks[worker], group, tile, {0, matrix.columns}),
                                             .b = {matrix.weight(group), matrix.columns, true},
                                             .rows = tile.size(),
                                             .columns = matrix.filters,
                                             .depth = matrix.columns});
      }
      arrays.finish<T>(tile.begin, tile.size());
    });
  });
  products.check();
}

// A thread owns a band of the input's rows, and takes the rows of a window one at a time. No two threads then add to
// one element, and no product is done twice.
template <class T>
void UnfoldingMethod<T>::input_grad(const ConvolutionArrays& arrays) {
  if (arrays.shape.is_pointwise()) {
    pointwise_input_grad<T>(arrays);
    return;
  }
  const Unfolded<T> matrix{arrays};
  const std::int64_t lines = arrays.input.shape[0] * arrays.input.shape[1];
  const std::int64_t line_size = arrays.input.numel() / lines;
  const std::int64_t tile_pixels = matrix.tile_pixels(matrix.row_columns);
  const Workers<T> workers{lines, matrix.pixel_cost() * detail::ceil_div(matrix.pixels, lines)};
  const Scratch<T> blocks{tile_pixels * matrix.row_columns, workers.count()};
  MixedProducts products{arrays.shape.factors, workers.count()};

  const auto spread = [&](std::int64_t worker, std::int64_t group, std::int64_t k, Range tile) {
    T* block = blocks[worker];
    products.multiply(worker, Product<T>{.out = block,
                                         .out_stride = matrix.row_columns,
                                         .a = {matrix.output(tile.begin, group), arrays.shape.out_channels},
                                         .b = {matrix.weight(group) + k * matrix.row_columns, matrix.columns},
                                         .rows = tile.size(),
                                         .columns = matrix.row_columns,
                                         .depth = matrix.filters});
    matrix.for_each_stretch(group, tile, k, [&](std::int64_t row, Range stretch, T* sums) {
      if (sums == nullptr) return;
      Routines<T>::binary(BinaryKind::add, sums, sums, block + row * matrix.row_columns + stretch.begin,
                          stretch.size());
    });
  };
  workers.run([&](std::int64_t worker, Range own_lines) {
    own_lines.for_each_share(std::max<std::int64_t>(tile_pixels * lines / matrix.pixels, 1), [&](Range band) {
      std::fill_n(arrays.input.as<T>() + band.begin * line_size, band.size() * line_size, T{0});
      for (std::int64_t group = 0; group < arrays.shape.groups; ++group) {
        for (std::int64_t k = 0; k < arrays.shape.down.size; ++k) {
          matrix.pixels_reaching(band, k).for_each_share(tile_pixels,
                                                         [&](Range tile) { spread(worker, group, k, tile); });
        }
      }
    });
  });
  products.check();
}

// Threads share the pixels and each sum a whole gradient, unless that would be larger than their share of the images.
// They then share the gradient's columns.
template <class T>
void UnfoldingMethod<T>::weight_grad(const ConvolutionArrays& arrays) {
  const Unfolded<T> matrix{arrays};
  const std::int64_t size = arrays.weight.numel();
  const bool shares_pixels = matrix.pixels >= matrix.columns * detail::kernel_threads();
  const Workers<T> workers = shares_pixels
                                 ? Workers<T>{matrix.pixels, matrix.pixel_cost()}
                                 : Workers<T>{matrix.columns, matrix.pixel_cost() / matrix.columns * matrix.pixels};
  const std::int64_t width = shares_pixels ? matrix.columns : detail::ceil_div(matrix.columns, workers.count());
  const std::int64_t extra_sums = shares_pixels ? workers.count() - 1 : 0;
  const Scratch<T> sums{extra_sums > 0 ? size : 0, extra_sums};
  const Scratch<T> blocks{matrix.scratch_size(width), workers.count()};
  MixedProducts products{arrays.shape.factors, workers.count()};
  workers.run([&](std::int64_t worker, Range share) {
    const Range pixels = shares_pixels ? share : Range{0, matrix.pixels};
    const Range columns = shares_pixels ? Range{0, matrix.columns} : share;
    T* sum = shares_pixels && worker > 0 ? sums[worker - 1] : arrays.weight.as<T>();
    pixels.for_each_share(matrix.tile_pixels(width), [&](Range tile) {
      for (std::int64_t group = 0; group < arrays.shape.groups; ++group) {
        products.multiply(worker, Product<T>{.out = sum + group * matrix.filters * matrix.columns + columns.begin,
                                             .out_stride = matrix.columns,
                                             .a = {matrix.output(tile.begin, group), arrays.shape.out_channels, true},
                                             .b = matrix.block(blocks[worker], group, tile, columns),
                                             .rows = matrix.filters,
                                             .columns = columns.size(),
                                             .depth = tile.size(),
                                             .accumulate = tile.begin != pixels.begin});
      }
    });
  });
  products.check();
  if (extra_sums == 0) return;
  parallel_blocks(size, false, [&](std::int64_t first, std::int64_t count) {
    T* total = arrays.weight.as<T>() + first;
    for (std::int64_t i = 0; i < extra_sums; ++i)
      Routines<T>::binary(BinaryKind::add, total, total, sums[i] + first, count);
  });
}

template struct UnfoldingMethod<float>;
template struct UnfoldingMethod<double>;

}  // namespace renshu::backend::cpu
