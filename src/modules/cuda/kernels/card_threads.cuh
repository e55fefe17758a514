#pragma once

#include <cstdint>

#include "modules/cuda/plans/fold_geometry.hpp"

// Threads, warps and blocks on a card. `host_threads.hpp` is its twin. Kernels are marked for both sides, so what they
// call is too, though nvcc's pass for the host never runs it.
#ifdef __CUDA_ARCH__
#define RENSHU_UNROLL(count) _Pragma(RENSHU_WORDS(unroll count))
#define RENSHU_WORDS(words) #words
#else
#define RENSHU_UNROLL(count)
#endif

namespace renshu::backend::cuda {

struct Warp {
  int lane;

  /// Calls `body(i)` for i below `count`. An i has the same thread each time, and sees only what that has written.
  template <class Body>
  __host__ __device__ void each(std::int64_t count, const Body& body) const {
    for (std::int64_t i = lane; i < count; i += warp_threads) body(i);
  }

  /// Joins `term(i)` for i below `count`.
  template <class T, class Term, class Join>
  __host__ __device__ T fold(std::int64_t count, T total, const Term& term, const Join& join) const {
    RENSHU_UNROLL(4)
    for (std::int64_t i = lane; i < count; i += warp_threads) total = join(total, term(i));
#ifdef __CUDA_ARCH__
    for (int gap = warp_threads / 2; gap > 0; gap /= 2) total = join(total, __shfl_xor_sync(~0U, total, gap));
#endif
    return total;
  }
};

struct Block {
  int thread;

  /// Calls `body(thread)` on each thread, and waits for all of them.
  template <class Body>
  __host__ __device__ void each(const Body& body) const {
    body(thread);
#ifdef __CUDA_ARCH__
    __syncthreads();
#endif
  }
};

/// A value in the registers of each thread of a block. It starts as zero.
template <class T>
struct PerThread {
  T value{};

  __host__ __device__ T& operator[](int /*thread*/) { return value; }
};

template <class Kernel>
__global__ void __launch_bounds__(block_threads)
    run_threads(const __grid_constant__ Kernel kernel, std::int64_t count) {
  const std::int64_t index = std::int64_t{blockIdx.x} * block_threads + threadIdx.x;
  if (index < count) kernel(index);
}

template <class Kernel>
__global__ void __launch_bounds__(block_threads) run_warps(const __grid_constant__ Kernel kernel, std::int64_t count) {
  const std::int64_t index = std::int64_t{blockIdx.x} * (block_threads / warp_threads) + threadIdx.x / warp_threads;
  if (index < count) kernel(Warp{static_cast<int>(threadIdx.x % warp_threads)}, index);
}

template <class Kernel>
__global__ void __launch_bounds__(block_threads) run_blocks(const __grid_constant__ Kernel kernel, std::int64_t) {
  __shared__ typename Kernel::Shared shared;
  kernel(Block{static_cast<int>(threadIdx.x)}, shared, std::int64_t{blockIdx.x});
}

}  // namespace renshu::backend::cuda
