#pragma once

#include "backend/image_kernel_types.hpp"
#include "modules/cuda/card_kernels.hpp"

namespace renshu::backend::cuda {

/// y = after(convolution(before(x), w)). The pass says which of the three is written; the others are not empty.
struct ConvolutionJob {
  ConvolutionPass pass;
  Convolution shape;
  View x;
  View w;
  View y;
  ChannelNorm before{};
  ChannelNorm after{};
};

/// Any convolution by its definition. That is the fast way for a depthwise one, which only reads and writes memory.
void convolve_directly(const CardKernels& kernels, const ConvolutionJob& job);

}  // namespace renshu::backend::cuda
