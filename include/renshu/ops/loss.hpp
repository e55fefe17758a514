#pragma once

#include <cstdint>
#include <optional>

#include <renshu/tensor/tensor.hpp>

namespace renshu {

/// How a loss function joins the losses of its targets.
enum class Reduction : std::uint8_t { mean, sum, none };

/// Options of `cross_entropy`.
struct CrossEntropyOptions {
  Tensor class_weights{};                      ///< One weight per class. It gets no gradient.
  std::optional<std::int64_t> ignore_label{};  ///< A label that counts for nothing.
  double label_smoothing = 0;                  ///< The share of each target that is spread over all classes.
  Reduction reduction = Reduction::mean;       ///< The mean divides by `cross_entropy_count`, and is 0 if that is.
};

/// The softmax cross-entropy of `logits` [batch, classes, ...] against integer `labels` [batch, ...].
RENSHU_API Tensor cross_entropy(const Tensor& logits, const Tensor& labels, const CrossEntropyOptions& options = {});

/// The number of labels that are not ignored, or the sum of their class weights, as f64.
RENSHU_API Tensor cross_entropy_count(const Tensor& labels, const CrossEntropyOptions& options = {});

/// Options of `binary_cross_entropy_with_logits`.
struct BinaryCrossEntropyOptions {
  Tensor positive_weight{};               ///< Multiplies the loss of positive targets. It broadcasts to the logits.
  Reduction reduction = Reduction::mean;  ///< How the losses are joined.
};

// In the functions below both tensors must have one shape. Broadcasting [n] against [n, 1] is never what was meant.

/// The cross-entropy of sigmoid(`logits`) against `targets` from 0 to 1, without overflow.
RENSHU_API Tensor binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& targets,
                                                   const BinaryCrossEntropyOptions& options = {});

/// The cross-entropy of `probabilities` against `targets`, both from 0 to 1. Logarithms stop at -100.
RENSHU_API Tensor binary_cross_entropy(const Tensor& probabilities, const Tensor& targets,
                                       Reduction reduction = Reduction::mean);

/// The squared error.
RENSHU_API Tensor mse_loss(const Tensor& predictions, const Tensor& targets, Reduction reduction = Reduction::mean);

/// The absolute error.
RENSHU_API Tensor l1_loss(const Tensor& predictions, const Tensor& targets, Reduction reduction = Reduction::mean);

}  // namespace renshu
