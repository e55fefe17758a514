#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <renshu/ops/loss.hpp>
#include <renshu/train/objective.hpp>

namespace renshu {

class ConfusionMatrix;

/// Options of `Classifier`.
struct ClassifierOptions {
  Tensor class_weights{};                         ///< One weight per class, for the loss.
  std::optional<std::int64_t> ignore_label = -1;  ///< A label that counts for neither loss nor accuracy.
  double label_smoothing = 0;                     ///< The share of each target that is spread over all classes.
  std::shared_ptr<ConfusionMatrix> confusion{};   ///< Counts the predictions that are made in evaluation mode.
  bool classes_last =
      false;  ///< The logits are [batch, ..., classes], as those of tokens are, not [batch, classes, ...].
};

/// Trains a network by softmax cross-entropy on batches of an input and a label, and reports its "accuracy".
class RENSHU_API Classifier : public Objective {
 public:
  /// Wraps a layer that maps an input to logits, as the child "predictor".
  explicit Classifier(const std::shared_ptr<Layer>& network, ClassifierOptions options = {});

  /// The summed loss of the valid labels, and their count.
  Loss loss(const Batch& batch) override;

  Layer& predictor;  ///< The network.

 private:
  ClassifierOptions options_;
};

/// The share of `labels` [batch, ...] that have the highest of their `logits` [batch, classes, ...], as f64. Ignored
/// labels do not count, and with no others it is 0.
RENSHU_API Tensor accuracy(const Tensor& logits, const Tensor& labels, std::optional<std::int64_t> ignore_label = {});

}  // namespace renshu
