#include "graph/untying.hpp"

#include <numeric>
#include <ranges>

#include "graph/weights.hpp"

namespace renshu::graph {
namespace {

bool is_stored_variable(const Value& value) { return value.role == Role::variable && value.stored.defined(); }

/// PyTorch's older exporter keeps the name of what it has merged, as that of an Identity.
void store_named_copies(Model& model, const std::vector<bool>& blanks) {
  std::vector<std::size_t> reads(model.values.size());
  for (Node& node : model.nodes) for_each_read(node, [&](ValueId& input) { ++reads[input]; });
  std::erase_if(model.nodes, [&](const Node& node) {
    if (node.op != "Identity") return false;
    const ValueId id = node.inputs[0];
    const Value& original = model.values[id];
    if (!is_stored_variable(original) || reads[id] < 2 || (original.stored.rank() != 1 && !blanks[id])) return false;
    model.values[node.outputs[0]].stored = original.stored;
    model.values[node.outputs[0]].role = Role::variable;
    return true;
  });
}

std::vector<bool> blanks_of(const Model& model) {
  std::vector<bool> blanks;
  blanks.reserve(model.values.size());
  for (const Value& value : model.values) blanks.push_back(is_stored_variable(value) && is_blank(value));
  return blanks;
}

struct Reading {
  Node* node;
  std::size_t input;
  ValueId variable;
};

/// Where the elements of variables are read, directly or through an Identity.
std::vector<Reading> readings_of(Model& model) {
  std::vector<ValueId> originals(model.values.size());
  std::iota(originals.begin(), originals.end(), ValueId{0});
  std::vector<Reading> readings;
  for (Node& node : model.nodes) {
    if (node.op == "Identity") originals[node.outputs[0]] = originals[node.inputs[0]];
    if (node.op == "Identity" || node.op == "Shape" || node.op == "Size") continue;
    for (std::size_t i = 0; i < (node.op == "CastLike" ? 1 : node.inputs.size()); ++i) {
      if (node.inputs[i] == no_value || !is_stored_variable(model.values[originals[node.inputs[i]]])) continue;
      readings.push_back({&node, i, originals[node.inputs[i]]});
    }
  }
  return readings;
}

}  // namespace

void untie_copies(Model& model) {
  // TensorFlow's freezing merges nothing, so what is read twice belongs to a shared layer.
  const bool merges = !model.format.starts_with("TensorFlow");
  if (merges) store_named_copies(model, blanks_of(model));
  const std::vector<bool> blanks = merges ? blanks_of(model) : std::vector<bool>(model.values.size());
  const std::vector<Reading> readings = readings_of(model);
  std::vector<std::size_t> readers(model.values.size());
  for (const Reading& reading : readings) ++readers[reading.variable];
  // The original is left to its first reader that is no statistic, since it has that one's name.
  for (const bool of_statistics : {true, false}) {
    for (const auto& [node, input, variable] : readings | std::views::reverse) {
      if (Use{node, input}.is_statistic() != of_statistics || !node->blocks.empty()) continue;
      if (readers[variable] < 2 || !(of_statistics || blanks[variable])) continue;
      --readers[variable];
      const Value& original = model.values[variable];
      node->inputs[input] = model.add_value({.info = original.info, .stored = original.stored, .role = Role::variable});
    }
  }
}

}  // namespace renshu::graph
