#include <utility>

#include <renshu/core/log.hpp>
#include <renshu/io/archive.hpp>
#include <renshu/train/report.hpp>
#include <renshu/train/updater.hpp>

#include "core/format.hpp"
#include "data/iterator_access.hpp"
#include "optim/optimizer_state.hpp"
#include "train/batch_loss.hpp"
#include "train/data_parallel.hpp"
#include "train/hand_on.hpp"
#include "train/mixed_precision.hpp"
#include "train/standard_step.hpp"
#include "train/workload.hpp"

namespace renshu {

using detail::fail;

struct StandardUpdater::State {
  std::map<std::string, Iterator> iterators;
  std::map<std::string, Optimizer> optimizers;
  UpdaterOptions options;
  std::int64_t iteration = 0;
  bool is_new_epoch = false;
  bool warned_of_mode = false;
  bool are_ranks_aligned = false;
  ReportScope* step_scope = nullptr;  ///< While a step runs.
};

namespace {

template <class Handle>
Handle named(const std::map<std::string, Handle>& handles, const std::string& name, std::string_view kind) {
  if (const auto found = handles.find(name); found != handles.end()) return found->second;
  std::vector<std::string> names;
  names.reserve(handles.size());
  for (const auto& entry : handles) names.push_back(entry.first);
  fail<ArgumentError>("the updater has no {} named '{}'; it has: {}", kind, name, detail::join(names));
}

/// Points `slot` at a scope for as long as that lives.
class Lending {
 public:
  Lending(ReportScope*& slot, ReportScope& scope) : slot_(slot) { slot_ = &scope; }
  Lending(const Lending&) = delete;
  Lending& operator=(const Lending&) = delete;
  ~Lending() { slot_ = nullptr; }

