#include "train/standard_step.hpp"

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/optim/non_finite_watch.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/random_state.hpp"
#include "data/iterator_access.hpp"
#include "distributed/gradient_exchange.hpp"
#include "optim/non_finite.hpp"
#include "optim/step_checks.hpp"
#include "tensor/deferred_checks.hpp"
#include "tensor/observers.hpp"
#include "train/batch_loss.hpp"
#include "train/data_parallel.hpp"
#include "train/rehearsal.hpp"

namespace renshu::detail {
namespace {

Tensor divided(const Tensor& sum, const Tensor& count) { return sum / where(count == 0, 1, count); }

/// Joins what a later batch of the same update reported: numbers by their weighted mean, anything else by the later.
void merge(Observation& joined, const Observation& later) {
  for (const auto& [key, reported] : later) {
    const auto [entry, is_new] = joined.try_emplace(key, reported);
    Reported& earlier = entry->second;
    if (is_new || reported.value.numel() != 1 || earlier.value.numel() != 1) {
      earlier = reported;
      continue;
    }
    const auto weight_of = [](const Reported& part) { return part.weight.to(DType::f64).to(part.value.device()); };
    const auto share_of = [&](const Reported& part) {
      return where(weight_of(part) == 0, 0, part.value * weight_of(part));
    };
    const Tensor weight = weight_of(earlier) + weight_of(reported);
    earlier = {.value = divided(share_of(earlier) + share_of(reported), weight), .weight = weight};
  }
}

/// The values of a model's running statistics, which a forward pass changes. Larger buffers are tables, which it does
/// not.
class BufferCopies {
 public:
  explicit BufferCopies(const Module& model) {
    constexpr std::int64_t largest_copied = 1 << 16;
    const HiddenOps hidden;
    for (const auto& [name, buffer] : model.named_buffers()) {
      if (buffer.numel() <= largest_copied) copies_.emplace_back(buffer, buffer.clone());
    }
  }

  void put_back() {
    const NoGrad no_grad;
    for (auto& [buffer, copy] : copies_) buffer.copy_from(copy);
  }

 private:
  std::vector<std::pair<Tensor, Tensor>> copies_;
};

class Step {
 public:
  Step(StandardUpdater& updater, const UpdaterOptions& options)
      : updater_(&updater),
        options_(&options),
        iterator_(updater.iterator()),
        optimizer_(updater.optimizer()),
        scaler_(options.loss_scaler) {}

  void run() {
    optimizer_.zero_grad();
    try {
      gather_gradients();
      for (const auto& [key, entry] : joined_) report(key, entry.value, entry.weight);
      if (scaler_) {
        report("loss_scale", scaler_->scale());
        scaler_->step(optimizer_);
      } else {
        optimizer_.step();
      }
    } catch (const NonFiniteError&) {
      // A card's error may be that of any earlier batch.
      if (!defers_checks(device_of_model(*optimizer_.model()))) trace_last_batch();
      throw;
    }
  }

 private:
  void gather_gradients() {
    Tensor total_count;
    for (std::int64_t left = options_->accumulation; left > 0;) {
      batch_ = {};
      batch_ = updater_->next_batch();
      random_before_batch_ = random_state();
      if (!iterator_.is_mid_batch()) --left;
      has_several_ = has_several_ || left > 0;
      const Tensor count = pass(left == 0 && options_->ranks.size() > 1);
      total_count = total_count.defined() ? total_count + count : count;
      // The optimizer checks the last, but by then an earlier batch could no longer be repeated.
      if (left > 0 && !scaler_) check_gradients();
    }
    if (!has_several_) return;
    total_count = options_->ranks.sum(total_count.reshape({}));
    const Tensor divisor = where(total_count == 0, 1, total_count).reshape({});
    for (const Tensor& parameter : optimizer_.model()->parameters()) {
      if (Tensor grad = parameter.grad(); grad.defined()) grad /= divisor.to(grad.dtype()).to(grad.device());
    }
  }

  /// Forward and backward, and perhaps the sum of the gradients over the ranks. Returns the count of valid targets.
  Tensor pass(bool exchanges = false) {
    Observation reported;
    const ReportScope scope{reported, {.weight = static_cast<double>(batch_.size())}};
    auto [mean, count] = compute_loss(options_->loss, batch_, reported);
    check_loss(number(), mean);
    if (gave_stand_in(iterator_)) {
      count = zeros_like(count);
      discount(reported);
    }
    std::optional<GradientExchange> exchange;
    if (exchanges) exchange.emplace(options_->ranks, optimizer_.model()->parameters());
    // The total count is known only after the last batch, so several batches add up sums and divide once.
    Tensor weight = has_several_ ? count : Tensor{};
    if (exchanges && !has_several_) weight = divided(count, options_->ranks.sum(count));
    if (weight.defined()) weight = weight.reshape(mean.shape());
    scaler_ ? scaler_->backward(mean, weight) : mean.backward({.grad = weight});
    if (exchange) exchange->finish();
    merge(joined_, reported);
    return count;
  }

  void check_gradients() const {
    const std::vector<NamedTensor> parameters = parameters_with_gradients(*optimizer_.model());
    if (!parameters.empty()) checked_gradient_norm(number(), parameters);
  }

  /// Repeats the batch under a watch, to throw the same error with its origin. Returns if it does not recur.
  void trace_last_batch() {
    optimizer_.zero_grad();
    set_random_state(random_before_batch_);
    const SharedStatisticsScope alone{{}};  // the other ranks may have met no error
    const NonFiniteWatch watch{*optimizer_.model()};
    pass();
    check_gradients();
  }

  std::int64_t number() const { return updater_->iteration() + 1; }

  StandardUpdater* updater_;
  const UpdaterOptions* options_;
  Iterator iterator_;
  Optimizer optimizer_;
  std::optional<LossScaler> scaler_;
  Batch batch_;
  RandomState random_before_batch_;
  bool has_several_ = false;
  Observation joined_;
};

}  // namespace

void standard_step(StandardUpdater& updater, const UpdaterOptions& options) {
  const Iterator iterator = updater.iterator();
  Optimizer optimizer = updater.optimizer();
  const IteratorPlace place = IteratorAccess::place(iterator);
  const std::int64_t steps = optimizer.steps();
  RandomState random = random_state();
  BufferCopies buffers{*optimizer.model()};
  const auto undo = [&] {
    if (optimizer.steps() != steps) return;  // a hook has failed after the update
    optimizer.zero_grad();
    IteratorAccess::go_back(iterator, place);
    set_random_state(std::move(random));
    buffers.put_back();
  };
  try {
    Step{updater, options}.run();
  } catch (const OutOfMemory& error) {
    undo();
    rethrow_with_fitting_size(error, WorkloadAccess::of(updater));
  } catch (...) {
    undo();
    throw;
  }
}

}  // namespace renshu::detail
