#include <algorithm>
#include <array>
#include <numeric>

#include <renshu/ops/loss.hpp>

#include "graph/export/rules.hpp"

// Products, norms and losses.
namespace renshu::graph::tracing {
namespace {

ValueId matrix_product(Translator& t) {
  const DType dtype = arithmetic_dtype(t.result().dtype);
  return as_result(t, t.add("MatMul", {t.input(0, dtype), t.input(1, dtype)}), dtype);
}

ValueId linear_map(Translator& t) {
  const ValueId x = t.input(0);
  if (t.rank(0) == 2) return t.add("Gemm", {x, t.input(1), t.input(2)}, {{"transB", 1}});
  const ValueId given = t.input(1);
  Value weight = t.model.values[given];
  if (weight.stored.defined()) weight.stored = weight.stored.transpose().contiguous();
  const ValueId product =
      t.add("MatMul", {x, weight.stored.defined() ? t.model.add_value(weight)
                                                  : t.add("Transpose", {given}, {{"perm", Integers{1, 0}}})});
  return t.has(2) ? t.add("Add", {product, t.input(2)}) : product;
}

ValueId filled_list(Translator& t, double value, const std::vector<Series>& sizes) {
  return t.add("Expand", {t.number(value, t.result().dtype), t.list_value(sizes)});
}

/// Inputs 1 and 2 are the weight and the bias.
ValueId layer_normalized(Translator& t, ValueId x) {
  std::vector<Series> features{t.size(0, -1)};
  if (t.has(1) || t.has(2)) features = t.shape(t.has(1) ? 1 : 2);
  return t.add("LayerNormalization", {x, t.has(1) ? t.input(1) : filled_list(t, 1, features), t.input(2)},
               {{"axis", -std::ssize(features)}, {"epsilon", t.get<double>("eps")}});
}

ValueId residual_normalized(Translator& t) {
  if (t.get<double>("dropout") > 0) t.refuse("its dropout is random; pass 0 outside training");
  const ValueId branch = t.has(4) ? t.add("Add", {t.input(3), t.input(4)}) : t.input(3);
  return layer_normalized(t, t.add("Add", {branch, t.input(0)}));
}

/// ONNX's own GroupNormalization has changed its meaning between opsets.
ValueId group_normalized(Translator& t) {
  const ValueId x = t.input(0);
  const std::int64_t groups = t.integer("groups");
  const ValueId rows = t.add("InstanceNormalization",
                             {t.add("Reshape", {x, t.integers({0, groups, -1})}), filled_list(t, 1, {t.steady(groups)}),
                              filled_list(t, 0, {t.steady(groups)})},
                             {{"epsilon", t.get<double>("eps")}});
  ValueId y = t.add("Reshape", {rows, t.sizes_of(x, 0, t.rank(0))});
  Integers column(static_cast<std::size_t>(t.rank(0) - 1), 1);
  column[0] = -1;
  if (t.has(1)) y = t.add("Mul", {y, t.add("Reshape", {t.input(1), t.integers(column)})});
  return t.has(2) ? t.add("Add", {y, t.add("Reshape", {t.input(2), t.integers(column)})}) : y;
}

ValueId batch_norm_with_residual(Translator& t) {
  const ValueId y = batch_normalized(t, 1);
  return activated(t, t.has(5) ? t.add("Add", {y, t.input(5)}) : y);
}

ValueId total_of(Translator& t, ValueId value) { return t.add("ReduceSum", {value}, {{"keepdims", 0}}); }

/// The labels of a loss, and what each counts for.
struct Targets {
  Targets(Translator& t, std::size_t labels, DType dtype) {
    const ValueId given = t.input(labels, DType::i64);
    is_ignored = t.add("Equal", {given, t.number(t.integer("ignore_label"))});
    classes = t.add("Where", {is_ignored, t.number(0), given});
    const ValueId each =
        t.has(labels + 1) ? t.add("Gather", {t.input(labels + 1, dtype), classes}) : t.number(1, dtype);
    weights = t.add("Where", {is_ignored, t.number(0, dtype), each});
  }

