// The matrix products of linear layers and of attention.

#include <renshu/tensor/creation.hpp>

#include "graph/rewrite/rules.hpp"

namespace renshu::graph {
namespace {

/// Adding this or less to a score is the same as putting it in the score's place.
constexpr double overwhelming = -1e20;

bool is_bias_of(const Tensor& bias, const Tensor& weight, int output_axis) {
  return bias.defined() && bias.dtype() == weight.dtype() && bias.shape() == Shape{weight.size(output_axis)};
}

/// The stored matrix behind a linear layer's weight, and its axis of outputs.
std::pair<Tensor, int> matrix_of(const Rewriter& graph, const Node& layer) {
  const Node* transpose = graph.maker(layer.inputs[1], "Transpose");
  return transpose ? std::pair{graph.stored(transpose->inputs[0]), 1} : std::pair{graph.stored(layer.inputs[1]), 0};
}

bool take_bias(Rewriter& graph, const Node& sum, std::size_t place) {
  const Node* layer = graph.sole_maker(sum.inputs[place], "renshu.Linear");
  if (layer == nullptr || layer->input(2) != no_value) return false;
  const auto [weight, axis] = matrix_of(graph, *layer);
  if (!is_bias_of(graph.stored(sum.inputs[1 - place]), weight, axis)) return false;
  Node biased = *layer;
  biased.inputs = {layer->inputs[0], layer->inputs[1], sum.inputs[1 - place]};
  return graph.replace(sum, std::move(biased));
}

/// The softmax behind the weights. PyTorch turns the NaN of a query that sees no key into 0.
const Node* softmax_behind(const Rewriter& graph, ValueId weights) {
  const Node* guard = graph.sole_maker(weights, "Where");
  if (guard == nullptr) return graph.sole_maker(weights, "Softmax");
  const Node* test = graph.sole_maker(guard->inputs[0], "IsNaN");
  const Tensor zero = graph.constant(guard->inputs[1]);
  const bool guards = test != nullptr && test->inputs[0] == guard->inputs[2] && zero.defined() && zero.rank() <= 1 &&
                      zero.numel() == 1 && zero.item() == 0;
  return guards ? graph.maker(guard->inputs[2], "Softmax") : nullptr;
}

/// A scaled product of queries and keys.
struct Scores {
  const Node* product = nullptr;
  double scale = 1;
  ValueId mask = no_value;
};

Scores unmasked_scores(const Rewriter& graph, ValueId id) {
  const auto [factors, coefficient] = product_of(graph, id);
  return {.product = factors.size() == 1 ? graph.sole_maker(factors[0], "MatMul") : nullptr, .scale = coefficient};
}

Scores scores_behind(Rewriter& graph, ValueId id) {
  if (const Node* sum = graph.sole_maker(id, "Add")) {
    for (const std::size_t place : {0, 1}) {
      Scores scores = unmasked_scores(graph, sum->inputs[place]);
      scores.mask = sum->inputs[1 - place];
      if (scores.product) return scores;
    }
  }
  const Node* fill = graph.sole_maker(id, "Where");
  if (fill == nullptr || graph.number(fill->inputs[1]).value_or(0) > overwhelming) return unmasked_scores(graph, id);
  Scores scores = unmasked_scores(graph, fill->inputs[2]);
  const ValueId zero = graph.add_constant(zeros_like(graph.constant(fill->inputs[1])));
  scores.mask = graph.add("Where", {fill->inputs[0], fill->inputs[1], zero});
  return scores;
}

/// Queries or keys, and what multiplies them: `scale` takes the constant part.
std::pair<ValueId, ValueId> unscaled(const Rewriter& graph, ValueId id, double& scale) {
  const auto [factors, coefficient] = product_of(graph, id);
  // Some exporters compute the scale from the shape, as a root.
  const bool has_root = factors.size() == 2 && graph.maker(factors[1], "Sqrt") != nullptr;
  if (factors.size() != 1 && !has_root) return {id, no_value};
  scale *= coefficient;
  return {factors[0], has_root ? factors[1] : no_value};
}

}  // namespace

bool fuse_linear(Rewriter& graph, const Node& node) {
  if (node.op == "Add") return take_bias(graph, node, 0) || take_bias(graph, node, 1);
  if (node.op != "MatMul" && node.op != "Gemm") return false;
  const Tensor weight = graph.stored(node.inputs[1]);
  if (!weight.defined() || weight.rank() != 2 || !is_floating(weight.dtype())) return false;
  const bool is_transposed = node.integer("transB", 0) != 0;
  const ValueId bias = node.input(2);
  if (node.integer("transA", 0) != 0 || node.real("alpha", 1) != 1 || node.real("beta", 1) != 1 ||
      (bias != no_value && !is_bias_of(graph.stored(bias), weight, is_transposed ? 0 : 1))) {
    return false;
  }
  const ValueId rows = is_transposed ? node.inputs[1] : graph.add("Transpose", {node.inputs[1]});
  return graph.replace(node, "renshu.Linear", {node.inputs[0], rows, bias});
}

bool fuse_attention(Rewriter& graph, const Node& node) {
  const Node* softmax = node.op == "MatMul" ? softmax_behind(graph, node.inputs[0]) : nullptr;
  Scores scores = softmax ? scores_behind(graph, softmax->inputs[0]) : Scores{};
  if (softmax == nullptr || scores.product == nullptr) return false;
  const auto [query, query_scale] = unscaled(graph, scores.product->inputs[0], scores.scale);
  const auto [key, key_scale] = unscaled(graph, scores.product->inputs[1], scores.scale);
  const bool is_guarded = softmax->outputs[0] != node.inputs[0];
  return graph.replace(
      node, "renshu.Attention", {query, key, node.inputs[1], scores.mask, query_scale, key_scale},
      {{"scale", scores.scale}, {"axis", softmax->integer("axis", -1)}, {"guarded", std::int64_t{is_guarded ? 1 : 0}}});
}

}  // namespace renshu::graph
