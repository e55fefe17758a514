#include <algorithm>

#include <renshu/ops/pooling.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "core/geometry.hpp"
#include "ops/axis_weights.hpp"
#include "ops/images.hpp"
#include "tensor/launch.hpp"

namespace renshu {
namespace {

using backend::Backend;
using detail::AxisWeights;
using detail::fail;
using detail::ImageWeights;

// A place in a window is kept as an f32.
constexpr std::int64_t max_window_pixels = std::int64_t{1} << 24;

AxisWeights sliding_means(std::int64_t size, const detail::PlacedWindows& windows, const PoolOptions& options) {
  const backend::WindowAxis& axis = windows.axis;
  if (std::max(axis.padding, windows.padding_after) >= axis.size) {
    fail<ArgumentError>("the padding must be less than the window, {}, but is {}", axis.size,
                        std::max(axis.padding, windows.padding_after));
  }
  const std::int64_t padded_end = size + windows.padding_after;
  const bool has_rest = axis.source(windows.count - 1, axis.size) < padded_end && axis.source(windows.count, 0) < size;
  const bool counts_padding = options.count_padding && !options.padding.is_same;
  AxisWeights means{size};
  for (std::int64_t window = 0; window < windows.count + (options.ceil_mode && has_rest ? 1 : 0); ++window) {
    const std::int64_t begin = axis.source(window, 0);
    const std::int64_t end = std::min(begin + axis.size, padded_end);
    const std::int64_t inside = std::min(end, size) - std::max<std::int64_t>(begin, 0);
    means.add_sum(std::max<std::int64_t>(begin, 0), inside,
                  1 / static_cast<double>(counts_padding ? end - begin : inside));
  }
  return means;
}

ImageWeights sliding_means(const Tensor& x, Size2d window, const PoolOptions& options) {
  detail::check_images(x);
  const Size2d size = detail::size_of_images(x);
  detail::check_sides(size, "input's size");
  const detail::WindowGrid grid =
      detail::place_windows(size, window, options.stride.value_or(window), 1, options.padding);
  return {sliding_means(size.height, grid.down, options), sliding_means(size.width, grid.across, options)};
}

ImageWeights adaptive_means(const Tensor& x, Size2d size) {
  detail::check_images(x);
  detail::check_sides(detail::size_of_images(x), "input's size");
  detail::check_sides(size, "size");
  const auto along = [](std::int64_t sources, std::int64_t results) {
    AxisWeights means{sources};
    for (std::int64_t result = 0; result < results; ++result) {
      const std::int64_t begin = result * sources / results;
      const std::int64_t count = detail::ceil_div((result + 1) * sources, results) - begin;
      means.add_sum(begin, count, 1 / static_cast<double>(count));
    }
    return means;
  };
  return {along(x.size(2), size.height), along(x.size(3), size.width)};
}

Tensor finish_maximum(Op& op, const Tensor& x, const ImageWeights& windows) {
  if (const std::int64_t pixels = windows.down.longest() * windows.across.longest(); pixels > max_window_pixels) {
    fail<ShapeError>("a window may have {} pixels, but one has {}; use max()", max_window_pixels, pixels);
  }
  const Tensor input = detail::to_pixels(x);
  const Tensor out = detail::empty_pixels(input, {windows.down.results(), windows.across.results()}, x.size(1));
  const Tensor winners = op.needs_grad() ? empty_like(out) : Tensor{};
  const detail::ImageTensors maps{windows, input};
  detail::launch(&Backend::max_pool, out, winners, input, maps.arguments());
  return op.finish(detail::from_pixels(out).to(x.dtype()),
                   [windows, maps, winners, shape = input.shape()](Backward& back) {
                     const Tensor input_grad = empty(shape, winners.dtype(), winners.device());
                     const detail::ImageTensors transposed{windows.transposed(), winners};
                     detail::launch(&Backend::max_pool_backward, input_grad, detail::to_pixels(back.grad()), winners,
                                    maps.arguments(), transposed.arguments());
                     back.set(0, detail::from_pixels(input_grad));
                   });
}

Op open_sliding(std::string_view name, const Tensor& x, Size2d window, const PoolOptions& options) {
  return Op{name,
            {x},
            {{"window", detail::as_shape(window)},
             {"stride", detail::as_shape(options.stride.value_or(window))},
             detail::padding_attribute(options.padding),
             {"ceil_mode", options.ceil_mode},
             {"count_padding", options.count_padding}}};
}

}  // namespace

Tensor max_pool2d(const Tensor& x, Size2d window, const PoolOptions& options) {
  Op op = open_sliding("max_pool2d", x, window, options);
  return finish_maximum(op, x, sliding_means(x, window, options));
}

Tensor avg_pool2d(const Tensor& x, Size2d window, const PoolOptions& options) {
  Op op = open_sliding("avg_pool2d", x, window, options);
  return detail::finish_resampling(op, x, sliding_means(x, window, options));
}

Tensor adaptive_max_pool2d(const Tensor& x, Size2d size) {
  Op op{"adaptive_max_pool2d", {x}, {{"size", detail::as_shape(size)}}};
  return finish_maximum(op, x, adaptive_means(x, size));
}

Tensor adaptive_avg_pool2d(const Tensor& x, Size2d size) {
  Op op{"adaptive_avg_pool2d", {x}, {{"size", detail::as_shape(size)}}};
  return detail::finish_resampling(op, x, adaptive_means(x, size));
}

}  // namespace renshu
