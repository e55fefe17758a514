// Functions that exporters spell out in arithmetic, each in its own order.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "graph/rewrite/rules.hpp"

namespace renshu::graph {
namespace {

constexpr int deepest_product = 4;

bool is_about(double value, double expected) { return std::abs(value - expected) <= 1e-6 * std::abs(expected); }

void multiply_by(Product& product, const Rewriter& graph, ValueId id, int depth);

/// Whether the node is a multiplication, which has then been taken apart.
bool take_apart(Product& product, const Rewriter& graph, const Node& node, int depth) {
  const double divisor = node.op == "Div" ? graph.number(node.inputs[1]).value_or(0) : 0;
  if (node.op != "Mul" && node.op != "Neg" && divisor == 0) return false;
  multiply_by(product, graph, node.inputs[0], depth + 1);
  if (node.op == "Mul") {
    multiply_by(product, graph, node.inputs[1], depth + 1);
  } else {
    product.coefficient /= node.op == "Neg" ? -1 : divisor;
  }
  return true;
}

void multiply_by(Product& product, const Rewriter& graph, ValueId id, int depth) {
  if (const std::optional<double> number = graph.number(id)) {
    product.coefficient *= *number;
    return;
  }
  const Node* node = graph.maker(id);
  const bool is_open = node != nullptr && depth < deepest_product && graph.sole_maker(id, node->op) != nullptr;
  if (!is_open || !take_apart(product, graph, *node, depth)) product.factors.push_back(id);
}

/// The operand of a binary node that is not `known`, or `no_value`.
ValueId other_operand(const Node* node, ValueId known) {
  if (node == nullptr || known == no_value || std::ranges::count(node->inputs, known) == 0) return no_value;
  return node->inputs[node->inputs[0] == known ? 1 : 0];
}

/// `id` as something plus a number.
std::pair<ValueId, double> plus_number(const Rewriter& graph, ValueId id) {
  if (const Node* sum = graph.maker(id, "Add")) {
    for (const std::size_t place : {0, 1}) {
      if (const auto number = graph.number(sum->inputs[place])) return {sum->inputs[1 - place], *number};
    }
  }
  return {no_value, 0};
}

bool is_multiple(const Rewriter& graph, ValueId id, double coefficient, const std::vector<ValueId>& factors) {
  const Product product = product_of(graph, id);
  return product.factors == factors && is_about(product.coefficient, coefficient);
}

/// Whether `id` is 1 + erf(x / sqrt(2)), or the same as 1 - erf(-x / sqrt(2)).
bool is_erf_gate(const Rewriter& graph, ValueId id, ValueId x) {
  const Node* difference = graph.maker(id, "Sub");
  const auto [term, one] = difference
                               ? std::pair{difference->inputs[1], graph.number(difference->inputs[0]).value_or(0)}
                               : plus_number(graph, id);
  const Node* erf = graph.maker(term, "Erf");
  return one == 1 && erf != nullptr &&
         is_multiple(graph, erf->inputs[0], (difference ? -1 : 1) / std::numbers::sqrt2, {x});
}

/// Whether `id` is 1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)).
bool is_tanh_gate(const Rewriter& graph, ValueId id, ValueId x) {
  constexpr double cubic_share = 0.044715;
  const auto [term, one] = plus_number(graph, id);
  const Node* tanh = graph.maker(term, "Tanh");
  if (one != 1 || tanh == nullptr) return false;
  const auto [inner, coefficient] = product_of(graph, tanh->inputs[0]);
  const ValueId cubic = inner.size() == 1 ? other_operand(graph.maker(inner[0], "Add"), x) : no_value;
  if (cubic == no_value || !is_about(coefficient, std::sqrt(2 / std::numbers::pi))) return false;
  const auto [cube, share] = product_of(graph, cubic);
  const Node* power = cube.size() == 1 ? graph.maker(cube[0], "Pow") : nullptr;
  return is_about(share, cubic_share) &&
         (power ? power->inputs[0] == x && graph.number(power->inputs[1]) == 3 : cube == std::vector{x, x, x});
}

/// The mean and the standard deviation of `x` over `axes`.
struct Moments {
  ValueId x;
  ValueId mean;
  std::vector<std::int64_t> axes;
  double epsilon;

