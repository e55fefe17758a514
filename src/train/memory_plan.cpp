#include <algorithm>

#include <renshu/core/log.hpp>
#include <renshu/core/threads.hpp>
#include <renshu/train/extensions/evaluator.hpp>
#include <renshu/train/memory_plan.hpp>
#include <renshu/train/trainer.hpp>

#include "backend/cards.hpp"
#include "backend/host_budget.hpp"
#include "core/format.hpp"
#include "core/front/bytes.hpp"
#include "core/geometry.hpp"
#include "train/rehearsal.hpp"
#include "train/stand_ins.hpp"

namespace renshu {
namespace {

using backend::total_of;
using detail::ceil_div;
using detail::Footprint;
using detail::format;
using detail::Stage;
using Stages = std::vector<Stage>;

/// Training, and then each evaluation.
Stages stages_of(const Trainer& trainer) {
  Stages stages{Stage{detail::WorkloadAccess::of(trainer.updater())}};
  for (const Extension* extension : trainer.extensions()) {
    if (const auto* evaluator = dynamic_cast<const Evaluator*>(extension))
      stages.emplace_back(detail::WorkloadAccess::of(*evaluator));
  }
  return stages;
}

/// Files are written straight from tensors, one of which may have to be copied into row-major order on the host.
std::int64_t largest_copy_for_saving(const Module& model) {
  std::int64_t largest = 0;
  for (const auto& [name, tensor] : model.named_tensors()) {
    if (!tensor.is_contiguous()) largest = std::max(largest, detail::bytes_of(tensor));
  }
  return largest;
}

MemoryPlan plan_for(const Stages& stages) {
  const Stage& training = stages.front();
  const Device device = device_for(training);
  release_cached_memory(device);
  const std::int64_t program =
      std::max<std::int64_t>(detail::process_memory().resident - memory_stats(device).reserved_bytes, 0);
  MemoryPlan plan{
      .batch_size = training.workload.batch_size(), .micro_batch_size = training.size, .budget = memory_budget(device)};

  std::optional<Footprint> fitting = rehearse(stages, plan.budget.tensor_bytes);
  plan.fits = fitting.has_value();
  const Footprint footprint = fitting ? *fitting : rehearse(stages, detail::unlimited).value_or(Footprint{});
  plan.at_peak = footprint.at_rest;
  const bool is_on_host = !backend::is_card(device);
  if (is_on_host) plan.at_peak.data += largest_copy_for_saving(*training.workload.model);
  plan.saving_bytes = total_of(plan.at_peak);
  for (std::size_t stage = 0; stage < footprint.stage_peaks.size(); ++stage) {
    const std::int64_t bytes = total_of(footprint.stage_peaks[stage]);
    std::int64_t& phase = stage == 0 ? plan.training_bytes : plan.evaluation_bytes;
    phase = std::max(phase, bytes);
    if (bytes > total_of(plan.at_peak)) plan.at_peak = footprint.stage_peaks[stage];
  }
  plan.needed_bytes = std::max(footprint.peak_reserved, plan.saving_bytes) + footprint.other_bytes;
  plan.peak_bytes = plan.needed_bytes + (is_on_host ? program + backend::usual_working_bytes(thread_count()) : 0);
  return plan;
}

[[noreturn]] void refuse(const Stages& stages, const std::string& problem, std::string_view advice,
                         std::int64_t fitting_size) {
  const MemoryPlan plan = plan_for(stages);
  throw OutOfMemory{format("out of memory on {}: {} needs {} for tensors\n  budget: {}\n  needed: {}; {} in gaps\n{}",
                           device_for(stages.front()), problem, describe_bytes(plan.needed_bytes), plan.budget,
                           plan.at_peak, describe_bytes(plan.needed_bytes - total_of(plan.at_peak)), advice),
                    {.requested_bytes = plan.needed_bytes,
                     .limit_bytes = plan.budget.limit_bytes,
                     .fitting_batch_size = fitting_size}};
}

/// The words for a module whose results a split would change, or none.
std::string coupling_module(const Stage& training) {
  for (const auto& [name, module] : training.workload.model->named_modules()) {
    if (module->couples_examples()) return name.empty() ? "the model" : format("the module '{}'", name);
  }
  return {};
}

[[noreturn]] void refuse_split(const Stages& stages, const std::string& module, std::int64_t micro_batch_size,
                               std::int64_t budget) {
  const std::int64_t fitting = std::max(largest_fitting_size(stages, 0, false, budget), micro_batch_size);
  refuse(stages, format("training on {} examples at a time", stages.front().size),
         format("Splitting them would change the results, because {} works on all at once. You can:\n"
                "  lower the batch size to {}, which fits;\n"
                "  accept the split, by giving a micro-batch size of {};\n"
                "  freeze its statistics, use smaller inputs, or allow more memory.",
                module, fitting, micro_batch_size),
         fitting);
}

/// Narrows the last of `stages` until all fit. A new run leaves a margin where it can, so that a resumed one, which
/// asks for none, keeps the same sizes.
void fit_last(Stages& stages, std::int64_t budget, bool is_new_run) {
  if (rehearse(stages, is_new_run ? detail::with_margin(budget) : budget)) return;
  const bool is_training = stages.size() == 1;
  Stage& stage = stages.back();
  const std::string coupling = is_training ? coupling_module(stage) : "";
  const std::int64_t largest = largest_fitting_size(stages, stages.size() - 1, true, budget);
  if ((largest == 0 || !coupling.empty()) && rehearse(stages, budget)) return;
  if (largest == 0) {
    stage.size = 1;
    stage.is_split = stage.workload.batch_size() > 1;
    if (!coupling.empty() || !rehearse(stages, budget)) {
      refuse(stages, format("{} even one example at a time", is_training ? "training on" : "evaluating"),
             "No batch size fits: choose a smaller model or smaller inputs, or allow more memory.", 0);
    }
    return;
  }
  if (!coupling.empty()) refuse_split(stages, coupling, largest, budget);
  const std::int64_t batch_size = stage.workload.batch_size();
  stage.size = ceil_div(batch_size, ceil_div(batch_size, largest));
  stage.is_split = true;
}

/// Ranks take their passes together, so the one with the least memory decides.
void agree_on_split(Stage& training, const Communicator& ranks) {
  for (const std::string& size : ranks.gather(std::to_string(training.size))) {
    training.size = std::min<std::int64_t>(training.size, std::stoll(size));
  }
  training.is_split = training.is_split || training.size < training.workload.batch_size();
}

void apply_split(Stage& stage, bool is_training, const MemoryBudget& budget) {
  if (!stage.is_split) return;
  const std::int64_t before = stage.workload.pass_size();
  const std::int64_t batch_size = stage.workload.batch_size();
  const std::string split = format("{} micro-batches of up to {}", ceil_div(batch_size, stage.size), stage.size);
  if (before == stage.size || !is_training) {
    log_message(LogLevel::info, "memory",
                format("{} each batch of {} as {}", is_training ? "training on" : "evaluating", batch_size, split));
  } else {
    log_message(
        LogLevel::warn, "memory",
        format("{} examples at a time do not fit in {}, so each batch of {} is split into {}, which give the same "
               "update up to rounding and dropout",
               before, budget, batch_size, split));
  }
  if (before != stage.size) stage.workload.iterator.set_micro_batch_size(stage.size);
}

}  // namespace

MemoryPlan plan_memory(const Trainer& trainer) { return plan_for(stages_of(trainer)); }

MemoryPlan fit_to_memory(Trainer& trainer) {
  Stages stages;
  MemoryBudget budget;
  for (Stage& stage : stages_of(trainer)) {
    if (stages.empty()) budget = memory_budget(device_for(stage));
    stages.push_back(std::move(stage));
    fit_last(stages, budget.tensor_bytes, trainer.iteration() == 0);
  }
  agree_on_split(stages.front(), trainer.updater().ranks());
  for (Stage& stage : stages) apply_split(stage, &stage == stages.data(), budget);
  MemoryPlan plan = plan_for(stages);
  const std::string lines = to_string(plan);
  log_message(LogLevel::debug, "memory", std::string_view{lines}.substr(0, lines.size() - 1));
  return plan;
}

std::string to_string(const MemoryPlan& plan) {
  const std::string split =
      plan.micro_batch_size < plan.batch_size ? format(", in micro-batches of up to {}", plan.micro_batch_size) : "";
  return format(
      "peak memory  {}\n"
      "batch size   {}{}\n"
      "tensors      {} in training, {} in evaluation, {} in saving\n"
      "at the peak  {}\n"
      "budget       {} needed of {}{}\n",
      describe_bytes(plan.peak_bytes), plan.batch_size, split, describe_bytes(plan.training_bytes),
      describe_bytes(plan.evaluation_bytes), describe_bytes(plan.saving_bytes), plan.at_peak,
      describe_bytes(plan.needed_bytes), plan.budget, plan.fits ? "" : ", which is too little");
}

}  // namespace renshu
