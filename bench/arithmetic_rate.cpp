#include "arithmetic_rate.hpp"

#include <algorithm>
#include <chrono>

#include <renshu/nn/analysis.hpp>
#include <renshu/nn/sequential.hpp>
#include <renshu/ops/matmul.hpp>
#include <renshu/tensor/creation.hpp>

namespace renshu::bench {

double step_gflop(StandardUpdater updater, std::int64_t steps) {
  // With an empty model every op is billed to the outside.
  Profiler profiler{make<Sequential>(), {.warmup = 0}};
  for (std::int64_t step = 0; step < steps; ++step) profiler.step([&] { updater.update(); });
  const ModuleAnalysis all = profiler.analysis().outside;
  return 2e-9 * static_cast<double>(all.forward.multiply_adds + all.backward.multiply_adds);
}

double gemm_gflops(Device device) {
  constexpr std::int64_t side = 1536;
  const Tensor factor = rand({side, side}).to(device);
  double best = 0;
  for (int trial = 0; trial < 8; ++trial) {
    synchronize(device);
    const auto start = std::chrono::steady_clock::now();
    matmul(factor, factor);
    synchronize(device);
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    best = std::max(best, 2e-9 * side * side * side / seconds.count());
  }
  return best;
}

}  // namespace renshu::bench
