// Where values come from, and which nodes run: placeholders, branches, calls and assertions.

#include <algorithm>
#include <array>
#include <iterator>
#include <set>

#include "graph/tensorflow/rules.hpp"
#include "graph/tensorflow/translator.hpp"
#include "io/readable_text.hpp"

namespace renshu::graph::tensorflow {
namespace {

/// Up to this version of the format, a placeholder without axes is one of any shape.
constexpr std::int64_t last_without_scalar_placeholders = 21;
/// How far back a condition is followed, for the sake of a message or of a pattern.
constexpr int longest_trail = 16;
constexpr Field tensor_proto_strings{8};

ValueId translate_const(Builder& graph, Step& step) {
  Tensor value = parse_tensor(step.tensor("value"), [&](double bytes) { graph.reserve(bytes); });
  const Role role = is_floating(value.dtype()) && value.rank() > 0 ? Role::variable : Role::literal;
  return graph.source({.stored = std::move(value), .role = role});
}

ValueId declared(Builder& graph, const Step& step, const std::optional<Shape>& shape, Value value) {
  value.info.dtype = step.dtype("dtype");
  if (shape) {
    std::vector<Dimension>& axes = value.info.shape.emplace();
    for (const std::int64_t size : *shape) axes.push_back(size == free_size ? Dimension{} : Dimension{size});
  }
  const ValueId id = graph.source(std::move(value));
  if (shape) graph.note_shape(id, *shape);
  return id;
}

ValueId translate_placeholder(Builder& graph, Step& step) {
  std::optional<Shape> shape = step.shape("shape");
  const bool is_old = step.is("Placeholder") && step.translator.file().producer <= last_without_scalar_placeholders;
  if (is_old && shape && shape->empty()) shape.reset();
  const ValueId id = declared(graph, step, shape, {});
  // Freezing leaves these behind.
  if (!step.name.starts_with("unused_control_flow_input")) graph.model().inputs.push_back(id);
  return id;
}

ValueId translate_default(Builder& graph, Step& step) {
  if (step.translator.fixed_by_user(step.name).defined()) return translate_placeholder(graph, step);
  // Any computed value can be fed.
  if (graph.fixity(step[0]) != Fixity::fixed) return step[0];
  return declared(graph, step, step.shape("shape"), {.stored = graph.constant(step[0]), .is_default = true});
}

/// Nothing if it is only known in a run.
std::optional<bool> decided(Builder& graph, ValueId condition) {
  const Tensor value = graph.constant(condition);
  if (!value.defined()) return {};
  if (value.numel() != 1) refuse("needs one element as its condition");
  return value.item<bool>();
}

[[noreturn]] void refuse_open_switch(const Builder& graph, const Step& step) {
  const Step* maker = step.translator.maker(step[1]);
  for (int i = 0; i < longest_trail && maker && !maker->inputs.empty(); ++i) {
    maker = step.translator.maker(maker->inputs[0]);
  }
  if (maker != nullptr && maker->is("Placeholder") && graph.rank(step[1]).value_or(0) == 0 &&
      maker->dtype("dtype") == DType::boolean) {
    refuse("needs a constant condition; fix '{}' as a constant when loading", detail::readable(maker->name, 200));
  }
  refuse("needs a constant condition; TensorFlow 2 writes an If instead when frozen with lower_control_flow=False");
}

ValueId translate_switch(Builder& graph, Step& step) {
  const std::optional<bool> condition = decided(graph, step[1]);
  if (!condition) refuse_open_switch(graph, step);
  const ValueId not_taken = step.translator.dead_value();
  step.later_outputs = {*condition ? step[0] : not_taken};
  return *condition ? not_taken : step[0];
}

ValueId translate_merge(Builder& graph, Step& step) {
  const auto is_live = [&](ValueId id) { return !step.translator.is_dead(id); };
  if (std::ranges::count_if(step.inputs, is_live) != 1) refuse("needs its Switch to have a constant condition");
  const auto live = std::ranges::find_if(step.inputs, is_live);
  if (step.def.outputs_read > 1) step.later_outputs = {graph.number(live - step.inputs.begin(), DType::i32)};
  return *live;
}

/// An Assert may be guarded by a branch on its own condition, only so that its data is not copied in vain.
ValueId unguarded(const Translator& translator, ValueId condition) {
  const auto plain = [&](ValueId id) {
    const Step* maker = translator.maker(translator.original(id));
    return translator.original(maker && maker->is("Squeeze") ? maker->inputs[0] : id);
  };
  const Step* guard = translator.maker(translator.original(condition));
  const bool is_guard = guard != nullptr && guard->is("Switch") && guard->inputs.size() == 2;
  return is_guard && plain(guard->inputs[0]) == plain(guard->inputs[1]) ? guard->inputs[0] : condition;
}

/// The texts among an Assert's data.
std::string assertion_message(const Step& step) {
  std::vector<std::string> texts;
  for (const ValueId data : std::span{step.inputs}.subspan(1)) {
    const Step* text = step.translator.text_constant(data);
    if (text == nullptr || texts.size() == longest_trail) continue;
    const std::string_view words = text->tensor("value").text(tensor_proto_strings);
    // What ends so would be followed by a tensor.
    if (!words.empty() && !words.ends_with("= ")) texts.push_back(detail::readable(words, 300));
  }
  return texts.empty() ? "its condition is false" : detail::join(texts, " ");
}

ValueId translate_assert(Builder& graph, Step& step) {
  const ValueId condition = unguarded(step.translator, step[0]);
  if (graph.fixity(condition) == Fixity::fixed && decided(graph, condition) == true) return no_value;
  const ValueId earlier = step.checks == no_value ? graph.number(true, DType::boolean) : step.checks;
  step.checks = graph.checked(earlier, condition, assertion_message(step));
  return no_value;
}

ValueId results_of(Step& step, const Outcome& call) {
  step.checks = step.translator.all_checks(step.checks, call.checks);
  if (call.outputs.empty()) return no_value;
  step.later_outputs.assign(call.outputs.begin() + 1, call.outputs.end());
  return call.outputs[0];
}

ValueId translate_call(Builder& /*graph*/, Step& step) {
  return results_of(step, step.translator.call(step.function("f"), step.inputs, step.name + "/"));
}

/// Its last output is the flag of its checks.
Block branch_block(Builder& graph, const Step& step, const std::string& side, const std::vector<ValueId>& arguments,
                   bool& has_checks) {
  std::vector<Node>& nodes = graph.model().nodes;
  const auto first = std::ssize(nodes);
  Outcome call = step.translator.call(step.function(side + "_branch"), arguments, step.name + "/" + side + "/");
  has_checks |= call.checks != no_value;
  call.outputs.push_back(call.checks == no_value ? graph.number(true, DType::boolean) : call.checks);
  Block block;
  for (const ValueId output : call.outputs) block.outputs.push_back(graph.add("Identity", {output}));

  // The outputs of a refused node that nothing needs, such as the text of an Assert, must not stay.
  std::set<ValueId> needed{block.outputs.begin(), block.outputs.end()};
  for (; std::ssize(nodes) > first; nodes.pop_back()) {
    if (std::ranges::none_of(nodes.back().outputs, [&](ValueId id) { return needed.contains(id); })) continue;
    needed.insert(nodes.back().inputs.begin(), nodes.back().inputs.end());
    block.nodes.push_back(std::move(nodes.back()));
  }
  std::ranges::reverse(block.nodes);
  return block;
}

void add_outer_reads(Node& choice) {
  std::set<ValueId> seen{no_value, choice.inputs[0]};
  for (const Block& block : choice.blocks) {
    for (const Node& node : block.nodes) {
      std::ranges::copy_if(node.inputs, std::back_inserter(choice.inputs),
                           [&](ValueId id) { return seen.insert(id).second; });
      seen.insert(node.outputs.begin(), node.outputs.end());
    }
  }
}

ValueId translate_if(Builder& graph, Step& step) {
  const ValueId condition = graph.cast(step[0], DType::boolean);
  const std::vector<ValueId> arguments{step.inputs.begin() + 1, step.inputs.end()};
  if (graph.rank(condition).value_or(0) != 0) refuse("needs a condition without axes");
  if (const std::optional<bool> taken = decided(graph, condition)) {
    const std::string side = *taken ? "then" : "else";
    return results_of(step,
                      step.translator.call(step.function(side + "_branch"), arguments, step.name + "/" + side + "/"));
  }
  bool has_checks = false;
  Node choice{.op = "If", .inputs = {condition}};
  for (const char* side : {"then", "else"}) {
    choice.blocks.push_back(branch_block(graph, step, side, arguments, has_checks));
  }
  if (choice.blocks[0].outputs.size() != choice.blocks[1].outputs.size()) refuse("has branches that do not match");
  if (!has_checks) {
    for (Block& block : choice.blocks) block.outputs.pop_back();
  }
  const std::vector<ValueId> like = choice.blocks[0].outputs;
  if (like.empty()) return no_value;
  add_outer_reads(choice);
  Outcome outcome{.outputs = graph.add_with_outputs(std::move(choice), like.size())};
  std::vector<Value>& values = graph.model().values;
  for (std::size_t i = 0; i < like.size(); ++i) values[outcome.outputs[i]].info.dtype = values[like[i]].info.dtype;
  if (has_checks) {
    outcome.checks = outcome.outputs.back();
    outcome.outputs.pop_back();
  }
  return results_of(step, outcome);
}

ValueId translate_copies(Builder& /*graph*/, Step& step) { return results_of(step, {.outputs = step.inputs}); }

ValueId translate_check_numerics(Builder& graph, Step& step) {
  const ValueId is_finite = graph.add("Not", {graph.add("IsNaN", {graph.add("Sub", {step[0], step[0]})})});
  return graph.checked(step[0], is_finite, detail::readable(step.text("message"), 300) + ": a value is not finite");
}

ValueId translate_ensure_shape(Builder& graph, Step& step) {
  const std::optional<Shape> shape = step.shape("shape");
  if (!shape) return step[0];
  const std::string message = detail::format("the shape must be {}", *shape);
  const ValueId actual = graph.add("Shape", {step[0]});
  const ValueId has_rank = graph.add("Equal", {graph.add("Size", {actual}), graph.number(shape->rank())});
  const ValueId wanted = graph.list({shape->begin(), shape->end()});
  const ValueId fits = graph.add("Or", {graph.add("Equal", {graph.checked(actual, has_rank, message), wanted}),
                                        graph.add("Less", {wanted, graph.number(0)})});
  const ValueId result = graph.checked(step[0], fits, message);
  graph.note_shape(result, *shape);
  return result;
}

ValueId translate_copy(Builder& /*graph*/, Step& step) { return step[0]; }

constexpr std::array control_rule_table{
    Rule{"Assert", translate_assert, any_inputs, "summarize"},
    Rule{"CheckNumerics", translate_check_numerics, 1, "message"},
    Rule{"Const", translate_const, 0, "dtype value"},
    Rule{"EnsureShape", translate_ensure_shape, 1, "shape"},
    Rule{"Identity Snapshot StopGradient", translate_copy},
    Rule{"IdentityN", translate_copies, any_inputs},
    Rule{"If StatelessIf", translate_if, any_inputs, "Tout else_branch output_shapes then_branch"},
    Rule{"Merge", translate_merge, any_inputs},
    Rule{"NoOp", [](Builder&, Step&) { return no_value; }, 0},
    Rule{"PartitionedCall StatefulPartitionedCall", translate_call, any_inputs,
         "Tout config config_proto executor_type f"},
    Rule{"Placeholder PlaceholderV2", translate_placeholder, 0, "dtype shape"},
    Rule{"PlaceholderWithDefault", translate_default, 1, "dtype shape"},
    Rule{"Print", translate_copy, any_inputs, "first_n message summarize"},
    Rule{"ReadVariableOp", translate_copy, 1, "dtype"},
    Rule{"Switch", translate_switch, 2},
};

}  // namespace

std::span<const Rule> control_rules() { return control_rule_table; }

}  // namespace renshu::graph::tensorflow
