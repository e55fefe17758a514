#include <algorithm>
#include <tuple>

#include <renshu/distributed/communicator.hpp>
#include <renshu/train/confusion_matrix.hpp>

#include "core/format.hpp"
#include "distributed/plain_bytes.hpp"
#include "tensor/observers.hpp"

namespace renshu {
namespace {

using detail::fail;

constexpr std::int64_t most_dense_classes = 512;
constexpr std::int64_t most_classes = std::int64_t{1} << 24;

void check_class(std::int64_t value, std::int64_t classes, std::string_view what) {
  if (value < 0 || value >= classes) {
    fail<IndexError>("a confusion matrix of {} classes cannot hold the {} {}", classes, what, value);
  }
}

Tensor on_host(const Tensor& integers) { return integers.to(Device::cpu()).to(DType::i64).contiguous(); }

double share(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

ConfusionMatrix::ConfusionMatrix(std::int64_t classes, std::optional<std::int64_t> ignore_label)
    : classes_(classes), ignore_label_(ignore_label) {
  if (classes < 1 || classes > most_classes) {
    fail<ArgumentError>("a confusion matrix needs from 1 to {} classes, but got {}", most_classes, classes);
  }
  if (classes <= most_dense_classes) dense_.resize(static_cast<std::size_t>(classes * classes));
}

void ConfusionMatrix::add(const Tensor& predictions, const Tensor& labels) {
  if (predictions.shape() != labels.shape()) {
    fail<ShapeError>(
        "a confusion matrix needs predictions and labels of one shape, but got {} and {}; for logits, "
        "take argmax first",
        predictions.shape(), labels.shape());
  }
  if (is_floating(predictions.dtype()) || is_floating(labels.dtype())) {
    fail<DTypeError>("a confusion matrix needs integer predictions and labels, but got {} and {}", predictions.dtype(),
                     labels.dtype());
  }
  if (predictions.device() == Device::meta() || labels.device() == Device::meta()) return;

  const detail::HiddenOps hidden;
  const Tensor host_predictions = on_host(predictions);
  const Tensor host_labels = on_host(labels);
  const auto for_each_pair = [predicted = host_predictions.values<std::int64_t>(),
                              truth = host_labels.values<std::int64_t>(), ignored = ignore_label_](const auto& visit) {
    for (std::size_t i = 0; i < truth.size(); ++i) {
      if (truth[i] != ignored) visit(truth[i], predicted[i]);
    }
  };
  std::int64_t added = 0;
  for_each_pair([&](std::int64_t label, std::int64_t prediction) {
    check_class(label, classes_, "label");
    check_class(prediction, classes_, "prediction");
    ++added;
  });
  for_each_pair([&](std::int64_t label, std::int64_t prediction) {
    const std::int64_t cell = label * classes_ + prediction;
    ++(dense_.empty() ? sparse_[cell] : dense_[static_cast<std::size_t>(cell)]);
  });
  total_ += added;
}

void ConfusionMatrix::join(const Communicator& ranks) {
  std::string own;
  for (const Confusion& pair : occurring_pairs()) detail::append_plain(own, pair);
  const std::vector<std::string> all = ranks.gather(own);
  clear();
  for (std::string_view left : all) {
    while (!left.empty()) {
      const auto [label, prediction, times] = detail::take_plain<Confusion>(left);
      check_class(label, classes_, "label");
      check_class(prediction, classes_, "prediction");
      const std::int64_t cell = label * classes_ + prediction;
      (dense_.empty() ? sparse_[cell] : dense_[static_cast<std::size_t>(cell)]) += times;
      total_ += times;
    }
  }
}

void ConfusionMatrix::clear() noexcept {
  std::ranges::fill(dense_, 0);
  sparse_.clear();
  total_ = 0;
}

std::int64_t ConfusionMatrix::count(std::int64_t label, std::int64_t prediction) const {
  check_class(label, classes_, "label");
  check_class(prediction, classes_, "prediction");
  const std::int64_t cell = label * classes_ + prediction;
  if (!dense_.empty()) return dense_[static_cast<std::size_t>(cell)];
  const auto found = sparse_.find(cell);
  return found == sparse_.end() ? 0 : found->second;
}

std::vector<Confusion> ConfusionMatrix::occurring_pairs() const {
  std::vector<Confusion> pairs;
  const auto add_cell = [&](std::int64_t cell, std::int64_t times) {
    if (times > 0) pairs.push_back({.label = cell / classes_, .prediction = cell % classes_, .count = times});
  };
  for (std::int64_t cell = 0; const std::int64_t times : dense_) add_cell(cell++, times);
  for (const auto& [cell, times] : sparse_) add_cell(cell, times);
  return pairs;
}

std::vector<ClassScores> ConfusionMatrix::scores() const {
  std::vector<ClassScores> all(static_cast<std::size_t>(classes_));
  for (const Confusion& pair : occurring_pairs()) {
    all[static_cast<std::size_t>(pair.label)].support += pair.count;
    all[static_cast<std::size_t>(pair.prediction)].predicted += pair.count;
  }
  for (std::int64_t label = 0; label < classes_; ++label) {
    ClassScores& one = all[static_cast<std::size_t>(label)];
    const std::int64_t right = count(label, label);
    one.precision = share(right, one.predicted);
    one.recall = share(right, one.support);
    one.f1 = share(2 * right, one.support + one.predicted);
    one.iou = share(right, one.support + one.predicted - right);
  }
  return all;
}

ClassScores ConfusionMatrix::mean_scores() const {
  std::vector<ClassScores> occurring = scores();
  std::erase_if(occurring, [](const ClassScores& one) { return one.support + one.predicted == 0; });
  ClassScores mean{.support = total_, .predicted = total_};
  if (occurring.empty()) return mean;
  for (const auto score : {&ClassScores::precision, &ClassScores::recall, &ClassScores::f1, &ClassScores::iou}) {
    for (const ClassScores& one : occurring) mean.*score += one.*score;
    mean.*score /= static_cast<double>(occurring.size());
  }
  return mean;
}

std::vector<Confusion> ConfusionMatrix::most_confused(std::int64_t limit) const {
  std::vector<Confusion> mistakes = occurring_pairs();
  std::erase_if(mistakes, [](const Confusion& pair) { return pair.label == pair.prediction; });
  const auto end = mistakes.begin() + std::clamp<std::int64_t>(limit, 0, std::ssize(mistakes));
  std::ranges::partial_sort(mistakes, end, {},
                            [](const Confusion& pair) { return std::tuple{-pair.count, pair.label, pair.prediction}; });
  return {mistakes.begin(), end};
}

}  // namespace renshu
