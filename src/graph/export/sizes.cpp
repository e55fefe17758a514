#include <algorithm>
#include <cmath>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "graph/export/probes.hpp"
#include "graph/export/translator.hpp"

// The numbers and tensors that a module makes from sizes, as nodes that make them at run time.
namespace renshu::graph::tracing {
namespace {

/// Each of `values` to a power, if that makes them all whole.
std::optional<Series> whole_powers(const std::vector<double>& values, double exponent) {
  Series series;
  for (const double value : values) {
    const double power = std::pow(value, exponent);
    if (!(std::abs(power) < 0x1p53) || std::abs(power - std::round(power)) > 3e-7 * std::abs(power))
      return std::nullopt;
    if (value < 0 && std::abs(exponent) == 2) return std::nullopt;
    series.push_back(std::llround(power));
  }
  return series;
}

bool is_exactly(const Tensor& a, const Tensor& b) { return all(a == b).item<bool>(); }

/// Element `index` in row-major order, or 0 beyond the last.
double element_at(const Tensor& x, std::int64_t index) { return index < x.numel() ? x.flatten()[index].item() : 0; }

}  // namespace

Series Translator::size_of_slot(SlotId id, int axis) const {
  Series sizes;
  for (const Trace& trace : traces_) sizes.push_back(trace.slots[id].shape[axis]);
  return sizes;
}

std::vector<Series> Translator::shape(std::size_t input) const {
  std::vector<Series> sizes(static_cast<std::size_t>(rank(input)));
  for (int axis = 0; axis < rank(input); ++axis) sizes[axis] = size(input, axis);
  return sizes;
}

Series Translator::steady(std::int64_t value) const { return Series(traces_.size(), value); }

std::int64_t Translator::fixed(const Series& series, std::string_view what) const {
  if (varies(series)) refuse_series(series, what);
  return series[0];
}

void Translator::refuse_series(const Series& series, std::string_view what) const {
  const auto other = std::ranges::find_if(series, [&](std::int64_t value) { return value != series[0]; });
  refuse_change(traces_[other - series.begin()],
                detail::format("{} of {}, now {} and then {},", what, place(), series[0], *other));
}

void Translator::add_extents(SlotId id, std::vector<Extent>& extents) const {
  if (id == no_slot || entries_[id].value == no_value) return;
  for (int axis = 0; axis < traces_[0].slots[id].shape.rank(); ++axis) {
    Series sizes = size_of_slot(id, axis);
    if (varies(sizes) && std::ranges::count(extents, sizes, &Extent::sizes) == 0) {
      extents.push_back({id, axis, std::move(sizes)});
    }
  }
}

std::optional<Formula> Translator::formula_for(const Series& series) const {
  // The step's own inputs are the likeliest source, and the model's inputs and the newest values come next.
  std::vector<Extent> nearest;
  if (step_ < traces_[0].steps.size()) {
    for (const SlotId id : step().inputs) add_extents(id, nearest);
  }
  for (SlotId id = 0; id < model.inputs.size(); ++id) add_extents(id, nearest);
  for (std::size_t i = extents_.size(); i-- > 0;) add_extents(extents_[i].slot, nearest);
  return find_formula(series, nearest);
}

ValueId Translator::formula_value(const Formula& formula) {
  ValueId value = no_value;
  for (const Extent& term : formula.terms) {
    const ValueId size = sizes_of(entries_[term.slot].value, term.axis, term.axis + 1);
    value = value == no_value ? size : add(formula.join, {value, size});
  }
  if (formula.factor != 1) value = add("Mul", {value, number(formula.factor)});
  if (formula.offset != 0) value = add("Add", {value, number(formula.offset)});
  return formula.divisor == 1 ? value : add("Div", {value, number(formula.divisor)});
}

ValueId Translator::list_value(const std::vector<Series>& items) {
  std::vector<ValueId> parts;
  Integers literals;
  for (const Series& item : items) {
    if (!varies(item)) {
      literals.push_back(item[0]);
      continue;
    }
    const std::optional<Formula> formula = formula_for(item);
    if (!formula) refuse_series(item, "a size");
    if (!literals.empty()) parts.push_back(integers(std::exchange(literals, {})));
    parts.push_back(formula_value(*formula));
  }
  if (!literals.empty() || parts.empty()) parts.push_back(integers(literals));
  return parts.size() == 1 ? parts[0] : add("Concat", parts, {{"axis", 0}});
}

ValueId Translator::integer_value(const Series& series) {
  return varies(series) ? add("Squeeze", {list_value({series}), integers({0})}) : number(series[0]);
}

/// A size may be divided by, and its root taken.
ValueId Translator::real_number(const std::vector<double>& values, DType dtype, std::string_view what) {
  const auto other = std::ranges::find_if(
      values, [&](double value) { return value != values[0] && !(std::isnan(value) && std::isnan(values[0])); });
  if (other == values.end()) return number(values[0], dtype);
  for (const double exponent : {1.0, -1.0, 2.0, -2.0}) {
    const std::optional<Series> series = whole_powers(values, exponent);
    if (!series || !varies(*series) || !formula_for(*series)) continue;
    ValueId value = cast(integer_value(*series), dtype);
    if (std::abs(exponent) == 2) value = add("Sqrt", {value});
    return exponent < 0 ? add("Reciprocal", {value}) : value;
  }
  refuse_change(traces_[other - values.begin()],
                detail::format("the {} of {}, now {:g} and then {:g},", what, place(), values[0], *other));
}

/// What `full`, `arange`, `linspace` and `eye` make.
ValueId Translator::varying_leaf(SlotId id) {
  const Slot& leaf = traces_[0].slots[id];
  const auto value_in = [&](const Trace& trace) -> const Tensor& { return trace.slots[id].value; };
  const Trace& other = *first_that([&](const Trace& trace) { return value_in(trace).id() != leaf.value.id(); });
  const auto always = [&](const auto& is_so) {
    return !other.axis.empty() && std::ranges::all_of(traces_, [&](const Trace& trace) {
      return value_in(trace).rank() == leaf.shape.rank() && is_so(value_in(trace));
    });
  };
  const auto element = [&](bool last, DType dtype) {
    std::vector<double> values;
    for (const Trace& trace : traces_) {
      values.push_back(element_at(value_in(trace), last ? value_in(trace).numel() - 1 : 0));
    }
    return real_number(values, dtype, "number");
  };
  const auto count = [&] { return integer_value(size_of_slot(id, 0)); };

  if (always([](const Tensor& x) { return is_exactly(x, full({}, element_at(x, 0), DType::f64)); })) {
    std::vector<Series> sizes(static_cast<std::size_t>(leaf.shape.rank()));
    for (int axis = 0; axis < leaf.shape.rank(); ++axis) sizes[axis] = size_of_slot(id, axis);
    const ValueId value = element(false, leaf.dtype);
    return sizes.empty() ? value : add("Expand", {value, list_value(sizes)});
  }
  const auto longest =
      std::ranges::max_element(traces_, {}, [&](const Trace& trace) { return value_in(trace).numel(); });
  const auto stride = static_cast<std::int64_t>(
      leaf.dtype == DType::i64 ? element_at(value_in(*longest), 1) - element_at(value_in(*longest), 0) : 0);
  if (stride != 0 && always([&](const Tensor& x) {
        return x.rank() == 1 && x.numel() > 0 && is_exactly(x, x[0] + arange(x.numel()) * stride);
      })) {
    const ValueId steps = stride == 1 ? range(count()) : add("Mul", {range(count()), number(stride)});
    const bool is_from_zero = always([](const Tensor& x) { return element_at(x, 0) == 0; });
    return is_from_zero ? steps : add("Add", {steps, element(false, DType::i64)});
  }
  if (is_floating(leaf.dtype) && always([](const Tensor& x) {
        return x.rank() == 1 && x.numel() > 1 &&
               allclose(x, linspace(x[0].item(), x[-1].item(), x.numel()), 1e-6, 1e-7);
      })) {
    const ValueId first = element(false, leaf.dtype);
    const ValueId gaps = cast(add("Max", {add("Sub", {count(), number(1)}), number(1)}), leaf.dtype);
    const ValueId gap = add("Div", {add("Sub", {element(true, leaf.dtype), first}), gaps});
    return add("Add", {add("Mul", {cast(range(count()), leaf.dtype), gap}), first});
  }
  if (always(
          [](const Tensor& x) { return x.rank() == 2 && x.size(0) == x.size(1) && is_exactly(x, eye(x.size(0))); })) {
    const ValueId places = range(count());
    return cast(add("Equal", {unsqueeze(places, {1}), places}), leaf.dtype);
  }
  refuse_change(other,
                detail::format("a tensor of {} {} that no op has made, for {},", leaf.dtype, leaf.shape, place()));
}

}  // namespace renshu::graph::tracing