  Attributes attributes() const { return {{"axes", axes}, {"epsilon", epsilon}}; }
};

/// The axes of a mean that keeps them, or none.
std::vector<std::int64_t> axes_of_mean(const Rewriter& graph, const Node* mean) {
  if (mean == nullptr || mean->integer("keepdims", 1) == 0) return {};
  return graph.list(mean->input(1)).value_or(std::vector<std::int64_t>{});
}

ValueId root_of_square(const Rewriter& graph, ValueId id) {
  const Node* node = graph.maker(id);
  const bool squares = node != nullptr && ((node->op == "Mul" && node->inputs[0] == node->inputs[1]) ||
                                           (node->op == "Pow" && graph.number(node->inputs[1]) == 2));
  return squares ? node->inputs[0] : no_value;
}

/// TensorFlow may write a variance as max(mean(d^2) - mean(d)^2, 0), where mean(d) is only the rounding error.
ValueId uncorrected(const Rewriter& graph, ValueId variance) {
  const Node* clipped = graph.maker(variance, "Max");
  const bool clips = clipped != nullptr && clipped->inputs.size() == 2 && graph.number(clipped->inputs[1]) == 0;
  const Node* less = clips ? graph.maker(clipped->inputs[0], "Sub") : nullptr;
  const Node* squares = less ? graph.maker(less->inputs[0], "ReduceMean") : nullptr;
  const Node* error = squares ? graph.maker(root_of_square(graph, less->inputs[1]), "ReduceMean") : nullptr;
  const bool matches = error != nullptr && error->inputs[0] == root_of_square(graph, squares->inputs[0]) &&
                       axes_of_mean(graph, error) == axes_of_mean(graph, squares);
  return matches ? less->inputs[0] : variance;
}

/// What `id` is the standard deviation of: sqrt(mean((x - mean(x))^2) + epsilon).
std::optional<Moments> moments_behind(const Rewriter& graph, ValueId id) {
  const Node* root = graph.maker(id, "Sqrt");
  if (root == nullptr) return {};
  const auto [variance, epsilon] = plus_number(graph, root->inputs[0]);
  const Node* outer = graph.maker(uncorrected(graph, variance), "ReduceMean");
  const Node* deviation = outer ? graph.maker(root_of_square(graph, outer->inputs[0]), "Sub") : nullptr;
  const Node* inner = deviation ? graph.maker(deviation->inputs[1], "ReduceMean") : nullptr;
  const std::vector<std::int64_t> axes = axes_of_mean(graph, inner);
  if (inner == nullptr || axes.empty() || axes != axes_of_mean(graph, outer) || epsilon < 0 ||
      inner->inputs[0] != deviation->inputs[0]) {
    return {};
  }
  return Moments{.x = inner->inputs[0], .mean = inner->outputs[0], .axes = axes, .epsilon = epsilon};
}

/// PyTorch's: (x - mean) / deviation. The scale and the shift follow.
bool fuse_quotient(Rewriter& graph, const Node& node) {
  const Node* centred = graph.maker(node.inputs[0], "Sub");
  const std::optional<Moments> moments = moments_behind(graph, node.inputs[1]);
  return centred != nullptr && moments && centred->inputs == std::vector{moments->x, moments->mean} &&
         graph.replace(node, "renshu.LayerNorm", {moments->x}, moments->attributes());
}

/// TensorFlow's: x * factor + (shift - mean * factor), where factor = scale / deviation.
bool fuse_affine_form(Rewriter& graph, const Node& node) {
  const Node* scaled = graph.maker(node.inputs[0], "Mul");
  const Node* offset = graph.maker(node.inputs[1], "Sub");
  const Node* factor = scaled ? graph.maker(scaled->inputs[1], "Mul") : nullptr;
  const Node* inverse = factor ? graph.maker(factor->inputs[0], "Reciprocal") : nullptr;
  const std::optional<Moments> moments = inverse ? moments_behind(graph, inverse->inputs[0]) : std::nullopt;
  return offset != nullptr && moments && scaled->inputs[0] == moments->x &&
         other_operand(graph.maker(offset->inputs[1], "Mul"), moments->mean) == factor->outputs[0] &&
         graph.replace(node, "renshu.LayerNorm", {moments->x, factor->inputs[1], offset->inputs[0]},
                       moments->attributes());
}

/// Gives a norm a stored scale (`slot` 1) or shift (2), if it has nothing from there on.
bool extend_norm(Rewriter& graph, const Node& node, std::size_t slot) {
  for (const std::size_t place : {0, 1}) {
    const Node* norm = graph.sole_maker(node.inputs[place], "renshu.LayerNorm");
    if (norm == nullptr || norm->inputs.size() > slot || !graph.stored(node.inputs[1 - place]).defined()) continue;
    Node extended = *norm;
    extended.inputs.resize(slot, no_value);
    extended.inputs.push_back(node.inputs[1 - place]);
    return graph.replace(node, std::move(extended));
  }
  return false;
}

}  // namespace

Product product_of(const Rewriter& graph, ValueId id) {
  Product product;
  multiply_by(product, graph, id, 0);
  return product;
}

bool fuse_activation(Rewriter& graph, const Node& node) {
  Product product;
  if (!take_apart(product, graph, node, 0) || product.factors.size() != 2) return false;
  for (const std::size_t place : {0, 1}) {
    const ValueId x = product.factors[place];
    const ValueId gate = product.factors[1 - place];
    const Node* sigmoid = graph.maker(gate, "Sigmoid");
    if (product.coefficient == 1 && sigmoid && sigmoid->inputs[0] == x) return graph.replace(node, "renshu.Silu", {x});
    if (product.coefficient != 0.5) continue;
    if (is_erf_gate(graph, gate, x)) return graph.replace(node, "Gelu", {x});
    if (is_tanh_gate(graph, gate, x)) return graph.replace(node, "Gelu", {x}, {{"approximate", "tanh"}});
  }
  return false;
}

bool fuse_layer_norm(Rewriter& graph, const Node& node) {
  if (node.op == "Div") return fuse_quotient(graph, node);
  if (node.op == "Mul") return extend_norm(graph, node, 1);
  if (node.op == "Add") return extend_norm(graph, node, 2) || fuse_affine_form(graph, node);
  if (node.op != "LayerNormalization" || node.outputs.size() != 1 || node.integer("axis", -1) != -1) return false;
  return graph.replace(node, "renshu.LayerNorm", node.inputs,
                       {{"axes", std::vector<std::int64_t>{-1}}, {"epsilon", node.real("epsilon", 1e-5)}});
}

bool fuse_residual_norm(Rewriter& graph, const Node& node) {
  const bool is_open = node.op == "renshu.LayerNorm" && node.input(3) == no_value;
  const Node* sum = is_open ? graph.sole_maker(node.inputs[0], "Add") : nullptr;
  return sum != nullptr &&
         graph.replace(node, node.op, {sum->inputs[0], node.input(1), node.input(2), sum->inputs[1]}, node.attributes);
}

}  // namespace renshu::graph
