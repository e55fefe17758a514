#include "graph/tensorflow/translator.hpp"

#include <algorithm>

#include "graph/readers.hpp"
#include "graph/tensorflow/rules.hpp"
#include "graph/tensorflow/weight_names.hpp"
#include "graph/tensorflow/words.hpp"
#include "io/readable_text.hpp"

namespace renshu::graph {
namespace tensorflow {
namespace {

constexpr std::size_t deepest_call = 32;

/// These attributes only repeat what the inputs show.
constexpr std::string_view input_descriptions =
    "N T TI Ta Taxis Tb Tblock_shape Tcond Tcrops Tdim Tidx Tin Tindex Tindices Tk Tlen Tmultiples Tpaddings Tparams "
    "Tperm Tshape U Index";

/// Though nothing reads such a node, it is not what the graph is for.
bool is_never_an_output(std::string_view op) {
  constexpr std::string_view sources = "Const Placeholder PlaceholderV2 PlaceholderWithDefault Switch";
  constexpr std::string_view chores =
      "IsVariableInitialized MergeV2Checkpoints PrintV2 ReadVariableOp VarHandleOp VarIsInitializedOp Variable "
      "VariableV2";
  for (std::string_view starts = "Apply Assign Initialize ResourceApply Restore Save"; !starts.empty();) {
    if (op.starts_with(take_word(starts))) return true;
  }
  return has_word(sources, op) || has_word(chores, op) || op.find("Summary") != std::string_view::npos;
}

void check_against(const Rule& rule, const Step& step) {
  if (rule.inputs != any_inputs && step.inputs.size() != rule.inputs) {
    refuse("takes {} input{}, not {}", rule.inputs, rule.inputs == 1 ? "" : "s", step.inputs.size());
  }
  for (const auto& [name, value] : step.def.attributes) {
    if (name.starts_with('_') || has_word(input_descriptions, name) || has_word(rule.attributes, name)) continue;
    refuse("is not supported with the attribute '{}'", detail::readable(name, 100));
  }
}

}  // namespace

Translator::Translator(const GraphDef& file, std::size_t file_size, const Example& constants)
    : file_(file), constants_(constants), graph_(file_size) {}

Model Translator::translate() && {
  const std::vector<Outcome> outcomes = walk(file_.main, {}, "");
  Model& model = graph_.model();
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    const NodeDef& node = file_.main.nodes[i];
    if (node.is_needed || outcomes[i].is_dead || is_never_an_output(node.op)) continue;
    // Each cond leaves such marks of its branches, and each saver a copy of its file's name.
    const bool is_mark = node.op == "Identity" && !node.inputs.empty() &&
                         (file_.main.nodes[node.inputs[0].node].op == "Switch" || node.name.ends_with("/pred_id"));
    const bool is_saver = node.name.starts_with("save") && node.op == "Identity" && !node.controls.empty();
    if (is_mark || is_saver) continue;
    model.outputs.insert(model.outputs.end(), outcomes[i].outputs.begin(), outcomes[i].outputs.end());
  }
  name_frozen_weights(graph_);
  model.format = "TensorFlow GraphDef";
  return std::move(model);
}

Outcome Translator::call(std::string_view function, const std::vector<ValueId>& arguments, const std::string& prefix) {
  const auto found = file_.functions.find(function);
  if (found == file_.functions.end()) refuse("calls '{}', which the file lacks", detail::readable(function, 200));
  const Body& body = found->second;
  if (body.arguments != arguments.size()) {
    refuse("gives {} arguments to a function that takes {}", arguments.size(), body.arguments);
  }
  if (++depth_ > deepest_call) {
    detail::fail<InputError>("the graph's functions call each other more than {} deep, or in a cycle", deepest_call);
  }
  const std::vector<Outcome> outcomes = walk(body, arguments, prefix.size() < longest_name ? prefix : "");
  --depth_;
  Outcome result;
  edges_ += body.controls.size() + body.results.size();
  for (const std::size_t node : body.controls) result.checks = all_checks(result.checks, outcomes[node].checks);
  for (const Port& port : body.results) {
    const ValueId value = read(body, outcomes, port);
    result.outputs.push_back(result.checks == no_value ? value : graph_.checked(value, result.checks, ""));
  }
  return result;
}

std::vector<Outcome> Translator::walk(const Body& body, const std::vector<ValueId>& arguments,
                                      const std::string& prefix) {
  std::vector<Outcome> outcomes(body.nodes.size());
  for (const std::size_t place : body.order) {
    const NodeDef& node = body.nodes[place];
    edges_ += node.inputs.size() + node.controls.size();
    if (steps_.size() == most_nodes || edges_ > most_edges) {
      detail::fail<InputError>("with its functions written out, the graph has more than {} nodes or {} edges",
                               detail::with_commas(most_nodes), detail::with_commas(most_edges));
    }
    Step& step = steps_.emplace_back(Step{.translator = *this, .def = node, .name = prefix + std::string{node.name}});
    if (place < body.arguments) {
      outcomes[place].outputs = {arguments[place]};
      continue;
    }
    const std::size_t first_node = graph_.model().nodes.size();
    outcomes[place] = visit(body, outcomes, step);
    // Helpers too, since an error in a run names its node.
    for (Node& made : std::span{graph_.model().nodes}.subspan(first_node)) {
      if (!made.name.empty()) continue;
      made.name = step.name;
      made.origin = node.op;
    }
  }
  return outcomes;
}

ValueId Translator::read(const Body& body, const std::vector<Outcome>& outcomes, Port port) {
  const std::vector<ValueId>& outputs = outcomes[port.node].outputs;
  if (port.output < outputs.size()) return outputs[port.output];
  const NodeDef& node = body.nodes[port.node];
  return graph_.source({.info = {.name = detail::format("{}:{}", node.name, port.output)},
                        .refusal = detail::format("is an output of {} that is not supported", node.op)});
}

Outcome Translator::visit(const Body& body, const std::vector<Outcome>& outcomes, Step& step) {
  const NodeDef& node = step.def;
  bool waits_in_vain = false;
  for (const std::size_t control : node.controls) {
    waits_in_vain |= outcomes[control].is_dead;
    step.checks = all_checks(step.checks, outcomes[control].checks);
  }
  bool is_in_loop = false;
  ValueId passed_on = no_value;
  for (const Port& input : node.inputs) {
    const Outcome& source = outcomes[input.node];
    if (closes_loop(body.nodes[input.node].op)) {
      is_in_loop = true;
      continue;
    }
    step.inputs.push_back(read(body, outcomes, input));
    // A constant leaves its checks to its readers, and a copy may be made only to be waited for.
    if (body.nodes[input.node].op == "Const") {
      step.checks = all_checks(step.checks, source.checks);
    } else if (step.is("Identity") || step.is("Merge")) {
      passed_on = all_checks(passed_on, source.checks);
    }
  }

  const auto dead_inputs = std::ranges::count_if(step.inputs, [&](ValueId id) { return is_dead(id); });
  const ValueId first_new = graph_.model().values.size();
  Outcome outcome;
  outcome.is_dead = step.is("Merge") ? dead_inputs == std::ssize(step.inputs) : waits_in_vain || dead_inputs > 0;
  if (outcome.is_dead) {
    outcome.outputs = refused(step, "lies on a branch that is not taken", {});
    dead_.insert(outcome.outputs.begin(), outcome.outputs.end());
  } else {
    outcome.outputs = is_in_loop ? refused(step, std::string{refusal_of_op("While")}, step.inputs) : follow_rule(step);
    outcome.checks = all_checks(step.checks, passed_on);
  }
  name_outputs(step, outcome.outputs, first_new);
  return outcome;
}

void Translator::apply_checks(Step& step) {
  if (step.checks == no_value || step.inputs.empty() || step.is("Assert")) return;
  const auto varies = [&](ValueId id) { return graph_.fixity(id) == Fixity::varying && !is_dead(id); };
  const auto varying = std::ranges::find_if(step.inputs, varies);
  ValueId& input = varying == step.inputs.end() ? step.inputs[0] : *varying;
  if (is_dead(input)) return;
  const ValueId unchecked = original(input);
  input = graph_.checked(input, step.checks, "");
  originals_[input] = unchecked;
}

std::vector<ValueId> Translator::follow_rule(Step& step) {
  const Rule* rule = find_rule(step.def.op);
  if (rule == nullptr) return refused(step, std::string{refusal_of_op(step.def.op)}, step.inputs);
  try {
    check_against(*rule, step);
    apply_checks(step);
    const ValueId first = rule->translate(graph_, step);
    if (first == no_value) return {};
    std::vector<ValueId> outputs = step.later_outputs;
    outputs.insert(outputs.begin(), first);
    return outputs;
  } catch (const Refusal& refusal) {
    return refused(step, refusal.what(), step.inputs);
  } catch (const ArgumentError& error) {
    return refused(step, detail::format("is malformed: {}", error.what()), step.inputs);
  }
}

std::vector<ValueId> Translator::refused(const Step& step, std::string refusal, std::vector<ValueId> inputs) {
  const std::size_t count = std::max<std::size_t>(step.def.outputs_read, step.is("Switch") ? 2 : 1);
  return graph_.add_with_outputs(
      {.op = std::string{step.def.op}, .inputs = std::move(inputs), .refusal = std::move(refusal)}, count);
}

void Translator::name_outputs(const Step& step, std::vector<ValueId>& outputs, ValueId first_new) {
  Model& model = graph_.model();
  const bool is_refused = !outputs.empty() && !model.nodes.empty() && !model.nodes.back().refusal.empty() &&
                          model.nodes.back().outputs == outputs;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    ValueId& id = outputs[i];
    if (id < first_new || !model.values[id].info.name.empty()) id = graph_.add("Identity", {id});
    ValueInfo& info = model.values[id].info;
    info.name = i == 0 ? step.name : detail::format("{}:{}", step.name, i);
    if (step.is("Switch") || (i == 0 && !is_refused)) makers_[id] = &step;
    if (step.is("Const") && is_refused) texts_[id] = &step;
    if (step.is("Identity") && !is_refused) originals_[id] = original(step.inputs[0]);
    const Tensor chosen = fixed_by_user(info.name);
    if (!chosen.defined()) continue;
    graph_.fix(id, chosen.to(info.dtype.value_or(chosen.dtype())));
    makers_.erase(id);
    originals_.erase(id);
  }
}

