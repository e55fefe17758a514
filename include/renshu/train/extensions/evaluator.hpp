#pragma once

#include <functional>
#include <memory>
#include <optional>

#include <renshu/data/iterator.hpp>
#include <renshu/distributed/communicator.hpp>
#include <renshu/train/extension.hpp>
#include <renshu/train/objective.hpp>
#include <renshu/train/report.hpp>

namespace renshu {

namespace detail {
struct WorkloadAccess;
}  // namespace detail

/// Options of `Evaluator`.
struct EvaluatorOptions {
  LossFunction loss{};                       ///< By default the model's own, for which it must be an `Objective`.
  Converter converter{};                     ///< Applied to each batch.
  std::optional<Device> device{};            ///< Where batches go. By default to the model.
  std::function<void(const Batch&)> step{};  ///< Replaces `loss`, for an evaluation that only reports values.
  std::function<void()> before{};            ///< Called before each evaluation.
  bool show_progress = false;  ///< Counts the samples on stderr: live on a terminal, and otherwise every 30 seconds.
  /// Called after each evaluation, for scores of the whole dataset, such as "main/f1". They join the means.
  std::function<Metrics()> after{};
  /// Several ranks each evaluate a part of the data: if it has a length, one stretch each, in their order. This is
  /// called before `after`, to join what they have gathered. An evaluator that has `before` or `after` and lacks this
  /// has every rank evaluate all the data.
  std::function<void(const Communicator&)> join{};
};

/// Measures a model on a whole dataset, in evaluation mode and without gradients, every epoch and at the end. It is
/// named "validation", and reports means weighted by sample count under keys such as "validation/main/loss".
class RENSHU_API Evaluator : public Extension {
 public:
  /// `iterator` must not repeat, so that each sample counts once. Only its dataset and options are used; it is never
  /// moved on.
  Evaluator(const Iterator& iterator, std::shared_ptr<Module> model, EvaluatorOptions options = {});
  /// A copy.
  Evaluator(const Evaluator& other);
  /// Takes over another.
  Evaluator(Evaluator&& other) noexcept;
  ~Evaluator() override;

  /// Evaluates now, with or without a trainer, and returns the means under keys such as "main/loss". It calls
  /// `throw_if_interrupted` before each batch. Several `ranks` all call it, and all get the same.
  Metrics evaluate(const Communicator& ranks = {});

  ExtendOptions defaults() const override;
  void run(Trainer& trainer) override;
  void serialize(Archive archive) override;

 private:
  friend struct detail::WorkloadAccess;
  Metrics average_over_batches(const Communicator& ranks);

  Iterator iterator_;
  std::shared_ptr<Module> model_;
  EvaluatorOptions options_;
};

}  // namespace renshu
