#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/tensorflow/step.hpp"

namespace renshu::graph::tensorflow {

/// What a node or a call gave.
struct Outcome {
  std::vector<ValueId> outputs{};
  ValueId checks = no_value;  ///< As in `Step`.
  bool is_dead = false;       ///< Whether it lies on a branch that is never taken.
};

/// Walks through a GraphDef and gives each node to its rule. It names the results, carries assertions along control
/// edges, and passes over the branches that are never taken.
class Translator {
 public:
  Translator(const GraphDef& file, std::size_t file_size, const Example& constants);

  Model translate() &&;

  // For the rules.

  Builder& graph() noexcept { return graph_; }
  const GraphDef& file() const noexcept { return file_; }

  /// Writes out a function. Its nodes' names follow `prefix`.
  Outcome call(std::string_view function, const std::vector<ValueId>& arguments, const std::string& prefix);

  /// The step whose first output `id` is, or the Switch that gave it. Null for a helper value and a refused one.
  const Step* maker(ValueId id) const;
  /// The value that `id` is a copy of, or itself.
  ValueId original(ValueId id) const;
  /// The Const that made `id` if that was refused, as one of text is. Null otherwise.
  const Step* text_constant(ValueId id) const;
  /// What the user has fixed that name to. Undefined if nothing.
  Tensor fixed_by_user(const std::string& name) const;

  /// The output of a Switch that is never taken.
  ValueId dead_value();
  bool is_dead(ValueId id) const { return dead_.contains(id); }

  /// Both sets of checks as one. Either may be `no_value`.
  ValueId all_checks(ValueId first, ValueId second);

 private:
  std::vector<Outcome> walk(const Body& body, const std::vector<ValueId>& arguments, const std::string& prefix);
  ValueId read(const Body& body, const std::vector<Outcome>& outcomes, Port port);
  Outcome visit(const Body& body, const std::vector<Outcome>& outcomes, Step& step);
  void apply_checks(Step& step);
  std::vector<ValueId> follow_rule(Step& step);
  std::vector<ValueId> refused(const Step& step, std::string refusal, std::vector<ValueId> inputs);
  void name_outputs(const Step& step, std::vector<ValueId>& outputs, ValueId first_new);

  const GraphDef& file_;
  const Example& constants_;
  Builder graph_;
  std::deque<Step> steps_;
  std::unordered_map<ValueId, const Step*> makers_;
  std::unordered_map<ValueId, const Step*> texts_;
  std::unordered_map<ValueId, ValueId> originals_;
  std::unordered_set<ValueId> dead_;
  std::size_t depth_ = 0;
  std::size_t edges_ = 0;
};

}  // namespace renshu::graph::tensorflow