 private:
  ReportScope*& slot_;
};

}  // namespace

StandardUpdater::StandardUpdater(Iterator iterator, Optimizer optimizer, UpdaterOptions options)
    : StandardUpdater({{"main", std::move(iterator)}}, {{"main", std::move(optimizer)}}, std::move(options)) {}

StandardUpdater::StandardUpdater(std::map<std::string, Iterator> iterators, std::map<std::string, Optimizer> optimizers,
                                 UpdaterOptions options)
    : state_(std::make_shared<State>(State{
          .iterators = std::move(iterators), .optimizers = std::move(optimizers), .options = std::move(options)})) {
  UpdaterOptions& settings = state_->options;
  static_cast<void>(iterator());
  if (state_->optimizers.empty()) fail<ArgumentError>("an updater needs at least one optimizer");
  if (settings.accumulation < 1) {
    fail<ArgumentError>("accumulation must be at least 1, but is {}", settings.accumulation);
  }
  if (!settings.step) {
    settings.loss = detail::loss_function_for(optimizer().model(), std::move(settings.loss), "updater");
  } else if (settings.loss || settings.accumulation != 1) {
    fail<ArgumentError>("an updater with a step of its own would ignore .loss and .accumulation; leave them out");
  }
  detail::settle_loss_scaler(settings);
  for (const auto& [name, model] : models()) {
    if (settings.device) model->to(*settings.device);
  }
  if (settings.ranks.size() == 1) return;
  for (const auto& [name, batches] : state_->iterators) {
    detail::IteratorAccess::set_share(batches, {.rank = settings.ranks.rank(), .ranks = settings.ranks.size()});
  }
  if (!settings.step) return;
  for (auto& [name, trained] : state_->optimizers) {
    detail::OptimizerAccess::state(trained).share_gradients = [weak = std::weak_ptr{state_}](Module& model) {
      const std::shared_ptr<State> state = weak.lock();
      if (state && state->step_scope != nullptr) {
        detail::average_gradients(model, state->iterators.at("main"), state->options.ranks);
      }
    };
  }
}

void StandardUpdater::update() {
  const UpdaterOptions& options = state_->options;
  if (options.step && iterator().options().micro_batch_size) {
    fail<ArgumentError>("an updater with a step of its own cannot join micro-batches; leave out .micro_batch_size");
  }
  if (!options.step && !optimizer().model()->is_training() && !std::exchange(state_->warned_of_mode, true)) {
    log_message(LogLevel::warn, "train",
                "the model is being trained in evaluation mode, without dropout; call train() on it");
  }
  const bool has_ranks = options.ranks.size() > 1;
  if (has_ranks && !std::exchange(state_->are_ranks_aligned, true)) detail::align_ranks(*this, options);
  const std::int64_t epoch_before = epoch();
  Observation reported;
  {
    ReportScope scope{reported, {.models = models()}};
    const Lending lending{state_->step_scope, scope};
    const PrecisionScope precision{options.precision};
    const detail::RankScope as_one_rank{options, iterator()};
    if (options.step) {
      options.step(*this);
      if (detail::gave_stand_in(iterator())) detail::discount(reported);
    } else {
      detail::standard_step(*this, options);
    }
  }
  if (has_ranks) detail::join_observations(reported, options.ranks, detail::device_of_model(*models().begin()->second));
  // The weights have changed, so nothing from here on may fail.
  detail::hand_on(std::move(reported));
  ++state_->iteration;
  state_->is_new_epoch = epoch() != epoch_before;
}

detail::Workload detail::WorkloadAccess::of(const StandardUpdater& updater) {
  const UpdaterOptions& options = updater.state_->options;
  if (options.step) fail<ArgumentError>("cannot predict the memory of an updater with a step of its own");
  const auto pass = [loss = options.loss, models = updater.models()](const Batch& batch) {
    Observation reported;
    const ReportScope scope{reported, {.models = models}};
    compute_loss(loss, batch, reported).mean.backward();
  };
  return {.iterator = updater.iterator(),
          .model = updater.optimizer().model(),
          .converter = options.converter,
          .pass = pass,
          .optimizer = updater.optimizer(),
          .accumulation = options.accumulation,
          .ranks = options.ranks.size()};
}

Batch StandardUpdater::next_batch(const std::string& name) {
  const UpdaterOptions& options = state_->options;
  Iterator source = iterator(name);
  std::optional<Batch> batch = source.next();
  while (!batch) batch = source.next();
  if (state_->step_scope != nullptr && name == "main") {
    state_->step_scope->set_weight(static_cast<double>(batch->size()));
  }
  const Optimizer lead = state_->optimizers.contains("main") ? optimizer() : state_->optimizers.begin()->second;
  const Device device = options.input_device ? *options.input_device : detail::device_of_model(*lead.model());
  return (options.converter ? options.converter(*batch) : *batch).to(device);
}

Iterator StandardUpdater::iterator(const std::string& name) const { return named(state_->iterators, name, "iterator"); }

Optimizer StandardUpdater::optimizer(const std::string& name) const {
  return named(state_->optimizers, name, "optimizer");
}

std::map<std::string, std::shared_ptr<Module>> StandardUpdater::models() const {
  std::map<std::string, std::shared_ptr<Module>> found;
  for (const auto& [name, optimizer] : state_->optimizers) found[name] = optimizer.model();
  return found;
}

Communicator StandardUpdater::ranks() const { return state_->options.ranks; }

std::int64_t StandardUpdater::iteration() const { return state_->iteration; }

bool StandardUpdater::is_new_epoch() const { return state_->is_new_epoch; }

void StandardUpdater::serialize(Archive archive) {
  archive.setting("accumulation", std::to_string(state_->options.accumulation));
  archive("iteration", state_->iteration);
  archive("is_new_epoch", state_->is_new_epoch);
  detail::serialize_precision(state_->options, archive);
  for (auto& [name, iterator] : state_->iterators) iterator.serialize(archive.child("iterator:" + name));
  for (auto& [name, optimizer] : state_->optimizers) {
    optimizer.model()->serialize(archive.child("model:" + name));
    optimizer.serialize(archive.child("optimizer:" + name));
  }
}

}  // namespace renshu
