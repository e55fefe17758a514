#include <algorithm>

#include "backend/cpu/chain/methods.hpp"
#include "backend/cpu/chain/norm_work.hpp"
#include "backend/cpu/lookahead.hpp"
#include "backend/cpu/routines.hpp"
#include "backend/cpu/serial_product.hpp"

// Threads share the pixels, and take them a tile at a time. The products are our own: oneDNN's would rearrange the
// weight for every tile, and leave memory idle while they multiply.
namespace renshu::backend::cpu {
namespace {

// Enough to pay for a pass over the weights. Products take six at once.
constexpr std::int64_t tile_pixels = 72;
constexpr std::int64_t strip_width = 64;
constexpr std::int64_t floats_per_line = cache_line_bytes / sizeof(float);

/// Calls `body(range)` for each `step` items, and for the rest.
template <class Body>
void for_each_step(Range items, std::int64_t step, const Body& body) {
  for (std::int64_t first = items.begin; first < items.end; first += step)
    body(Range{first, std::min(first + step, items.end)});
}

/// The right side of a product, in strips of columns that each lie in one piece.
class WeightStrips {
 public:
  WeightStrips(Factor<float> matrix, std::int64_t depth, std::int64_t columns)
      : depth_(depth), strips_(depth * strip_width, detail::ceil_div(columns, strip_width)) {
    parallel_each({.count = detail::ceil_div(columns, strip_width), .item_size = depth * strip_width},
                  [&](std::int64_t strip) {
                    const std::int64_t width = std::min(strip_width, columns - strip * strip_width);
                    const float* first = matrix.data + strip * strip_width * matrix.column_step();
                    matrix.transposed ? transpose(strips_[strip], first, matrix.stride, width)
                                      : copy(strips_[strip], first, matrix.stride, width);
                  });
  }

  /// Writes the `columns` of one strip in the product of `left` with this.
  void multiply(float* out, std::int64_t out_stride, const float* left, PixelRows rows, Range columns,
                Lookahead& upcoming) const {
    // Short sums round better.
    constexpr std::int64_t most_terms = 256;
    Range{0, depth_}.for_each_share(most_terms, [&](Range terms) {
      FloatRoutines<float>::multiply({.out = out + columns.begin,
                                      .out_stride = out_stride,
                                      .a = left + terms.begin,
                                      .a_row_stride = rows.stride,
                                      .a_column_stride = 1,
                                      .b = strips_[columns.begin / strip_width] + terms.begin * columns.size(),
                                      .b_stride = columns.size(),
                                      .rows = rows.count,
                                      .columns = columns.size(),
                                      .depth = terms.size(),
                                      .accumulate = terms.begin > 0,
                                      .upcoming = &upcoming});
    });
  }

 private:
  void copy(float* strip, const float* rows, std::int64_t stride, std::int64_t width) const {
    for (std::int64_t k = 0; k < depth_; ++k) std::copy_n(rows + k * stride, width, strip + k * width);
  }
  void transpose(float* strip, const float* columns, std::int64_t stride, std::int64_t width) const {
    // Columns may lie a power of two apart, so each gives a whole cache line at a time.
    for_each_step({0, depth_}, floats_per_line, [&](Range terms) {
      for (std::int64_t j = 0; j < width; ++j) {
        for (std::int64_t k = terms.begin; k < terms.end; ++k) strip[k * width + j] = columns[j * stride + k];
      }
    });
  }

