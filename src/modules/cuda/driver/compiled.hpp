#pragma once

#include <cstddef>

#include <cuda_runtime_api.h>

#include "modules/cuda/queue.hpp"

// What the driver needs from nvcc.
namespace renshu::backend::cuda {

/// The lowest architecture that the kernels were compiled for, such as 75.
int oldest_architecture();

/// Whether the current card can run the kernels.
cudaError_t probe_kernels();

/// CUB's radix sort. Without a `workspace` it only says how many `bytes` it needs.
cudaError_t sort_pairs(void* workspace, std::size_t& bytes, const SortArrays& arrays, cudaStream_t stream);

}  // namespace renshu::backend::cuda
