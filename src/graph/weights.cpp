#include "graph/weights.hpp"

#include <algorithm>
#include <array>
#include <set>

#include <renshu/ops/comparison.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/unary.hpp>

namespace renshu::graph {
namespace {

/// An operator whose inputs from `first` to `last` are weights.
struct WeightPlaces {
  std::string_view op;
  std::size_t first;
  std::size_t last;
};

constexpr std::array<WeightPlaces, 12> weight_places{{
    {"BatchNormalization", 1, 2},
    {"Conv", 1, 2},
    {"ConvTranspose", 1, 2},
    {"Einsum", 0, 1},
    {"Gather", 0, 0},
    {"Gemm", 0, 2},
    {"GroupNormalization", 1, 2},
    {"InstanceNormalization", 1, 2},
    {"LayerNormalization", 1, 2},
    {"MatMul", 0, 1},
    {"PRelu", 1, 1},
    {"RMSNormalization", 1, 1},
}};

/// These only rearrange their first input, so a weight may pass through them on its way.
constexpr std::array<std::string_view, 12> rearranging_ops{"Cast",           "Expand",  "Flatten",   "Identity",
                                                           "renshu.Checked", "Reshape", "Slice",     "Split",
                                                           "Squeeze",        "Tile",    "Transpose", "Unsqueeze"};

/// Beyond this a tensor that is added to scores is a mask.
constexpr double largest_weight = 1000;

class WeightSearch {
 public:
  explicit WeightSearch(const Model& model)
      : model_(model), sources_(model.values.size(), no_value), follows_layer_(model.values.size()) {
    for (ValueId id = 0; id < model.values.size(); ++id) {
      const Value& value = model.values[id];
      if (value.role == Role::variable && value.stored.defined() && is_floating(value.stored.dtype()) &&
          value.stored.numel() > 0) {
        sources_[id] = id;
      }
    }
  }

  void visit(const Node& node) {
    bool follows_layer =
        std::ranges::any_of(node.inputs, [&](ValueId id) { return id != no_value && follows_layer_[id]; });
    const auto* places = std::ranges::find(weight_places, node.op, &WeightPlaces::op);
    if (places != weight_places.end()) {
      for (std::size_t i = places->first; i <= places->last; ++i) follows_layer |= take(node.input(i), parameters_);
    }
    if (node.op == "BatchNormalization") {
      take(node.input(3), buffers_);
      take(node.input(4), buffers_);
    }
    if (follows_layer && (node.op == "Add" || node.op == "Mul" || node.op == "Concat")) {
      for (const ValueId input : node.inputs) {
        if (looks_trained(input)) take(input, parameters_);
      }
    }
    // TensorFlow's layer norm is x * scale + (beta - mean * scale).
    if (follows_layer && node.op == "Sub" && looks_trained(node.input(0))) take(node.input(0), parameters_);
    const bool rearranges = std::ranges::count(rearranging_ops, node.op) > 0;
    for (const ValueId output : node.outputs) {
      if (output == no_value) continue;
      follows_layer_[output] = follows_layer;
      if (rearranges) sources_[output] = sources_[node.inputs[0]];
    }
  }

  Weights found() const { return {.parameters = parameters_, .buffers = buffers_}; }

 private:
  /// Whether `id` shows a variable.
  bool take(ValueId id, std::vector<ValueId>& list) {
    if (id == no_value || sources_[id] == no_value) return false;
    if (taken_.insert(sources_[id]).second) list.push_back(sources_[id]);
    return true;
  }

  bool looks_trained(ValueId id) const {
    if (id == no_value || sources_[id] == no_value) return false;
    const Tensor& tensor = model_.values[sources_[id]].stored;
    return tensor.rank() > 0 && (tensor.numel() > 1 || is_named_as_bias(sources_[id])) &&
           all(abs(tensor) < largest_weight).item<bool>();
  }

  bool is_named_as_bias(ValueId id) const { return model_.values[id].info.name.find("bias") != std::string::npos; }

  const Model& model_;
  std::vector<ValueId> sources_;  // the variable that each value shows
  std::vector<bool> follows_layer_;
  std::set<ValueId> taken_;
  std::vector<ValueId> parameters_;
  std::vector<ValueId> buffers_;
};

}  // namespace

Weights find_weights(const Model& model) {
  WeightSearch search{model};
  for_each_node(model.nodes, [&](const Node& node) { search.visit(node); });
  return search.found();
}

void untie_copies(Model& model) {
  // There each use of a shared layer reads its weights through a copy.
  if (model.format.starts_with("TensorFlow")) return;
  std::vector<std::size_t> reads(model.values.size());
  for (Node& node : model.nodes) for_each_read(node, [&](ValueId& input) { ++reads[input]; });
  std::erase_if(model.nodes, [&](const Node& node) {
    if (node.op != "Identity") return false;
    const Value& original = model.values[node.inputs[0]];
    if (original.role != Role::variable || !original.stored.defined() || original.stored.rank() != 1 ||
        reads[node.inputs[0]] < 2) {
      return false;
    }
    model.values[node.outputs[0]].stored = original.stored;
    model.values[node.outputs[0]].role = Role::variable;
    return true;
  });
}

}  // namespace renshu::graph
