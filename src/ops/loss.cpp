

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/ops/loss.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/call_context.hpp"
#include "core/format.hpp"
#include "ops/checks.hpp"
#include "ops/class_loss.hpp"
#include "tensor/deferred_checks.hpp"
#include "tensor/launch.hpp"
#include "tensor/observers.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu {
namespace {

using backend::Backend;
using detail::fail;

Tensor reduced(const Tensor& losses, Reduction reduction) {
  if (reduction == Reduction::none) return losses;
  return reduction == Reduction::sum ? sum(losses) : mean(losses);
}

/// `targets` in the dtype that kernels compute `predictions` in, after checking both.
Tensor checked_targets(const Tensor& predictions, const Tensor& targets) {
  detail::check_floating(predictions, "predictions");
  if (predictions.shape() != targets.shape()) {
    fail<ShapeError>("the predictions have shape {} but the targets {}", predictions.shape(), targets.shape());
  }
  return targets.to(backend::compute_dtype(predictions.dtype()));
}

void check_probabilities(const Tensor& values, std::string_view what) {
  const detail::HiddenOps only_a_check;
  if (values.device() == Device::meta() || values.numel() == 0) return;
  const Tensor failed = any((values < 0) | (values > 1));
  const bool is_deferred = detail::defers_checks(values.device());
  if (!is_deferred && !failed.item<bool>()) return;
  const auto raise = [name = std::string{what}, low = min(values), high = max(values)](const std::string& place) {
    fail<ArgumentError>("{}the {} must be from 0 to 1, but range from {:g} to {:g}", place, name, low.item(),
                        high.item());
  };
  is_deferred ? detail::defer_check(failed, raise) : raise("");
}

void check_cross_entropy(const Tensor& logits, const Tensor& labels, const CrossEntropyOptions& options) {
  detail::check_floating(logits, "logits");
  if (logits.rank() < 2) fail<ShapeError>("expected logits of shape [batch, classes, ...], but got {}", logits.shape());
  Shape expected = logits.shape();
  expected.erase(1);
  if (labels.shape() != expected) {
    fail<ShapeError>("logits of shape {} need labels of shape {}, but got {}", logits.shape(), expected,
                     labels.shape());
  }
  detail::check_class_options(options, logits.size(1));
}

/// The tensors behind a `backend::CrossEntropy`.
struct CrossEntropyRows {
  Saved logits;
  Saved labels;
  Saved class_weights;
  Tensor row_maxima;
  std::int64_t ignore_label;
  double label_smoothing;

  backend::CrossEntropy arguments() const {
    using detail::view_of;
    return {view_of(*logits),    view_of(*labels), view_of(*class_weights),
            view_of(row_maxima), ignore_label,     label_smoothing};
  }
};

}  // namespace

namespace detail {

void check_class_options(const CrossEntropyOptions& options, std::int64_t classes) {
  if (options.class_weights.defined() && options.class_weights.shape() != Shape{classes}) {
    fail<ShapeError>("there are {} classes, but the class weights have shape {}", classes,
                     options.class_weights.shape());
  }
  if (!(options.label_smoothing >= 0 && options.label_smoothing <= 1)) {
    fail<ArgumentError>("label_smoothing must be from 0 to 1, but is {}", options.label_smoothing);
  }
}

LossReduction::LossReduction(const Tensor& labels, const CrossEntropyOptions& options, DType dtype)
    : shape_(labels.shape()), dtype_(dtype), reduction_(options.reduction) {
  if (reduction_ != Reduction::mean) return;
  const Tensor count = cross_entropy_count(labels, options);
  divisor_ = where(count == 0, 1, count).to(dtype);
}

Tensor LossReduction::forward(const Tensor& losses) const {
  if (reduction_ == Reduction::none) return losses;
  return divisor_.defined() ? sum(losses) / divisor_ : sum(losses);
}

Tensor LossReduction::backward(const Tensor& grad) const {
  return packed((divisor_.defined() ? grad / divisor_ : grad).expand(shape_), dtype_);
}

}  // namespace detail

