#pragma once

#include <renshu/backend/device.hpp>

#include "core/system.hpp"

namespace renshu::testing {

/// Where the op table and the tests of devices run: what RENSHU_TEST_DEVICE names, or else the CPU.
inline Device test_device() { return Device{detail::environment_variable("RENSHU_TEST_DEVICE").value_or("cpu")}; }

}  // namespace renshu::testing
