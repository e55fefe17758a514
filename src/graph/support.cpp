// What of a graph cannot run, found before any of it does.

#include <algorithm>
#include <map>
#include <set>

#include <renshu/core/error.hpp>

#include "core/format.hpp"
#include "graph/operator.hpp"
#include "io/readable_text.hpp"

namespace renshu::graph {
namespace {

constexpr std::size_t names_per_problem = 3;

bool has_word(std::string_view words, const std::string& word) {
  return !word.empty() && word.find(' ') == std::string::npos &&
         (' ' + std::string{words} + ' ').find(' ' + word + ' ') != std::string::npos;
}

std::string refusal_of(const Node& node) {
  if (!node.refusal.empty()) return node.refusal;
  const Operator* meaning = find_operator(node.op);
  if (meaning == nullptr) return "is not supported";
  const std::size_t inputs = node.inputs.size();
  if (inputs < meaning->least_inputs || inputs > meaning->most_inputs) {
    return detail::format("does not take {} input{}", inputs, inputs == 1 ? "" : "s");
  }
  for (std::size_t i = 0; i < meaning->least_inputs; ++i) {
    if (node.inputs[i] == no_value) return detail::format("lacks its input {}", i);
  }
  if (node.outputs.size() > meaning->most_outputs) {
    return detail::format("is not supported with {} outputs", node.outputs.size());
  }
  if (!node.blocks.empty() && node.op != "If") return "holds a graph";
  for (const auto& [name, value] : node.attributes) {
    if (!has_word(meaning->attributes, name)) return detail::format("is not supported with the attribute '{}'", name);
  }
  try {
    return meaning->refusal ? meaning->refusal(node) : "";
  } catch (const ArgumentError& error) {
    return detail::format("is malformed: {}", error.what());
  }
}

std::string some_of(const std::vector<std::string>& names) {
  const std::size_t shown = std::min(names.size(), names_per_problem);
  const std::string rest = names.size() > shown ? detail::format(" and {} more", names.size() - shown) : "";
  return detail::join(std::span{names}.first(shown)) + rest;
}

}  // namespace

void check_supported(const Model& model) {
  std::map<std::string, std::vector<std::string>> problems;
  std::set<ValueId> used{model.outputs.begin(), model.outputs.end()};
  for_each_node(model.nodes, [&](const Node& node) {
    used.insert(node.inputs.begin(), node.inputs.end());
    for (const Block& block : node.blocks) used.insert(block.outputs.begin(), block.outputs.end());
    if (const std::string refusal = refusal_of(node); !refusal.empty()) {
      problems[detail::format("{} {}", node.shown_op(), refusal)].push_back(
          detail::format("node '{}'", name_of(model, node)));
    }
  });
  used.erase(no_value);
  for (const ValueId id : used) {
    const Value& value = model.values[id];
    if (value.refusal.empty()) continue;
    problems["a value " + value.refusal].push_back(detail::format("'{}'", detail::readable(value.info.name, 200)));
  }
  if (problems.empty()) return;
  std::string list;
  for (const auto& [problem, names] : problems) {
    list += detail::format("\n  {}: {}", detail::readable(problem, 400), some_of(names));
  }
  detail::fail<InputError>("the graph needs what Renshu cannot run:{}\nNaming other outputs or inputs may avoid it.",
                           list);
}

}  // namespace renshu::graph
