#include "graph/model.hpp"

#include <algorithm>

#include <renshu/core/error.hpp>

#include "core/format.hpp"
#include "io/readable_text.hpp"

namespace renshu {
namespace graph {
namespace {

/// Null if the attribute is absent.
template <class T>
const T* typed_attribute(const Node& node, std::string_view attribute, std::string_view type) {
  const AttributeValue* value = node.find(attribute);
  if (value == nullptr) return nullptr;
  const T* typed = std::get_if<T>(value);
  if (typed == nullptr) detail::fail<ArgumentError>("the attribute '{}' must be {}", attribute, type);
  return typed;
}

}  // namespace

const AttributeValue* Node::find(std::string_view attribute) const noexcept {
  const auto found = std::ranges::find(attributes, attribute, &Attributes::value_type::first);
  return found == attributes.end() ? nullptr : &found->second;
}

void Node::set(std::string_view attribute, AttributeValue value) {
  erase(attribute);
  attributes.emplace_back(attribute, std::move(value));
}

void Node::erase(std::string_view attribute) {
  std::erase_if(attributes, [&](const auto& entry) { return entry.first == attribute; });
}

std::int64_t Node::integer(std::string_view attribute) const {
  if (find(attribute) == nullptr) detail::fail<ArgumentError>("the attribute '{}' is missing", attribute);
  return integer(attribute, 0);
}

std::int64_t Node::integer(std::string_view attribute, std::int64_t fallback) const {
  const auto* value = typed_attribute<std::int64_t>(*this, attribute, "an integer");
  return value ? *value : fallback;
}

double Node::real(std::string_view attribute, double fallback) const {
  const auto* value = typed_attribute<double>(*this, attribute, "a real number");
  return value ? *value : fallback;
}

std::string_view Node::text(std::string_view attribute, std::string_view fallback) const {
  const auto* value = typed_attribute<std::string>(*this, attribute, "a text");
  return value ? std::string_view{*value} : fallback;
}

std::vector<std::int64_t> Node::integers(std::string_view attribute, std::vector<std::int64_t> fallback) const {
  if (const auto* value = typed_attribute<std::vector<std::int64_t>>(*this, attribute, "a list of integers")) {
    return *value;
  }
  return fallback;
}

ValueId Model::add_value(Value value) {
  values.push_back(std::move(value));
  return values.size() - 1;
}

ValueId Model::add_literal(Tensor tensor) { return add_value({.stored = std::move(tensor)}); }

ValueId Model::add_node(std::string op, std::vector<ValueId> node_inputs, Attributes attributes) {
  const ValueId output = add_value();
  nodes.push_back({.op = std::move(op),
                   .inputs = std::move(node_inputs),
                   .outputs = {output},
                   .attributes = std::move(attributes)});
  return output;
}

void for_each_node(const std::vector<Node>& nodes, detail::FunctionRef<void(const Node&)> visit) {
  for (const Node& node : nodes) {
    visit(node);
    for (const Block& block : node.blocks) for_each_node(block.nodes, visit);
  }
}

void for_each_read(Node& node, detail::FunctionRef<void(ValueId&)> visit) {
  for (ValueId& input : node.inputs) {
    if (input != no_value) visit(input);
  }
  for (Block& block : node.blocks) {
    for (Node& inner : block.nodes) for_each_read(inner, visit);
    for (ValueId& output : block.outputs) visit(output);
  }
}

std::string name_of(const Model& model, const Node& node) {
  std::string_view name = node.name;
  for (const ValueId output : node.outputs) {
    if (name.empty() && output != no_value) name = model.values[output].info.name;
  }
  return detail::readable(name, 200);
}

std::string describe(const Model& model, const Node& node) {
  return detail::format("node '{}' ({})", name_of(model, node), detail::readable(node.shown_op(), 100));
}

}  // namespace graph

std::string to_string(const ValueInfo& value) {
  std::string text = detail::readable(value.name) + ": ";
  text += value.dtype ? to_string(*value.dtype) : "any dtype";
  if (!value.shape) return text + ", any shape";
  std::vector<std::string> axes;
  axes.reserve(value.shape->size());
  for (const auto& [size, name] : *value.shape) {
    axes.push_back(size ? std::to_string(*size) : detail::readable(name.empty() ? "?" : name));
  }
  return detail::format("{} [{}]", text, detail::join(axes));
}

}  // namespace renshu
