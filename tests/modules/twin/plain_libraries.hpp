#pragma once

#include "modules/cuda/queue.hpp"

// What NVIDIA's manuals say that a description means, in plain loops. Each throws for one that they do not allow.
namespace renshu::backend::cuda::twin {

void sort_plainly(const SortArrays& arrays);
void multiply_plainly(const ProductDescription& product, void* out, const void* a, const void* b);
void convolve_plainly(const ConvolutionDescription& convolution, float* x, float* w, float* y);

}  // namespace renshu::backend::cuda::twin
