#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/train/classifier.hpp>
#include <renshu/train/confusion_matrix.hpp>
#include <renshu/train/report.hpp>

#include "core/call_context.hpp"
#include "core/format.hpp"

namespace renshu {
namespace {

Tensor with_classes_second(Tensor logits) {
  for (int axis = logits.rank() - 1; axis > 1; --axis) logits = logits.transpose(axis - 1, axis);
  return logits;
}

}  // namespace

Classifier::Classifier(const std::shared_ptr<Layer>& network, ClassifierOptions options)
    : predictor(add_child("predictor", network)), options_(std::move(options)) {}

Loss Classifier::loss(const Batch& batch) {
  const CallScope scope{*this};
  if (batch.fields().size() != 2) {
    detail::fail<ArgumentError>(
        "a Classifier needs batches of an input and a label, but got {}; map the dataset, or give a loss function",
        batch);
  }
  const auto [input, labels] = batch.unpack<2>();
  const Tensor output = predictor(input);
  const Tensor logits = options_.classes_last ? with_classes_second(output) : output;
  const CrossEntropyOptions options{
      .class_weights = options_.class_weights.defined() ? options_.class_weights.to(logits.device()) : Tensor{},
      .ignore_label = options_.ignore_label,
      .label_smoothing = options_.label_smoothing,
      .reduction = Reduction::sum};
  const Tensor total = cross_entropy(logits, labels, options);
  report(*this, "accuracy", accuracy(logits, labels, options_.ignore_label),
         cross_entropy_count(labels, {.ignore_label = options_.ignore_label}));
  const Tensor count = cross_entropy_count(labels, options);
  if (options_.confusion && !is_training()) options_.confusion->add(argmax(logits, 1), labels);
  return {total, count};
}

Tensor accuracy(const Tensor& logits, const Tensor& labels, std::optional<std::int64_t> ignore_label) {
  const detail::CallContextScope scope{"accuracy"};
  const Tensor predictions = argmax(logits, 1);
  if (predictions.shape() != labels.shape()) {
    detail::fail<ShapeError>("logits of shape {} need labels of shape {}, but got {}", logits.shape(),
                             predictions.shape(), labels.shape());
  }
  Tensor right = predictions == labels;
  if (ignore_label) right = right & (labels != *ignore_label);
  return sum(right).to(DType::f64) / maximum(cross_entropy_count(labels, {.ignore_label = ignore_label}), 1);
}

}  // namespace renshu
