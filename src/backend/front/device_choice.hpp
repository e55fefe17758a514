#pragma once

#include <functional>

#include <renshu/backend/device.hpp>

namespace renshu {

/// Does what `--device auto` does: calls `job` with the first card that works and has room, or else with the CPU. If
/// the job throws OutOfMemory on a card before it has called `keep_device`, it is called again with the next device.
RENSHU_API void on_best_device(const std::function<void(Device)>& job);

/// Tells this thread's `on_best_device`, if there is one, that its job can no longer start again. The choice is then
/// logged in one line, which on a machine without a card is only for debugging unless `always_say` is set.
RENSHU_API void keep_device(bool always_say = false);

}  // namespace renshu
