#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include <renshu/ops/reduction.hpp>
#include <renshu/ops/unary.hpp>

#include "graph/export/rules.hpp"

// Attention as MatMul, Mul, Add, Softmax and MatMul on [..., heads, length, size], which runtimes fuse.
namespace renshu::graph::tracing {
namespace {

constexpr std::size_t offsets_input = 3;
constexpr std::size_t key_offsets_input = 4;
constexpr std::size_t mask_input = 5;
constexpr double hidden_score = -std::numeric_limits<double>::infinity();

/// Whether a mask only chooses among finite numbers, and so leaves each query some key.
bool is_surely_finite(const Model& model, ValueId id) {
  if (const Tensor& stored = model.values[id].stored; stored.defined()) return all(is_finite(stored)).item<bool>();
  const auto maker = std::ranges::find_if(model.nodes, [&](const Node& node) { return node.outputs[0] == id; });
  if (maker == model.nodes.end()) return false;
  if (maker->op == "Where")
    return is_surely_finite(model, maker->inputs[1]) && is_surely_finite(model, maker->inputs[2]);
  return (maker->op == "Unsqueeze" || maker->op == "Reshape" || maker->op == "Expand") &&
         is_surely_finite(model, maker->inputs[0]);
}

/// For each token of the queries or the keys: its sequence, and how far it is from the end of that.
struct Tokens {
  Tokens(Translator& t, std::size_t input, std::size_t offsets) {
    const ValueId count = t.integer_value(t.size(input, -2));
    const ValueId places = t.range(count);
    ValueId end = count;
    if (t.has(offsets)) {
      const ValueId starts = t.input(offsets, DType::i64);
      const ValueId has_begun = t.cast(t.add("GreaterOrEqual", {t.unsqueeze(places, {1}), starts}), DType::i64);
      sequence = t.add("ReduceSum", {has_begun, t.integers({1})}, {{"keepdims", 0}});
      end = t.add("Gather", {starts, sequence});
    }
    to_end = t.add("Sub", {end, places});
  }

  ValueId sequence = no_value;
  ValueId to_end;
};

/// All that is added to the scores, or `no_value`.
ValueId whole_mask(Translator& t) {
  const DType dtype = t.result().dtype;
  const ValueId given = t.input(mask_input, dtype);
  const bool is_causal = t.get<bool>("causal");
  if (!is_causal && !t.has(offsets_input)) return given;

  const Tokens queries{t, 0, offsets_input};
  const Tokens keys{t, 1, t.has(key_offsets_input) ? key_offsets_input : offsets_input};
  ValueId sees = is_causal ? t.add("LessOrEqual", {t.unsqueeze(queries.to_end, {1}), keys.to_end}) : no_value;
  if (t.has(offsets_input)) {
    const ValueId is_own = t.add("Equal", {t.unsqueeze(queries.sequence, {1}), keys.sequence});
    sees = is_causal ? t.add("And", {sees, is_own}) : is_own;
  }
  return t.add("Where", {sees, given == no_value ? t.number(0, dtype) : given, t.number(hidden_score, dtype)});
}

bool may_hide_every_key(Translator& t) {
  if (t.has(key_offsets_input) || (t.get<bool>("causal") && t.size(0, -2) != t.size(1, -2))) return true;
  return t.has(mask_input) && !is_surely_finite(t.model, t.input(mask_input));
}

}  // namespace

ValueId attended(Translator& t) {
  if (t.get<double>("dropout") > 0) t.refuse("its dropout is random; pass 0 outside training");
  const DType dtype = t.result().dtype;
  const std::int64_t heads = t.integer("heads");
  const std::int64_t width = t.fixed(t.size(0, -1), "the width");
  const std::int64_t head_size = width / heads;
  const std::int64_t tokens = t.rank(0) - 2;  // the axis, which those of the heads and their features follow

  const auto with_last_axes = [&](ValueId x, const Integers& sizes) {
    Integers shape(static_cast<std::size_t>(tokens + 1));
    shape.insert(shape.end(), sizes.begin(), sizes.end());
    return t.add("Reshape", {x, t.integers(shape)});
  };
  const auto in_order = [&](ValueId x, const Integers& last_three) {
    Integers order(static_cast<std::size_t>(tokens));
    std::iota(order.begin(), order.end(), 0);
    for (const std::int64_t axis : last_three) order.push_back(tokens + axis);
    return t.add("Transpose", {x}, {{"perm", order}});
  };
  const ValueId query = in_order(with_last_axes(t.input(0), {heads, head_size}), {1, 0, 2});
  const ValueId key = in_order(with_last_axes(t.input(1), {heads, head_size}), {1, 2, 0});
  const ValueId value = in_order(with_last_axes(t.input(2), {heads, head_size}), {1, 0, 2});
  const ValueId mask = whole_mask(t);

  const double scale =
      t.holds<double>("scale") ? t.get<double>("scale") : 1 / std::sqrt(static_cast<double>(head_size));
  ValueId scores = t.add("Mul", {t.add("MatMul", {query, key}), t.number(scale, dtype)});
  if (mask != no_value) scores = t.add("Add", {scores, mask});
  ValueId mixed = t.add("MatMul", {t.add("Softmax", {scores}, {{"axis", -1}}), value});
  if (may_hide_every_key(t)) {
    // Softmax gives such a query NaN, and we give it zeros.
    const bool has_axes = !t.has(mask_input) || t.rank(mask_input) > 0 || t.get<bool>("causal");
    const ValueId best = has_axes ? t.add("ReduceMax", {mask, t.integers({-1})}) : mask;
    mixed = t.add("Where", {t.add("Equal", {best, t.number(hidden_score, dtype)}), t.number(0, dtype), mixed});
  }
  return with_last_axes(in_order(mixed, {1, 0, 2}), {width});
}

}  // namespace renshu::graph::tracing
