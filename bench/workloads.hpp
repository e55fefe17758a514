#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include <renshu/train/updater.hpp>

namespace renshu::bench {

/// Where a workload takes its examples from. By default they are drawn.
struct DataSource {
  std::string data{};           ///< For `bert` a table whose first rows are taken, and for `deeplab` images with masks.
  std::string vocab{};          ///< The lower-cased WordPiece vocabulary for them.
  std::int64_t length = 0;      ///< Makes every row this long, so that there is no padding to save.
  Device device{};              ///< Where the batches go.
  bool sync_batch_norm = true;  ///< Under mpirun.
};

/// A model with its data and optimizer, and how to time it. peer.py has the twin of each.
struct Workload {
  std::function<StandardUpdater(const DataSource&)> build;
  std::int64_t steps;      ///< Timed by default.
  std::int64_t warmup;     ///< Untimed before them.
  std::int64_t cycle = 1;  ///< Steps whose batches differ in cost, and are averaged.
};

/// Each workload by name.
const std::map<std::string, Workload>& workloads();

/// What a run of a workload cost.
struct Measurement {
  double step_ms;  ///< The median over cycles, from the end of one step to the end of the next, batching included.
  ///< On a card it is the mean, between a wait before the first step and one after the last.
  double peak_rss_mb;      ///< Of the whole process, in units of 2^20 bytes.
  double faults_per_step;  ///< Page faults in the timed steps.
  double peak_tensors_mb;  ///< On the device.
  double first_step_at;    ///< When the first step ended, in seconds of the clock that Python calls monotonic.
};

/// Runs `warmup` and then `steps` iterations in a Trainer, as a user's training would.
Measurement measure(const StandardUpdater& updater, std::int64_t warmup, std::int64_t steps, std::int64_t cycle,
                    Device device);

}  // namespace renshu::bench
