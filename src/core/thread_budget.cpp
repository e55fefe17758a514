#include "core/thread_budget.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <sstream>
#include <thread>
#include <utility>

#include <sched.h>

#include <renshu/core/threads.hpp>

#include "core/cgroup.hpp"
#include "core/format.hpp"
#include "core/ranks.hpp"
#include "core/system.hpp"

namespace renshu {
namespace {

namespace fs = std::filesystem;

constexpr int max_threads = 1024;
constexpr std::string_view asked_by_variable = "OMP_NUM_THREADS";
constexpr std::string_view set_by_quota = "the cgroup's quota";

std::atomic<int> chosen_count{0};
thread_local bool single_threaded = false;

// v2 keeps "quota period" in one file and v1 in two. "max" and -1 both mean no quota.
std::optional<int> quota_in(const fs::path& group) {
  const auto read = [&](const char* name) { return detail::read_system_file(group / name).value_or("") + " "; };
  std::istringstream text{read("cpu.max") + read("cpu.cfs_quota_us") + read("cpu.cfs_period_us")};
  double quota = 0;
  double period = 0;
  if (!(text >> quota >> period) || quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<double>(std::ceil(quota / period), max_threads));
}

int affinity_count() {
  cpu_set_t cores;
  if (::sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return static_cast<int>(std::thread::hardware_concurrency());
}

struct DefaultCount {
  int count;
  std::string_view source;
};

DefaultCount find_default_count() {
  int asked = 0;
  std::istringstream{detail::environment_variable("OMP_NUM_THREADS").value_or("")} >> asked;
  if (asked > 0) return {std::min(asked, max_threads), asked_by_variable};
  const int cores = std::clamp(affinity_count(), 1, max_threads);
  const int quota = detail::cgroup_cpu_quota("/").value_or(max_threads);
  return quota < cores ? DefaultCount{quota, set_by_quota} : DefaultCount{cores, "the cores allowed"};
}

DefaultCount default_count() {
  static const DefaultCount found = find_default_count();
  const auto member = detail::membership();
  if (!member || found.source == asked_by_variable) return found;
  const int part = found.source == set_by_quota ? found.count / member->share.local_size : found.count;
  return {std::clamp(part, 1, member->share.threads), "this rank's share of the cores"};
}

}  // namespace

int thread_count() {
  const int chosen = chosen_count.load(std::memory_order_relaxed);
  return chosen > 0 ? chosen : default_count().count;
}

void set_thread_count(int count) {
  if (count < 0 || count > max_threads) {
    detail::fail<ArgumentError>("the thread count must be from 1 to {}, or 0 for the default, but is {}", max_threads,
                                count);
  }
  chosen_count = count;
}

namespace detail {

std::optional<int> cgroup_cpu_quota(const fs::path& root) {
  std::optional<int> tightest;
  for (const fs::path& group : cgroup_folders(root, "cpu")) {
    if (const auto quota = quota_in(group)) tightest = std::min(*quota, tightest.value_or(max_threads));
  }
  return tightest;
}

std::string_view thread_count_source() { return chosen_count > 0 ? "as chosen" : default_count().source; }

int kernel_threads() { return single_threaded ? 1 : thread_count(); }

SingleThreadScope::SingleThreadScope() noexcept : previous_(std::exchange(single_threaded, true)) {}

SingleThreadScope::~SingleThreadScope() { single_threaded = previous_; }

}  // namespace detail
}  // namespace renshu
