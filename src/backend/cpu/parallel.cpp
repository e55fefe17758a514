#include "backend/cpu/parallel.hpp"

#include <cstdlib>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include <omp.h>

#include "core/format.hpp"
#include "core/thread_budget.hpp"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace renshu::backend::cpu {
namespace {

#ifdef __x86_64__
constexpr std::uint64_t flush_bits = 0x8040;  // flush-to-zero and denormals-are-zero in MXCSR
std::uint64_t float_mode() noexcept { return _mm_getcsr(); }
void set_float_mode(std::uint64_t mode) noexcept { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr std::uint64_t flush_bits = std::uint64_t{1} << 24U;  // FZ in FPCR
std::uint64_t float_mode() noexcept {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(std::uint64_t mode) noexcept { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
#error "Renshu runs on x86-64 and Arm64"
#endif

// libgomp keeps a team for each thread that leads one.
thread_local int team_size = 1;

/// libgomp ends the process if it cannot start a thread, so threads that may fail go first.
void check_room_for_team(int threads) {
  if (threads > team_size) {
    std::mutex gate;
    std::vector<std::jthread> scouts;
    try {
      const std::scoped_lock closed{gate};
      for (int count = team_size; count < threads; ++count)
        scouts.emplace_back([&gate] { const std::scoped_lock pass{gate}; });
    } catch (const std::system_error& error) {
      detail::fail<OutOfMemory>(
          "cannot start {} threads, for want of memory for their stacks or under a limit on processes ({}); use fewer "
          "threads",
          threads, error.code().message());
    }
  }
  team_size = threads;
}

// ThreadSanitizer cannot see how libgomp's threads wait for each other, and is told by these.
#ifdef __SANITIZE_THREAD__
void hand_over(char& baton) { __tsan_release(&baton); }
void take_over(char& baton) { __tsan_acquire(&baton); }
#else
void hand_over(char& /*baton*/) {}
void take_over(char& /*baton*/) {}
#endif

/// Not watched itself, since a thread reads its arguments before it can be told anything. `work` is.
[[gnu::no_sanitize_thread]] void run_on_team(int threads, detail::FunctionRef<void()> work) {
  char start = 0;
  char end = 0;
  hand_over(start);
#pragma omp parallel num_threads(threads)
  {
    take_over(start);
    work();
    hand_over(end);
  }
  take_over(end);
}

}  // namespace

FlushDenormals::FlushDenormals(bool enable) noexcept : saved_(float_mode()) {
  if (enable) set_float_mode(saved_ | flush_bits);
}

FlushDenormals::~FlushDenormals() { set_float_mode(saved_); }

void parallel_for(const Loop& loop, detail::FunctionRef<void(std::int64_t, std::int64_t)> body) {
  const std::int64_t items_per_thread =
      std::max<std::int64_t>(elements_per_thread / std::max<std::int64_t>(loop.item_size, 1), 1);
  const std::int64_t useful_threads = loop.count / items_per_thread;
  const int threads = useful_threads < 2 ? 1 : detail::kernel_threads();
  if (threads == 1) {
    const FlushDenormals mode{loop.flush_denormals};
    body(0, loop.count);
    return;
  }
  check_room_for_team(threads);
  // The team always has the same size, with idle members if need be: libgomp ends and restarts threads when it changes.
  run_on_team(threads, [&] {
    const std::int64_t workers = std::min<std::int64_t>(omp_get_num_threads(), useful_threads);
    const std::int64_t worker = omp_get_thread_num();
    const FlushDenormals mode{loop.flush_denormals};
    if (worker < workers) body(loop.count * worker / workers, loop.count * (worker + 1) / workers);
  });
}

void start_threads() {
  const int threads = detail::kernel_threads();
  if (threads <= team_size) return;
  parallel_for({.count = threads, .item_size = elements_per_thread}, [](std::int64_t /*begin*/, std::int64_t /*end*/) {
    // A thread's first allocation maps a heap of its own.
    void* volatile block = std::malloc(1);
    std::free(block);
  });
}

}  // namespace renshu::backend::cpu
