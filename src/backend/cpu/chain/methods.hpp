#pragma once

#include <cstdint>

#include "backend/chain_kernels.hpp"
#include "backend/cpu/convolution/methods.hpp"

// The convolutions that `ChainKernels` serve.
namespace renshu::backend::cpu {

struct ChainedDepthwise {
  static void forward(const ConvolutionArrays& arrays, const View& moments);
  static void backward(const ChainGradient& arrays, const Convolution& shape, const ChannelNorm& before);
};

struct ChainedPointwise {
  static bool suits(const Convolution& shape, std::int64_t pixels);
  static void forward(const ConvolutionArrays& arrays, const View& moments);
  static void backward(const ChainGradient& arrays, const Convolution& shape, const ChannelNorm& before);
};

}  // namespace renshu::backend::cpu
