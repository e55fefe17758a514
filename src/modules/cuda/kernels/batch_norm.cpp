#include <cmath>

#include "modules/cuda/kernels/fold.hpp"
#include "modules/cuda/kernels/pixels.hpp"

namespace renshu::backend::cuda {
namespace {

template <class T>
struct Coefficients {
  T* out;
  const T* weight;
  const T* bias;
  T* running_mean;
  T* running_var;
  std::int64_t channels;
  double eps;

  RENSHU_HOST_DEVICE void write(std::int64_t c, double mean, double variance) const {
    const double inverse_stddev = 1 / std::sqrt(variance + eps);
    out[ChannelNorm::mean * channels + c] = static_cast<T>(mean);
    out[ChannelNorm::scale * channels + c] = static_cast<T>(inverse_stddev * (weight != nullptr ? weight[c] : 1));
    out[ChannelNorm::shift * channels + c] = bias != nullptr ? bias[c] : 0;
    out[ChannelNorm::inverse_stddev * channels + c] = static_cast<T>(inverse_stddev);
  }

  /// From the running statistics.
  RENSHU_HOST_DEVICE void operator()(std::int64_t c) const {
    write(c, running_mean != nullptr ? running_mean[c] : 0, running_var != nullptr ? running_var[c] : 1);
  }
};

/// Means and squared deviations are joined pairwise (Chan, Golub and LeVeque, 1979), so that nothing cancels. They are
/// those of the distance from the first row, so that a large mean costs no digits.
template <class T>
struct BatchMoments {
  struct Value {
    T count;
    T mean;
    T squares;
  };

  Coefficients<T> coefficients;
  const T* in;
  double rows;
  double momentum;

  constexpr Value identity() const { return {0, 0, 0}; }
  constexpr Value load(std::int64_t /*outer*/, std::int64_t row, std::int64_t c) const {
    return {1, in[row * coefficients.channels + c] - in[c], 0};
  }
  constexpr Value join(Value a, Value b) const {
    if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
    const T share = b.count / (a.count + b.count);
    const T gap = b.mean - a.mean;
    return {a.count + b.count, a.mean + gap * share, a.squares + b.squares + gap * gap * a.count * share};
  }
  RENSHU_HOST_DEVICE void store(std::int64_t /*outer*/, std::int64_t c, Value total) const {
    const double mean = static_cast<double>(in[c]) + total.mean;
    coefficients.write(c, mean, total.squares / rows);
    if (coefficients.running_mean == nullptr) return;
    const auto average = [&](T& running, double value) {
      running = static_cast<T>((1 - momentum) * running + momentum * value);
    };
    average(coefficients.running_mean[c], mean);
    average(coefficients.running_var[c], total.squares / (rows - 1));
  }
};

template <class T>
struct NormalizeChannels {
  T* out;
  const T* in;
  ChannelMaps<T> norm;
  Divider channels;

  RENSHU_HOST_DEVICE void operator()(std::int64_t i) const {
    out[i] = norm.apply(in[i], i, channels.divide(i).remainder);
  }
};

template <class T>
struct NormGradientArrays {
  const T* grad;
  const T* input;
  const T* result;
  ChannelMaps<T> norm;

  /// The gradient that the activation lets pass.
  RENSHU_HOST_DEVICE T passed(std::int64_t i, const ChannelMap<T>& map) const {
    return map.passed(grad[i], result != nullptr ? result[i] : map.scaled(input[i]));
  }
};

template <class T>
struct NormParameterSums : Sums<T, 2> {
  T* out;
  NormGradientArrays<T> arrays;

  RENSHU_HOST_DEVICE std::array<T, 2> load(std::int64_t /*outer*/, std::int64_t row, std::int64_t c) const {
    const std::int64_t i = row * arrays.norm.channels + c;
    const ChannelMap<T> map = arrays.norm[c];
    const T grad = arrays.passed(i, map);
    return {grad * (arrays.input[i] - map.mean), grad};
  }
  constexpr void store(std::int64_t /*outer*/, std::int64_t c, const std::array<T, 2>& sums) const {
    out[c] = sums[0] * arrays.norm.at(ChannelNorm::inverse_stddev, c);
    out[arrays.norm.channels + c] = sums[1];
  }
};

template <class T>
struct NormInputGradient {
  T* input_grad;
  T* residual_grad;
  const T* parameter_grads;
  NormGradientArrays<T> arrays;
  Divider channels;
  T share;  ///< Of a row in the statistics.

  RENSHU_HOST_DEVICE void operator()(std::int64_t i) const {
    const std::int64_t c = channels.divide(i).remainder;
    const ChannelMap<T> map = arrays.norm[c];
    const T grad = arrays.passed(i, map);
    const T tilt = parameter_grads[c] * arrays.norm.at(ChannelNorm::inverse_stddev, c) * share;
    const T level = parameter_grads[channels.divisor() + c] * share;
    const T dx = (grad - level - (arrays.input[i] - map.mean) * tilt) * map.scale;
    if (residual_grad != nullptr) residual_grad[i] = grad;
    if (input_grad != nullptr) input_grad[i] = dx;
  }
};

}  // namespace

void CardKernels::batch_norm_coefficients(const View& out, const BatchStatistics& statistics) const {
  const std::int64_t channels = out.shape[1];
  with_float_type(out.dtype, [&]<class T>() {
    const Coefficients<T> coefficients{out.as<T>(),
                                       statistics.weight.as<T>(),
                                       statistics.bias.as<T>(),
                                       statistics.running_mean.as<T>(),
                                       statistics.running_var.as<T>(),
                                       channels,
                                       statistics.eps};
    if (statistics.input.data == nullptr) {
      launch_threads(queue_, channels, coefficients);
      return;
    }
    const std::int64_t rows = statistics.input.shape[0];
    launch_fold(
        queue_, {1, rows, channels},
        BatchMoments<T>{coefficients, statistics.input.as<T>(), static_cast<double>(rows), statistics.momentum});
  });
}

void CardKernels::batch_norm(const View& out, const View& in, const ChannelNorm& norm) const {
  with_float_type(out.dtype, [&]<class T>() {
    launch_threads(queue_, out.numel(),
                   NormalizeChannels<T>{out.as<T>(), in.as<T>(), ChannelMaps<T>{norm}, Divider{out.shape[-1]}});
  });
}

void CardKernels::batch_norm_backward(const View& parameter_grads, const BatchNormGradient& arrays,
                                      const ChannelNorm& norm) const {
  const std::int64_t rows = arrays.input.shape[0];
  const std::int64_t channels = parameter_grads.shape[1];
  with_float_type(parameter_grads.dtype, [&]<class T>() {
    const NormGradientArrays<T> read{arrays.grad.as<T>(), arrays.input.as<T>(), arrays.result.as<T>(),
                                     ChannelMaps<T>{norm}};
    const T* means = arrays.batch_means.as<T>();
    if (means == nullptr)
      launch_fold(queue_, {1, rows, channels}, NormParameterSums<T>{{}, parameter_grads.as<T>(), read});
    T* residual_grad = read.result != nullptr ? arrays.residual_grad.as<T>() : nullptr;
    if (arrays.input_grad.data == nullptr && residual_grad == nullptr) return;
    const T share = arrays.from_batch ? 1 / static_cast<T>(rows) : 0;
    launch_threads(queue_, rows * channels,
                   NormInputGradient<T>{arrays.input_grad.as<T>(), residual_grad,
                                        means != nullptr ? means : parameter_grads.as<T>(), read, Divider{channels},
                                        means != nullptr ? 1 : share});
  });
}

}  // namespace renshu::backend::cuda
