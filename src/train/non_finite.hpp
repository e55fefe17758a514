#pragma once

#include <optional>
#include <string>

#include <renshu/train/updater.hpp>

namespace renshu::detail {

/// Says which parameter holds NaN or an infinity, if any does.
std::optional<std::string> find_non_finite_parameter(const StandardUpdater& updater);

/// Throws what the cards of its models have found wrong since the host last waited for them.
void raise_deferred_failures(const StandardUpdater& updater);

}  // namespace renshu::detail
