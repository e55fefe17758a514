#include "graph/sketch.hpp"

#include <renshu/tensor/creation.hpp>

#include "graph/program.hpp"
#include "graph/rewrite/passes.hpp"
#include "support/matchers.hpp"

namespace renshu::testing {

Sketch::Id Sketch::input(const std::string& name, const Tensor& example) {
  examples.push_back(example);
  const std::vector<Dimension> axes(static_cast<std::size_t>(example.rank()));
  return model.inputs.emplace_back(model.add_value({.info = {.name = name, .dtype = example.dtype(), .shape = axes}}));
}

Sketch::Id Sketch::weight(const std::string& name, const Tensor& values) {
  return model.add_value({.info = {.name = name}, .stored = values, .role = graph::Role::variable});
}

Sketch::Id Sketch::number(double value) { return literal(tensor(value)); }

Sketch::Id Sketch::list(const std::vector<std::int64_t>& values) { return literal(tensor(values)); }

Sketch::Id Sketch::node(const std::string& op, const std::vector<Id>& inputs, const graph::Attributes& attributes) {
  return model.add_node(op, inputs, attributes);
}

Sketch::Id Sketch::named(const std::string& name, Id value) {
  model.values[value].info.name = name;
  for (graph::Node& maker : model.nodes) {
    if (maker.outputs[0] == value) maker.name = name;
  }
  return value;
}

::testing::AssertionResult Sketch::becomes(const std::vector<std::string>& ops) const {
  graph::Model fast = model;
  graph::simplify(fast);
  graph::fuse(fast);
  std::vector<std::string> found;
  found.reserve(fast.nodes.size());
  for (const graph::Node& left : fast.nodes) found.push_back(left.op);
  if (found != ops) return ::testing::AssertionFailure() << "it became " << ::testing::PrintToString(found);
  const std::vector<Tensor> expected = graph::Program{model}.run(examples);
  const std::vector<Tensor> actual = graph::Program{fast}.run(examples);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (auto result = near(actual[i], expected[i], 2e-5); !result) return result << " in output " << i;
  }
  return ::testing::AssertionSuccess();
}

}  // namespace renshu::testing
