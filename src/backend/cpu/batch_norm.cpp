#include <cmath>
#include <vector>

#include "backend/cpu/chain/kernels.hpp"
#include "backend/cpu/cpu_backend.hpp"
#include "backend/cpu/dispatch.hpp"
#include "backend/cpu/image_routines.hpp"
#include "backend/cpu/workers.hpp"

namespace renshu::backend::cpu {
namespace {

// Longer sums in f32 would lose digits.
constexpr std::int64_t piece_rows = 128;

/// Adds up the [2, channels] that `body(sums, first element, rows)` gives for each piece of `matrix`. The result does
/// not depend on the number of threads.
template <class T, class Body>
std::vector<double> sum_pieces(const View& matrix, const Body& body) {
  const std::int64_t rows = matrix.shape[0];
  const std::int64_t channels = matrix.shape[1];
  const std::int64_t pieces = detail::ceil_div(rows, piece_rows);
  const Scratch<T> sums{2 * channels, pieces};
  parallel_each(arithmetic_loop(matrix.dtype, pieces, piece_rows * channels), [&](std::int64_t piece) {
    const std::int64_t row = piece * piece_rows;
    body(sums[piece], row * channels, PixelRows{.count = std::min(piece_rows, rows - row), .channels = channels});
  });
  std::vector<double> totals(static_cast<std::size_t>(2 * channels));
  for (std::int64_t piece = 0; piece < pieces; ++piece) {
    for (std::int64_t i = 0; i < 2 * channels; ++i) totals[i] += sums[piece][i];
  }
  return totals;
}

/// Calls `body(first element, rows)` once on each thread.
template <class Body>
void for_each_share(const View& matrix, const Body& body) {
  const std::int64_t channels = matrix.shape[1];
  parallel_for(arithmetic_loop(matrix.dtype, matrix.shape[0], channels), [&](std::int64_t begin, std::int64_t end) {
    body(begin * channels, PixelRows{.count = end - begin, .channels = channels});
  });
}

template <class T>
T* offset_if_any(const View& view, std::int64_t offset) {
  return view.data != nullptr ? view.as<T>() + offset : nullptr;
}

/// The means, and then the variances. One pass is enough, since deviations from the mean of a few rows hardly cancel.
template <class T>
std::vector<double> moments_of(const View& input) {
  const std::int64_t rows = input.shape[0];
  const std::int64_t channels = input.shape[1];
  const std::int64_t samples = std::min<std::int64_t>(rows, 17);
  std::vector<T> pivot(static_cast<std::size_t>(channels));
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    const T* row = input.as<T>() + (2 * sample + 1) * rows / (2 * samples) * channels;
    for (std::int64_t c = 0; c < channels; ++c) pivot[c] += row[c] / static_cast<T>(samples);
  }
  const ImageRoutines<T>& routines = image_routines<T>();
  std::vector<double> moments = sum_pieces<T>(input, [&](T* sums, std::int64_t first, PixelRows piece) {
    routines.sum_deviations(sums, input.as<T>() + first, pivot.data(), piece);
  });
  for (std::int64_t c = 0; c < channels; ++c) {
    const double deviation = moments[c] / static_cast<double>(rows);
    moments[c] = pivot[c] + deviation;
    moments[channels + c] = std::max(moments[channels + c] / static_cast<double>(rows) - deviation * deviation, 0.0);
  }
  return moments;
}

template <class T>
void write_coefficients(const View& out, const BatchStatistics& statistics, const double* moments) {
  const std::int64_t channels = out.shape[1];
  const bool from_batch = statistics.input.data != nullptr;
  for (std::int64_t c = 0; c < channels; ++c) {
    const auto value_or = [c](const View& view, double absent) {
      return view.data != nullptr ? view.as<T>()[c] : absent;
    };
    const double mean = from_batch ? moments[c] : value_or(statistics.running_mean, 0);
    const double variance = from_batch ? moments[channels + c] : value_or(statistics.running_var, 1);
    const double inverse_stddev = 1 / std::sqrt(variance + statistics.eps);
    T* column = out.as<T>() + c;
    column[ChannelNorm::mean * channels] = static_cast<T>(mean);
    column[ChannelNorm::scale * channels] = static_cast<T>(inverse_stddev * value_or(statistics.weight, 1));
    column[ChannelNorm::shift * channels] = static_cast<T>(value_or(statistics.bias, 0));
    column[ChannelNorm::inverse_stddev * channels] = static_cast<T>(inverse_stddev);
    if (!from_batch || statistics.running_mean.data == nullptr) continue;

    const auto rows = static_cast<double>(statistics.input.shape[0]);
    const auto average = [&](T& running, double value) {
      running = static_cast<T>((1 - statistics.momentum) * running + statistics.momentum * value);
    };
    average(statistics.running_mean.as<T>()[c], mean);
    average(statistics.running_var.as<T>()[c], variance * rows / (rows - 1));
  }
}

/// Returns what the statistics add to the input's gradient: a slope for each channel, and then a level.
template <class T>
std::vector<T> write_parameter_gradients(const View& parameter_grads, const BatchNormGradient& arrays,
                                         const ChannelNorm& norm) {
  const ImageRoutines<T>& routines = image_routines<T>();
  const std::int64_t channels = parameter_grads.shape[1];
  const std::vector<double> sums = sum_pieces<T>(arrays.input, [&](T* piece_sums, std::int64_t first, PixelRows rows) {
    routines.sum_norm_gradient(piece_sums, offset_if_any<T>(arrays.residual_grad, first),
                               offset_if_any<T>(arrays.result, first),
                               {arrays.grad.as<T>() + first, arrays.input.as<T>() + first, rows, Normalizer<T>{norm}});
  });

  std::vector<T> tilts(sums.size());
  const double share = arrays.from_batch ? 1 / static_cast<double>(arrays.input.shape[0]) : 0;
  for (std::int64_t c = 0; c < channels; ++c) {
    const double inverse_stddev = norm.coefficients.as<T>()[ChannelNorm::inverse_stddev * channels + c];
    parameter_grads.as<T>()[c] = static_cast<T>(sums[c] * inverse_stddev);
    parameter_grads.as<T>()[channels + c] = static_cast<T>(sums[channels + c]);
    tilts[c] = static_cast<T>(sums[c] * inverse_stddev * inverse_stddev * share);
    tilts[channels + c] = static_cast<T>(sums[channels + c] * share);
  }
  return tilts;
}

template <class T>
std::vector<T> tilts_from(const View& batch_means, const ChannelNorm& norm) {
  const std::int64_t channels = batch_means.shape[1];
  std::vector<T> tilts(batch_means.as<T>(), batch_means.as<T>() + 2 * channels);
  for (std::int64_t c = 0; c < channels; ++c)
    tilts[c] *= norm.coefficients.as<T>()[ChannelNorm::inverse_stddev * channels + c];
  return tilts;
}

template <class T>
void write_gradients(const View& parameter_grads, const BatchNormGradient& arrays, const ChannelNorm& norm) {
  const ImageRoutines<T>& routines = image_routines<T>();
  const std::vector<T> tilts = arrays.batch_means.data != nullptr
                                   ? tilts_from<T>(arrays.batch_means, norm)
                                   : write_parameter_gradients<T>(parameter_grads, arrays, norm);
  if (arrays.input_grad.data == nullptr) return;

  const bool has_passed = arrays.result.data != nullptr;
  const T* grad = (has_passed ? arrays.residual_grad : arrays.grad).as<T>();
  const Normalizer<T> rest{has_passed ? ChannelNorm{.coefficients = norm.coefficients} : norm};
  for_each_share(arrays.input, [&](std::int64_t first, PixelRows rows) {
    routines.norm_gradient(arrays.input_grad.as<T>() + first, tilts.data(),
                           {grad + first, arrays.input.as<T>() + first, rows, rest});
  });
}

}  // namespace

