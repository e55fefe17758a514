#include "graph/program.hpp"

#include <unordered_map>

#include <renshu/core/error.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/call_context.hpp"
#include "core/format.hpp"

namespace renshu::graph {
namespace {

/// Throws `error` again as the first of `Kinds` that it is, with `place` before its message.
template <class Kind, class... Kinds>
[[noreturn]] void throw_at(const std::string& place, const ArgumentError& error) {
  if constexpr (sizeof...(Kinds) > 0) {
    if (dynamic_cast<const Kind*>(&error) == nullptr) throw_at<Kinds...>(place, error);
  }
  // The message has the module's path already.
  const detail::CallContextScope scope;
  detail::call_context() = {};
  detail::fail<Kind>("{}: {}", place, error.what());
}

}  // namespace

Program::Program(Model model)
    : model_(std::move(model)), steps_(steps_of(model_.nodes, model_.outputs, model_.inputs)) {
  stored_.reserve(model_.values.size());
  for (const Value& value : model_.values) stored_.push_back(value.stored);
}

std::vector<Program::Step> Program::steps_of(const std::vector<Node>& nodes, const std::vector<ValueId>& outputs,
                                             const std::vector<ValueId>& inputs) {
  std::vector<Step> steps;
  std::unordered_map<ValueId, std::size_t> last_steps;  // of the values that these nodes own
  for (const ValueId input : inputs) last_steps[input] = 0;
  for (const Node& node : nodes) {
    for (const ValueId input : node.inputs) {
      if (const auto owned = last_steps.find(input); owned != last_steps.end()) owned->second = steps.size();
    }
    for (const ValueId output : node.outputs) last_steps[output] = steps.size();
    Step& step = steps.emplace_back(Step{.node = &node, .meaning = find_operator(node.op)});
    for (const Block& block : node.blocks) step.branches.push_back(steps_of(block.nodes, block.outputs, {}));
  }
  last_steps.erase(no_value);
  for (const ValueId output : outputs) last_steps.erase(output);
  for (const auto& [value, step] : last_steps) {
    if (step < steps.size()) steps[step].last_uses.push_back(value);
  }
  return steps;
}

std::vector<Tensor> Program::run(std::span<const Tensor> inputs) const {
  const DefaultDevice literals_on{Device::cpu()};
  std::vector<Tensor> frame = stored_;
  for (std::size_t i = 0; i < inputs.size(); ++i) frame[model_.inputs[i]] = inputs[i];
  run_steps(steps_, frame);
  std::vector<Tensor> outputs;
  outputs.reserve(model_.outputs.size());
  for (const ValueId output : model_.outputs) outputs.push_back(frame[output]);
  return outputs;
}

void Program::run_steps(const std::vector<Step>& steps, std::vector<Tensor>& frame) const {
  for (const Step& step : steps) {
    try {
      if (step.branches.empty()) {
        Call call{*step.node, frame};
        call.set(0, step.meaning->run(call));
      } else {
        run_branch(step, frame);
      }
    } catch (const ArgumentError& error) {
      throw_at<ShapeError, DTypeError, IndexError, ArgumentError>(describe(model_, *step.node), error);
    }
    for (const ValueId value : step.last_uses) frame[value] = {};
  }
}

void Program::run_branch(const Step& step, std::vector<Tensor>& frame) const {
  Call call{*step.node, frame};
  const std::size_t taken = call.at(0).item<bool>() ? 0 : 1;
  run_steps(step.branches[taken], frame);
  const std::vector<ValueId>& results = step.node->blocks[taken].outputs;
  for (std::size_t i = 0; i < results.size(); ++i) call.set(i, frame[results[i]]);
}

}  // namespace renshu::graph
