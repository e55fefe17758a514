#pragma once

#include <renshu/backend/device.hpp>

#include "backend/device_module.hpp"

// The graphics cards of this process. The first call that needs their module loads it.
namespace renshu::backend {

class CachingAllocator;

constexpr bool is_card(Device device) noexcept { return device.kind() == Device::Kind::cuda; }

/// The cards that there are, or why there are none. It starts none of them.
const CardSurvey& card_survey();

/// What drives a card, which the first call starts. Throws ArgumentError, with the reason, if it cannot be used.
const DeviceRuntime& runtime_for(Device card);

/// A card's allocator, which starts the card only when it is asked for memory or for its budget.
CachingAllocator& card_allocator(Device card);

}  // namespace renshu::backend
