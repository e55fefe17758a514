#include <chrono>

#include <renshu/core/interruption.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/train/extensions/evaluator.hpp>
#include <renshu/train/summary.hpp>
#include <renshu/train/trainer.hpp>

#include "core/console.hpp"
#include "core/format.hpp"
#include "core/front/activity.hpp"
#include "core/interruption_state.hpp"
#include "core/log_progress.hpp"
#include "data/iterator_access.hpp"
#include "train/batch_loss.hpp"
#include "train/data_parallel.hpp"
#include "train/rehearsal.hpp"
#include "train/trainer_state.hpp"

namespace renshu {
namespace {

/// Shows how far an evaluation has come, for as long as it lives.
class SampleCounter {
 public:
  explicit SampleCounter(std::optional<std::int64_t> total)
      : of_total_(total ? detail::format(" of {}", *total) : "") {}
  SampleCounter(const SampleCounter&) = delete;
  SampleCounter& operator=(const SampleCounter&) = delete;
  ~SampleCounter() {
    if (redraws_) detail::set_status_line("");
  }

  void add(std::int64_t samples) {
    using namespace std::chrono_literals;
    done_ += samples;
    if (Clock::now() - last_shown_ < (redraws_ ? 200ms : 30s)) return;
    last_shown_ = Clock::now();
    const std::string text = detail::format("evaluated {}{} samples", done_, of_total_);
    if (redraws_) {
      detail::set_status_line(text.substr(0, static_cast<std::size_t>(detail::terminal_columns() - 1)));
    } else {
      detail::write_progress(text);
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::string of_total_;
  bool redraws_ = detail::can_show_status_line();
  std::int64_t done_ = 0;
  Clock::time_point last_shown_ = Clock::now();
};

Observation observe_batch(const Batch& batch, const std::shared_ptr<Module>& model, const EvaluatorOptions& options) {
  Observation reported;
  const ReportScope scope{reported, {.models = {{"main", model}}, .weight = static_cast<double>(batch.size())}};
  if (options.step) {
    options.step(batch);
  } else {
    detail::compute_loss(options.loss, batch, reported);
  }
  return reported;
}

}  // namespace

Evaluator::Evaluator(const Iterator& iterator, std::shared_ptr<Module> model, EvaluatorOptions options)
    : iterator_(iterator.dataset(), iterator.options()), model_(std::move(model)), options_(std::move(options)) {
  if (!model_) throw ArgumentError{"the Evaluator's model is null"};
  if (iterator_.options().repeat) {
    throw ArgumentError{"an Evaluator needs an iterator with .repeat = false, so that it counts each sample once"};
  }
  if (options_.step && options_.loss) {
    throw ArgumentError{"an Evaluator with a step of its own would ignore .loss; leave it out"};
  }
  if (!options_.step) options_.loss = detail::loss_function_for(model_, std::move(options_.loss), "Evaluator");
}

Evaluator::Evaluator(const Evaluator& other) = default;
Evaluator::Evaluator(Evaluator&& other) noexcept = default;
Evaluator::~Evaluator() = default;

Metrics Evaluator::evaluate(const Communicator& ranks) {
  if (ranks.size() == 1) throw_if_interrupted();
  detail::adopt_leads(model_->named_buffers(), ranks);
  const PhaseScope phase{Phase::evaluating};
  if (options_.before) options_.before();
  try {
    Metrics means = average_over_batches(ranks);
    if (options_.join && ranks.size() > 1) options_.join(ranks);
    Metrics all = options_.after ? options_.after() : Metrics{};
    all.merge(means);
    return all;
  } catch (const OutOfMemory& error) {
    detail::rethrow_with_fitting_size(error, detail::WorkloadAccess::of(*this));
  }
}

Metrics Evaluator::average_over_batches(const Communicator& ranks) {
  const NoGrad no_grad;
  const EvalMode mode{*model_};
  const Device device = options_.device.value_or(detail::device_of_model(*model_));
  Summary summary;
  std::optional<SampleCounter> counter;
  if (options_.show_progress) counter.emplace(iterator_.dataset().known_size());
  const bool is_shared = options_.join || (!options_.before && !options_.after);
  const Communicator sharers = is_shared ? ranks : Communicator{};
  detail::IteratorAccess::set_share(
      iterator_, {.kind = detail::Share::Kind::whole_batches, .rank = sharers.rank(), .ranks = sharers.size()});
  iterator_.reset();
  for (const Batch& loaded : iterator_) {
    if (ranks.size() == 1) throw_if_interrupted();
    if (ranks.size() > 1 && interruption_requested()) break;
    if (detail::gave_stand_in(iterator_)) continue;
    const Batch batch = (options_.converter ? options_.converter(loaded) : loaded).to(device);
    summary.add(observe_batch(batch, model_, options_));
    if (counter) counter->add(loaded.size() * sharers.size());
  }
  if (const auto signal = ranks.size() > 1 ? detail::take_interruption(ranks) : std::nullopt) {
    throw Interrupted{detail::interruption_text(*signal), *signal};
  }
  summary.join(sharers);
  return summary.means();
}

ExtendOptions Evaluator::defaults() const {
  return {.trigger = epochs(1), .name = "validation", .priority = priority::writer, .at_end = true};
}

void Evaluator::run(Trainer& trainer) {
  for (const auto& [key, mean] : evaluate(trainer.ranks())) report(name() + '/' + key, mean);
}

void Evaluator::serialize(Archive archive) {
  archive.setting("data", iterator_.dataset().fingerprint());
  detail::IteratorAccess::serialize_split(iterator_, archive);
}

detail::Workload detail::WorkloadAccess::of(const Evaluator& evaluator) {
  const auto pass = [model = evaluator.model_, options = evaluator.options_](const Batch& batch) {
    const NoGrad no_grad;
    const EvalMode mode{*model};
    observe_batch(batch, model, options);
  };
  return {.iterator = evaluator.iterator_,
          .model = evaluator.model_,
          .converter = evaluator.options_.converter,
          .pass = pass};
}

}  // namespace renshu
