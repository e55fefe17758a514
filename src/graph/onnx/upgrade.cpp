#include "graph/onnx/upgrade.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include <renshu/core/error.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "graph/onnx/element_types.hpp"

namespace renshu::graph::onnx {
namespace {

using Integers = std::vector<std::int64_t>;

/// One node on its way to the newest form.
struct Upgrade {
  Node& node;
  std::int64_t opset;
  Model& model;
  Inference& inference;
  std::vector<Node>& nodes;

  Facts facts(std::size_t input) const { return inference[node.input(input)]; }

  /// Undefined unless the input is the same in every run.
  Tensor fixed(std::size_t input) const {
    const ValueId id = node.input(input);
    return id == no_value || model.values[id].is_default ? Tensor{} : model.values[id].stored;
  }

  ValueId list(const Integers& numbers) { return model.add_literal(tensor(numbers)); }

  /// `number` with the dtype of `other`.
  ValueId number_like(double number, ValueId other) {
    const std::optional<DType> dtype = inference[other].dtype;
    const bool is_known = dtype && is_floating(*dtype);
    const ValueId literal = model.add_literal(full({}, number, is_known ? *dtype : DType::f32));
    return is_known ? literal : before("CastLike", {literal, other});
  }

  /// Adds a node in front of this one, and returns its output.
  ValueId before(std::string op, std::vector<ValueId> inputs, Attributes attributes = {}) {
    nodes.push_back({.op = std::move(op),
                     .inputs = std::move(inputs),
                     .outputs = {model.add_value()},
                     .attributes = std::move(attributes),
                     .name = node.name,
                     .origin = std::string{node.shown_op()}});
    inference.follow(nodes.back());
    return nodes.back().outputs[0];
  }

  void become(std::string_view op) {
    node.origin = node.op;
    node.op = op;
  }

  void set_input(std::size_t input, ValueId id) {
    if (node.inputs.size() <= input) node.inputs.resize(input + 1, no_value);
    node.inputs[input] = id;
  }

  void move_list(std::string_view attribute, std::size_t input) {
    if (node.find(attribute) != nullptr) set_input(input, list(node.integers(attribute)));
    node.erase(attribute);
  }

  void move_number(std::string_view attribute, std::size_t input) {
    if (node.find(attribute) != nullptr) set_input(input, number_like(node.real(attribute, 0), node.input(0)));
    node.erase(attribute);
  }

