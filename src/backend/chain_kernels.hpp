#pragma once

#include <cstdint>

#include "backend/image_kernel_types.hpp"

namespace renshu::backend {

/// What a batch's mean and variance add to the gradient of a norm's input, if there is an `input`.
struct StatisticsGradient {
  View input{};
  View coefficients{};  ///< Of the norm.
  View batch_means{};   ///< As in `BatchNormGradient`.
};

/// The arrays of all the gradients of a convolution, and of the norm before it if there is one.
struct ChainGradient {
  View input_grad;  ///< With a norm, this takes its statistics for given.
  View weight_grad;
  View norm_grads;  ///< [2, channels]: the norm's weight's and its bias's.
  View grad;
  StatisticsGradient owed;  ///< Added to `grad` as it is read.
  View input;
  View weight;
};

/// Training in f32 of convolutions that stand between batch norms, in half the passes over memory. The kernels of
/// `Backend` are their fallback and their oracle.
class ChainKernels {
 public:
  virtual ~ChainKernels() = default;

  /// Whether the kernels below can do this convolution to so many pixels of output, and gain by it.
  virtual bool serves(const Convolution& shape, std::int64_t pixels) const = 0;
  /// `moments` is [2, channels] in f64, and gets the output's means and variances.
  virtual void convolve(const View& out, const View& moments, const View& in, const View& weight,
                        const Convolution& shape, const ChannelNorm& before) const = 0;
  /// `Backend::batch_norm_coefficients` for an input whose moments are known.
  virtual void norm_coefficients(const View& out, const BatchStatistics& statistics, const View& moments) const = 0;
  virtual void backward(const ChainGradient& arrays, const Convolution& shape, const ChannelNorm& before) const = 0;
  /// For a gradient that no `backward` is going to read.
  virtual void add(const View& grad, const StatisticsGradient& owed) const = 0;
};

}  // namespace renshu::backend
