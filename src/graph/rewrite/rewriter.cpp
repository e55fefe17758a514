#include "graph/rewrite/rewriter.hpp"

#include <algorithm>
#include <set>

#include <renshu/core/error.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/tensor/precision.hpp>

#include "graph/ordering.hpp"
#include "tensor/observers.hpp"

namespace renshu::graph {
namespace {

// A constant may be as large as all that the file stores, and all new ones together several times that.
constexpr std::int64_t free_elements = std::int64_t{1} << 18;
constexpr std::int64_t most_growth = 16;

}  // namespace

void Rewriter::apply(Model& model, std::initializer_list<Rule> rules) {
  const NoGrad no_grad;
  const PrecisionScope for_all_later_runs{Precision::f32};
  const detail::HiddenOps unobserved;
  const DefaultDevice constants_on{Device::cpu()};
  prune(model);
  Rewriter graph{model, rules};
  for (Node& node : std::exchange(model.nodes, {})) graph.offer(std::move(node));
  graph.finish();
  prune(model);
}

Rewriter::Rewriter(Model& model, std::initializer_list<Rule> rules)
    : model_(model),
      rules_(rules),
      makers_(model.values.size()),
      reads_(model.values.size()),
      forwarded_(model.values.size(), no_value),
      largest_constant_(free_elements) {
  for (Node& node : model.nodes) for_each_read(node, [&](ValueId& input) { ++reads_[input]; });
  for (const ValueId output : model.outputs) ++reads_[output];
  for (const Value& value : model.values) largest_constant_ += value.stored.defined() ? value.stored.numel() : 0;
  elements_left_ = most_growth * largest_constant_;
}

const Node* Rewriter::maker(ValueId id) const { return id == no_value ? nullptr : makers_[id]; }

const Node* Rewriter::maker(ValueId id, std::string_view op) const {
  const Node* node = maker(id);
  return node && node->op == op ? node : nullptr;
}

const Node* Rewriter::sole_maker(ValueId id, std::string_view op) const {
  return id != no_value && reads_[id] == 1 ? maker(id, op) : nullptr;
}

Tensor Rewriter::stored(ValueId id) const { return id == no_value ? Tensor{} : model_.values[id].stored; }

Tensor Rewriter::constant(ValueId id) const {
  return id == no_value || model_.values[id].role == Role::state ? Tensor{} : stored(id);
}

std::optional<double> Rewriter::number(ValueId id) const {
  const Tensor tensor = constant(id);
  if (!tensor.defined() || tensor.rank() != 0 || !is_floating(tensor.dtype())) return {};
  return tensor.item();
}

std::optional<std::vector<std::int64_t>> Rewriter::list(ValueId id) const {
  const Tensor tensor = constant(id);
  if (!tensor.defined() || !is_integer(tensor.dtype()) || tensor.numel() > std::int64_t{2} * max_rank) return {};
  return tensor.to_vector<std::int64_t>();
}

ValueId Rewriter::add_value(Value value) {
  makers_.push_back(nullptr);
  reads_.push_back(1);
  forwarded_.push_back(no_value);
  return model_.add_value(std::move(value));
}

ValueId Rewriter::add_constant(Tensor tensor, ValueId source) {
  Value value{.stored = std::move(tensor)};
  if (source != no_value && model_.values[source].role == Role::variable) {
    value.info.name = model_.values[source].info.name;
    value.role = Role::variable;
  }
  return add_value(std::move(value));
}

ValueId Rewriter::add(std::string op, std::vector<ValueId> inputs, Attributes attributes) {
  return add({.op = std::move(op), .inputs = std::move(inputs), .attributes = std::move(attributes)});
}

ValueId Rewriter::add(Node changed) {
  const ValueId output = add_value({});
  changed.outputs = {output};
  offer(std::move(changed));
  return resolved(output);
}

bool Rewriter::replace(const Node& node, std::string op, std::vector<ValueId> inputs, Attributes attributes) {
  return replace(node, {.op = std::move(op),
                        .inputs = std::move(inputs),
                        .attributes = std::move(attributes),
                        .name = node.name,
                        .origin = std::string{node.shown_op()}});
}

bool Rewriter::replace(const Node& node, Node changed) {
  while (changed.inputs.back() == no_value) changed.inputs.pop_back();
  changed.outputs = {node.outputs[0]};
  offer(std::move(changed));
  return true;
}

bool Rewriter::forward(const Node& node, const std::vector<ValueId>& values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (node.outputs[i] == no_value) continue;
    const ValueId value = resolved(values[i]);
    forwarded_[node.outputs[i]] = value;
    reads_[value] += reads_[node.outputs[i]];
    // The node itself no longer reads it, nor does anything else read a new constant.
    if (std::ranges::count(node.inputs, value) > 0 || stored(value).defined()) --reads_[value];
  }
  return true;
}

bool Rewriter::inline_block(const Node& node, const Block& block) {
  for (const Node& inner : block.nodes) offer(inner);
  return forward(node, block.outputs);
}

const std::vector<ValueId>* Rewriter::recall(const std::string& key, const Node& node) {
  const auto [entry, is_new] = remembered_.try_emplace(key, node.outputs);
  return is_new ? nullptr : &entry->second;
}

bool Rewriter::may_compute(std::int64_t elements) {
  if (elements > std::min(largest_constant_, elements_left_)) return false;
  elements_left_ -= elements;
  return true;
}

ValueId Rewriter::resolved(ValueId id) const { return forwarded_[id] == no_value ? id : forwarded_[id]; }

void Rewriter::offer(Node node) {
  for_each_read(node, [&](ValueId& input) { input = resolved(input); });
  const bool has_first_output = !node.outputs.empty() && node.outputs[0] != no_value;
  for (const Rule rule : rules_) {
    try {
      if (has_first_output && rule(*this, node)) return;
    } catch (const ArgumentError&) {
      continue;
    }
  }
  nodes_.push_back(std::move(node));
  if (has_first_output) makers_[nodes_.back().outputs[0]] = &nodes_.back();
}

// An output that was forwarded takes over the value that stands for it, where that has no name to keep.
void Rewriter::finish() {
  std::unordered_map<ValueId, ValueId> renamed;
  const std::set<ValueId> outputs{model_.outputs.begin(), model_.outputs.end()};
  for (const ValueId output : outputs) {
    const ValueId value = resolved(output);
    if (value == output) continue;
    if (maker(value) != nullptr && !outputs.contains(value) && renamed.emplace(value, output).second) continue;
    nodes_.push_back({.op = "Identity", .inputs = {value}, .outputs = {output}});
  }
  const auto rename = [&](ValueId& id) {
    if (const auto found = renamed.find(id); found != renamed.end()) id = found->second;
  };
  for (Node& node : nodes_) {
    for_each_read(node, rename);
    std::ranges::for_each(node.outputs, rename);
    model_.nodes.push_back(std::move(node));
  }
}

}  // namespace renshu::graph
