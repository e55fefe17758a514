#include <cmath>

#include "modules/cuda/kernels/pixels.hpp"

// The kernels that an `AxisMap` drives. Each thread gathers one element, in the gradients too.
namespace renshu::backend::cuda {
namespace {

template <class T>
struct Bands {
  const std::int64_t* starts;
  const std::int64_t* offsets;
  const T* weights;

  explicit Bands(const AxisMap& map)
      : starts(map.starts.as<std::int64_t>()), offsets(map.offsets.as<std::int64_t>()), weights(map.weights.as<T>()) {}

  constexpr std::int64_t size(std::int64_t result) const { return offsets[result + 1] - offsets[result]; }
  constexpr std::int64_t end(std::int64_t result) const { return starts[result] + size(result); }

  /// One result from elements that lie `stride` apart.
  constexpr T blend(std::int64_t result, const T* elements, std::int64_t stride) const {
    const T* source = elements + starts[result] * stride;
    T sum = 0;
    for (std::int64_t i = offsets[result]; i < offsets[result + 1]; ++i, source += stride) sum += weights[i] * *source;
    return sum;
  }
};

template <class T>
struct Windows {
  Bands<T> down;
  Bands<T> across;

  explicit Windows(const Resampling& maps) : down(maps.down), across(maps.across) {}
};

template <class T>
struct Resample {
  T* out;
  const T* in;
  ImageSizes to;
  ImageSizes from;
  Windows<T> maps;

  RENSHU_HOST_DEVICE void operator()(std::int64_t index) const {
    const auto [pixel, c] = to.channels.divide(index);
    const auto [image, y, x] = to.place(pixel);
    T sum = 0;
    for (std::int64_t i = 0; i < maps.down.size(y); ++i) {
      const T* line = in + from.offset(image, maps.down.starts[y] + i, 0) + c;
      sum += maps.down.weights[maps.down.offsets[y] + i] * maps.across.blend(x, line, to.channels.divisor());
    }
    out[index] = sum;
  }
};

template <class T>
struct MaxPool {
  T* out;
  T* winners;
  const T* in;
  ImageSizes to;
  ImageSizes from;
  Windows<T> windows;

  RENSHU_HOST_DEVICE void operator()(std::int64_t index) const {
    const auto [pixel, c] = to.channels.divide(index);
    const auto [image, y, x] = to.place(pixel);
    const std::int64_t columns = windows.across.size(x);
    T best = minus_infinity<T>();
    std::int64_t winner = 0;
    for (std::int64_t row = 0; row < windows.down.size(y); ++row) {
      const T* line = in + from.offset(image, windows.down.starts[y] + row, windows.across.starts[x]) + c;
      for (std::int64_t column = 0; column < columns; ++column) {
        if (const T value = line[column * to.channels.divisor()]; value > best || std::isnan(value)) {
          best = value;
          winner = row * columns + column;
        }
      }
    }
    out[index] = best;
    if (winners != nullptr) winners[index] = static_cast<T>(winner);
  }
};

template <class T>
struct MaxPoolGradient {
  T* out;
  const T* grad;
  const T* winners;
  ImageSizes to;
  ImageSizes from;
  Windows<T> windows;
  Windows<T> covering;

  RENSHU_HOST_DEVICE void operator()(std::int64_t index) const {
    const auto [pixel, c] = to.channels.divide(index);
    const auto [image, y, x] = to.place(pixel);
    T sum = 0;
    for (std::int64_t row = covering.down.starts[y]; row < covering.down.end(y); ++row) {
      for (std::int64_t column = covering.across.starts[x]; column < covering.across.end(x); ++column) {
        const std::int64_t place =
            (y - windows.down.starts[row]) * windows.across.size(column) + x - windows.across.starts[column];
        const std::int64_t at = from.offset(image, row, column) + c;
        if (winners[at] == static_cast<T>(place)) sum += grad[at];
      }
    }
    out[index] = sum;
  }
};

/// A `ResizedCrossEntropy`. A logit is blended again whenever it is needed, and never stored.
template <class T>
struct PixelLogits {
  const T* logits;
  Bands<T> down;
  const std::int64_t* targets;
  const T* class_weights;
  std::int64_t ignore_label;
  Divider rows;
  Divider classes;
  Divider height;
  Divider width;
  T peak;
  T spread;

  explicit PixelLogits(const ResizedCrossEntropy& loss)
      : logits(loss.logits.as<T>()),
        down(loss.down),
        targets(loss.targets.as<std::int64_t>()),
        class_weights(loss.class_weights.as<T>()),
        ignore_label(loss.ignore_label),
        rows(loss.logits.shape[1]),
        classes(loss.logits.shape[2]),
        height(loss.targets.shape[1]),
        width(loss.targets.shape[2]),
        peak(static_cast<T>(1 - loss.label_smoothing)),
        spread(static_cast<T>(loss.label_smoothing / static_cast<double>(loss.logits.shape[2]))) {}

  constexpr T logit(const PixelPlace& pixel, std::int64_t c) const {
    const std::int64_t stride = classes.divisor() * width.divisor();
    return down.blend(pixel.y, logits + pixel.image * rows.divisor() * stride + c * width.divisor() + pixel.x, stride);
  }
  /// How much class `c` counts in a pixel's loss.
  constexpr T mass(std::int64_t target, std::int64_t c) const {
    return class_weights[c] * (c == target ? peak + spread : spread);
  }
};

/// The gradient of a pixel's logit is exp(logit - largest) * share - mass.
template <class T>
struct PixelSummary {
  T largest;
  T share;
};

/// Writes either the losses or the summaries.
template <class T>
struct PixelLoss {
  T* out;
  PixelSummary<T>* summaries;
  PixelLogits<T> loss;