void CpuChainKernels::norm_coefficients(const View& out, const BatchStatistics& statistics, const View& moments) const {
  write_coefficients<float>(out, statistics, moments.as<double>());
}

void CpuBackend::batch_norm_coefficients(const View& out, const BatchStatistics& statistics) const {
  with_float_type(out.dtype, [&]<class T>() {
    const std::vector<double> moments =
        statistics.input.data != nullptr ? moments_of<T>(statistics.input) : std::vector<double>{};
    write_coefficients<T>(out, statistics, moments.data());
  });
}

void CpuBackend::batch_norm(const View& out, const View& in, const ChannelNorm& norm) const {
  with_float_type(out.dtype, [&]<class T>() {
    for_each_share(out, [&](std::int64_t first, PixelRows rows) {
      image_routines<T>().normalize(out.as<T>() + first, in.as<T>() + first, offset_if_any<T>(norm.residual, first),
                                    rows, Normalizer<T>{norm});
    });
  });
}

void CpuBackend::batch_norm_backward(const View& parameter_grads, const BatchNormGradient& arrays,
                                     const ChannelNorm& norm) const {
  with_float_type(parameter_grads.dtype, [&]<class T>() { write_gradients<T>(parameter_grads, arrays, norm); });
}

}  // namespace renshu::backend::cpu
