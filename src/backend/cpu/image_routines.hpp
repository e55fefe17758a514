#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "backend/image_kernel_types.hpp"

// The innermost loops of the kernels on images, each on one thread. Their vectors run along the channels.
namespace renshu::backend::cpu {

class Lookahead;

/// Rows of `channels` elements, `stride` apart.
struct PixelRows {
  std::int64_t count;
  std::int64_t channels;
  std::int64_t stride = channels;
};

/// A `ChannelNorm` from one of its channels on.
template <class T>
struct Normalizer {
  explicit Normalizer(const ChannelNorm& norm, std::int64_t first_channel = 0)
      : mean(norm.coefficients.as<T>() + first_channel),
        scale(mean + ChannelNorm::scale * norm.coefficients.shape[1]),
        shift(mean + ChannelNorm::shift * norm.coefficients.shape[1]),
        low(static_cast<T>(norm.activation.low)),
        high(static_cast<T>(norm.activation.high)) {}

  const T* mean;
  const T* scale;
  const T* shift;
  T low;
  T high;
};

/// Some rows of a `BatchNormGradient`.
template <class T>
struct NormGradientRows {
  const T* grad;
  const T* input;
  PixelRows rows;
  Normalizer<T> norm;
};

/// One element of a depthwise window.
template <class T>
struct Tap {
  const T* source;      ///< Where it lies for the first pixel.
  std::int64_t weight;  ///< Where its weights start.
};

/// Pixels whose windows have the same elements inside the image.
template <class T>
struct TapRun {
  std::span<const Tap<T>> taps;
  std::int64_t source_step;
  PixelRows targets;
  Lookahead* upcoming;
};

/// A `StatisticsGradient`: -(x - mean) * slope - level for each channel.
template <class T>
struct StatisticsTerm {
  const T* mean;
  const T* slope;
  const T* level;
};

/// Where a depthwise convolution writes a run of pixels, and adds to what `sum_deviations` would write for them.
template <class T>
struct MeasuredTaps {
  T* targets;
  T* sums;
  const T* pivot;
  const T* weights;
  /// Whether the targets may go straight to memory, which saves reading them first. Pixels must be whole cache lines.
  bool bypasses_cache;
};

/// Where the gradients of a depthwise convolution go for a run of its input's pixels, whose taps are in its output's
/// gradient.
template <class T>
struct TapGradients {
  T* input_grad;
  T* weight_grad;  ///< Added to.
  T* norm_sums;    ///< Added to, as in `pass_norm_gradient`.
  const T* input;
  const T* weights;
  const Normalizer<T>* norm;  ///< Optional.
  bool bypasses_cache;        ///< As above, for `input_grad`.
};

/// An `AxisMap`.
template <class T>
struct Blends {
  const std::int64_t* starts;
  const std::int64_t* offsets;
  const T* weights;
};

/// A rectangle of pixels.
struct PixelWindow {
  std::int64_t rows;
  std::int64_t row_stride;
  PixelRows row;
};

/// In elements, on any instruction set.
inline constexpr std::int64_t widest_vector = 16;

/// Some pixels of one row of a `ResizedCrossEntropy`. Its vectors run along the pixels.
template <class T>
struct LogitRow {
  const T* logits;   ///< [terms, classes, width]
  const T* weights;  ///< [terms]
  std::int64_t terms;
  std::int64_t classes;
  std::int64_t width;
  std::int64_t pixels;
  const T* targets;  ///< [pixels]
  const T* peaks;    ///< [pixels]: the weight of each one's target, or 0
  const T* spreads;  ///< [pixels]: what multiplies `class_weights` to give the weight of every class
  const T* class_weights;
  T class_weight_sum;
  T* scratch;  ///< [classes, widest_vector]
};

/// What is taken to the 4 x 4 places of a Winograd tile, or back from them.
enum class WinogradTransform : std::uint8_t { input, weight, output, output_grad, weight_grad };

/// The sides of the squares that a transform reads and writes.
struct WinogradSides {
  int from;
  int to;
};

constexpr WinogradSides winograd_sides(WinogradTransform kind) {
  constexpr std::array<WinogradSides, 5> sides{{{4, 4}, {3, 4}, {4, 2}, {2, 4}, {4, 3}}};
  return sides[static_cast<std::size_t>(kind)];
}

/// Where the pixels of such a square lie, row by row.
template <class T>
using WinogradSquare = std::array<T*, 16>;

/// The routines for float or double on one instruction set.
template <class T>
struct ImageRoutines {
  /// Writes to `sums` [2, channels] the sums of x - pivot and of its square.
  void (*sum_deviations)(T* sums, const T* in, const T* pivot, PixelRows rows);
  /// `out` and `residual`, which may be null, have no gaps between rows.
  void (*normalize)(T* out, const T* in, const T* residual, PixelRows rows, Normalizer<T> norm);
  /// Writes to `sums` [2, channels] the sums of g * (x - mean) and of g, the gradient that the activation lets pass. If
  /// there is a `result`, that decides what passes, and g goes to `passed`.
  void (*sum_norm_gradient)(T* sums, T* passed, const T* result, NormGradientRows<T> block);
  /// out = (g - (x - mean) * tilts[0] - tilts[1]) * scale, where `tilts` is [2, channels].
  void (*norm_gradient)(T* out, const T* tilts, NormGradientRows<T> block);
  /// Takes `grad` in place from a norm's result to its input, with the statistics given. Adds to `sums` and to
  /// `plain_sums` what `sum_norm_gradient` writes.
  void (*pass_norm_gradient)(T* grad, T* sums, T* plain_sums, const T* input, PixelRows rows, Normalizer<T> norm);
  /// `out`, whose rows lie `out_stride` apart, becomes `grad` plus the term of `input`.
  void (*add_statistics_term)(T* out, std::int64_t out_stride, const T* grad, const T* input, PixelRows rows,
                              StatisticsTerm<T> term);

  /// Each target becomes the sum over the taps of source times weight.
  void (*blend_taps)(T* targets, const T* weights, TapRun<T> run);
  void (*blend_and_measure_taps)(MeasuredTaps<T> arrays, TapRun<T> run);
  /// Adds to each tap's weights the sum over the pixels of source times target.
  void (*correlate_taps)(T* weights, const T* targets, TapRun<T> run);
  void (*tap_gradients)(TapGradients<T> arrays, TapRun<T> run);
  void (*winograd)(WinogradTransform kind, const WinogradSquare<T>& out, const WinogradSquare<T>& in,
                   std::int64_t channels);

  /// Makes `results.count` rows of `out`, each a blend of rows of `in`.
  void (*resample)(T* out, const T* in, Blends<T> blends, PixelRows results);
  /// One pixel of a maximum. `winners`, unless it is null, gets the place in the window of each.
  void (*max_of_window)(T* out, T* winners, const T* in, PixelWindow window);
  /// out += grad where `winners` is `place`.
  void (*route_to_winners)(T* out, const T* grad, const T* winners, T place, std::int64_t channels);

  void (*pixel_losses)(T* out, LogitRow<T> row);
  /// Adds to `out`, which lies as the logits do. The peaks and spreads include the gradient of each loss.
  void (*pixel_loss_gradients)(T* out, LogitRow<T> row);
};

/// Those of the instruction set that calls are dispatched to now.
template <class T>
const ImageRoutines<T>& image_routines();
template <>
const ImageRoutines<float>& image_routines<float>();
template <>
const ImageRoutines<double>& image_routines<double>();

}  // namespace renshu::backend::cpu
