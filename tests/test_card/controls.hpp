#pragma once

#include <atomic>
#include <cstdint>

namespace renshu::testing {

/// What a test can see and change in the stand-in for the CUDA module, over all its cards.
struct CardControls {
  std::atomic<std::int64_t> waits{0};         ///< How often the host has waited for a queue.
  std::atomic<std::int64_t> queued{0};        ///< The kernels and uploads that have not run yet.
  std::atomic<std::int64_t> taken_bytes{0};   ///< What another process has taken of each card since it was started.
  std::atomic<bool> refuses_segments{false};  ///< However much is free.
};

/// The module's function that returns them.
inline constexpr const char* card_controls_entry = "renshu_test_card_controls";

}  // namespace renshu::testing
