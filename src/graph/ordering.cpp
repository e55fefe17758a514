#include "graph/ordering.hpp"

#include <algorithm>

#include <renshu/core/error.hpp>

#include "core/format.hpp"
#include "io/readable_text.hpp"

namespace renshu::graph {
namespace {

/// Follows the nodes as a run would, and notes which values exist.
class SourceCheck {
 public:
  explicit SourceCheck(const Model& model)
      : model_(model), exists_(model.values.size()), has_existed_(model.values.size()) {
    for (ValueId id = 0; id < model.values.size(); ++id) {
      if (model.values[id].stored.defined()) make(id);
    }
    for (const ValueId input : model.inputs) make(input);
  }

  void follow(const std::vector<Node>& nodes, const std::vector<ValueId>& outputs) {
    for (const Node& node : nodes) {
      for (const ValueId input : node.inputs) {
        if (input != no_value && !is_readable(input)) fail_for_lack_of(input, describe(model_, node) + " reads");
      }
      for (const Block& block : node.blocks) follow_branch(block);
      for (const ValueId output : node.outputs) make(output);
    }
    for (const ValueId output : outputs) {
      if (!is_readable(output)) fail_for_lack_of(output, "an output is");
    }
  }

 private:
  void follow_branch(const Block& block) {
    follow(block.nodes, block.outputs);
    for (const Node& node : block.nodes) {
      for (const ValueId output : node.outputs) {
        if (output != no_value) exists_[output] = false;
      }
    }
  }

  bool is_readable(ValueId id) const { return id != no_value && (exists_[id] || !model_.values[id].refusal.empty()); }

  void make(ValueId id) {
    if (id == no_value) return;
    if (has_existed_[id]) detail::fail<InputError>("the value '{}' is made twice", name_of(id));
    exists_[id] = true;
    has_existed_[id] = true;
  }

  [[noreturn]] void fail_for_lack_of(ValueId id, const std::string& reader) const {
    detail::fail<InputError>("{} '{}', which nothing makes", reader, name_of(id));
  }

  std::string name_of(ValueId id) const {
    return id == no_value ? "" : detail::readable(model_.values[id].info.name, 200);
  }

  const Model& model_;
  std::vector<bool> exists_;
  std::vector<bool> has_existed_;
};

}  // namespace

std::vector<std::size_t> dependency_order(const std::vector<std::vector<std::size_t>>& needs,
                                          detail::FunctionRef<std::string(std::size_t)> name_of) {
  enum class Mark : std::uint8_t { unseen, open, placed };
  std::vector<Mark> marks(needs.size(), Mark::unseen);
  std::vector<std::size_t> order;
  // A stack of our own, of items and their next need, since a chain may be as long as the file.
  std::vector<std::pair<std::size_t, std::size_t>> open;
  const auto visit = [&](std::size_t item) {
    if (marks[item] == Mark::open) {
      detail::fail<InputError>("the graph has a cycle: {} depends on itself", name_of(item));
    }
    if (marks[item] == Mark::placed) return;
    marks[item] = Mark::open;
    open.emplace_back(item, 0);
  };
  for (std::size_t first = 0; first < needs.size(); ++first) {
    visit(first);
    while (!open.empty()) {
      auto& [item, next] = open.back();
      if (next < needs[item].size()) {
        visit(needs[item][next++]);
      } else {
        marks[item] = Mark::placed;
        order.push_back(item);
        open.pop_back();
      }
    }
  }
  return order;
}

void sort_nodes(Model& model) {
  const std::size_t count = model.nodes.size();
  std::vector<std::size_t> makers(model.values.size(), count);
  for (std::size_t i = 0; i < count; ++i) {
    for (const ValueId output : model.nodes[i].outputs) {
      if (output != no_value) makers[output] = i;
    }
  }
  std::vector<std::vector<std::size_t>> needs(count);
  for (std::size_t i = 0; i < count; ++i) {
    for (const ValueId input : model.nodes[i].inputs) {
      if (input != no_value && makers[input] != count) needs[i].push_back(makers[input]);
    }
  }
  std::vector<Node> sorted;
  sorted.reserve(count);
  for (const std::size_t i : dependency_order(needs, [&](std::size_t j) { return describe(model, model.nodes[j]); })) {
    sorted.push_back(std::move(model.nodes[i]));
  }
  model.nodes = std::move(sorted);
  SourceCheck{model}.follow(model.nodes, model.outputs);
}

void prune(Model& model) {
  std::vector<bool> is_fed(model.values.size());
  for (const ValueId input : model.inputs) is_fed[input] = true;
  std::vector<bool> is_needed(model.values.size());
  for (const ValueId output : model.outputs) is_needed[output] = true;

  std::vector<Node> kept;
  for (; !model.nodes.empty(); model.nodes.pop_back()) {
    Node& node = model.nodes.back();
    for (ValueId& output : node.outputs) {
      if (output == no_value || !is_fed[output]) continue;
      // The node may be needed for its other outputs, and must not overwrite what is fed.
      output = model.add_value();
      is_needed.push_back(false);
      is_fed.push_back(false);
    }
    if (std::ranges::none_of(node.outputs, [&](ValueId id) { return id != no_value && is_needed[id]; })) continue;
    for_each_read(node, [&](ValueId& input) { is_needed[input] = true; });
    kept.push_back(std::move(node));
  }
  std::ranges::reverse(kept);
  model.nodes = std::move(kept);
  for (ValueId id = 0; id < model.values.size(); ++id) {
    if (!is_needed[id] || is_fed[id]) model.values[id].stored = {};
  }
}

}  // namespace renshu::graph
