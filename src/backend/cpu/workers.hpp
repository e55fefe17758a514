#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "backend/allocator.hpp"
#include "backend/cpu/parallel.hpp"
#include "core/geometry.hpp"
#include "core/thread_budget.hpp"

// For kernels whose threads each need memory of their own.
namespace renshu::backend::cpu {

/// Unset arrays of one size from the caching allocator, so that they count against the budget and cost no page fault.
template <class T>
class Scratch {
 public:
  explicit Scratch(std::int64_t size, std::int64_t arrays = 1)
      : stride_(detail::ceil_div(std::max<std::int64_t>(size, 1), line) * line +
                (arrays > 1 && arrays <= parts_per_thread * detail::kernel_threads() ? gap : 0)),
        data_(static_cast<T*>(
            allocator_for(Device::cpu())
                .allocate(static_cast<std::size_t>(stride_ * std::max<std::int64_t>(arrays, 1)) * sizeof(T),
                          current_memory_use()))) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { allocator_for(Device::cpu()).deallocate(static_cast<void*>(data_)); }

  T* operator[](std::int64_t array) const noexcept { return data_ + array * stride_; }

 private:
  static constexpr std::int64_t line = 16;             // no two arrays share a cache line
  static constexpr std::int64_t parts_per_thread = 5;  // the most that `BalancedWorkers` makes
  /// Between arrays that may belong to different threads: a CPU fetches past the end of what its thread reads.
  static constexpr std::int64_t gap = 4096 / sizeof(T) + line;

  std::int64_t stride_;
  T* data_;
};

/// The items from `begin` up to `end`.
struct Range {
  std::int64_t begin;
  std::int64_t end;

  std::int64_t size() const noexcept { return end - begin; }
  /// One of `parts` even shares.
  Range share(std::int64_t part, std::int64_t parts) const noexcept {
    return {.begin = begin + size() * part / parts, .end = begin + size() * (part + 1) / parts};
  }
  /// Calls `body(range)` for even shares of at most `most` items.
  template <class Body>
  void for_each_share(std::int64_t most, const Body& body) const {
    const std::int64_t parts = detail::ceil_div(size(), most);
    for (std::int64_t part = 0; part < parts; ++part) body(share(part, parts));
  }
};

/// Shares items of f32 or f64 arithmetic among as many threads as are worth using, and at least one.
template <class T>
class Workers {
 public:
  /// `item_size` is as in `Loop`.
  Workers(std::int64_t items, std::int64_t item_size)
      : items_{.begin = 0, .end = items},
        count_(std::clamp<std::int64_t>(
            items / detail::ceil_div(elements_per_thread, std::max<std::int64_t>(item_size, 1)), 1,
            detail::kernel_threads())) {}

  std::int64_t count() const noexcept { return count_; }

  /// Calls `body(worker, range)`, which must not throw, once for each worker.
  template <class Body>
  void run(const Body& body) const {
    parallel_each(arithmetic_loop(dtype_of<T>(), count_, elements_per_thread),
                  [&](std::int64_t worker) { body(worker, items_.share(worker, count_)); });
  }

 private:
  Range items_;
  std::int64_t count_;
};

/// The same, but in parts that get ever smaller, of which each thread takes the next when it is free. One on a slower
/// or busier core then does less. The parts do not depend on who takes them, so sums that are kept by part repeat.
template <class T>
class BalancedWorkers {
 public:
  /// No part is halved to fewer than `least` items.
  BalancedWorkers(std::int64_t items, std::int64_t item_size, std::int64_t least = 1)
      : items_(items), count_(Workers<T>{items, item_size}.count()) {
    constexpr std::int64_t most_halvings = 4;
    least = std::max(least, detail::ceil_div(elements_per_thread, std::max<std::int64_t>(item_size, 1)));
    while (count_ > 1 && halvings_ < most_halvings && (items >> (halvings_ + 1)) / count_ >= least) ++halvings_;
  }

  std::int64_t count() const noexcept { return count_; }
  std::int64_t parts() const noexcept { return count_ * (halvings_ + 1); }

  /// Calls `body(worker, part, range)`, which must not throw, once for each part.
  template <class Body>
  void run(const Body& body) const {
    std::atomic<std::int64_t> next{count_};
    parallel_each(arithmetic_loop(dtype_of<T>(), count_, elements_per_thread), [&](std::int64_t worker) {
      for (std::int64_t part = worker; part < parts(); part = next++) body(worker, part, items_of(part));
    });
  }

 private:
  /// Each round of parts shares half of what is left, and the last all of it.
  Range items_of(std::int64_t part) const noexcept {
    const std::int64_t round = part / count_;
    const Range shared{items_ - (items_ >> round), round < halvings_ ? items_ - (items_ >> (round + 1)) : items_};
    return shared.share(part % count_, count_);
  }

  std::int64_t items_;
  std::int64_t count_;
  std::int64_t halvings_ = 0;
};

}  // namespace renshu::backend::cpu
