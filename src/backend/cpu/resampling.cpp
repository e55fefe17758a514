#include <array>
#include <numeric>

#include "backend/cpu/cpu_backend.hpp"
#include "backend/cpu/dispatch.hpp"
#include "backend/cpu/image_routines.hpp"
#include "backend/cpu/workers.hpp"

// The kernels that an `AxisMap` drives.
namespace renshu::backend::cpu {
namespace {

/// The elements that one result is made from.
Range sources(const AxisMap& map, std::int64_t result) {
  const std::int64_t start = map.starts.as<std::int64_t>()[result];
  const auto* offsets = map.offsets.as<std::int64_t>() + result;
  return {.begin = start, .end = start + offsets[1] - offsets[0]};
}

template <class T>
Blends<T> blends_from(const AxisMap& map, std::int64_t result) {
  return {map.starts.as<std::int64_t>() + result, map.offsets.as<std::int64_t>() + result, map.weights.as<T>()};
}

template <class T>
T* pixel(const View& images, std::int64_t image, std::int64_t y, std::int64_t x) {
  return images.as<T>() + ((image * images.shape[1] + y) * images.shape[2] + x) * images.shape[3];
}

/// Calls `body(image, y, x)` for each pixel of `out`.
template <class Body>
void for_each_pixel(const View& out, const Body& body) {
  const std::int64_t height = out.shape[1];
  parallel_each({.count = out.shape[0] * height, .item_size = 4 * out.shape[2] * out.shape[3]}, [&](std::int64_t row) {
    for (std::int64_t x = 0; x < out.shape[2]; ++x) body(row / height, row % height, x);
  });
}

/// Calls `body(offset of the logits, offset of the pixels, row)` for each row of each strip of each image. One thread
/// has a whole strip, and so every gradient that it adds to. `grad` may be null.
template <class T, class Body>
void for_each_logit_row(const ResizedCrossEntropy& loss, const T* grad, const Body& body) {
  constexpr std::int64_t strip = 32;
  const std::int64_t height = loss.targets.shape[1];
  const std::int64_t width = loss.targets.shape[2];
  const std::int64_t classes = loss.logits.shape[2];
  const std::int64_t strips = detail::ceil_div(width, strip);
  const T* class_weights = loss.class_weights.as<T>();
  const T class_weight_sum = std::accumulate(class_weights, class_weights + classes, T{0});
  const auto peak = static_cast<T>(1 - loss.label_smoothing);
  const auto spread = static_cast<T>(loss.label_smoothing / static_cast<double>(classes));

  const BalancedWorkers<T> workers{loss.targets.shape[0] * strips, 4 * height * strip * classes};
  const Scratch<T> scratch{classes * widest_vector, workers.count()};

  const auto run_strip = [&](std::int64_t worker, std::int64_t task) {
    const std::int64_t image = task / strips;
    const std::int64_t x = task % strips * strip;
    const std::int64_t pixels = std::min(strip, width - x);
    std::array<T, strip> targets{};
    std::array<T, strip> peaks{};
    std::array<T, strip> spreads{};
    for (std::int64_t y = 0; y < height; ++y) {
      const std::int64_t first = (image * height + y) * width + x;
      for (std::int64_t p = 0; p < pixels; ++p) {
        const std::int64_t target = loss.targets.as<std::int64_t>()[first + p];
        const bool counts = target != loss.ignore_label;
        const T scale = grad != nullptr ? grad[first + p] : 1;
        targets[p] = static_cast<T>(target);
        peaks[p] = counts ? scale * peak * class_weights[target] : 0;
        spreads[p] = counts ? scale * spread : 0;
      }
      const Range rows = sources(loss.down, y);
      const std::int64_t logits = (image * loss.logits.shape[1] + rows.begin) * classes * width + x;
      body(logits, first,
           LogitRow<T>{.logits = loss.logits.as<T>() + logits,
                       .weights = loss.down.weights.as<T>() + loss.down.offsets.as<std::int64_t>()[y],
                       .terms = rows.size(),
                       .classes = classes,
                       .width = width,
                       .pixels = pixels,
                       .targets = targets.data(),
                       .peaks = peaks.data(),
                       .spreads = spreads.data(),
                       .class_weights = class_weights,
                       .class_weight_sum = class_weight_sum,
                       .scratch = scratch[worker]});
    }
  };
  workers.run([&](std::int64_t worker, std::int64_t /*part*/, Range tasks) {
    for (std::int64_t task = tasks.begin; task < tasks.end; ++task) run_strip(worker, task);
  });
}

}  // namespace

void CpuBackend::resample(const View& out, const View& in, const Resampling& maps) const {
  const std::int64_t height = out.shape[1];
  const std::int64_t channels = out.shape[3];
  const std::int64_t line = in.shape[2] * channels;
  with_float_type(out.dtype, [&]<class T>() {
    const Workers<T> workers{out.shape[0] * height, std::max(in.numel(), out.numel()) / (out.shape[0] * height)};
    const Scratch<T> lines{line, workers.count()};
    workers.run([&](std::int64_t worker, Range rows) {
      for (std::int64_t row = rows.begin; row < rows.end; ++row) {
        image_routines<T>().resample(lines[worker], pixel<T>(in, row / height, 0, 0),
                                     blends_from<T>(maps.down, row % height), {.count = 1, .channels = line});
        image_routines<T>().resample(pixel<T>(out, 0, row, 0), lines[worker], blends_from<T>(maps.across, 0),
                                     {.count = out.shape[2], .channels = channels});
      }
    });
  });
}

void CpuBackend::max_pool(const View& out, const View& winners, const View& in, const Resampling& windows) const {
  const std::int64_t channels = out.shape[3];
  with_float_type(out.dtype, [&]<class T>() {
    const ImageRoutines<T>& routines = image_routines<T>();
    for_each_pixel(out, [&](std::int64_t image, std::int64_t y, std::int64_t x) {
      const Range rows = sources(windows.down, y);
      const Range columns = sources(windows.across, x);
      routines.max_of_window(pixel<T>(out, image, y, x),
                             winners.data != nullptr ? pixel<T>(winners, image, y, x) : nullptr,
                             pixel<T>(in, image, rows.begin, columns.begin),
                             {.rows = rows.size(),
                              .row_stride = in.shape[2] * channels,
                              .row = {.count = columns.size(), .channels = channels}});
    });
  });
}

void CpuBackend::max_pool_backward(const View& out, const View& grad, const View& winners, const Resampling& windows,
                                   const Resampling& transposed) const {
  const std::int64_t channels = out.shape[3];
  with_float_type(out.dtype, [&]<class T>() {
    const ImageRoutines<T>& routines = image_routines<T>();
    for_each_pixel(out, [&](std::int64_t image, std::int64_t y, std::int64_t x) {
      T* sums = pixel<T>(out, image, y, x);
      std::fill_n(sums, channels, T{0});
      const Range covering_rows = sources(transposed.down, y);
      const Range covering_columns = sources(transposed.across, x);
      for (std::int64_t row = covering_rows.begin; row < covering_rows.end; ++row) {
        for (std::int64_t column = covering_columns.begin; column < covering_columns.end; ++column) {
          const Range columns = sources(windows.across, column);
          const std::int64_t place = (y - sources(windows.down, row).begin) * columns.size() + x - columns.begin;
          routines.route_to_winners(sums, pixel<T>(grad, image, row, column), pixel<T>(winners, image, row, column),
                                    static_cast<T>(place), channels);
        }
      }
    });
  });
}

void CpuBackend::resized_cross_entropy(const View& out, const ResizedCrossEntropy& arguments) const {
  with_float_type(out.dtype, [&]<class T>() {
    for_each_logit_row<T>(arguments, nullptr,
                          [&](std::int64_t /*logits*/, std::int64_t pixels, const LogitRow<T>& row) {
                            image_routines<T>().pixel_losses(out.as<T>() + pixels, row);
                          });
  });
}

void CpuBackend::resized_cross_entropy_backward(const View& out, const View& grad,
                                                const ResizedCrossEntropy& arguments) const {
  fill(out, 0);
  with_float_type(out.dtype, [&]<class T>() {
    for_each_logit_row<T>(arguments, grad.as<T>(),
                          [&](std::int64_t logits, std::int64_t /*pixels*/, const LogitRow<T>& row) {
                            image_routines<T>().pixel_loss_gradients(out.as<T>() + logits, row);
                          });
  });
}

}  // namespace renshu::backend::cpu
