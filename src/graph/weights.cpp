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
    {"LayerNormalization", 0, 2},
    {"MatMul", 0, 1},
    {"PRelu", 1, 1},
    {"RMSNormalization", 0, 1},
}};

/// These only rearrange their first input, or Concat all, so a weight may pass through them on its way.
constexpr std::array<std::string_view, 15> rearranging_ops{
    "Cast",   "Concat", "Expand", "Flatten", "Identity", "Pad",       "renshu.Checked", "Reshape",
    "Resize", "Slice",  "Split",  "Squeeze", "Tile",     "Transpose", "Unsqueeze"};

/// What exporters call the tensors that they compute, before a number.
constexpr std::array<std::string_view, 17> made_up_stems{
    "",       "_to_copy", "_unsafe_view", "cat", "clone",     "const_fold_opt", "expand", "permute", "reshape",
    "select", "slice",    "squeeze",      "t",   "transpose", "unsqueeze",      "val",    "view"};

/// Beyond this a tensor that is added to scores is a mask.
constexpr double largest_weight = 1000;
/// So is one that has this or less wherever it is not 0, as Swin's has.
constexpr double mildest_mask = -100;

bool is_mask(const Tensor& tensor) {
  if (!all(abs(tensor) < largest_weight).item<bool>()) return true;
  const Tensor hidden = tensor <= mildest_mask;
  return any(hidden).item<bool>() && all(hidden | (tensor == 0)).item<bool>();
}

class WeightSearch {
 public:
  explicit WeightSearch(const Model& model) : model_(model), values_(model.values.size()) {
    for (ValueId id = 0; id < model.values.size(); ++id) {
      const Value& value = model.values[id];
      values_[id].shows_variable = value.role == Role::variable && value.stored.defined() &&
                                   is_floating(value.stored.dtype()) && value.stored.numel() > 0;
    }
    for (const ValueId input : model.inputs) values_[input].holds_data = true;
  }

  void visit(const Node& node) {
    const auto any_input = [&](bool Facts::* fact) {
      return std::ranges::any_of(node.inputs, [&](ValueId id) { return id != no_value && values_[id].*fact; });
    };
    bool follows_layer = any_input(&Facts::follows_layer);
    const auto* places = std::ranges::find(weight_places, node.op, &WeightPlaces::op);
    if (places != weight_places.end()) {
      for (std::size_t i = places->first; i <= places->last; ++i) follows_layer |= take({&node, i}, Kind::weight);
    }
    if (node.op == "BatchNormalization") {
      take({&node, 3}, Kind::statistic);
      take({&node, 4}, Kind::statistic);
    }
    if (follows_layer && (node.op == "Add" || node.op == "Mul" || node.op == "Concat")) {
      for (std::size_t i = 0; i < node.inputs.size(); ++i) take({&node, i}, Kind::operand);
    }
    // TensorFlow's layer norm is x * scale + (beta - mean * scale).
    if (follows_layer && node.op == "Sub") take({&node, 0}, Kind::operand);

    Facts made{.holds_data = node.op != "Shape" && node.op != "Size" && any_input(&Facts::holds_data),
               .follows_layer = follows_layer};
    if (std::ranges::count(rearranging_ops, node.op) > 0) {
      made.maker = &node;
      made.shows_variable =
          node.op == "Concat" ? !made.holds_data && any_input(&Facts::shows_variable) : shows_variable(node.input(0));
    }
    for (const ValueId output : node.outputs) {
      if (output != no_value) values_[output] = made;
    }
  }

  Weights found() && {
    // A statistic has no gradient, whatever else reads it.
    std::erase_if(found_.parameters, [&](ValueId id) { return seen_.contains({id, Kind::statistic}); });
    return std::move(found_);
  }

 private:
  enum class Kind : std::uint8_t { weight, statistic, operand };

  struct Facts {
    bool holds_data = false;  // of an input, and more than its shape
    bool follows_layer = false;
    bool shows_variable = false;
    const Node* maker = nullptr;  // if it is rearranged
  };

  bool shows_variable(ValueId id) const { return id != no_value && values_[id].shows_variable; }

  /// Takes the variables that an input shows, and returns whether there are any.
  bool take(const Use& use, Kind kind) {
    for (std::vector<ValueId> pending{use.node->input(use.input)}; !pending.empty();) {
      const ValueId id = pending.back();
      pending.pop_back();
      if (!shows_variable(id) || (kind == Kind::weight && is_filler(id, use)) || !seen_.emplace(id, kind).second)
        continue;
      if (const Node* maker = values_[id].maker) {
        pending.insert(pending.end(), maker->op == "Concat" ? maker->inputs.rbegin() : maker->inputs.rend() - 1,
                       maker->inputs.rend());
      } else if (kind == Kind::statistic) {
        found_.uses.emplace(id, use);
        found_.buffers.push_back(id);
      } else if ((kind == Kind::weight || looks_trained(model_.values[id])) && found_.uses.emplace(id, use).second) {
        found_.parameters.push_back(id);
      }
    }
    return shows_variable(use.node->input(use.input));
  }

  /// ONNX's norms need a scale and a shift, so exporters write ones and zeros for a layer that has none.
  bool is_filler(ValueId id, const Use& use) const {
    const Value& value = model_.values[id];
    return use.node->op.ends_with("Normalization") && is_made_up(value.info.name) && is_blank(value);
  }

  static bool looks_trained(const Value& value) {
    const bool is_named_as_bias = value.info.name.find("bias") != std::string::npos;
    return value.stored.rank() > 0 && (value.stored.numel() > 1 || is_named_as_bias) && !is_mask(value.stored);
  }

  const Model& model_;
  std::vector<Facts> values_;
  std::set<std::pair<ValueId, Kind>> seen_;
  Weights found_;
};

}  // namespace

Weights find_weights(const Model& model) {
  WeightSearch search{model};
  for_each_node(model.nodes, [&](const Node& node) { search.visit(node); });
  return std::move(search).found();
}

bool is_blank(const Value& value) {
  const Tensor& tensor = value.stored;
  if (!tensor.defined() || !is_floating(tensor.dtype()) || tensor.rank() == 0 || tensor.numel() == 0) return false;
  const double first = tensor.flatten()[0].item();
  return (first == 0 || first == 1) && all(tensor == first).item<bool>();
}

bool is_made_up(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find_last_not_of("_0123456789") + 1);
  return name.starts_with("onnx::") || (!name.empty() && std::ranges::count(made_up_stems, stem) > 0);
}

}  // namespace renshu::graph
