#include "graph/tensorflow/rules.hpp"

#include <map>

#include "core/immortal.hpp"
#include "graph/tensorflow/words.hpp"

namespace renshu::graph::tensorflow {
namespace {

struct RuleTable {
  RuleTable() {
    for (const auto family :
         {array_rules, control_rules, convolution_rules, image_rules, index_rules, math_rules, space_to_batch_rules}) {
      for (const Rule& rule : family()) {
        for (std::string_view ops = rule.ops; !ops.empty();) by_op.emplace(take_word(ops), &rule);
      }
    }
  }

  std::map<std::string_view, const Rule*> by_op;
};

}  // namespace

const Rule* find_rule(std::string_view op) {
  const auto& rules = detail::immortal<RuleTable>().by_op;
  const auto found = rules.find(op);
  return found == rules.end() ? nullptr : found->second;
}

std::vector<std::string_view> translated_ops() {
  const auto& rules = detail::immortal<RuleTable>().by_op;
  std::vector<std::string_view> ops;
  ops.reserve(rules.size());
  for (const auto& [op, rule] : rules) ops.push_back(op);
  return ops;
}

std::string_view refusal_of_op(std::string_view op) {
  if (has_word("VarHandleOp Variable VariableV2", op)) return not_frozen;
  if (has_word("Enter Exit LoopCond NextIteration StatelessWhile While", op)) {
    return "belongs to a loop, and loops are not supported";
  }
  if (op.starts_with("Decode")) return "is not supported; decode the data yourself, and name this node as an input";
  return "is not supported";
}

}  // namespace renshu::graph::tensorflow
