#pragma once

#include <cstdint>
#include <limits>

#include "backend/cpu/dispatch.hpp"
#include "backend/element_functions.hpp"
#include "modules/cuda/card_kernels.hpp"
#include "modules/cuda/plans/fold_geometry.hpp"

#ifdef __CUDACC__
#include "modules/cuda/kernels/card_threads.cuh"
#else
#include "modules/cuda/kernels/host_threads.hpp"
#endif

// A kernel is a struct of plain values with a call operator, in one of three forms. The threads of a warp or a block
// all run the code between its lambdas, which therefore only reads. That is what lets one host thread stand in for
// them.
namespace renshu::backend::cuda {

using cpu::with_bits_type;
using cpu::with_compute_type;
using cpu::with_float_type;
using detail::ceil_div;

/// Calls `kernel(index)` on a thread for each index.
template <class Kernel>
void launch_threads(const Queue& queue, std::int64_t count, const Kernel& kernel) {
  if (count == 0) return;
  queue.launch(reinterpret_cast<const void*>(&run_threads<Kernel>), ceil_div(count, block_threads), &kernel, count);
}

/// Calls `kernel(Warp, index)` on a warp for each index.
template <class Kernel>
void launch_warps(const Queue& queue, std::int64_t count, const Kernel& kernel) {
  if (count == 0) return;
  queue.launch(reinterpret_cast<const void*>(&run_warps<Kernel>), ceil_div(count, block_threads / warp_threads),
               &kernel, count);
}

/// Calls `kernel(Block, Kernel::Shared&, index)` on a block for each index.
template <class Kernel>
void launch_blocks(const Queue& queue, std::int64_t count, const Kernel& kernel) {
  static_assert(sizeof(typename Kernel::Shared) <= 48 << 10, "every card has this much shared memory, and no more");
  if (count == 0) return;
  queue.launch(reinterpret_cast<const void*>(&run_blocks<Kernel>), count, &kernel, count);
}

template <class T>
constexpr T minus_infinity() {
  return -std::numeric_limits<T>::infinity();
}

/// The sum of `term(i)` for i below `count`, for every thread of the warp.
template <class T, class Term>
RENSHU_HOST_DEVICE T sum_of(Warp warp, std::int64_t count, const Term& term) {
  return warp.fold(count, T{0}, term, [](T a, T b) { return a + b; });
}

/// The largest, or NaN if there is one.
template <class T>
RENSHU_HOST_DEVICE T largest_of(Warp warp, std::int64_t count, const T* values) {
  return warp.fold(
      count, minus_infinity<T>(), [=](std::int64_t i) { return values[i]; },
      [](T a, T b) { return binary_element(BinaryKind::maximum, a, b); });
}

}  // namespace renshu::backend::cuda
