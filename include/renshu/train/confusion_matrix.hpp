#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include <renshu/tensor/tensor.hpp>

namespace renshu {

class Communicator;

/// How well one class was recognized. Each score is from 0 to 1, and is 0 where its divisor is.
struct ClassScores {
  double precision = 0;        ///< The share of its predictions that were right.
  double recall = 0;           ///< The share of its labels that were found.
  double f1 = 0;               ///< The harmonic mean of the two.
  double iou = 0;              ///< Its right predictions, over all that it was the label or the prediction of.
  std::int64_t support = 0;    ///< How often it was the label.
  std::int64_t predicted = 0;  ///< How often it was the prediction.
};

/// How often one class was taken for another.
struct Confusion {
  std::int64_t label;       ///< The true class.
  std::int64_t prediction;  ///< The class that it was taken for.
  std::int64_t count;       ///< How often.
};

/// Counts pairs of a label and a prediction, for samples, pixels or tokens. Beyond 512 classes it keeps only the pairs
/// that occur, so its memory follows the data and not the square of the classes.
class RENSHU_API ConfusionMatrix {
 public:
  /// One without classes.
  ConfusionMatrix() = default;
  /// An empty one for the classes from 0 to `classes - 1`. A label of `ignore_label` is not counted.
  explicit ConfusionMatrix(std::int64_t classes, std::optional<std::int64_t> ignore_label = {});

  /// Counts integer tensors of one shape. If a value is no class it throws IndexError, and counts nothing. Tensors on
  /// the meta device have no values to count.
  void add(const Tensor& predictions, const Tensor& labels);
  /// Adds what the other ranks have counted. All call it.
  void join(const Communicator& ranks);
  /// Starts again.
  void clear() noexcept;

  /// The number of classes.
  std::int64_t classes() const noexcept { return classes_; }
  /// The number of pairs counted.
  std::int64_t total() const noexcept { return total_; }
  /// How often `label` met `prediction`. Throws IndexError unless both are classes.
  std::int64_t count(std::int64_t label, std::int64_t prediction) const;
  /// The scores of each class.
  std::vector<ClassScores> scores() const;
  /// The plain mean of each score over the classes that occurred as a label or a prediction, with the total counts.
  ClassScores mean_scores() const;
  /// Up to `limit` kinds of mistake, the most frequent first, and ties by label and then prediction.
  std::vector<Confusion> most_confused(std::int64_t limit) const;

 private:
  std::vector<Confusion> occurring_pairs() const;

  std::int64_t classes_ = 0;
  std::optional<std::int64_t> ignore_label_;
  std::int64_t total_ = 0;
  // One of the two is in use, indexed by label * classes + prediction.
  std::vector<std::int64_t> dense_;
  std::unordered_map<std::int64_t, std::int64_t> sparse_;
};

}  // namespace renshu
