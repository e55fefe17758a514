#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include <renshu/backend/memory.hpp>

#include "core/memory_ceilings.hpp"

namespace renshu::backend {

/// What the CPU's budget depends on.
struct HostState {
  std::span<const detail::MemoryCeiling> ceilings;
  std::optional<std::int64_t> chosen_limit;
  std::int64_t reserved;   ///< By the allocator.
  std::int64_t anonymous;  ///< The process's resident memory that no file backs.
  int threads;
  bool has_computed = false;  ///< If so, what kernels need to work shows in the ceilings' use.
  int ranks = 1;  ///< On this machine. They plan at the same moment, so none may count on more than its part.
};

/// The ceiling that leaves the least for tensors, after the others who count against it and room for kernels to work.
MemoryBudget host_budget(const HostState& state);

/// A limit that the user chose, of which `allowance` is not for tensors; or none.
MemoryBudget chosen_budget(std::optional<std::int64_t> limit, std::int64_t allowance);

/// What computing usually adds to a process besides its tensors: code that is paged in or generated, and packed
/// matrices.
std::int64_t usual_working_bytes(int threads);

}  // namespace renshu::backend
