#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <renshu/backend/device.hpp>

namespace renshu {

/// Bytes of tensors, by what they are for.
struct MemoryBreakdown {
  std::int64_t weights = 0;      ///< Parameters and buffers.
  std::int64_t gradients = 0;    ///< Of parameters.
  std::int64_t optimizer = 0;    ///< Running averages.
  std::int64_t activations = 0;  ///< What modules and backward passes compute.
  std::int64_t data = 0;         ///< Datasets, batches, and all other tensors.
};

/// What a device's allocator holds. On the meta device these are the figures that a real run would have.
struct MemoryStats {
  std::int64_t used_bytes = 0;           ///< Held by live tensors.
  std::int64_t peak_used_bytes = 0;      ///< The most that `used_bytes` has been since `reset_peak_memory`.
  std::int64_t reserved_bytes = 0;       ///< Taken from the system: in use, or cached for reuse.
  std::int64_t system_allocations = 0;   ///< How often the system has been asked. A steady step adds none.
  std::int64_t peak_reserved_bytes = 0;  ///< The most that `reserved_bytes` has been since `reset_peak_memory`.
  MemoryBreakdown used{};                ///< The parts of `used_bytes`.
  MemoryBreakdown used_at_peak{};        ///< The parts of `peak_used_bytes`.
};

/// The current figures of `device`.
RENSHU_API MemoryStats memory_stats(Device device = {});
/// Starts the peaks again from what is held now.
RENSHU_API void reset_peak_memory(Device device = {});
/// Gives the memory that no tensor uses back to the system.
RENSHU_API void release_cached_memory(Device device = {});

/// How much memory a device's tensors may take, and why.
struct MemoryBudget {
  std::int64_t tensor_bytes = 0;  ///< The most that `reserved_bytes` may be: the limit, less all else that it covers.
  std::int64_t limit_bytes = 0;   ///< The limit that leaves the least for tensors.
  std::string source{};           ///< Which that is, such as "ulimit -v".
};

/// The budget of `device` now. On the CPU it comes from the tightest of the cgroup's limits, the resource limits and
/// the free memory. A tensor that would exceed it, even with the cache given back, is refused with OutOfMemory.
RENSHU_API MemoryBudget memory_budget(Device device = {});
/// Sets a limit of your own in place of the free memory, or with nothing removes it. On the CPU it covers the tensors
/// and a fixed allowance for code, threads and the heap.
RENSHU_API void set_memory_limit(std::optional<std::int64_t> bytes, Device device = {});

/// Each part with its size, on one line.
RENSHU_API std::string to_string(const MemoryBreakdown& breakdown);
/// The limit, its source and the tensors' share, on one line.
RENSHU_API std::string to_string(const MemoryBudget& budget);

}  // namespace renshu
