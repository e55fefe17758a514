#pragma once

#include <cstdint>
#include <string>

#include <renshu/backend/memory.hpp>

namespace renshu {

class Trainer;

/// The memory that a run will need. Each figure includes the tensors that exist already, such as the data.
struct MemoryPlan {
  std::int64_t batch_size = 0;        ///< Of training.
  std::int64_t micro_batch_size = 0;  ///< The most examples in one pass: `batch_size` unless it is split.
  std::int64_t training_bytes = 0;    ///< The most that tensors hold during a step.
  std::int64_t evaluation_bytes = 0;  ///< The same during an evaluation, or 0 without an Evaluator.
  std::int64_t saving_bytes = 0;      ///< The same while a snapshot is written.
  MemoryBreakdown at_peak{};          ///< The parts of the largest of those.
  std::int64_t needed_bytes = 0;      ///< What it takes of the budget: that, with the allocator's gaps and cache.
  std::int64_t peak_bytes = 0;        ///< The whole process at its largest; on a card, its tensors alone.
  MemoryBudget budget{};              ///< What the device allows.
  bool fits = false;                  ///< Whether the run stays within that.
};

/// Predicts a run's memory, by rehearsing its steps and evaluations on the meta device with the example that
/// `Dataset::with_largest` names, or else the largest of the first. Nothing is computed, and no parameter or buffer
/// changes. The model may itself be on the meta device; the plan is then for the default device if that is a card,
/// or else for the CPU. Throws ArgumentError if the updater has a step of its own, or the loss reads values.
RENSHU_API MemoryPlan plan_memory(const Trainer& trainer);

/// Splits the training and evaluation batches into micro-batches as far as the budget demands, says so, and returns the
/// plan. Call it after resuming. Throws OutOfMemory, with the choices, if nothing fits or a split would change results.
RENSHU_API MemoryPlan fit_to_memory(Trainer& trainer);

/// The plan as lines of text.
RENSHU_API std::string to_string(const MemoryPlan& plan);

}  // namespace renshu
