#pragma once

#include <cstdint>
#include <limits>

#include "backend/kernel_types.hpp"

// The plain values that the kernels on images take. An image is a contiguous [batch, height, width, channels] of f32 or
// f64, and all other arrays are contiguous too.
namespace renshu::backend {

/// What an activation clamps to. Its gradient is 0 at the bounds and beyond.
struct Bounds {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

/// clamp((x - mean) * scale + shift + residual) for each channel, if there are `coefficients`.
struct ChannelNorm {
  /// The rows of `coefficients`.
  enum Row : std::uint8_t { mean, scale, shift, inverse_stddev, row_count };

  View coefficients{};  ///< [row_count, channels]
  Bounds activation{};
  View residual{};  ///< Optional.
};

/// What the coefficients of a batch norm are made from. Each is optional.
struct BatchStatistics {
  View input{};  ///< [rows, channels]. With it the running statistics are updated, and without it they are used.
  View weight{};
  View bias{};
  View running_mean{};
  View running_var{};
  double momentum = 0;
  double eps = 0;
};

/// The [rows, channels] arrays of a batch norm's gradient.
struct BatchNormGradient {
  View input_grad;     ///< Optional. It may be `grad`.
  View residual_grad;  ///< Present with `result`.
  View grad;
  View input;
  View result;      ///< Present where the input alone cannot tell what the activation did.
  bool from_batch;  ///< Whether the statistics were those of `input`.
  /// Optional [2, channels], where `input` is a part of a batch: the parameters' gradients from all of it, divided by
  /// its rows. The call then follows one without `input_grad`, and adds only that.
  View batch_means{};
};

/// How the windows of a convolution lie along one axis.
struct WindowAxis {
  std::int64_t size;
  std::int64_t stride;
  std::int64_t dilation;
  std::int64_t padding;  ///< Before the first element.

  /// Where element `k` of a window lies, which may be outside the image.
  constexpr std::int64_t source(std::int64_t window, std::int64_t k) const {
    return window * stride + k * dilation - padding;
  }
};

/// A convolution from [batch, height, width, in] to [batch, new height, new width, out]. Its weight is
/// [out, down.size, across.size, in / groups].
struct Convolution {
  WindowAxis down;
  WindowAxis across;
  std::int64_t groups;
  std::int64_t in_channels;
  std::int64_t out_channels;
  bool keeps_size;             ///< Whether the output has the height and width of the input.
  DType factors = DType::f32;  ///< As in `Backend::matmul`. A depthwise convolution may ignore it.

  /// Whether each output pixel depends on the one input pixel in its place.
  constexpr bool is_pointwise() const {
    const auto is_plain = [](const WindowAxis& axis) {
      return axis.size == 1 && axis.stride == 1 && axis.padding == 0;
    };
    return is_plain(down) && is_plain(across) && keeps_size;
  }
  /// Whether each output channel depends on the one input channel in its place.
  constexpr bool is_depthwise() const { return groups == in_channels && groups == out_channels; }
  /// Whether the kernels can normalize their input as they read it.
  constexpr bool takes_norm() const { return is_pointwise() || is_depthwise(); }
};

/// A linear map along one axis, in which each result is a weighted sum of adjacent elements. Both ends of those runs
/// rise with the result's index.
struct AxisMap {
  View starts;   ///< [results], i64: the first element of each
  View offsets;  ///< [results + 1], i64: where each one's weights start, and the last one's end
  View weights;
};

/// One such map down an image and one across it.
struct Resampling {
  AxisMap down;
  AxisMap across;
};

/// A cross-entropy whose logits are resampled downwards as they are read.
struct ResizedCrossEntropy {
  View logits;  ///< [batch, rows, classes, width]
  AxisMap down;
  View targets;        ///< [batch, height, width], i64: a class or `ignore_label`
  View class_weights;  ///< [classes]
  std::int64_t ignore_label;
  double label_smoothing;
};

}  // namespace renshu::backend
