#pragma once

#include "core/front/activity.hpp"

namespace renshu::detail {

/// The phase alone. Safe in a signal handler.
Phase current_phase() noexcept;

void note_iteration(std::int64_t iteration) noexcept;
void note_snapshot(const std::filesystem::path& snapshot);

}  // namespace renshu::detail
