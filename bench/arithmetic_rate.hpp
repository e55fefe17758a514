#pragma once

#include <cstdint>

#include <renshu/train/updater.hpp>

// The two figures that say how much of the machine a step uses.
namespace renshu::bench {

/// Runs `steps` more, and gives their mean arithmetic. Products and convolutions alone count, and as they are defined.
double step_gflop(StandardUpdater updater, std::int64_t steps);

/// The best rate of a few large matrix products.
double gemm_gflops(Device device);

}  // namespace renshu::bench