const Step* Translator::maker(ValueId id) const {
  const auto found = makers_.find(id);
  return found == makers_.end() ? nullptr : found->second;
}

const Step* Translator::text_constant(ValueId id) const {
  const auto found = texts_.find(original(id));
  return found == texts_.end() ? nullptr : found->second;
}

ValueId Translator::original(ValueId id) const {
  const auto found = originals_.find(id);
  return found == originals_.end() ? id : found->second;
}

Tensor Translator::fixed_by_user(const std::string& name) const {
  for (const renshu::Field& field : constants_.fields()) {
    if (field.name == name || field.name == name + ":0") return field.value.detach().to(Device::cpu());
  }
  return {};
}

ValueId Translator::dead_value() {
  return *dead_.insert(graph_.source({.refusal = "lies on a branch that is not taken"})).first;
}

ValueId Translator::all_checks(ValueId first, ValueId second) {
  if (first == no_value || first == second) return second;
  return second == no_value ? first : graph_.add("And", {first, second});
}

}  // namespace tensorflow

Model read_graph_def(std::string_view bytes, const Example& constants) {
  const tensorflow::GraphDef file = tensorflow::parse_graph_def(bytes);
  return tensorflow::Translator{file, bytes.size(), constants}.translate();
}

}  // namespace renshu::graph
