#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <renshu/graph/graph.hpp>

#include "core/function_ref.hpp"

namespace renshu::graph {

// The one form of a graph. Its vocabulary is ONNX's operators as the newest opset defines them: readers and the tracer
// translate into it, so that each operator, each rewrite and the writer exist once.

/// A place in `Model::values`.
using ValueId = std::size_t;
/// An optional input or output that is left out.
inline constexpr ValueId no_value = static_cast<ValueId>(-1);

/// The oldest opset that spells everything as this form does.
inline constexpr std::int64_t base_opset = 18;

/// Where a stored tensor comes from, and what may become of it.
enum class Role : std::uint8_t {
  literal,   ///< Part of the program, as a shape or an epsilon is.
  variable,  ///< An initializer or a frozen variable, which may be a weight.
  state,     ///< A module's own tensor. It changes between runs, so nothing is computed from it in advance.
};

struct Value {
  ValueInfo info{};  ///< Without a name if a translation or a rewrite made it up.
  Tensor stored{};   ///< Undefined for an input and for what a node computes.
  Role role = Role::literal;
  bool is_default = false;  ///< Whether a feed may take the place of `stored`.
  std::string refusal{};    ///< Why it cannot be used, such as "has the element type int8". Only a use is an error.
};

using AttributeValue =
    std::variant<std::int64_t, double, std::string, std::vector<std::int64_t>, std::vector<double>, Tensor>;
using Attributes = std::vector<std::pair<std::string, AttributeValue>>;

struct Node;

/// A branch of an If. Its nodes use the model's values, and each outer one that they read is also an input of the If.
struct Block {
  std::vector<Node> nodes;  // no initializer, since Clang would need `Node` complete for it
  std::vector<ValueId> outputs{};
};

struct Node {
  std::string op{};
  std::vector<ValueId> inputs{};
  std::vector<ValueId> outputs{};
  Attributes attributes{};
  std::string name{};
  std::string origin{};         ///< The operator that the file has, if that is not `op`.
  std::string refusal{};        ///< Why a reader could not translate it. Only a need for it is an error.
  std::vector<Block> blocks{};  ///< An If's "then" and "else".

  /// `no_value` beyond the last.
  ValueId input(std::size_t index) const noexcept { return index < inputs.size() ? inputs[index] : no_value; }
  std::string_view shown_op() const noexcept { return origin.empty() ? op : origin; }

  /// Null if there is no such attribute.
  const AttributeValue* find(std::string_view attribute) const noexcept;
  void set(std::string_view attribute, AttributeValue value);
  void erase(std::string_view attribute);

  // These throw ArgumentError for an attribute of another type, and for an absent one that has no fallback.
  std::int64_t integer(std::string_view attribute) const;
  std::int64_t integer(std::string_view attribute, std::int64_t fallback) const;
  double real(std::string_view attribute, double fallback) const;
  std::string_view text(std::string_view attribute, std::string_view fallback) const;
  std::vector<std::int64_t> integers(std::string_view attribute, std::vector<std::int64_t> fallback = {}) const;
};

struct Model {
  std::vector<Value> values{};
  std::vector<Node> nodes{};  ///< Once `sort_nodes` has run, each comes after those that it reads.
  std::vector<ValueId> inputs{};
  std::vector<ValueId> outputs{};
  std::int64_t opset = base_opset;  ///< One that has every operator and attribute in use.
  std::string format{};
  std::map<std::string, std::string, std::less<>> metadata{};

  ValueId add_value(Value value = {});
  ValueId add_literal(Tensor tensor);
  /// Appends a node with one new, unnamed output, and returns that.
  ValueId add_node(std::string op, std::vector<ValueId> node_inputs, Attributes attributes = {});
};

/// Calls `visit` with every node, those inside blocks too.
void for_each_node(const std::vector<Node>& nodes, detail::FunctionRef<void(const Node&)> visit);

/// Calls `visit` with every place where a node reads a value, inside its blocks too.
void for_each_read(Node& node, detail::FunctionRef<void(ValueId&)> visit);

/// A node's name, or else that of its first named output, fit to be shown.
std::string name_of(const Model& model, const Node& node);

/// For messages, such as "node 'conv1' (Conv)".
std::string describe(const Model& model, const Node& node);

}  // namespace renshu::graph
