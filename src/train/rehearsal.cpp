#include "train/rehearsal.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include <renshu/core/log.hpp>
#include <renshu/train/report.hpp>

#include "backend/allocator.hpp"
#include "backend/cards.hpp"
#include "core/format.hpp"
#include "data/dataset_source.hpp"
#include "distributed/gradient_exchange.hpp"
#include "optim/optimizer_state.hpp"
#include "train/batch_loss.hpp"
#include "train/stand_ins.hpp"

namespace renshu::detail {
namespace {

using backend::MemoryUse;
using backend::total_of;

constexpr int examples_sampled = 16;
// A tensor's handle, its storage's and the allocator's records, as measured.
constexpr std::int64_t heap_bytes_per_tensor = 600;
constexpr std::int64_t margin_one_in = 25;
constexpr std::int64_t least_margin = 4 << 20;
// A card's libraries work in memory of the same budget, and want more for larger tensors.
constexpr std::int64_t workspace_one_in = 8;

/// The largest example that the dataset knows of, or else the largest of its first.
Example largest_example(const Dataset& dataset) {
  if (const auto& known = DatasetSource::parts_of(dataset).largest) {
    const RandomScope random{sample_stream(current_seed(), 0, 0)};
    return known();
  }
  Example largest;
  std::int64_t most_bytes = -1;
  int seen = 0;
  for (const Example& example : dataset) {
    std::int64_t bytes = 0;
    for (const Field& field : example.fields()) bytes += bytes_of(field.value);
    if (bytes > std::exchange(most_bytes, std::max(most_bytes, bytes))) largest = example;
    if (++seen == examples_sampled) break;
  }
  return largest;
}

/// Collates copies of the stage's example. A field that is a view of the dataset takes no memory of its own.
Batch meta_batch(const Stage& stage) {
  Example shared = stage.example;
  const auto fields = static_cast<int>(shared.fields().size());
  for (int field = 0; field < fields; ++field) shared[field] = meta_like(shared[field]);
  std::vector<Example> examples(static_cast<std::size_t>(stage.size), shared);
  for (int field = 0; field < fields; ++field) {
    if (elements_of(stage.example[field]).storage.use_count() > 1) continue;
    for (Example& example : examples) example[field] = meta_like(shared[field]);
  }
  const NoGrad no_grad;
  return stage.workload.iterator.options().collate(examples);
}

MemoryBreakdown plus(MemoryBreakdown sum, MemoryBreakdown other, std::int64_t sign = 1) {
  for (const MemoryUse use : backend::memory_uses) share_of(sum, use) += sign * share_of(other, use);
  return sum;
}

/// One rehearsal, during which the stages' models are on the meta device.
class Rehearsal {
 public:
  explicit Rehearsal(const std::vector<Stage>& stages) : stages_(&stages), device_(device_for(stages.front())) {}
  Rehearsal(const Rehearsal&) = delete;
  Rehearsal& operator=(const Rehearsal&) = delete;
  ~Rehearsal() { meta_->set_limit(previous_limit_); }

  std::optional<Footprint> run(std::int64_t budget) {
    release_cached_memory(device_);
    meta_->release_cache();
    const MemoryStats real = memory_stats(device_);
    const MemoryStats start = meta_->stats();
    Footprint footprint;
    for (const Stage& stage : *stages_) {
      stand_ins_.cover(*stage.workload.model);
      cover_optimizer(stage.workload);
      const std::int64_t tensors = stage.size * std::ssize(stage.example.fields());
      footprint.other_bytes = std::max(footprint.other_bytes, tensors * heap_bytes_per_tensor);
    }
    const MemoryBreakdown untouched = plus(real.used, stand_ins_.covered(), -1);
    const MemoryBreakdown offset = plus(untouched, start.used, -1);
    const std::int64_t twins_reserved =
        total_of(stand_ins_.covered()) > 0 ? meta_->stats().reserved_bytes - start.reserved_bytes : 0;
    const std::int64_t reserved_offset =
        std::max(real.reserved_bytes - twins_reserved, total_of(untouched)) - start.reserved_bytes;
    const bool is_card = backend::is_card(device_);
    const std::int64_t set_aside = is_card ? budget / workspace_one_in : footprint.other_bytes;
    if (budget != unlimited) meta_->set_limit(budget - set_aside - reserved_offset);

    footprint.stage_peaks.resize(stages_->size());
    try {
      // The second round meets the optimizer's state, and the cache that the first has left.
      for (std::size_t turn = 0; turn < 2 * stages_->size(); ++turn) {
        meta_->reset_peak();
        play((*stages_)[turn % stages_->size()]);
        const MemoryStats stats = meta_->stats();
        footprint.stage_peaks[turn % stages_->size()] = plus(stats.used_at_peak, offset);
        footprint.peak_reserved = std::max(footprint.peak_reserved, stats.peak_reserved_bytes + reserved_offset);
      }
    } catch (const OutOfMemory&) {
      return std::nullopt;
    }
    if (is_card) footprint.other_bytes = footprint.peak_reserved / (workspace_one_in - 1);
    footprint.at_rest = plus(meta_->stats().used, offset);
    return footprint.peak_reserved <= budget ? std::optional{footprint} : std::nullopt;
  }

