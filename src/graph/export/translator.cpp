#include "graph/export/translator.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "graph/export/probes.hpp"
#include "graph/export/rules.hpp"

// The walk over the steps, and their settings.
namespace renshu::graph::tracing {
namespace {

const Rule* find_rule(std::string_view op) {
  for (const std::span<const Rule> family : {elementwise_rules(), shape_rules(), image_rules(), layer_rules()}) {
    if (const auto found = std::ranges::find(family, op, &Rule::op); found != family.end()) return &*found;
  }
  return nullptr;
}

/// Gives a node of another model the ids that `ids` has for its values.
void renumber(Node& node, const std::vector<ValueId>& ids) {
  const auto change = [&](std::vector<ValueId>& values) {
    for (ValueId& id : values) id = id == no_value ? id : ids[id];
  };
  change(node.inputs);
  change(node.outputs);
  for (Block& block : node.blocks) {
    for (Node& inner : block.nodes) renumber(inner, ids);
    change(block.outputs);
  }
}

}  // namespace

Translator::Translator(std::span<const Trace> traces) : traces_(traces), entries_(traces[0].slots.size()) {
  for (SlotId id = 0; id < entries_.size(); ++id) {
    const Slot& first = traces[0].slots[id];
    if (first.source == Source::state) entries_[id] = {.is_constant = true, .weight = id};
    if (first.source != Source::leaf) continue;
    entries_[id].is_constant =
        first_that([&](const Trace& trace) { return trace.slots[id].value.id() != first.value.id(); }) == nullptr;
  }
}

Model Translator::translate(std::span<const Trace> traces, const std::vector<ValueInfo>& inputs,
                            const std::vector<std::string>& output_names) {
  Translator t{traces};
  for (SlotId id = 0; id < inputs.size(); ++id) {
    t.entries_[id].value = t.model.inputs.emplace_back(t.model.add_value({.info = inputs[id]}));
    t.add_extents(id, t.extents_);
  }
  for (; t.step_ < traces[0].steps.size(); ++t.step_) {
    try {
      t.translate_step();
    } catch (const ArgumentError&) {
      for (const SlotId output : t.step().outputs) t.entries_[output].refusal = std::current_exception();
    }
  }
  t.scope.clear();
  for (const SlotId id : traces[0].outputs) {
    const ValueId output = t.add("Identity", {t.value_of(id)});
    t.model.values[output].info = t.output_info(id, output_names[t.model.outputs.size()]);
    t.model.outputs.push_back(output);
  }
  return std::move(t.model);
}

void Translator::translate_step() {
  scope = step().module;
  if (step().outputs.empty() || fold_step()) return;
  if (step().graph) {
    splice_graph();
  } else if (const Rule* rule = find_rule(step().op)) {
    set_output(0, rule->translate(*this));
  } else {
    refuse("ONNX has no such op; while exporting, call the ops that it is made of without opening an Op");
  }
  for (const SlotId output : step().outputs) add_extents(output, extents_);
}

/// What the module computes from its weights alone is stored, whatever the op.
bool Translator::fold_step() {
  const auto is_other = [&](const Trace& trace) {
    const auto has_other_shape = [&](SlotId id) { return trace.slots[id].shape != traces_[0].slots[id].shape; };
    return trace.steps[step_].settings != step().settings || std::ranges::any_of(step().outputs, has_other_shape);
  };
  if (step().op == "dropout" || first_that(is_other) != nullptr) return false;
  const auto elements = [&](SlotId id) { return id == no_slot ? -1 : traces_[0].slots[id].shape.numel(); };
  SlotId weight = no_slot;
  for (const SlotId id : step().inputs) {
    if (id == no_slot) continue;
    if (!entries_[id].is_constant) return false;
    if (elements(entries_[id].weight) > elements(weight)) weight = entries_[id].weight;
  }
  for (const SlotId output : step().outputs) entries_[output] = {.is_constant = true, .weight = weight};
  return true;
}

void Translator::splice_graph() {
  const Model& part = *step().graph;
  const std::vector<Slot>& slots = traces_[0].slots;
  std::vector<ValueId> ids(part.values.size(), no_value);
  for (std::size_t i = 0; i < part.inputs.size(); ++i) ids[part.inputs[i]] = input(i);
  for (ValueId id = 0; id < ids.size(); ++id) {
    if (ids[id] != no_value) continue;
    Value value{.info = {part.values[id].info.name}, .stored = part.values[id].stored, .role = part.values[id].role};
    if (value.role == Role::state && value.stored.defined()) {
      const auto state = std::ranges::find_if(slots, [&](const Slot& other) {
        return other.source == Source::state && other.value.id() == value.stored.id();
      });
      if (state != slots.end()) {
        ids[id] = value_of(static_cast<SlotId>(state - slots.begin()));
        continue;
      }
      value.stored = value.stored.detach().to(Device::cpu());
      value.role = Role::variable;
    }
    ids[id] = model.add_value(std::move(value));
  }
  for (const Node& node : part.nodes) renumber(model.nodes.emplace_back(node), ids);
  for (std::size_t i = 0; i < part.outputs.size(); ++i) set_output(i, ids[part.outputs[i]]);
  model.opset = std::max(model.opset, part.opset);
}

ValueId Translator::value_of(SlotId id) {
  Entry& entry = entries_[id];
  if (entry.refusal) std::rethrow_exception(entry.refusal);
  if (entry.value != no_value) return entry.value;
  if (!entry.is_constant) return entry.value = varying_leaf(id);
  const std::vector<Slot>& slots = traces_[0].slots;
  const bool is_weight = entry.weight != no_slot;
  return entry.value = model.add_value({.info = {is_weight ? slots[entry.weight].name : ""},
                                        .stored = slots[id].value.detach().to(Device::cpu()),
                                        .role = is_weight ? Role::variable : Role::literal});
}

ValueInfo Translator::output_info(SlotId id, const std::string& name) const {
  const Slot& output = traces_[0].slots[id];
  std::vector<Dimension> axes;
  for (int axis = 0; axis < output.shape.rank(); ++axis) {
    const Series sizes = size_of_slot(id, axis);
    const auto same = std::ranges::find(extents_, sizes, &Extent::sizes);
    if (!varies(sizes)) {
      axes.push_back({.size = sizes[0]});
    } else if (same != extents_.end() && same->slot < model.inputs.size()) {
      axes.push_back(declared_axes(model.values[model.inputs[same->slot]].info)[same->axis]);
    } else {
      axes.push_back({.name = detail::format("{}_{}", name, axis)});
    }
  }
  return {name, output.dtype, std::move(axes)};
}

ValueId Translator::input(std::size_t index) { return has(index) ? value_of(step().inputs[index]) : no_value; }

ValueId Translator::input(std::size_t index, DType dtype) {
  return has(index) && slot(index).dtype != dtype ? cast(input(index), dtype) : input(index);
}

const Setting& Translator::setting(const Trace& trace, std::string_view name) const {
  const auto found = trace.steps[step_].settings.find(name);
  if (found == trace.steps[step_].settings.end()) refuse(detail::format("it has no attribute '{}'", name));
  return found->second;
}

const Setting& Translator::fixed_setting(std::string_view name) const {
  const Setting& first = setting(traces_[0], name);
  if (const Trace* other = first_that([&](const Trace& trace) { return setting(trace, name) != first; })) {
    refuse_change(*other, detail::format("the {} of {}", name, place()));
  }
  return first;
}

std::vector<Series> Translator::varying(std::string_view name) const {
  std::vector<Series> items;
  for (const Trace& trace : traces_) {
    const Setting& value = setting(trace, name);
    const Shape numbers = holds<Shape>(name) ? std::get<Shape>(value) : Shape{std::get<std::int64_t>(value)};
    items.resize(static_cast<std::size_t>(numbers.rank()));
    for (int i = 0; i < numbers.rank(); ++i) items[i].push_back(numbers[i]);
  }
  return items;
}

ValueId Translator::real_value(std::string_view name, DType dtype) {
  std::vector<double> values;
  for (const Trace& trace : traces_) values.push_back(std::get<double>(setting(trace, name)));
  return real_number(values, dtype, name);
}

const Trace* Translator::first_that(detail::FunctionRef<bool(const Trace&)> differs) const {
  for (const Trace& trace : traces_.subspan(1)) {
    if (differs(trace)) return &trace;
  }
  return nullptr;
}

std::string Translator::place() const { return step_ < traces_[0].steps.size() ? describe(step()) : "the result"; }

void Translator::refuse(std::string_view reason) const {
  detail::fail<ArgumentError>("cannot export {}: {}", place(), reason);
}

}  // namespace renshu::graph::tracing
