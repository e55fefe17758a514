#pragma once

#include <cmath>

#include "backend/image_kernel_types.hpp"
#include "modules/cuda/kernels/launch.hpp"

// What the kernels on images share. Neighbouring threads have neighbouring channels.
namespace renshu::backend::cuda {

struct PixelPlace {
  std::int64_t image;
  std::int64_t y;
  std::int64_t x;
};

/// Of a contiguous [batch, height, width, channels].
struct ImageSizes {
  Divider height;
  Divider width;
  Divider channels;

  explicit ImageSizes(const Shape& shape) : height(shape[1]), width(shape[2]), channels(shape[3]) {}

  RENSHU_HOST_DEVICE PixelPlace place(std::int64_t pixel) const {
    const auto [line, x] = width.divide(pixel);
    const auto [image, y] = height.divide(line);
    return {image, y, x};
  }
  /// Of a pixel's first channel.
  constexpr std::int64_t offset(std::int64_t image, std::int64_t y, std::int64_t x) const {
    return ((image * height.divisor() + y) * width.divisor() + x) * channels.divisor();
  }
};

/// One channel of a `ChannelNorm`.
template <class T>
struct ChannelMap {
  T mean;
  T scale;
  T shift;
  T low;
  T high;

  /// The gradient computes this again to see what the activation did, so it must round alike in every kernel.
  RENSHU_HOST_DEVICE T scaled(T x) const { return std::fma(x - mean, scale, shift); }
  constexpr T clamped(T value) const {
    if (value < low) return low;
    return value > high ? high : value;
  }
  /// `grad` where `value`, before or after the activation, lies inside its bounds.
  constexpr T passed(T grad, T value) const { return value <= low || value >= high ? 0 : grad; }
};

/// A `ChannelNorm`, which may be absent.
template <class T>
struct ChannelMaps {
  const T* coefficients;
  const T* residual;
  std::int64_t channels;
  T low;
  T high;

  explicit ChannelMaps(const ChannelNorm& norm)
      : coefficients(norm.coefficients.as<T>()),
        residual(norm.residual.as<T>()),
        channels(coefficients != nullptr ? norm.coefficients.shape[1] : 0),
        low(static_cast<T>(norm.activation.low)),
        high(static_cast<T>(norm.activation.high)) {}

  constexpr bool exists() const { return coefficients != nullptr; }
  constexpr T at(ChannelNorm::Row row, std::int64_t c) const { return coefficients[row * channels + c]; }
  constexpr ChannelMap<T> operator[](std::int64_t c) const {
    if (!exists()) return {0, 1, 0, minus_infinity<T>(), -minus_infinity<T>()};
    return {at(ChannelNorm::mean, c), at(ChannelNorm::scale, c), at(ChannelNorm::shift, c), low, high};
  }

  /// The result for element `index`, which is `x` and in channel `c`.
  RENSHU_HOST_DEVICE T apply(T x, std::int64_t index, std::int64_t c) const {
    if (!exists()) return x;
    const ChannelMap<T> map = (*this)[c];
    return map.clamped(residual != nullptr ? map.scaled(x) + residual[index] : map.scaled(x));
  }
};

}  // namespace renshu::backend::cuda