  std::int64_t depth_;
  Scratch<float> strips_;
};

BalancedWorkers<float> pixel_workers(const Convolution& shape, const View& output, std::int64_t least) {
  return {output.numel() / shape.out_channels, shape.in_channels * shape.out_channels / products_per_element, least};
}

/// The part of `images`, which may be absent, that follows `tile` in `share`.
Lookahead::Bytes after_tile(const View& images, Range tile, Range share) {
  return Lookahead::pixels<float>(images, tile.end, std::min(tile.end + tile.size(), share.end));
}

}  // namespace

// Each thread sums whole gradients of the weight, which must not outweigh its share of the images.
bool ChainedPointwise::suits(const Convolution& shape, std::int64_t pixels) {
  return shape.is_pointwise() && shape.groups == 1 && shape.factors == DType::f32 &&
         pixels / detail::kernel_threads() >= std::min(shape.in_channels, shape.out_channels) / 2;
}

void ChainedPointwise::forward(const ConvolutionArrays& arrays, const View& moments) {
  const std::int64_t in_channels = arrays.shape.in_channels;
  const std::int64_t out_channels = arrays.shape.out_channels;
  const BalancedWorkers<float> workers = pixel_workers(arrays.shape, arrays.output, tile_pixels);
  const WeightStrips weights{{arrays.weight.as<float>(), in_channels, true}, in_channels, out_channels};
  const Scratch<float> normalized{arrays.normalizes_input() ? tile_pixels * in_channels : 0, workers.count()};
  MomentGatherer gatherer{out_channels, workers.parts()};
  workers.run([&](std::int64_t worker, std::int64_t part, Range share) {
    for_each_step(share, tile_pixels, [&](Range tile) {
      Lookahead upcoming{{after_tile(arrays.input, tile, share), after_tile(arrays.output, tile, share)},
                         tile.size() * arrays.weight.numel()};
      const PixelRows rows{.count = tile.size(), .channels = in_channels};
      const float* input = arrays.input.as<float>() + tile.begin * in_channels;
      if (arrays.normalizes_input()) {
        image_routines<float>().normalize(normalized[worker], input, nullptr, rows, Normalizer<float>{arrays.before});
        input = normalized[worker];
      }
      float* out = arrays.output.as<float>() + tile.begin * out_channels;
      for_each_step({0, out_channels}, strip_width,
                    [&](Range columns) { weights.multiply(out, out_channels, input, rows, columns, upcoming); });
      gatherer.add(part, out, tile.size());
    });
  });
  gatherer.write(moments);
}

void ChainedPointwise::backward(const ChainGradient& arrays, const Convolution& shape, const ChannelNorm& before) {
  const std::int64_t in_channels = shape.in_channels;
  const std::int64_t out_channels = shape.out_channels;
  const bool normalizes = before.coefficients.data != nullptr;
  // An odd number of cache lines, so that a column of the tile does not crowd one set of the cache.
  const std::int64_t grad_stride = (detail::ceil_div(out_channels, 2 * floats_per_line) * 2 + 1) * floats_per_line;
  const BalancedWorkers<float> workers =
      pixel_workers(shape, arrays.grad, std::max(tile_pixels, std::min(in_channels, out_channels)));
  const WeightStrips weights{{arrays.weight.as<float>(), in_channels}, out_channels, in_channels};
  const GradientReader reader{arrays.grad, arrays.owed};
  const Scratch<float> grads{tile_pixels * grad_stride, workers.count()};
  const Scratch<float> normalized{tile_pixels * strip_width, workers.count()};
  const Scratch<float> weight_sums{workers.parts() > 1 ? arrays.weight.numel() : 0, workers.parts() - 1};
  const ChannelSums norm_sums{in_channels, workers.parts()};
  const ImageRoutines<float>& routines = image_routines<float>();

  const auto do_strip = [&](std::int64_t worker, std::int64_t part, Range tile, Range channels, bool is_first,
                            Lookahead& upcoming) {
    const PixelRows rows{.count = tile.size(), .channels = channels.size(), .stride = in_channels};
    const float* input = arrays.input.as<float>() + tile.begin * in_channels + channels.begin;
    if (normalizes)
      routines.normalize(normalized[worker], input, nullptr, rows, Normalizer<float>{before, channels.begin});
    float* weight_grad = part == 0 ? arrays.weight_grad.as<float>() : weight_sums[part - 1];
    FloatRoutines<float>::multiply({.out = weight_grad + channels.begin,
                                    .out_stride = in_channels,
                                    .a = grads[worker],
                                    .a_row_stride = 1,
                                    .a_column_stride = grad_stride,
                                    .b = normalizes ? normalized[worker] : input,
                                    .b_stride = normalizes ? channels.size() : in_channels,
                                    .rows = out_channels,
                                    .columns = channels.size(),
                                    .depth = tile.size(),
                                    .accumulate = !is_first,
                                    .upcoming = &upcoming});
    float* input_grad = arrays.input_grad.as<float>() + tile.begin * in_channels;
    weights.multiply(input_grad, in_channels, grads[worker], {tile.size(), out_channels, grad_stride}, channels,
                     upcoming);
    if (!normalizes) return;
    float* sums = norm_sums.piece(part) + channels.begin;
    routines.pass_norm_gradient(input_grad + channels.begin, sums, sums + in_channels, input, rows,
                                Normalizer<float>{before, channels.begin});
  };
  workers.run([&](std::int64_t worker, std::int64_t part, Range share) {
    for_each_step(share, tile_pixels, [&](Range tile) {
      Lookahead upcoming{{after_tile(arrays.grad, tile, share), after_tile(arrays.owed.input, tile, share),
                          after_tile(arrays.input, tile, share), after_tile(arrays.input_grad, tile, share)},
                         2 * tile.size() * arrays.weight.numel()};
      reader.read(grads[worker], grad_stride, tile);
      for_each_step({0, in_channels}, strip_width, [&](Range channels) {
        do_strip(worker, part, tile, channels, tile.begin == share.begin, upcoming);
      });
      norm_sums.end_piece(part);
    });
  });

  parallel_blocks(arrays.weight.numel(), false, [&](std::int64_t first, std::int64_t count) {
    float* total = arrays.weight_grad.as<float>() + first;
    for (std::int64_t part = 1; part < workers.parts(); ++part)
      Routines<float>::binary(BinaryKind::add, total, total, weight_sums[part - 1] + first, count);
  });
  norm_sums.write_norm_grads(arrays.norm_grads, before);
}

}  // namespace renshu::backend::cpu
