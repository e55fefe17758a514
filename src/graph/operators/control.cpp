#include <algorithm>
#include <array>

#include "graph/operators/families.hpp"

namespace renshu::graph {
namespace {

std::string branch_refusal(const Node& node) {
  const auto fits = [&](const Block& block) { return block.outputs.size() == node.outputs.size(); };
  return node.blocks.size() == 2 && std::ranges::all_of(node.blocks, fits) ? "" : "needs two branches with its outputs";
}

constexpr std::array control_table{
    Operator{.name = "Identity", .run = [](Call& call) { return call.at(0); }},
    // A `Program` runs the branches itself.
    Operator{
        .name = "If", .run = nullptr, .most_inputs = any_number, .most_outputs = any_number, .refusal = branch_refusal},
};

}  // namespace

std::span<const Operator> control_operators() { return control_table; }

}  // namespace renshu::graph
