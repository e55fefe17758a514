#include "backend/allocator.hpp"

#include <algorithm>
#include <utility>

#include "backend/host_budget.hpp"
#include "core/format.hpp"
#include "core/front/bytes.hpp"
#include "core/system.hpp"

namespace renshu::backend {
namespace {

constexpr std::size_t large_threshold = std::size_t{1} << 20U;

// A gap after each block lets AddressSanitizer see an overrun.
#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t guard_bytes = 64;
#else
constexpr std::size_t guard_bytes = 0;
#endif

constexpr std::size_t round_up(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

std::string_view advice_for(Device device, MemoryUse use, const MemoryBreakdown& held, const MemoryBudget& budget) {
  if (budget.tensor_bytes == 0 && device.kind() == Device::Kind::cuda) return "The card is full: use another device.";
  if (budget.tensor_bytes == 0) return "The program itself takes all of that: allow more memory, or use fewer threads.";
  if (use == MemoryUse::activations || held.activations > 0) return "Try a smaller batch size.";
  if (held.gradients > 0) return "Try a smaller batch size or model, or allow more memory.";
  return use == MemoryUse::data ? "Try less data or a smaller model, or allow more memory."
                                : "No batch size fits: choose a smaller model, or allow more memory.";
}

}  // namespace

MemoryBudget MemorySource::budget(std::optional<std::int64_t> chosen_limit, std::int64_t /*reserved*/) const {
  return chosen_budget(chosen_limit, 0);
}

void* CachingAllocator::allocate(std::size_t bytes, MemoryUse use) {
  const std::size_t size = round_up(std::max<std::size_t>(bytes, 1) + guard_bytes, alignment);
  Pool pool = use == MemoryUse::weights || use == MemoryUse::optimizer ? Pool::lasting : Pool::large;
  if (size <= large_threshold) pool = Pool::small;
  const std::scoped_lock lock{mutex_};
  if (grants_left_ >= 0 && grants_left_-- == 0) refuse(size, use);
  auto fit = best_fit(size, pool);
  // Only an activation is sure to go soon. Anything else could pin a segment many times its size for good.
  if (fit == free_.end() ||
      (use != MemoryUse::activations && std::get<1>(*fit) > 2 * round_up(size, detail::huge_page_bytes))) {
    add_segment(size, pool);
    fit = best_fit(size, pool);
  }
  if (fit == free_.end()) refuse(size, use);

  const std::uintptr_t address = std::get<2>(*fit);
  Block& block = blocks_.at(address);
  if (block.size > size) add_free_block(address + size, {.size = block.size - size, .pool = pool, .ticket = {}});
  block.size = size;
  block.use = use;
  block.serial = ++serial_;
  block.ticket = free_.extract(fit);

  stats_.used_bytes += static_cast<std::int64_t>(size);
  share_of(stats_.used, use) += static_cast<std::int64_t>(size);
  if (stats_.used_bytes > stats_.peak_used_bytes) {
    stats_.peak_used_bytes = stats_.used_bytes;
    stats_.used_at_peak = stats_.used;
    serial_at_peak_ = serial_;
  }
  source_->set_accessible(address, bytes, true);
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr): it may be no host address
}

void CachingAllocator::reassign(void* pointer, MemoryUse use) noexcept {
  const std::scoped_lock lock{mutex_};
  Block& block = blocks_.find(reinterpret_cast<std::uintptr_t>(pointer))->second;
  const auto move_within = [&](MemoryBreakdown& breakdown) {
    share_of(breakdown, block.use) -= static_cast<std::int64_t>(block.size);
    share_of(breakdown, use) += static_cast<std::int64_t>(block.size);
  };
  move_within(stats_.used);
  if (block.serial <= serial_at_peak_) move_within(stats_.used_at_peak);
  block.use = use;
}

void CachingAllocator::deallocate(void* pointer) noexcept {
  const std::scoped_lock lock{mutex_};
  auto block = blocks_.find(reinterpret_cast<std::uintptr_t>(pointer));
  stats_.used_bytes -= static_cast<std::int64_t>(block->second.size);
  share_of(stats_.used, block->second.use) -= static_cast<std::int64_t>(block->second.size);
  source_->set_accessible(block->first, block->second.size, false);
  FreeSet::node_type ticket = std::exchange(block->second.ticket, {});

  if (const auto next = std::next(block);
      next != blocks_.end() && !next->second.starts_segment && !next->second.in_use()) {
    free_.erase(key_of(next));
    block->second.size += next->second.size;
    blocks_.erase(next);
  }
  if (!block->second.starts_segment && !std::prev(block)->second.in_use()) {
    const auto previous = std::prev(block);
    free_.erase(key_of(previous));
    previous->second.size += block->second.size;
    blocks_.erase(block);
    block = previous;
  }
  ticket.value() = key_of(block);
  free_.insert(std::move(ticket));
}

void CachingAllocator::add_free_block(std::uintptr_t address, Block block) {
  // Both nodes exist before either container changes, so a failure leaves them in step.
  FreeSet staged{{block.pool, block.size, address}};
  blocks_.emplace(address, std::move(block));
  free_.insert(staged.extract(staged.begin()));
}

CachingAllocator::FreeSet::iterator CachingAllocator::best_fit(std::size_t size, Pool pool) {
  const auto fit = free_.lower_bound({pool, size, 0});
  return fit != free_.end() && std::get<Pool>(*fit) == pool ? fit : free_.end();
}

void CachingAllocator::add_segment(std::size_t size, Pool pool) {
  const std::size_t bytes = round_up(size, detail::huge_page_bytes);
  const auto acquire = [&] {
    const std::int64_t room = source_->budget(limit_, stats_.reserved_bytes).tensor_bytes - stats_.reserved_bytes;
    return std::cmp_less_equal(bytes, room) ? source_->acquire(bytes) : 0;
  };
  std::uintptr_t address = acquire();
  if (address == 0) {
    release_free_segments();
    address = acquire();
  }
  if (address == 0) return;

  try {
    add_free_block(address, {.size = bytes, .starts_segment = true, .pool = pool, .ticket = {}});
  } catch (const std::bad_alloc&) {
    source_->release(address, bytes);
    throw;
  }
  stats_.reserved_bytes += static_cast<std::int64_t>(bytes);
  stats_.peak_reserved_bytes = std::max(stats_.peak_reserved_bytes, stats_.reserved_bytes);
  ++stats_.system_allocations;
  source_->set_accessible(address, bytes, false);
}

// The advice has the last line to itself, so that a caller who knows better can replace it.
void CachingAllocator::refuse(std::size_t size, MemoryUse use) const {
  const auto asked = static_cast<std::int64_t>(size);
  const MemoryBudget now = source_->budget(limit_, stats_.reserved_bytes);
  const bool is_within =
      std::cmp_less_equal(round_up(size, detail::huge_page_bytes), now.tensor_bytes - stats_.reserved_bytes);
  throw OutOfMemory{
      detail::format("out of memory on {}: {} more is needed for {}{}\n  budget: {}\n  held:   {}; {} in gaps\n{}",
                     device_, describe_bytes(asked), use, is_within ? ", and the system refused it" : "", now,
                     stats_.used, describe_bytes(stats_.reserved_bytes - stats_.used_bytes),
                     advice_for(device_, use, stats_.used, now)),
      {.requested_bytes = asked, .limit_bytes = now.limit_bytes}};
}

void CachingAllocator::release_free_segments() noexcept {
  for (auto block = blocks_.begin(); block != blocks_.end();) {
    const auto next = std::next(block);
    const bool whole = block->second.starts_segment && (next == blocks_.end() || next->second.starts_segment);
    if (whole && !block->second.in_use()) {
      source_->set_accessible(block->first, block->second.size, true);
      source_->release(block->first, block->second.size);
      stats_.reserved_bytes -= static_cast<std::int64_t>(block->second.size);
      free_.erase(key_of(block));
      blocks_.erase(block);
    }
    block = next;
  }
}

void CachingAllocator::release_cache() noexcept {
  const std::scoped_lock lock{mutex_};
  release_free_segments();
}

MemoryStats CachingAllocator::stats() const {
  const std::scoped_lock lock{mutex_};
  return stats_;
}

void CachingAllocator::reset_peak() {
  const std::scoped_lock lock{mutex_};
  stats_.peak_used_bytes = stats_.used_bytes;
  stats_.used_at_peak = stats_.used;
  serial_at_peak_ = serial_;
  stats_.peak_reserved_bytes = stats_.reserved_bytes;
}

MemoryBudget CachingAllocator::budget() const {
  const std::scoped_lock lock{mutex_};
  return source_->budget(limit_, stats_.reserved_bytes);
}

std::optional<std::int64_t> CachingAllocator::set_limit(std::optional<std::int64_t> bytes) {
  const std::scoped_lock lock{mutex_};
  // The cache would otherwise go on serving tensors beyond a lowered limit.
  if (bytes) release_free_segments();
  return std::exchange(limit_, bytes);
}

void CachingAllocator::refuse_after(std::int64_t count) {
  const std::scoped_lock lock{mutex_};
  grants_left_ = count;
}

}  // namespace renshu::backend
