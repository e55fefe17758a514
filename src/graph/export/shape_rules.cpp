#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "core/geometry.hpp"
#include "graph/export/rules.hpp"

// Views, joining, indexing and reductions.
namespace renshu::graph::tracing {
namespace {

/// An axis of input 0, counted from the start.
int axis_named(const Translator& t, std::string_view name = "axis") {
  return detail::normalize_axis(t.integer(name), t.slot(0).shape);
}

/// Reshape copies a size for a 0 and works one out for a -1, so that it seldom needs a Shape node.
ValueId reshaped_to(Translator& t, std::vector<Series> sizes) {
  const ValueId x = t.input(0);
  if (std::ranges::count(sizes, t.steady(0)) > 0) return t.add("Reshape", {x, t.list_value(sizes)}, {{"allowzero", 1}});
  for (int axis = 0; axis < std::min<std::int64_t>(t.rank(0), std::ssize(sizes)); ++axis) {
    if (varies(sizes[axis]) && sizes[axis] == t.size(0, axis)) sizes[axis] = t.steady(0);
  }
  if (const auto first = std::ranges::find_if(sizes, varies);
      first != sizes.end() && std::ranges::count(sizes, t.steady(-1)) == 0) {
    *first = t.steady(-1);
  }
  return t.add("Reshape", {x, t.list_value(sizes)});
}

ValueId flattened(Translator& t) {
  if (t.rank(0) == 0) return t.unsqueeze(t.input(0), {0});
  const int first = axis_named(t, "first");
  const int last = axis_named(t, "last");
  if (first == last) return t.input(0);
  if (first == 1 && last == t.rank(0) - 1) return t.add("Flatten", {t.input(0)}, {{"axis", 1}});
  std::vector<Series> sizes(static_cast<std::size_t>(t.result().shape.rank()));
  for (int axis = 0; axis < std::ssize(sizes); ++axis) sizes[axis] = t.result_size(axis);
  if (t.result().shape.numel() > 0) sizes[first] = t.steady(-1);
  return reshaped_to(t, std::move(sizes));
}

ValueId permuted_by(Translator& t, const Axes& order) {
  return t.add("Transpose", {t.input(0)}, {{"perm", Integers{order.begin(), order.end()}}});
}

ValueId with_axes_swapped(Translator& t) {
  Axes order = detail::all_axes(t.rank(0));
  std::swap(order[axis_named(t, "first")], order[axis_named(t, "second")]);
  return permuted_by(t, order);
}

ValueId expanded(Translator& t) {
  const ValueId x = t.input(0);
  std::vector<Series> sizes = t.varying("shape");
  for (int back = 1; back <= t.rank(0); ++back) {
    Series& size = sizes[sizes.size() - back];
    if (size == t.size(0, -back)) size = t.steady(1);
  }
  return t.add("Expand", {x, t.list_value(sizes)});
}

ValueId sliced(Translator& t) {
  return t.add("Slice", {t.input(0), t.list_value(t.varying("start")), t.list_value(t.varying("stop")),
                         t.integers({axis_named(t)}), t.list_value(t.varying("step"))});
}

ValueId flipped(Translator& t) {
  return t.add("Slice", {t.input(0), t.integers({-1}), t.integers({std::numeric_limits<std::int64_t>::min()}),
                         t.integers({axis_named(t)}), t.integers({-1})});
}

ValueId concatenated(Translator& t, bool along_new_axis) {
  const std::int64_t axis = detail::normalize_axis(t.integer("axis"), t.result().shape);
  std::vector<ValueId> parts(t.step().inputs.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i] = t.input(i, t.result().dtype);
    if (along_new_axis) parts[i] = t.unsqueeze(parts[i], {axis});
  }
  return t.add("Concat", parts, {{"axis", axis}});
}

ValueId split_up(Translator& t) {
  const int axis = axis_named(t);
  std::vector<Series> sizes(t.step().outputs.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] = t.result_size(axis, i);
  const bool is_even = varies(sizes[0]) && std::ranges::count(sizes, sizes[0]) == std::ssize(sizes);
  const ValueId first = is_even ? t.add("Split", {t.input(0)}, {{"axis", axis}, {"num_outputs", std::ssize(sizes)}})
                                : t.add("Split", {t.input(0), t.list_value(sizes)}, {{"axis", axis}});
  for (std::size_t i = 1; i < sizes.size(); ++i) {
    t.set_output(i, t.model.nodes.back().outputs.emplace_back(t.model.add_value()));
  }
  return first;
}

ValueId surrounded(Translator& t) {
  std::vector<Series> pads = t.varying("before");
  std::ranges::move(t.varying("after"), std::back_inserter(pads));
  return t.add("Pad", {t.input(0), t.list_value(pads), t.real_value("value", t.result().dtype)});
}

ValueId indices_at(Translator& t, std::size_t input) {
  return t.slot(input).dtype == DType::u8 ? t.input(input, DType::i64) : t.input(input);
}

ValueId scattered(Translator& t, const std::string& reduction) {
  const DType dtype = arithmetic_dtype(t.result().dtype);
  const ValueId indices = indices_at(t, 1);
  ValueId values = t.input(2, dtype);
  if (t.shape(2) != t.shape(1)) values = t.add("Expand", {values, t.list_value(t.shape(1))});
  return as_result(t,
                   t.add("ScatterElements", {t.input(0, dtype), indices, values},
                         {{"axis", axis_named(t)}, {"reduction", reduction}}),
                   dtype);
}

ValueId reduce_along_axes(Translator& t, std::string_view op, ValueId x) {
  const Integers axes = t.list("axes");
  return t.add(op, {x, axes.empty() ? no_value : t.integers(axes)}, {{"keepdims", t.get<bool>("keep_axes") ? 1 : 0}});
}

ValueId reduced_by(Translator& t, std::string_view op) {
  const DType dtype = arithmetic_dtype(t.result().dtype);
  return as_result(t, reduce_along_axes(t, op, t.input(0, dtype)), dtype);
}

ValueId any_of(Translator& t, ValueId truths) {
  return t.cast(reduce_along_axes(t, "ReduceSum", t.cast(truths, DType::i64)), DType::boolean);
}

ValueId place_of_best(Translator& t, std::string_view op) {
  const ValueId x = t.input(0, arithmetic_dtype(t.slot(0).dtype));
  const Integers axes = t.list("axes");
  if (!axes.empty()) return t.add(op, {x}, {{"axis", axes[0]}, {"keepdims", t.get<bool>("keep_axes") ? 1 : 0}});
  const ValueId place = t.add(op, {t.add("Reshape", {x, t.integers({-1})})}, {{"axis", 0}, {"keepdims", 0}});
  const Shape& ones = t.result().shape;
  return ones.empty() ? place : t.add("Reshape", {place, t.integers({ones.begin(), ones.end()})});
}

ValueId along_axis(Translator& t, std::string_view op, std::vector<ValueId> inputs) {
  return t.add(op, std::move(inputs), {{"axis", axis_named(t)}});
}

constexpr auto shape_table = std::to_array<Rule>({
    {"reshape", [](Translator& t) { return reshaped_to(t, t.varying("shape")); }},
    {"flatten", flattened},
    {"squeeze", [](Translator& t) { return t.add("Squeeze", {t.input(0), t.integers({axis_named(t)})}); }},
    {"unsqueeze", [](Translator& t) { return t.unsqueeze(t.input(0), {t.integer("axis")}); }},
    {"permute",
     [](Translator& t) { return permuted_by(t, detail::normalize_axes(Axes{t.list("order")}, t.slot(0).shape)); }},
    {"transpose", with_axes_swapped},
    {"expand", expanded},
    {"slice", sliced},
    {"select",
     [](Translator& t) { return along_axis(t, "Gather", {t.input(0), t.integer_value(t.varying("index")[0])}); }},
    {"flip", flipped},

    {"concat", [](Translator& t) { return concatenated(t, false); }},
    {"stack", [](Translator& t) { return concatenated(t, true); }},
    {"split", split_up},
    {"pad", surrounded},

    {"gather", [](Translator& t) { return along_axis(t, "GatherElements", {t.input(0), indices_at(t, 1)}); }},
    {"index_select", [](Translator& t) { return along_axis(t, "Gather", {t.input(0), indices_at(t, 1)}); }},
    {"embedding", [](Translator& t) { return t.add("Gather", {t.input(1), indices_at(t, 0)}); }},
    {"scatter", [](Translator& t) { return scattered(t, "none"); }},
    {"scatter_add", [](Translator& t) { return scattered(t, "add"); }},

    {"sum", [](Translator& t) { return reduced_by(t, "ReduceSum"); }},
    {"mean", [](Translator& t) { return reduced_by(t, "ReduceMean"); }},
    {"prod", [](Translator& t) { return reduced_by(t, "ReduceProd"); }},
    {"max", [](Translator& t) { return reduced_by(t, "ReduceMax"); }},
    {"min", [](Translator& t) { return reduced_by(t, "ReduceMin"); }},
    {"norm", [](Translator& t) { return reduced_by(t, "ReduceL2"); }},
    {"logsumexp", [](Translator& t) { return reduced_by(t, "ReduceLogSumExp"); }},
    {"any", [](Translator& t) { return any_of(t, t.input(0, DType::boolean)); }},
    {"all", [](Translator& t) { return t.add("Not", {any_of(t, t.add("Not", {t.input(0, DType::boolean)}))}); }},
    {"argmax", [](Translator& t) { return place_of_best(t, "ArgMax"); }},
    {"argmin", [](Translator& t) { return place_of_best(t, "ArgMin"); }},
    {"cumsum", [](Translator& t) { return t.add("CumSum", {t.input(0, t.result().dtype), t.number(axis_named(t))}); }},
    {"softmax", [](Translator& t) { return along_axis(t, "Softmax", {t.input(0)}); }},
    {"log_softmax", [](Translator& t) { return along_axis(t, "LogSoftmax", {t.input(0)}); }},
});

}  // namespace

std::span<const Rule> shape_rules() { return shape_table; }

}  // namespace renshu::graph::tracing
