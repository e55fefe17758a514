#include "graph/tensorflow/weight_names.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "core/format.hpp"
#include "graph/tensorflow/words.hpp"

namespace renshu::graph::tensorflow {
namespace {

/// The scopes that Keras opens inside a layer.
constexpr std::string_view inner_scopes =
    "Add BiasAdd Cast Conv2D Einsum FusedBatchNormV3 MatMul ReadVariableOp Reshape Tensordot add batchnorm "
    "conv_transpose convolution depthwise einsum embedding_lookup mul resource";

std::string_view layer_of(std::string_view name) {
  for (std::size_t slash = name.rfind('/'); slash != std::string_view::npos; slash = name.rfind('/')) {
    std::string_view scope = name.substr(slash + 1);
    const std::size_t before_number = scope.find_last_not_of("0123456789");
    if (before_number != std::string_view::npos && scope[before_number] == '_') scope = scope.substr(0, before_number);
    if (!has_word(inner_scopes, scope)) break;
    name = name.substr(0, slash);
  }
  return name;
}

/// Keras' word for a weight that is this input. Nothing if it has none.
std::string_view role_of(const Node& node, std::size_t input) {
  constexpr std::array<std::string_view, 5> of_batch_norm{"", "gamma", "beta", "moving_mean", "moving_variance"};
  if (node.op == "BatchNormalization") return of_batch_norm.at(input);
  if (has_word("Conv ConvTranspose Einsum MatMul", node.op)) return "kernel";
  if (node.op == "Gather") return "embeddings";
  if (node.op == "Mul") return "gamma";
  if (node.op == "Sub" && input == 0) return "beta";
  return node.op == "Add" ? "bias" : "";
}

}  // namespace

void name_frozen_weights(Builder& graph) {
  Model& model = graph.model();
  std::unordered_map<std::string, std::size_t> uses;  // of each name
  std::unordered_map<ValueId, ValueId> shown;         // the weight that a value is a view of
  for (ValueId id = 0; id < model.values.size(); ++id) {
    const Value& value = model.values[id];
    uses[value.info.name] = 1;
    if (value.role == Role::variable && value.info.name.ends_with("/resource")) shown[id] = id;
  }
  for_each_node(model.nodes, [&](const Node& node) {
    if (!node.refusal.empty()) return;
    const bool varies =
        std::ranges::any_of(node.outputs, [&](ValueId id) { return graph.fixity(id) != Fixity::fixed; });
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const auto found = shown.find(node.inputs[i]);
      if (found == shown.end()) continue;
      const ValueId weight = found->second;
      if (i == 0 && has_word("Cast Identity Reshape Squeeze Transpose", node.op)) shown[node.outputs[0]] = weight;
      std::string& name = model.values[weight].info.name;
      if (!varies || role_of(node, i).empty() || !name.ends_with("/resource")) continue;
      const std::string wish = detail::format("{}/{}", layer_of(name), role_of(node, i));
      name = wish;
      while (!uses.try_emplace(name, 1).second) name = detail::format("{}_{}", wish, uses[wish]++);
    }
  });
}

}  // namespace renshu::graph::tensorflow
