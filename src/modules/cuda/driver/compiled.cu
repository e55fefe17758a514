#include <algorithm>

#include <cub/device/device_radix_sort.cuh>

#include "modules/cuda/driver/compiled.hpp"

namespace renshu::backend::cuda {
namespace {

__global__ void do_nothing() {}

}  // namespace

int oldest_architecture() { return std::min({__CUDA_ARCH_LIST__}) / 10; }

cudaError_t probe_kernels() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, do_nothing);
}

cudaError_t sort_pairs(void* workspace, std::size_t& bytes, const SortArrays& arrays, cudaStream_t stream) {
  cudaGetLastError();  // CUB would report any that is left from an earlier call
  return cub::DeviceRadixSort::SortPairs(workspace, bytes, arrays.keys, arrays.sorted_keys, arrays.values,
                                         arrays.sorted_values, arrays.count, 0, arrays.key_bits, stream);
}

}  // namespace renshu::backend::cuda
