#pragma once

#include <cstddef>
#include <deque>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/model.hpp"

namespace renshu::graph {

/// One pass over a model. Each node in turn is offered to the rules, which look back at what made its inputs and may
/// put something in its place. They remove nothing: what is then no longer needed is dropped at the end, so a rule
/// cannot break a value that something else still reads.
class Rewriter {
 public:
  /// Returns whether it has replaced the node. One that throws ArgumentError has not, and the node will fail as it
  /// runs.
  using Rule = bool (*)(Rewriter& graph, const Node& node);

  static void apply(Model& model, std::initializer_list<Rule> rules);

  /// The node whose first output is `id`, or null.
  const Node* maker(ValueId id) const;
  /// The same, if it is an `op`.
  const Node* maker(ValueId id, std::string_view op) const;
  /// The same, if only one node reads `id`, so that taking its work over repeats none.
  const Node* sole_maker(ValueId id, std::string_view op) const;

  /// A stored tensor, of which only the shape and dtype are sure to last. Undefined for any other value.
  Tensor stored(ValueId id) const;
  /// A stored tensor that never changes, or undefined.
  Tensor constant(ValueId id) const;
  /// A floating-point constant without axes.
  std::optional<double> number(ValueId id) const;
  /// A short constant list of integers.
  std::optional<std::vector<std::int64_t>> list(ValueId id) const;

  /// A new constant. It takes the name and role of `source`, the one that it is computed from.
  ValueId add_constant(Tensor tensor, ValueId source = no_value);
  /// A new node, which is offered to the rules too. Returns its output.
  ValueId add(std::string op, std::vector<ValueId> inputs, Attributes attributes = {});
  /// The same, for a changed copy of a node.
  ValueId add(Node changed);

  // These replace a node, and return true for a rule to return.

  /// By another, which is offered to the rules too.
  bool replace(const Node& node, std::string op, std::vector<ValueId> inputs, Attributes attributes = {});
  /// The same, for a changed copy of a node, which keeps its name.
  bool replace(const Node& node, Node changed);
  /// By values that exist, one for each of its outputs.
  bool forward(const Node& node, const std::vector<ValueId>& values);
  /// By the nodes of one of its blocks.
  bool inline_block(const Node& node, const Block& block);

  /// The outputs of an earlier node with the same `key`. If there is none, it is null, and `node` is remembered.
  const std::vector<ValueId>* recall(const std::string& key, const Node& node);
  /// Whether constants of so many elements may still be computed. A file could otherwise ask for any amount.
  bool may_compute(std::int64_t elements);

 private:
  Rewriter(Model& model, std::initializer_list<Rule> rules);

  void offer(Node node);
  ValueId add_value(Value value);
  ValueId resolved(ValueId id) const;
  void finish();

  Model& model_;
  std::vector<Rule> rules_;
  std::deque<Node> nodes_;  // rules hold pointers into it
  std::vector<const Node*> makers_;
  std::vector<std::size_t> reads_;
  std::vector<ValueId> forwarded_;
  std::unordered_map<std::string, std::vector<ValueId>> remembered_;
  std::int64_t largest_constant_ = 0;
  std::int64_t elements_left_ = 0;
};

}  // namespace renshu::graph