  RENSHU_HOST_DEVICE void operator()(std::int64_t index) const {
    const std::int64_t target = loss.targets[index];
    if (target == loss.ignore_label) {
      if (out != nullptr) out[index] = 0;
      return;
    }
    const auto [line, x] = loss.width.divide(index);
    const auto [image, y] = loss.height.divide(line);
    const PixelPlace pixel{image, y, x};
    const std::int64_t classes = loss.classes.divisor();
    T largest = minus_infinity<T>();
    for (std::int64_t c = 0; c < classes; ++c)
      largest = binary_element(BinaryKind::maximum, largest, loss.logit(pixel, c));
    T sum = 0;
    for (std::int64_t c = 0; c < classes; ++c) sum += std::exp(loss.logit(pixel, c) - largest);
    const T log_sum = std::log(sum);
    T total = 0;
    for (std::int64_t c = 0; c < classes; ++c) {
      const T mass = loss.mass(target, c);
      if (mass != 0) total += out != nullptr ? mass * (log_sum - (loss.logit(pixel, c) - largest)) : mass;
    }
    if (out != nullptr) {
      out[index] = total;
    } else {
      summaries[index] = {largest, total / sum};
    }
  }
};

template <class T>
struct PixelLossGradient {
  T* out;
  const T* grad;
  const PixelSummary<T>* summaries;
  PixelLogits<T> loss;

  /// The first line of pixels that is blended from `row` or a later one.
  constexpr std::int64_t first_reader(std::int64_t row) const {
    std::int64_t low = 0;
    for (std::int64_t high = loss.height.divisor(); low < high;) {
      const std::int64_t middle = (low + high) / 2;
      if (loss.down.end(middle) <= row) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  RENSHU_HOST_DEVICE void operator()(std::int64_t index) const {
    const auto [plane, x] = loss.width.divide(index);
    const auto [line, c] = loss.classes.divide(plane);
    const auto [image, row] = loss.rows.divide(line);
    const std::int64_t height = loss.height.divisor();
    T sum = 0;
    for (std::int64_t y = first_reader(row); y < height && loss.down.starts[y] <= row; ++y) {
      const std::int64_t pixel = (image * height + y) * loss.width.divisor() + x;
      const std::int64_t target = loss.targets[pixel];
      if (target == loss.ignore_label) continue;
      const auto [largest, share] = summaries[pixel];
      const T predicted = share == 0 ? 0 : std::exp(loss.logit({image, y, x}, c) - largest) * share;
      const T weight = loss.down.weights[loss.down.offsets[y] + row - loss.down.starts[y]];
      sum += weight * grad[pixel] * (predicted - loss.mass(target, c));
    }
    out[index] = sum;
  }
};

}  // namespace

void CardKernels::resample(const View& out, const View& in, const Resampling& maps) const {
  with_float_type(out.dtype, [&]<class T>() {
    launch_threads(queue_, out.numel(),
                   Resample<T>{out.as<T>(), in.as<T>(), ImageSizes{out.shape}, ImageSizes{in.shape}, Windows<T>{maps}});
  });
}

void CardKernels::max_pool(const View& out, const View& winners, const View& in, const Resampling& windows) const {
  with_float_type(out.dtype, [&]<class T>() {
    launch_threads(queue_, out.numel(),
                   MaxPool<T>{out.as<T>(), winners.as<T>(), in.as<T>(), ImageSizes{out.shape}, ImageSizes{in.shape},
                              Windows<T>{windows}});
  });
}

void CardKernels::max_pool_backward(const View& out, const View& grad, const View& winners, const Resampling& windows,
                                    const Resampling& transposed) const {
  with_float_type(out.dtype, [&]<class T>() {
    launch_threads(queue_, out.numel(),
                   MaxPoolGradient<T>{out.as<T>(), grad.as<T>(), winners.as<T>(), ImageSizes{out.shape},
                                      ImageSizes{grad.shape}, Windows<T>{windows}, Windows<T>{transposed}});
  });
}

void CardKernels::resized_cross_entropy(const View& out, const ResizedCrossEntropy& arguments) const {
  with_float_type(out.dtype, [&]<class T>() {
    launch_threads(queue_, out.numel(), PixelLoss<T>{out.as<T>(), nullptr, PixelLogits<T>{arguments}});
  });
}

void CardKernels::resized_cross_entropy_backward(const View& out, const View& grad,
                                                 const ResizedCrossEntropy& arguments) const {
  const std::int64_t pixels = arguments.targets.numel();
  if (pixels == 0) {
    fill(out, 0);
    return;
  }
  with_float_type(out.dtype, [&]<class T>() {
    const PixelLogits<T> loss{arguments};
    const Scratch memory{queue_, pixels, sizeof(PixelSummary<T>)};
    auto* summaries = memory.as<PixelSummary<T>>();
    launch_threads(queue_, pixels, PixelLoss<T>{nullptr, summaries, loss});
    launch_threads(queue_, out.numel(), PixelLossGradient<T>{out.as<T>(), grad.as<T>(), summaries, loss});
  });
}

}  // namespace renshu::backend::cuda
