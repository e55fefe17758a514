// TensorFlow's graphs reach each operator on images through a transposition. Those are views and cost nothing, but they
// stand between the nodes that could be fused.

#include <algorithm>
#include <array>
#include <utility>

#include <renshu/tensor/creation.hpp>

#include "graph/rewrite/rules.hpp"

namespace renshu::graph {
namespace {

using Order = std::vector<std::int64_t>;

constexpr std::array<std::int64_t, 4> to_channels_last{0, 2, 3, 1};
constexpr std::array<std::int64_t, 4> to_channels_first{0, 3, 1, 2};

constexpr auto image_ops =
    std::to_array<std::string_view>({"AveragePool", "BatchNormalization", "Concat", "Conv", "ConvTranspose",
                                     "GlobalAveragePool", "LRN", "MaxPool", "Pad", "Resize"});
constexpr auto layout_blind_ops =
    std::to_array<std::string_view>({"Add", "Clip", "Div", "Elu", "HardSigmoid", "HardSwish", "LeakyRelu", "Max", "Min",
                                     "Mul", "Relu", "Sigmoid", "Softplus", "Sub", "Sum", "Tanh"});

/// Empty unless the node has a valid one.
Order order_of(const Node& transpose) {
  Order order = transpose.integers("perm");
  Order sorted = order;
  std::ranges::sort(sorted);
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    if (std::cmp_not_equal(sorted[i], i)) return {};
  }
  return order;
}

Attributes as_perm(std::span<const std::int64_t> order) { return {{"perm", Order{order.begin(), order.end()}}}; }

/// The channels-first images that `id` shows channels-last, or `no_value`. Attention's keys are transposed in the same
/// way, and are left alone.
ValueId images_behind(const Rewriter& graph, ValueId id) {
  const Node* transpose = graph.maker(id, "Transpose");
  if (transpose == nullptr || !std::ranges::equal(order_of(*transpose), to_channels_last)) return no_value;
  const Node* source = graph.maker(transpose->inputs[0]);
  const bool makes_images =
      source != nullptr &&
      std::ranges::count(image_ops, source->op) + std::ranges::count(layout_blind_ops, source->op) > 0;
  return makes_images ? transpose->inputs[0] : no_value;
}

/// An operand that broadcasts to channels-last images, made to broadcast to channels-first ones, or `no_value`.
ValueId channels_first_operand(Rewriter& graph, ValueId id) {
  if (const ValueId images = images_behind(graph, id); images != no_value) return images;
  const Tensor operand = graph.stored(id);
  if (!operand.defined() || operand.rank() > 4) return no_value;
  if (operand.numel() == 1) return id;
  Order sizes(static_cast<std::size_t>(4 - operand.rank()), 1);
  sizes.insert(sizes.end(), operand.shape().begin(), operand.shape().end());
  return graph.add("Transpose", {graph.add("Reshape", {id, graph.add_constant(tensor(sizes))})},
                   as_perm(to_channels_first));
}

/// Changes a copy of the node to one on channels-first images, if it can.
bool turn_channels_first(Rewriter& graph, Node& node) {
  if (node.op == "Pad") {
    const auto pads = graph.list(node.input(1));
    if (!pads || pads->size() != 8 || node.input(3) != no_value) return false;
    Order turned;
    for (std::size_t i = 0; i < 8; ++i) turned.push_back((*pads)[i / 4 * 4 + to_channels_first[i % 4]]);
    node.inputs[0] = images_behind(graph, node.inputs[0]);
    node.inputs[1] = graph.add_constant(tensor(turned));
    return node.inputs[0] != no_value;
  }
  if (node.op == "Concat") {
    const std::int64_t axis = node.integer("axis");
    if (axis < -4 || axis >= 4) return false;
    node.set("axis", to_channels_last[static_cast<std::size_t>((axis + 4) % 4)]);
    for (ValueId& input : node.inputs) input = images_behind(graph, input);
    return std::ranges::count(node.inputs, no_value) == 0;
  }
  if (std::ranges::count(layout_blind_ops, node.op) == 0) return false;
  for (ValueId& input : node.inputs) {
    if (input == no_value) continue;
    input = channels_first_operand(graph, input);
    if (input == no_value) return false;
  }
  return true;
}

}  // namespace

bool join_transposes(Rewriter& graph, const Node& node) {
  Order order = node.op == "Transpose" ? order_of(node) : Order{};
  if (order.empty()) return false;
  if (std::ranges::is_sorted(order)) return graph.forward(node, {node.inputs[0]});
  const Node* earlier = graph.maker(node.inputs[0], "Transpose");
  const Order first = earlier ? order_of(*earlier) : Order{};
  if (earlier == nullptr || first.size() != order.size()) return false;
  for (std::int64_t& axis : order) axis = first[static_cast<std::size_t>(axis)];
  return graph.replace(node, "Transpose", {earlier->inputs[0]}, as_perm(order));
}

bool sink_transposes(Rewriter& graph, const Node& node) {
  if (std::ranges::none_of(node.inputs, [&](ValueId id) { return images_behind(graph, id) != no_value; })) return false;
  Node turned = node;
  if (!turn_channels_first(graph, turned)) return false;
  return graph.replace(node, "Transpose", {graph.add(std::move(turned))}, as_perm(to_channels_last));
}

}  // namespace renshu::graph
