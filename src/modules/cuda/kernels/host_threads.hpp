#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include "modules/cuda/plans/fold_geometry.hpp"

// The twin of `card_threads.cuh`, with which the tests run the kernels on the host. It adds in the card's order.
// Threads take their turns forwards and backwards, and shared memory starts as NaN, so that a missing barrier shows.
#define RENSHU_UNROLL(count)

namespace renshu::backend::cuda {

struct Warp {
  template <class Body>
  void each(std::int64_t count, const Body& body) const {
    for (std::int64_t i = count - 1; i >= 0; --i) body(i);
  }

  template <class T, class Term, class Join>
  T fold(std::int64_t count, T start, const Term& term, const Join& join) const {
    std::array<T, warp_threads> totals;
    totals.fill(start);
    for (std::int64_t i = 0; i < count; ++i) totals[i % warp_threads] = join(totals[i % warp_threads], term(i));
    for (int gap = warp_threads / 2; gap > 0; gap /= 2) {
      for (int lane = 0; lane < gap; ++lane) totals[lane] = join(totals[lane], totals[lane + gap]);
    }
    return totals[0];
  }
};

struct Block {
  bool backwards;

  template <class Body>
  void each(const Body& body) const {
    for (int turn = 0; turn < block_threads; ++turn) body(backwards ? block_threads - 1 - turn : turn);
  }
};

template <class T>
struct PerThread {
  std::array<T, block_threads> values{};

  T& operator[](int thread) { return values[thread]; }
};

/// What `Queue::launch` is given on the host. It runs one block.
using HostEntry = void (*)(const void* kernel, std::int64_t count, std::int64_t block);

template <class Kernel>
void run_threads(const void* kernel, std::int64_t count, std::int64_t block) {
  for (std::int64_t index = block * block_threads; index < (block + 1) * block_threads && index < count; ++index) {
    (*static_cast<const Kernel*>(kernel))(index);
  }
}

template <class Kernel>
void run_warps(const void* kernel, std::int64_t count, std::int64_t block) {
  constexpr int warps = block_threads / warp_threads;
  for (std::int64_t index = block * warps; index < (block + 1) * warps && index < count; ++index) {
    (*static_cast<const Kernel*>(kernel))(Warp{}, index);
  }
}

template <class Kernel>
void run_blocks(const void* kernel, std::int64_t /*count*/, std::int64_t block) {
  typename Kernel::Shared shared;
  std::memset(&shared, 0xff, sizeof shared);
  (*static_cast<const Kernel*>(kernel))(Block{.backwards = block % 2 == 1}, shared, block);
}

}  // namespace renshu::backend::cuda
