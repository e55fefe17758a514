#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

namespace renshu::backend::cuda {

/// Keeps the plans that were used last, and that there is none where that is so. Safe from several threads.
template <class Key, class Plan>
class PlanCache {
 public:
  explicit PlanCache(std::size_t capacity) : capacity_(capacity) {}

  /// The plan for `key`, which comes from `make()` if it is not kept.
  template <class Make>
  std::shared_ptr<const Plan> find(const Key& key, const Make& make) {
    const std::scoped_lock lock{mutex_};
    auto found = entries_.find(key);
    if (found == entries_.end()) {
      Entry entry{.plan = make()};
      if (entries_.size() == capacity_) drop_older_half();
      found = entries_.emplace(key, std::move(entry)).first;
    }
    found->second.last_use = ++uses_;
    return found->second.plan;
  }

 private:
  struct Entry {
    std::shared_ptr<const Plan> plan;
    std::uint64_t last_use = 0;
  };

  // By the age halfway between the oldest and the newest, so that a full cache is not searched at every miss.
  void drop_older_half() {
    std::uint64_t oldest = uses_;
    for (const auto& [key, entry] : entries_) oldest = std::min(oldest, entry.last_use);
    std::erase_if(entries_, [&](const auto& item) { return item.second.last_use <= oldest + (uses_ - oldest) / 2; });
  }

  std::size_t capacity_;
  std::mutex mutex_;
  std::map<Key, Entry> entries_;
  std::uint64_t uses_ = 0;
};

}  // namespace renshu::backend::cuda
