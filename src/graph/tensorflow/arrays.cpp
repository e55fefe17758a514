// Shapes, and the ops that make, join, split and pad tensors.

#include <array>
#include <limits>

#include "graph/tensorflow/rules.hpp"
#include "graph/tensorflow/terms.hpp"
#include "io/readable_text.hpp"

namespace renshu::graph::tensorflow {
namespace {

ValueId first_of(Step& step, const std::vector<ValueId>& outputs) {
  step.later_outputs.assign(outputs.begin() + 1, outputs.end());
  return outputs[0];
}

std::size_t output_count(const Step& step, std::string_view attribute) {
  const std::int64_t count = step.integer(attribute);
  if (count < 1 || count > std::int64_t{most_outputs}) refuse("is not supported with {} outputs", count);
  return static_cast<std::size_t>(count);
}

ValueId rank_of(Builder& graph, ValueId x) { return graph.add("Size", {graph.add("Shape", {x})}); }

ValueId translate_shapes(Builder& graph, Step& step) {
  const DType dtype = step.dtype("out_type", DType::i32);
  const auto shape_of = [&](ValueId x) {
    return graph.cast(graph.add(step.is("Size") ? "Size" : "Shape", {x}), dtype);
  };
  for (std::size_t i = 1; i < step.inputs.size(); ++i) step.later_outputs.push_back(shape_of(step[i]));
  return shape_of(step[0]);
}

/// Of a size that is a constant, or a known one of another tensor.
std::int64_t known_size(Translator& translator, const Term& size) {
  if (size.value == no_value) return std::max(size.offset, free_size);
  const Step* maker = translator.maker(size.value);
  const bool is_copied = maker != nullptr && maker->is("Shape") && size.offset == 0 && size.place.size() == 1;
  return is_copied && size.place[0] < max_rank ? translator.graph().size((*maker)[0], static_cast<int>(size.place[0]))
                                               : free_size;
}

ValueId translate_reshape(Builder& graph, Step& step) {
  const ValueId result = graph.reshape(step[0], graph.as_list(step[1]));
  if (const std::int64_t rank = graph.size(step[1], 0); rank != free_size) {
    Shape known;
    for (std::int64_t axis = 0; axis < rank; ++axis) {
      known.push_back(known_size(step.translator, term_of(step.translator, step[1], {axis})));
    }
    graph.note_shape(result, known);
  }
  return result;
}

ValueId translate_squeeze(Builder& graph, Step& step) {
  const Integers axes = step.integers("squeeze_dims");
  return axes.empty() ? graph.add("Squeeze", {step[0]}) : graph.add("Squeeze", {step[0], graph.list(axes)});
}

ValueId translate_transpose(Builder& graph, Step& step) {
  Integers order = step.constant_list(1, "permutation");
  const std::int64_t rank = std::ssize(order);
  for (std::int64_t& axis : order) {
    if (axis < -rank || axis >= rank) refuse("has {} in a permutation of {} axes", axis, rank);
    if (axis < 0) axis += rank;
  }
  return order.empty() ? step[0] : graph.transpose(step[0], std::move(order));
}

ValueId translate_concat(Builder& graph, Step& step) {
  if (step.inputs.size() < 2) refuse("has nothing to join");
  const std::size_t place = step.is("Concat") ? 0 : step.inputs.size() - 1;
  std::vector<ValueId> parts = step.inputs;
  parts.erase(parts.begin() + static_cast<std::ptrdiff_t>(place));
  return graph.add("Concat", std::move(parts), {{"axis", step.constant_integer(place, "axis")}});
}

ValueId translate_pack(Builder& graph, Step& step) {
  if (step.inputs.empty()) refuse("has nothing to join");
  const std::int64_t axis = step.integer("axis", 0);
  const ValueId axes = graph.list({axis});
  std::vector<ValueId> parts = step.inputs;
  for (ValueId& part : parts) part = graph.add("Unsqueeze", {part, axes});
  const ValueId packed = graph.add("Concat", parts, {{"axis", axis}});
  // One part of known rank tells the length of a list of sizes.
  for (const ValueId part : step.inputs) {
    if (graph.rank(part) == 0) graph.note_shape(packed, {std::ssize(parts)});
  }
  return packed;
}

ValueId translate_unpack(Builder& graph, Step& step) {
  const std::int64_t axis = step.integer("axis", 0);
  const std::size_t count = output_count(step, "num");
  const ValueId ones = graph.list(Integers(count, 1));
  std::vector<ValueId> parts =
      graph.add_with_outputs({.op = "Split", .inputs = {step[0], ones}, .attributes = {{"axis", axis}}}, count);
  const ValueId axes = graph.list({axis});
  for (ValueId& part : parts) part = graph.add("Squeeze", {part, axes});
  return first_of(step, parts);
}

ValueId translate_split(Builder& graph, Step& step) {
  const bool is_even = step.is("Split");
  const std::int64_t axis = step.constant_integer(is_even ? 0 : 2, "axis");
  const std::size_t count = output_count(step, "num_split");
  const ValueId x = step[is_even ? 1 : 0];
  const ValueId length = graph.pick(graph.add("Shape", {x}), {axis});
  ValueId sizes = no_value;
  if (is_even) {
    sizes = graph.add("Div", {length, graph.list(Integers(count, static_cast<std::int64_t>(count)))});
  } else {
    // One size may be -1, for the rest.
    const ValueId given = graph.as_list(step[1]);
    const ValueId missing = graph.add("Sub", {length, graph.add("ReduceSum", {given})});
    sizes =
        graph.add("Where", {graph.add("Less", {given, graph.number(0)}), graph.add("Add", {given, missing}), given});
  }
  const auto parts =
      graph.add_with_outputs({.op = "Split", .inputs = {x, sizes}, .attributes = {{"axis", axis}}}, count);
  std::optional<Shape> shape = graph.shape(x);
  if (is_even && shape && axis >= -shape->rank() && axis < shape->rank()) {
    std::int64_t& size = (*shape)[static_cast<int>(axis)];
    size = size == free_size ? free_size : size / static_cast<std::int64_t>(count);
    for (const ValueId part : parts) graph.note_shape(part, *shape);
  }
  return first_of(step, parts);
}

ValueId translate_filled_like(Builder& graph, Step& step) {
  return graph.add("Expand", {graph.number(step.is("OnesLike") ? 1 : 0, step.dtype()), graph.add("Shape", {step[0]})});
}

ValueId translate_pad(Builder& graph, Step& step) {
  std::vector<ValueId> inputs = step.inputs;
  inputs[1] = onnx_pads(graph, inputs[1]);
  return graph.add("Pad", std::move(inputs));
}

/// A mirror that repeats the edge, which ONNX lacks.
ValueId padded_symmetrically(Builder& graph, ValueId x, const Integers& paddings) {
  for (std::size_t i = 0; i + 1 < paddings.size(); i += 2) {
    const auto axis = static_cast<std::int64_t>(i / 2);
    const std::int64_t before = paddings[i];
    const std::int64_t after = paddings[i + 1];
    if (before < 0 || after < 0) refuse("has a negative padding");
    const auto backwards = [&](std::int64_t start, std::int64_t end) {
      return graph.add("Slice", {x, graph.list({start}), graph.list({end}), graph.list({axis}), graph.list({-1})});
    };
    std::vector<ValueId> parts{x};
    if (before > 0) parts.insert(parts.begin(), backwards(before - 1, std::numeric_limits<std::int64_t>::min()));
    if (after > 0) parts.push_back(backwards(-1, -after - 1));
    if (parts.size() > 1) x = graph.add("Concat", std::move(parts), {{"axis", axis}});
  }
  return x;
}

ValueId translate_mirror_pad(Builder& graph, Step& step) {
  const std::string_view mode = step.text("mode");
  if (mode == "REFLECT") return graph.add("Pad", {step[0], onnx_pads(graph, step[1])}, {{"mode", "reflect"}});
  if (mode != "SYMMETRIC") refuse("is not supported in the mode {}", detail::readable(mode, 20));
  return padded_symmetrically(graph, step[0], step.constant_list(1, "paddings"));
}

/// For the ops whose second input is a list that ONNX wants as i64.
ValueId with_list(Builder& graph, const Step& step, std::string op) {
  return graph.add(std::move(op), {step[0], graph.as_list(step[1])});
}

constexpr std::array array_rule_table{
    Rule{"BroadcastTo", [](Builder& graph, Step& step) { return with_list(graph, step, "Expand"); }, 2},
    Rule{"Concat ConcatV2", translate_concat, any_inputs},
    Rule{"ExpandDims", [](Builder& graph, Step& step) { return with_list(graph, step, "Unsqueeze"); }, 2},
    Rule{"Fill", [](Builder& graph, Step& step) { return graph.add("Expand", {step[1], graph.as_list(step[0])}); }, 2,
         "index_type"},
    Rule{"MirrorPad", translate_mirror_pad, 2, "mode"},
    Rule{"OnesLike ZerosLike", translate_filled_like},
    Rule{"Pack", translate_pack, any_inputs, "axis"},
    Rule{"Pad", translate_pad, 2},
    Rule{"PadV2", translate_pad, 3},
    Rule{"Range", [](Builder& graph, Step& step) { return graph.add("Range", step.inputs); }, 3},
    Rule{"Rank", [](Builder& graph, Step& step) { return graph.cast(rank_of(graph, step[0]), DType::i32); }},
    Rule{"Reshape", translate_reshape, 2},
    Rule{"Shape Size", translate_shapes, 1, "out_type"},
    Rule{"ShapeN", translate_shapes, any_inputs, "out_type"},
    Rule{"Split", translate_split, 2, "num_split"},
    Rule{"SplitV", translate_split, 3, "num_split"},
    Rule{"Squeeze", translate_squeeze, 1, "squeeze_dims"},
    Rule{"Tile", [](Builder& graph, Step& step) { return with_list(graph, step, "Tile"); }, 2},
    Rule{"Transpose", translate_transpose, 2},
    Rule{"Unpack", translate_unpack, 1, "axis num"},
};

}  // namespace

ValueId padded_with_ones(Builder& graph, ValueId leading, ValueId x) {
  const ValueId missing =
      graph.add("Sub", {graph.add("Shape", {graph.add("Shape", {x})}), graph.add("Shape", {leading})});
  return graph.join({leading, graph.add("Expand", {graph.number(1), missing})});
}

ValueId onnx_pads(Builder& graph, ValueId paddings) { return graph.as_list(graph.transpose(paddings, {1, 0})); }

std::span<const Rule> array_rules() { return array_rule_table; }

}  // namespace renshu::graph::tensorflow
