#include <cmath>

#include <renshu/ops/loss.hpp>

#include "ops/table/op_case.hpp"

namespace renshu::testing {
namespace {

using I = const Index&;

constexpr Input probability{.low = 0.1, .high = 0.9};

std::string suffix(Reduction reduction) {
  if (reduction == Reduction::none) return "/none";
  return reduction == Reduction::sum ? "/sum" : "/mean";
}

Array joined(const Array& losses, Reduction reduction, double count) {
  if (reduction == Reduction::none) return losses;
  return {.shape = {}, .values = {total(losses.values) / (reduction == Reduction::mean ? count : 1)}};
}

/// The inputs are the logits, the labels, and class weights if there are three.
Array expect_cross_entropy(const Arrays& in, const CrossEntropyOptions& options) {
  const auto weight = [&](std::int64_t label) { return in.size() > 2 ? in[2].values[label] : 1; };
  double count = 0;
  const Array losses = tabulate(in[1].shape, [&](Index i) {
    const std::int64_t label = in[1].index_at(i);
    if (label == options.ignore_label) return 0.0;
    count += weight(label);
    i.insert(1, 0);
    const std::vector<double> logits = line(in[0], i, 1);
    double exp_sum = 0;
    for (const double logit : logits) exp_sum += std::exp(logit);
    double loss = 0;
    for (std::int64_t k = 0; k < std::ssize(logits); ++k) {
      const double share =
          (k == label ? 1 - options.label_smoothing : 0) + options.label_smoothing / static_cast<double>(logits.size());
      loss += share * weight(k) * (std::log(exp_sum) - logits[k]);
    }
    return loss;
  });
  return joined(losses, options.reduction, count == 0 ? 1 : count);
}

OpCase cross_entropy_case(const std::string& variant, std::vector<Input> inputs, const CrossEntropyOptions& options) {
  return {.name = "cross_entropy" + variant + suffix(options.reduction),
          .inputs = std::move(inputs),
          .run =
              [options](const Tensors& in) {
                CrossEntropyOptions weighted = options;
                if (in.size() > 2) weighted.class_weights = in[2];
                return cross_entropy(in[0], in[1], weighted);
              },
          .expect = [options](const Arrays& in) { return expect_cross_entropy(in, options); },
          .not_empty = "bc",
          .takes_integers = false,
          .takes_non_finite = false};
}

/// A loss of predictions, targets and a weight for positive targets, which is 1 unless there are three inputs.
OpCase pointwise(const std::string& name, std::vector<Input> inputs, Reduction reduction,
                 Tensor (*op)(const Tensors&, Reduction), double (*loss)(double, double, double)) {
  return {.name = name + suffix(reduction),
          .inputs = std::move(inputs),
          .run = [=](const Tensors& in) { return op(in, reduction); },
          .expect =
              [=](const Arrays& in) {
                const Array losses = tabulate(
                    in[0].shape, [&](I i) { return loss(in[0].at(i), in[1].at(i), in.size() > 2 ? in[2].at(i) : 1); });
                return joined(losses, reduction, static_cast<double>(losses.values.size()));
              },
          .takes_integers = false,
          .takes_non_finite = false};
}

double log_loss(double p, double target, double weight) {
  return -weight * target * std::log(p) - (1 - target) * std::log(1 - p);
}

OpCase with_logits(const std::string& variant, std::vector<Input> inputs, Reduction reduction) {
  return pointwise(
      "binary_cross_entropy_with_logits" + variant, std::move(inputs), reduction,
      [](const Tensors& in, Reduction r) {
        return binary_cross_entropy_with_logits(in[0], in[1], {in.size() > 2 ? in[2] : Tensor{}, r});
      },
      [](double x, double target, double weight) { return log_loss(1 / (1 + std::exp(-x)), target, weight); });
}

Array expect_count(const Arrays& in) {
  const Array weights =
      tabulate(in[0].shape, [&](I i) { return in[0].at(i) == 1 ? 0 : in[1].values[in[0].index_at(i)]; });
  return joined(weights, Reduction::sum, 1);
}

}  // namespace

OpCases loss_cases() {
  using Ts = const Tensors&;
  constexpr Input class_weights{.axes = "b", .low = 0.5, .high = 2, .differentiable = false};
  const Input labels = indices("ac", 'b');
  OpCases cases{
      cross_entropy_case("", {{"bc"}, indices("b", 'c')}, {}),
      cross_entropy_case("/ignoring", {{}, labels}, {.ignore_label = 1}),
      cross_entropy_case("/smoothed", {{}, labels}, {.label_smoothing = 0.2}),
      cross_entropy_case("/many_classes", {{"bc"}, indices("b", 'c'), {"c", 0.5, 2, {}, 0, false}},
                         {.label_smoothing = 0.2}),
      cross_entropy_case("/weighted", {{}, labels, class_weights}, {}),
      with_logits("", {{}, probability}, Reduction::mean),
      {.name = "cross_entropy_count",
       .inputs = {labels, class_weights},
       .run = [](Ts in) { return cross_entropy_count(in[0], {.class_weights = in[1], .ignore_label = 1}); },
       .expect = expect_count,
       .result = always(DType::f64),
       .not_empty = "b"},
  };
  for (const Reduction reduction : {Reduction::mean, Reduction::sum, Reduction::none}) {
    const OpCases more{
        cross_entropy_case("/everything", {{}, labels, class_weights},
                           {.ignore_label = 1, .label_smoothing = 0.2, .reduction = reduction}),
        with_logits("/weighted", {{}, probability, {"c", 0.5, 2}}, reduction),
        pointwise(
            "binary_cross_entropy", {probability, probability}, reduction,
            [](Ts in, Reduction r) { return binary_cross_entropy(in[0], in[1], r); }, log_loss),
        pointwise(
            "mse_loss", {{}, {}}, reduction, [](Ts in, Reduction r) { return mse_loss(in[0], in[1], r); },
            [](double x, double target, double) { return (x - target) * (x - target); }),
        pointwise(
            "l1_loss", {{}, {}}, reduction, [](Ts in, Reduction r) { return l1_loss(in[0], in[1], r); },
            [](double x, double target, double) { return std::abs(x - target); }),
    };
    cases.insert(cases.end(), more.begin(), more.end());
  }
  return cases;
}

}  // namespace renshu::testing
