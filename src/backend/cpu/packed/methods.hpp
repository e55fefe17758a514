#pragma once

#include <cstdint>

#include "backend/cpu/convolution/methods.hpp"
#include "backend/packed_kernels.hpp"

// The ways to convolve with a packed weight. `size` is that of the form which `pack` writes and `convolve` reads.
namespace renshu::backend::cpu {

/// For any convolution: one matrix product, which reads the windows where they lie.
struct PackedDirect {
  static std::int64_t size(const Convolution& shape);
  static void pack(float* out, const View& weight, const Convolution& shape);
  static void convolve(const ConvolutionArrays& arrays, const Finish& finish);
};

/// Where each channel is convolved alone.
struct PackedDepthwise {
  static std::int64_t size(const Convolution& shape);
  static void pack(float* out, const View& weight, const Convolution& shape);
  static void convolve(const ConvolutionArrays& arrays, const Finish& finish);
};

/// 3 x 3 windows in four times fewer multiplications, on a weight four times as large.
struct PackedWinograd {
  static bool suits(const Convolution& shape, const Shape& output);
  static std::int64_t size(const Convolution& shape);
  static void pack(float* out, const View& weight, const Convolution& shape);
  static void convolve(const ConvolutionArrays& arrays, const Finish& finish);
};

}  // namespace renshu::backend::cpu
