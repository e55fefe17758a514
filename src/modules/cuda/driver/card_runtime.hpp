#pragma once

#include <memory>

#include "backend/device_module.hpp"

namespace renshu::backend::cuda {

/// Starts work on a card. Throws Error with the reason if that fails.
std::unique_ptr<DeviceRuntime> open_card(int index, DeviceServices& services);

}  // namespace renshu::backend::cuda
