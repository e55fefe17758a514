#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include <renshu/backend/memory.hpp>
#include <renshu/core/error.hpp>

#include "train/workload.hpp"

// Running workloads on the meta device, whose allocator is the real one, to learn what memory they need.
namespace renshu::detail {

/// A budget that refuses nothing.
inline constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();

/// A workload at one size.
struct Stage {
  /// Takes the workload's own sizes, and reads its first examples.
  explicit Stage(Workload given);

  Workload workload;
  Example example;    ///< Stands for all.
  std::int64_t size;  ///< The examples in a pass.
  bool is_split;      ///< Whether a batch takes several passes.
};

/// The memory of a device's tensors, those that the stages do not touch included.
struct Footprint {
  std::vector<MemoryBreakdown> stage_peaks;
  MemoryBreakdown at_rest;  ///< Between steps.
  std::int64_t peak_reserved = 0;
  std::int64_t other_bytes = 0;  ///< On the CPU the handles of a batch's examples, and on a card room to work in.
};

/// The device whose memory a stage takes.
Device device_for(const Stage& stage);

/// Rehearses the stages in turn, as a run does. Returns nothing if they need more than `budget` bytes.
std::optional<Footprint> rehearse(const std::vector<Stage>& stages, std::int64_t budget);

/// What a size that is chosen now must fit in, so that it still fits when the budget has varied a little.
std::int64_t with_margin(std::int64_t budget);

/// The largest size of one stage, below its present one, at which all fit in `budget` with a margin; or 0.
std::int64_t largest_fitting_size(std::vector<Stage> stages, std::size_t stage, bool is_split, std::int64_t budget);

/// Rethrows an error from a workload, with a batch size that fits in place of its general advice if one can be found.
[[noreturn]] void rethrow_with_fitting_size(const OutOfMemory& error, const Workload& workload);

}  // namespace renshu::detail