Tensor cross_entropy(const Tensor& logits, const Tensor& labels, const CrossEntropyOptions& options) {
  const Tensor weights = options.class_weights.defined() ? options.class_weights.detach() : Tensor{};
  const std::int64_t ignore_label = detail::ignored_label(options);
  Op op{"cross_entropy",
        {logits, labels, weights},
        {{"ignore_label", ignore_label},
         {"label_smoothing", options.label_smoothing},
         {"reduction", static_cast<std::int64_t>(options.reduction)}}};
  check_cross_entropy(logits, labels, options);

  const detail::RowLayout layout{logits.shape(), 1};
  const Tensor matrix = layout.to_rows(logits);
  const Tensor losses = empty(labels.shape(), matrix.dtype(), matrix.device());
  const CrossEntropyRows rows{
      .logits = Saved{matrix},
      .labels = Saved{detail::checked_indices(labels, layout.width(), "label", options.ignore_label)},
      .class_weights = Saved{weights.defined() ? detail::packed(weights, matrix.dtype()) : weights},
      .row_maxima = empty_like(losses),
      .ignore_label = ignore_label,
      .label_smoothing = options.label_smoothing};
  detail::launch(&Backend::cross_entropy, losses, rows.arguments());

  const detail::LossReduction reduction{labels, options, losses.dtype()};
  return op.finish(reduction.forward(losses).to(logits.dtype()), [rows, layout, reduction](Backward& back) {
    const Tensor grad = empty(rows.logits->shape(), rows.logits->dtype(), rows.logits->device());
    detail::launch(&Backend::cross_entropy_backward, grad, reduction.backward(back.grad()), rows.arguments());
    back.set(0, layout.from_rows(grad));
  });
}

Tensor cross_entropy_count(const Tensor& labels, const CrossEntropyOptions& options) {
  const Tensor weights = options.class_weights.defined() ? options.class_weights.detach() : Tensor{};
  Op op{"cross_entropy_count", {labels.detach(), weights}, {{"ignore_label", detail::ignored_label(options)}}};
  if (!options.ignore_label && !weights.defined()) {
    return op.finish(full({}, labels.numel(), DType::f64, labels.device()));
  }
  const Tensor valid =
      options.ignore_label ? labels != *options.ignore_label : ones({}, DType::boolean, labels.device());
  if (!weights.defined()) return op.finish(sum(valid).to(DType::f64));
  return op.finish(sum(where(valid, index_select(weights.to(DType::f64), 0, where(valid, labels, 0)), 0)));
}

Tensor binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& targets,
                                        const BinaryCrossEntropyOptions& options) {
  const detail::CallContextScope scope{"binary_cross_entropy_with_logits"};
  const DType wide = backend::compute_dtype(logits.dtype());
  const Tensor truth = checked_targets(logits, targets);
  check_probabilities(truth.detach(), "targets");
  const Tensor x = logits.to(wide);
  const Tensor positive =
      options.positive_weight.defined() ? truth * options.positive_weight.to(wide).expand(x.shape()) : truth;
  return reduced((truth - 1) * log_sigmoid(-x) - positive * log_sigmoid(x), options.reduction).to(logits.dtype());
}

Tensor binary_cross_entropy(const Tensor& probabilities, const Tensor& targets, Reduction reduction) {
  Op op{"binary_cross_entropy", {probabilities, targets}};
  const DType wide = backend::compute_dtype(probabilities.dtype());
  const Tensor truth = checked_targets(probabilities, targets);
  const Tensor p = probabilities.to(wide);
  check_probabilities(p, "probabilities");
  check_probabilities(truth, "targets");

  // The gradient is written out, since that of the limited logarithms would be 0 or NaN at 0 and 1.
  constexpr double lowest_log = -100;
  const Tensor log_yes = maximum(log(p), lowest_log);
  const Tensor log_no = maximum(log1p(-p), lowest_log);
  const Tensor log_odds = op.needs_grad(1) ? log_yes - log_no : Tensor{};
  const Tensor losses =
      op.finish((truth - 1) * log_no - truth * log_yes, [p = Saved{p}, truth = Saved{truth}, log_odds](Backward& back) {
        if (back.needs(0)) back.set(0, back.grad() * (*p - *truth) / maximum(*p * (1 - *p), 1e-12));
        if (back.needs(1)) back.set(1, -back.grad() * log_odds);
      });
  return reduced(losses, reduction).to(probabilities.dtype());
}

Tensor mse_loss(const Tensor& predictions, const Tensor& targets, Reduction reduction) {
  const detail::CallContextScope scope{"mse_loss"};
  return reduced(square(predictions - checked_targets(predictions, targets)), reduction).to(predictions.dtype());
}

Tensor l1_loss(const Tensor& predictions, const Tensor& targets, Reduction reduction) {
  const detail::CallContextScope scope{"l1_loss"};
  return reduced(abs(predictions - checked_targets(predictions, targets)), reduction).to(predictions.dtype());
}

}  // namespace renshu