  ValueId is_ignored;
  ValueId classes;
  ValueId weights;
};

ValueId class_loss(Translator& t, ValueId logits) {
  const DType dtype = t.result().dtype;
  const Targets targets{t, 1, dtype};
  const ValueId costs = t.add("Neg", {t.add("LogSoftmax", {logits}, {{"axis", 1}})});
  const ValueId picked = t.add("GatherElements", {costs, t.unsqueeze(targets.classes, {1})}, {{"axis", 1}});
  ValueId losses = t.add("Mul", {t.add("Squeeze", {picked, t.integers({1})}), targets.weights});
  if (const double smoothing = t.get<double>("label_smoothing"); smoothing > 0) {
    Integers column(static_cast<std::size_t>(t.rank(0) - 1), 1);
    column[0] = -1;
    const ValueId all =
        t.has(2) ? t.add("Mul", {costs, t.add("Reshape", {t.input(2, dtype), t.integers(column)})}) : costs;
    const ValueId spread = t.add("ReduceMean", {all, t.integers({1})}, {{"keepdims", 0}});
    losses = t.add("Add", {t.add("Mul", {losses, t.number(1 - smoothing, dtype)}),
                           t.add("Mul", {spread, t.number(smoothing, dtype)})});
  }
  losses = t.add("Where", {targets.is_ignored, t.number(0, dtype), losses});

  const auto reduction = static_cast<Reduction>(t.integer("reduction"));
  if (reduction != Reduction::mean) return reduction == Reduction::sum ? total_of(t, losses) : losses;
  const ValueId count = total_of(t, targets.weights);
  const ValueId divisor = t.add("Where", {t.add("Equal", {count, t.number(0, dtype)}), t.number(1, dtype), count});
  return t.add("Div", {total_of(t, losses), divisor});
}

ValueId binary_loss(Translator& t) {
  const DType dtype = t.result().dtype;
  const ValueId one = t.number(1, dtype);
  const auto term = [&](ValueId probability, ValueId share) {
    return t.add("Mul", {t.add("Max", {t.add("Log", {probability}), t.number(-100, dtype)}), share});
  };
  const ValueId yes = t.input(0, dtype);
  const ValueId truth = t.input(1, dtype);
  return t.add("Neg", {t.add("Add", {term(yes, truth), term(t.add("Sub", {one, yes}), t.add("Sub", {one, truth}))})});
}

constexpr auto layer_table = std::to_array<Rule>({
    {"matmul", matrix_product},
    {"linear", linear_map},
    {"layer_norm", [](Translator& t) { return layer_normalized(t, t.input(0)); }},
    {"residual_layer_norm", residual_normalized},
    {"group_norm", group_normalized},
    {"batch_norm", batch_norm_with_residual},
    {"attention", attended},
    {"cross_entropy", [](Translator& t) { return class_loss(t, t.input(0)); }},
    {"resized_cross_entropy", [](Translator& t) { return class_loss(t, resized(t, t.sizes_of(t.input(1), 1, 3))); }},
    {"cross_entropy_count", [](Translator& t) { return total_of(t, Targets{t, 0, DType::f64}.weights); }},
    {"binary_cross_entropy", binary_loss},
});

}  // namespace

std::span<const Rule> layer_rules() { return layer_table; }

ValueId batch_normalized(Translator& t, std::size_t first) {
  const DType dtype = t.result().dtype;
  const ValueId x = t.input(0);
  ValueId mean = t.input(first + 2, dtype);
  ValueId variance = t.input(first + 3, dtype);
  if (t.get<bool>("training")) {
    if (t.has(first + 2)) t.refuse("in training it updates its statistics, and a graph has no state");
    Integers others(static_cast<std::size_t>(t.rank(0) - 1));
    std::iota(others.begin() + 1, others.end(), 2);
    const ValueId centre = t.add("ReduceMean", {x, t.integers(others)});
    const ValueId deviation = t.add("Sub", {x, centre});
    mean = t.add("Reshape", {centre, t.integers({-1})});
    variance = t.add("ReduceMean", {t.add("Mul", {deviation, deviation}), t.integers(others)}, {{"keepdims", 0}});
  }
  const auto given_or = [&](std::size_t input, double value) {
    return t.has(input) ? t.input(input, dtype) : filled_list(t, value, {t.size(0, 1)});
  };
  return t.add("BatchNormalization", {x, given_or(first, 1), given_or(first + 1, 0), mean, variance},
               {{"epsilon", t.get<double>("eps")}});
}

}  // namespace renshu::graph::tracing
