// Work that need not be done at each run, or at all.

#include <algorithm>

#include "core/format.hpp"
#include "graph/operator.hpp"
#include "graph/rewrite/rules.hpp"

namespace renshu::graph {
namespace {

/// Constants up to this size are compared by their elements.
constexpr std::int64_t largest_compared = 16;

bool is_random(const Node& node) {
  return node.op.starts_with("Random") || node.op == "Bernoulli" || node.op == "Multinomial" || node.op == "Dropout";
}

bool is_idle(const Rewriter& graph, const Node& node) {
  if (node.op == "Identity") return true;
  if (node.op == "Concat" || node.op == "Sum") return node.inputs.size() == 1;
  if (node.op == "Mul" || node.op == "Div") return graph.number(node.inputs[1]) == 1;
  if (node.op != "Dropout" || (node.outputs.size() > 1 && node.outputs[1] != no_value)) return false;
  const Tensor training = graph.constant(node.input(2));
  return node.input(2) == no_value || (training.defined() && !training.item<bool>());
}

/// The node's outputs, undefined where it has none.
std::vector<Tensor> evaluate(const Rewriter& graph, const Node& node, Device device) {
  Node alone = node;
  std::vector<Tensor> frame;
  for (auto* places : {&alone.inputs, &alone.outputs}) {
    for (ValueId& id : *places) {
      frame.push_back(graph.constant(id));
      if (id != no_value) id = frame.size() - 1;
    }
  }
  Call call{alone, frame, device};
  call.set(0, find_operator(node.op)->run(call));
  frame.erase(frame.begin(), frame.begin() + std::ssize(node.inputs));
  return frame;
}

void append_bytes(std::string& key, std::span<const std::byte> bytes) {
  key += detail::format("{}:", bytes.size());
  key.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

template <class T>
void append_to_key(std::string& key, const T& value) {
  if constexpr (std::is_same_v<T, Tensor>) {
    const Tensor dense = value.contiguous();
    key += detail::format("{}{}", dense.dtype(), dense.shape());
    append_bytes(key, dense.bytes());
  } else if constexpr (std::is_arithmetic_v<T>) {
    append_bytes(key, std::as_bytes(std::span{&value, 1}));
  } else {
    append_bytes(key, std::as_bytes(std::span{value}));
  }
}

}  // namespace

bool skip_idle_node(Rewriter& graph, const Node& node) {
  if (is_idle(graph, node)) return graph.forward(node, {node.inputs[0]});
  const Tensor condition = node.op == "If" ? graph.constant(node.inputs[0]) : Tensor{};
  return condition.defined() && graph.inline_block(node, node.blocks[condition.item<bool>() ? 0 : 1]);
}

bool fold_constants(Rewriter& graph, const Node& node) {
  const auto is_known = [&](ValueId id) { return id == no_value || graph.constant(id).defined(); };
  if (!node.blocks.empty() || is_random(node) || !std::ranges::all_of(node.inputs, is_known)) return false;
  std::int64_t elements = 0;
  for (const Tensor& result : evaluate(graph, node, Device::meta())) elements += result.defined() ? result.numel() : 0;
  if (!graph.may_compute(elements)) return false;
  std::vector<ValueId> constants;
  for (Tensor& result : evaluate(graph, node, Device::cpu())) {
    constants.push_back(graph.add_constant(std::move(result), node.input(0)));
  }
  return graph.forward(node, constants);
}

bool skip_repeat(Rewriter& graph, const Node& node) {
  if (!node.blocks.empty() || is_random(node) || std::ranges::count(node.outputs, no_value) > 0) return false;
  std::string key = detail::format("{} {} {}", node.op, node.inputs.size(), node.outputs.size());
  for (const ValueId input : node.inputs) {
    if (const Tensor small = graph.constant(input); small.defined() && small.numel() <= largest_compared) {
      append_to_key(key, small);
    } else {
      key += detail::format("#{}", input);
    }
  }
  for (const auto& [name, value] : node.attributes) {
    key += detail::format(" {}{}", name, value.index());
    std::visit([&](const auto& held) { append_to_key(key, held); }, value);
  }
  const std::vector<ValueId>* earlier = graph.recall(key, node);
  return earlier != nullptr && graph.forward(node, *earlier);
}

}  // namespace renshu::graph