  void refuse(std::string_view how) { node.refusal = detail::format("is not supported in opset {} {}", opset, how); }
};

/// Makes the second input start at `axis` of the first, where today it would end with the last.
void align_second_input(Upgrade& up, std::int64_t axis) {
  const std::optional<std::int64_t> whole = up.facts(0).rank;
  const std::optional<std::int64_t> part = up.facts(1).rank;
  if (part == 0 || up.facts(1).length == 1) return;
  if (!whole || !part || axis < 0 || axis > *whole - *part) {
    up.refuse("unless its inputs have known ranks that fit its axis");
  } else if (axis + *part < *whole) {
    Integers axes(static_cast<std::size_t>(*whole - axis - *part));
    std::iota(axes.begin(), axes.end(), *part);
    up.set_input(1, up.before("Unsqueeze", {up.node.input(1), up.list(axes)}));
  }
}

void upgrade_broadcast(Upgrade& up) {
  if (up.node.integer("broadcast", 0) != 0 && up.node.find("axis") != nullptr) {
    align_second_input(up, up.node.integer("axis"));
  }
  up.node.erase("broadcast");
  up.node.erase("axis");
}

void upgrade_prelu(Upgrade& up) {
  if (up.facts(1).rank.value_or(1) == 1 && up.facts(0).rank != 1) align_second_input(up, 1);
}

void upgrade_axes(Upgrade& up) {
  if (up.node.integers("axes").empty()) up.node.erase("axes");
  up.move_list("axes", 1);
}

void upgrade_batch_norm(Upgrade& up) {
  if (up.node.outputs.size() > 1) up.refuse("in training mode");
  // Some writers say so and still give one scale per channel.
  if (up.node.integer("spatial", 1) == 0 && up.facts(1).rank != 1) up.refuse("with statistics for each position");
  up.node.erase("spatial");
  up.node.erase("is_test");
}

void upgrade_clip(Upgrade& up) {
  up.move_number("min", 1);
  up.move_number("max", 2);
}

void upgrade_concat(Upgrade& up) { up.node.set("axis", up.node.integer("axis", 1)); }

void upgrade_dropout(Upgrade& up) {
  Node& node = up.node;
  if (up.opset < 7 && node.integer("is_test", 0) == 0) up.refuse("in training mode");
  node.erase("is_test");
  node.erase("ratio");  // without a training mode it has no effect
  if (up.opset >= 10 || node.outputs.size() != 2) return;
  // The mask had the type of the data.
  const ValueId one = up.number_like(1, node.input(0));
  up.before("Expand", {one, up.before("Shape", {node.input(0)})});
  up.nodes.back().outputs = {node.outputs[1]};
  node.outputs.pop_back();
}

void upgrade_grid_sample(Upgrade& up) {
  const std::string mode{up.node.text("mode", "")};
  if (!mode.starts_with("bi")) return;
  up.node.set("mode", mode.substr(2));
  up.model.opset = std::max<std::int64_t>(up.model.opset, 20);
}

/// Its scale and bias had an entry for each group, and now have one for each channel.
void upgrade_group_norm(Upgrade& up) {
  const Attributes second_axis{{"start", std::int64_t{1}}, {"end", std::int64_t{2}}};
  const ValueId channels = up.before("Shape", {up.node.input(0)}, second_axis);
  const ValueId per_group = up.before("Div", {channels, up.list({up.node.integer("num_groups")})});
  for (const std::size_t input : {1U, 2U}) {
    const ValueId column = up.before("Unsqueeze", {up.node.input(input), up.list({1})});
    up.set_input(input, up.before("Reshape", {up.before("Expand", {column, per_group}), up.list({-1})}));
  }
  up.model.opset = std::max<std::int64_t>(up.model.opset, 21);
}

void upgrade_pad(Upgrade& up) {
  up.move_list("pads", 1);
  if (up.node.real("value", 0) == 0) up.node.erase("value");
  up.move_number("value", 2);
}

void spell_as_resize(Upgrade& up) {
  const ValueId scales = up.node.input(1);
  up.set_input(1, no_value);
  up.set_input(2, scales);
  up.node.set("coordinate_transformation_mode", "asymmetric");
  if (up.node.text("mode", "nearest") == "nearest") up.node.set("nearest_mode", "floor");
}

void upgrade_upsample(Upgrade& up) {
  if (up.opset < 7) up.refuse("at all");
  const AttributeValue* scales = up.node.find("scales");
  if (const auto* reals = std::get_if<std::vector<double>>(scales)) {
    up.set_input(1, up.model.add_literal(tensor(*reals).to(DType::f32)));
    up.node.erase("scales");
  }
  up.become("Resize");
  spell_as_resize(up);
}

/// Its nearest neighbour is the one before where an axis grows, and the one after where it shrinks.
void upgrade_first_resize(Upgrade& up) {
  const Tensor fixed = up.fixed(1);
  const bool only_grows = fixed.defined() && std::ranges::all_of(fixed.to_vector(), [](float s) { return s >= 1; });
  spell_as_resize(up);
  if (only_grows || up.node.find("nearest_mode") == nullptr) return;
  const ValueId scales = up.node.input(2);
  const ValueId one = up.model.add_literal(ones({}));
  up.set_input(0,
               up.before("Resize", {up.node.input(0), no_value, up.before("Min", {scales, one})}, up.node.attributes));
  up.nodes.back().set("nearest_mode", "ceil");
  up.set_input(2, up.before("Max", {scales, one}));
}

void upgrade_resize(Upgrade& up) {
  Node& node = up.node;
  // Inputs could not be left out, so they were empty.
  for (const std::size_t input : {1U, 2U}) {
    if (const Tensor fixed = up.fixed(input); fixed.defined() && fixed.numel() == 0) node.inputs[input] = no_value;
  }
  if (node.text("coordinate_transformation_mode", "") == "tf_half_pixel_for_nn" &&
      node.text("mode", "nearest") == "nearest" && node.text("nearest_mode", "") == "floor") {
    node.set("coordinate_transformation_mode", "half_pixel");
    node.set("nearest_mode", "round_prefer_ceil");
  }
}

void upgrade_selu(Upgrade& up) {
  up.node.set("alpha", up.node.real("alpha", 1.6732));
  up.node.set("gamma", up.node.real("gamma", 1.0507));
}

void upgrade_slice(Upgrade& up) {
  up.move_list("starts", 1);
  up.move_list("ends", 2);
  up.move_list("axes", 3);
}

/// It took all axes from `axis` on as one.
void upgrade_softmax(Upgrade& up) {
  Node& node = up.node;
  const std::int64_t axis = node.integer("axis", 1);
  node.set("axis", std::int64_t{-1});
  if (axis == -1 || (axis >= 0 && axis < max_rank && up.facts(0).rank == axis + 1) || node.inputs.size() != 1) return;
  const ValueId rows = up.before("Flatten", node.inputs, {{"axis", axis}});
  node.inputs = {up.before(node.op, {rows}, node.attributes), up.before("Shape", node.inputs)};
  node.attributes = {{"allowzero", std::int64_t{1}}};
  up.become("Reshape");
}

void upgrade_split(Upgrade& up) {
  if (up.opset < 13) up.move_list("split", 1);
  if (up.node.input(1) == no_value) up.node.set("num_outputs", std::int64_t{std::ssize(up.node.outputs)});
}

void upgrade_top_k(Upgrade& up) {
  up.set_input(1, up.list({up.node.integer("k")}));
  up.node.erase("k");
}

struct Change {
  std::string_view op;
  std::int64_t since;  ///< The first opset that has no need of it.
  void (*apply)(Upgrade& up);
};

constexpr std::int64_t withdrawn = std::numeric_limits<std::int64_t>::max();

// All other changes to an operator that we have only added types, or attributes whose defaults keep the old meaning.
constexpr auto changes = std::to_array<Change>({
    {"Add", 7, upgrade_broadcast},
    {"And", 7, upgrade_broadcast},
    {"BatchNormalization", 14, upgrade_batch_norm},
    {"Clip", 11, upgrade_clip},
    {"Concat", 4, upgrade_concat},
    {"Div", 7, upgrade_broadcast},
    {"Dropout", 12, upgrade_dropout},
    {"Equal", 7, upgrade_broadcast},
    {"Gemm", 7, upgrade_broadcast},
    {"Greater", 7, upgrade_broadcast},
    {"GridSample", 20, upgrade_grid_sample},
    {"GroupNormalization", 21, upgrade_group_norm},
    {"Hardmax", 13, upgrade_softmax},
    {"Less", 7, upgrade_broadcast},
    {"LogSoftmax", 13, upgrade_softmax},
    {"Mul", 7, upgrade_broadcast},
    {"Or", 7, upgrade_broadcast},
    {"PRelu", 7, upgrade_prelu},
    {"Pad", 11, upgrade_pad},
    {"Pow", 7, upgrade_broadcast},
    {"ReduceL1", 18, upgrade_axes},
    {"ReduceL2", 18, upgrade_axes},
    {"ReduceLogSum", 18, upgrade_axes},
    {"ReduceLogSumExp", 18, upgrade_axes},
    {"ReduceMax", 18, upgrade_axes},
    {"ReduceMean", 18, upgrade_axes},
    {"ReduceMin", 18, upgrade_axes},
    {"ReduceProd", 18, upgrade_axes},
    {"ReduceSum", 13, upgrade_axes},
    {"ReduceSumSquare", 18, upgrade_axes},
    {"Reshape", 5, [](Upgrade& up) { up.move_list("shape", 1); }},
    {"Resize", 11, upgrade_first_resize},
    {"Resize", 18, upgrade_resize},
    {"Scatter", withdrawn, [](Upgrade& up) { up.become("ScatterElements"); }},
    {"Selu", 6, upgrade_selu},
    {"Slice", 10, upgrade_slice},
    {"Softmax", 13, upgrade_softmax},
    {"Split", 18, upgrade_split},
    {"Squeeze", 13, upgrade_axes},
    {"Sub", 7, upgrade_broadcast},
    {"TopK", 10, upgrade_top_k},
    {"Unsqueeze", 13, upgrade_axes},
    {"Upsample", withdrawn, upgrade_upsample},
    {"Xor", 7, upgrade_broadcast},
});

void drop_trailing_gaps(std::vector<ValueId>& ids) {
  while (!ids.empty() && ids.back() == no_value) ids.pop_back();
}

}  // namespace

void round_down_resized_lengths(Node& node, Model& model, Inference& inference, std::vector<Node>& nodes) {
  const auto* transform = std::get_if<std::string>(node.find("coordinate_transformation_mode"));
  if (transform == nullptr || *transform != "align_corners" || node.find("axes") != nullptr) return;
  if (node.input(2) == no_value || node.input(3) != no_value) return;
  Upgrade up{.node = node, .opset = base_opset, .model = model, .inference = inference, .nodes = nodes};
  if (const Tensor fixed = up.fixed(2);
      fixed.defined() && std::ranges::all_of(fixed.to_vector(), [](float s) { return s == std::floor(s); })) {
    return;
  }
  const ValueId lengths = up.before("Cast", {up.before("Shape", {node.input(0)})}, {{"to", onnx_code(DType::f32)}});
  up.set_input(3, up.before("Cast", {up.before("Mul", {lengths, node.input(2)})}, {{"to", onnx_code(DType::i64)}}));
  up.set_input(2, no_value);
}

void append_upgraded(Node node, std::int64_t opset, Model& model, Inference& inference, std::vector<Node>& nodes) {
  // For these two the number of outputs has a meaning.
  if (node.op != "Split" && node.op != "If") drop_trailing_gaps(node.outputs);
  if (opset < 6) node.erase("consumed_inputs");
  const auto* change =
      std::ranges::find_if(changes, [&](const Change& entry) { return opset < entry.since && entry.op == node.op; });
  if (change != changes.end() && node.refusal.empty()) {
    Upgrade up{.node = node, .opset = opset, .model = model, .inference = inference, .nodes = nodes};
    try {
      change->apply(up);
    } catch (const ArgumentError& error) {
      node.refusal = detail::format("is malformed: {}", error.what());
    }
  }
  drop_trailing_gaps(node.inputs);
  inference.follow(node);
  nodes.push_back(std::move(node));
}

}  // namespace renshu::graph::onnx
