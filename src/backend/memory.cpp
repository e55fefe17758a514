#include <algorithm>
#include <limits>
#include <utility>

#include <renshu/backend/memory.hpp>
#include <renshu/core/threads.hpp>

#include "backend/allocator.hpp"
#include "backend/cards.hpp"
#include "backend/cpu/dnnl/gemm.hpp"
#include "backend/cpu/parallel.hpp"
#include "backend/host_budget.hpp"
#include "core/format.hpp"
#include "core/front/bytes.hpp"
#include "core/ranks.hpp"
#include "core/system.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>

#endif

namespace renshu {
namespace {

class HostMemory final : public backend::MemorySource {
 public:
  std::uintptr_t acquire(std::size_t bytes) noexcept override {
    return reinterpret_cast<std::uintptr_t>(detail::map_pages(bytes));
  }

  void release(std::uintptr_t address, std::size_t bytes) noexcept override {
    detail::unmap_pages(reinterpret_cast<void*>(address), bytes);  // NOLINT(performance-no-int-to-ptr): from acquire
  }

  MemoryBudget budget(std::optional<std::int64_t> chosen_limit, std::int64_t reserved) const override {
    std::vector<detail::MemoryCeiling> ceilings = detail::memory_ceilings();
    if (std::ranges::count(ceilings, detail::MemoryCeiling::Kind::address_space, &detail::MemoryCeiling::kind) > 0) {
      backend::cpu::start_threads();
      ceilings = detail::memory_ceilings();
    }
    const auto member = detail::membership();
    return backend::host_budget({.ceilings = ceilings,
                                 .chosen_limit = chosen_limit,
                                 .reserved = reserved,
                                 .anonymous = detail::process_memory().anonymous,
                                 .threads = thread_count(),
                                 .has_computed = backend::cpu::has_used_dnnl(),
                                 .ranks = member ? member->share.local_size : 1});
  }

#ifdef __SANITIZE_ADDRESS__
  void set_accessible(std::uintptr_t address, std::size_t bytes, bool accessible) noexcept override {
    (accessible ? __asan_unpoison_memory_region : __asan_poison_memory_region)(reinterpret_cast<void*>(address), bytes);
  }
#endif
};

// Addresses with nothing behind them, so that the meta device's figures come from the real allocator.
class ImaginaryMemory final : public backend::MemorySource {
 public:
  std::uintptr_t acquire(std::size_t bytes) noexcept override { return std::exchange(next_, next_ + bytes); }
  void release(std::uintptr_t /*address*/, std::size_t /*bytes*/) noexcept override {}

 private:
  std::uintptr_t next_ = std::uintptr_t{1} << 60U;
};

}  // namespace

backend::CachingAllocator& backend::allocator_for(Device device) {
  // Never destroyed: a user's static tensor may outlive any static of ours.
  static auto* const host = new CachingAllocator{Device::cpu(), std::make_unique<HostMemory>()};
  static auto* const meta = new CachingAllocator{Device::meta(), std::make_unique<ImaginaryMemory>()};
  if (device.kind() == Device::Kind::cpu) return *host;
  return is_card(device) ? card_allocator(device) : *meta;
}

MemoryStats memory_stats(Device device) { return backend::allocator_for(device).stats(); }

void reset_peak_memory(Device device) { backend::allocator_for(device).reset_peak(); }

void release_cached_memory(Device device) { backend::allocator_for(device).release_cache(); }

MemoryBudget memory_budget(Device device) { return backend::allocator_for(device).budget(); }

void set_memory_limit(std::optional<std::int64_t> bytes, Device device) {
  if (bytes && *bytes <= 0) detail::fail<ArgumentError>("a memory limit must be positive, but is {}", *bytes);
  backend::allocator_for(device).set_limit(bytes);
}

std::string to_string(const MemoryBudget& budget) {
  if (budget.limit_bytes == std::numeric_limits<std::int64_t>::max()) return budget.source;
  return detail::format("{} for tensors, out of {} ({})", describe_bytes(budget.tensor_bytes),
                        describe_bytes(budget.limit_bytes), budget.source);
}

}  // namespace renshu
