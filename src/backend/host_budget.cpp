#include "backend/host_budget.hpp"

#include <algorithm>
#include <limits>

namespace renshu::backend {
namespace {

using Kind = detail::MemoryCeiling::Kind;

constexpr std::int64_t mebibyte = std::int64_t{1} << 20U;
// Fixed rather than measured, so that one limit always leads to one split of a batch, and so to the same bits.
constexpr std::int64_t program_bytes = 20 * mebibyte;
// oneDNN crashes when it cannot map a buffer, and the heap must still serve to explain a refusal.
constexpr std::int64_t heap_headroom = 16 * mebibyte;
constexpr std::int64_t mapping_headroom_per_thread = 12 * mebibyte;

// oneDNN takes an aligned buffer from the heap for every product, which leaves holes there. Measured, and rounded up.
std::int64_t most_working_bytes(int threads) { return (16 + 10 * std::min(threads, 4) + threads) * mebibyte; }

}  // namespace

std::int64_t usual_working_bytes(int threads) { return 19 * mebibyte + threads * mebibyte / 4; }

MemoryBudget chosen_budget(std::optional<std::int64_t> limit, std::int64_t allowance) {
  constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();
  if (!limit) return {.tensor_bytes = largest, .limit_bytes = largest, .source = "no known limit"};
  return {.tensor_bytes = std::max<std::int64_t>(*limit - allowance, 0),
          .limit_bytes = *limit,
          .source = "the chosen memory limit"};
}

MemoryBudget host_budget(const HostState& state) {
  const std::int64_t working = most_working_bytes(state.threads);
  MemoryBudget tightest = chosen_budget(state.chosen_limit, program_bytes + working);
  for (const detail::MemoryCeiling& ceiling : state.ceilings) {
    if (ceiling.kind == Kind::machine && state.chosen_limit) continue;
    const bool counts_mappings = ceiling.kind == Kind::address_space;
    // Pages that are reserved but untouched are not in a resident figure yet.
    const std::int64_t ours = counts_mappings ? state.reserved : std::min(state.reserved, state.anonymous);
    const std::int64_t others = std::max<std::int64_t>(ceiling.used - ours, 0);
    const std::int64_t headroom = (state.has_computed ? 0 : working) + heap_headroom +
                                  (counts_mappings ? mapping_headroom_per_thread * state.threads : 0);
    const std::int64_t part = counts_mappings ? ceiling.limit : ceiling.limit / state.ranks;
    const std::int64_t left = std::max<std::int64_t>(std::min(ceiling.limit - others, part) - headroom, 0);
    if (left < tightest.tensor_bytes) {
      tightest = {.tensor_bytes = left, .limit_bytes = ceiling.limit, .source = std::string{ceiling.name}};
    }
  }
  return tightest;
}

}  // namespace renshu::backend
