#include "graph/weight_paths.hpp"

#include <algorithm>

namespace renshu::graph {
namespace {

/// The module in a node's name: "/layer1/layer1.0/conv1/Conv" lies in "layer1.0.conv1". A plain name is its own.
std::string module_in(std::string_view name) {
  if (name.starts_with('/')) name.remove_prefix(1);
  name = name.substr(0, name.rfind('/'));
  std::string path;
  for (std::string_view previous; !name.empty();) {
    const std::string_view scope = name.substr(0, name.find('/'));
    name.remove_prefix(std::min(scope.size() + 1, name.size()));
    // An item of a Sequential repeats the name of that.
    const bool repeats = !previous.empty() && scope.starts_with(std::string{previous} + '.');
    if (!repeats && !path.empty()) path += '.';
    path += scope.substr(repeats ? previous.size() : 0);
    previous = scope;
  }
  return path;
}

/// PyTorch's word for a weight that is used so.
std::string_view word_for(const Use& use) {
  if (use.is_statistic()) return use.input == 3 ? "running_mean" : "running_var";
  const std::string& op = use.node->op;
  return op == "Add" || op == "Sub" || (use.input == 2 && op != "Concat") ? "bias" : "weight";
}

/// The names of biases, by the output of the node that they belong to.
std::map<ValueId, std::string_view> bias_names(const Model& model, const Weights& weights, ValueId first_copy) {
  std::map<ValueId, std::string_view> names;
  for (const auto& [id, use] : weights.uses) {
    const std::string& name = model.values[id].info.name;
    if (id >= first_copy || !name.ends_with("bias") || word_for(use) != "bias") continue;
    names.emplace(use.node->op == "Add" ? use.node->input(1 - use.input) : use.node->outputs[0], name);
  }
  return names;
}

}  // namespace

std::map<ValueId, std::string> weight_paths(const Model& model, const Weights& weights, ValueId first_copy,
                                            const NodeModules& modules) {
  const std::map<ValueId, std::string_view> biases = bias_names(model, weights, first_copy);
  std::map<ValueId, std::string> paths;
  for (const auto& [id, use] : weights.uses) {
    std::string& path = paths[id] = model.values[id].info.name;
    if (id < first_copy && !is_made_up(path)) continue;
    const Node& node = *use.node;
    const std::string word{word_for(use)};
    const auto bias = word == "bias" ? biases.end() : biases.find(node.outputs[0]);
    const auto module = modules.find(node.name);
    if (bias != biases.end()) {
      path = std::string{bias->second.substr(0, bias->second.rfind("bias"))} + word;
    } else if (!node.name.empty()) {
      path = (module != modules.end() ? module->second : module_in(node.name)) + '.' + word;
    }
  }
  return paths;
}

}  // namespace renshu::graph