 private:
  void cover_optimizer(const Workload& workload) {
    if (!workload.optimizer) return;
    for (const auto& [name, own] : OptimizerAccess::state(*workload.optimizer).parameters) {
      for (const Tensor& slot : own.slots) {
        if (slot.defined()) slots_[name].push_back(stand_ins_.twin_of(slot, MemoryUse::optimizer));
      }
    }
  }

  void play(const Stage& stage) {
    const Workload& workload = stage.workload;
    // Batches wait on the host.
    const int loaders = backend::is_card(device_) ? 0 : workload.iterator.options().loader_threads;
    std::vector<Batch> loaded_ahead(loaders > 0 ? static_cast<std::size_t>(loaders) + 1 : 0);
    for (Batch& batch : loaded_ahead) batch = meta_batch(stage);
    for (int left = stage.is_split || workload.accumulation > 1 ? 2 : 1; left-- > 0;) {
      Batch batch = meta_batch(stage);
      if (workload.converter) batch = workload.converter(batch).to(Device::meta());
      std::optional<GradientExchange> buckets;
      if (workload.ranks > 1 && left == 0) buckets.emplace(Communicator{}, workload.model->parameters());
      workload.pass(batch);
      if (buckets) buckets->finish();
    }
    if (!workload.optimizer) return;
    const std::size_t slot_count = OptimizerAccess::state(*workload.optimizer).rule.slot_names.size();
    const backend::MemoryUseScope use{MemoryUse::optimizer};
    for (const auto& [name, weight] : workload.model->named_parameters()) {
      while (weight.grad().defined() && slots_[name].size() < slot_count) slots_[name].push_back(meta_like(weight));
    }
    workload.model->zero_grad();
  }

  const std::vector<Stage>* stages_;
  Device device_;
  backend::CachingAllocator* meta_ = &backend::allocator_for(Device::meta());
  std::optional<std::int64_t> previous_limit_ = meta_->set_limit(std::nullopt);
  StandIns stand_ins_{device_};
  std::map<std::string, std::vector<Tensor>> slots_;
  DefaultDevice default_device_{Device::meta()};
  RandomScope random_{RandomStream{0, "rehearsal"}};
  HiddenOps hidden_;
};

}  // namespace

Stage::Stage(Workload given)
    : workload(std::move(given)),
      example(largest_example(workload.iterator.dataset())),
      size(workload.pass_size()),
      is_split(size < workload.batch_size()) {}

Device device_for(const Stage& stage) {
  const Device device = device_of_model(*stage.workload.model);
  if (device != Device::meta()) return device;
  return backend::is_card(default_device()) ? default_device() : Device::cpu();
}

std::optional<Footprint> rehearse(const std::vector<Stage>& stages, std::int64_t budget) {
  static std::mutex one_at_a_time;  // they share the meta device's figures
  const std::scoped_lock lock{one_at_a_time};
  const std::int64_t held_before = memory_stats(Device::meta()).used_bytes;
  try {
    std::optional<Footprint> footprint = Rehearsal{stages}.run(budget);
    if (memory_stats(Device::meta()).used_bytes > held_before) {
      log_message(LogLevel::warn, "memory",
                  "a module has kept a tensor from a rehearsal on the meta device, and cannot compute with it; make "
                  "such tensors in the constructor, with add_buffer()");
    }
    return footprint;
  } catch (const ArgumentError& error) {
    fail<ArgumentError>(
        "cannot predict the memory, since a pass cannot run on the meta device; it must read no values, and its "
        "modules' tensors must be parameters or buffers: {}",
        error.what());
  }
}

std::int64_t with_margin(std::int64_t budget) { return budget - std::max(budget / margin_one_in, least_margin); }

std::int64_t largest_fitting_size(std::vector<Stage> stages, std::size_t stage, bool is_split, std::int64_t budget) {
  Stage& varied = stages[stage];
  varied.is_split = is_split;
  std::int64_t fitting = 0;
  std::int64_t too_large = varied.size;
  // Near enough is enough, since a large rehearsal takes a while.
  while (too_large - fitting > std::max<std::int64_t>(fitting / 50, 1)) {
    varied.size = std::min(fitting + (too_large - fitting) / 2, std::max<std::int64_t>(4 * fitting, 1));
    (rehearse(stages, with_margin(budget)) ? fitting : too_large) = varied.size;
  }
  return fitting;
}

void rethrow_with_fitting_size(const OutOfMemory& error, const Workload& workload) {
  const std::string_view message = error.what();
  MemoryShortage shortage = error.shortage();
  std::string advice;
  try {
    const std::vector stages{Stage{workload}};
    const std::int64_t budget = memory_budget(device_for(stages.front())).tensor_bytes;
    if (shortage.requested_bytes > 0 && !rehearse(stages, budget)) {
      shortage.fitting_batch_size = largest_fitting_size(stages, 0, false, budget);
      advice =
          shortage.fitting_batch_size == 0
              ? "No batch size fits, not even 1: choose a smaller model or smaller inputs, or allow more memory."
              : format("A batch size of {} fits; this one was {}.", shortage.fitting_batch_size, stages.front().size);
    }
  } catch (const std::exception&) {
    advice.clear();  // the first error matters more than why it cannot be improved on
  }
  if (advice.empty()) throw error;
  throw OutOfMemory{format("{}\n{}", message.substr(0, message.rfind('\n')), advice), shortage};
}

}  // namespace renshu::detail
