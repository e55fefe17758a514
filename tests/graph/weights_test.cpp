// Which of a file's tensors a Graph trains, and under which names.

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/tensor/creation.hpp>

#include "graph/onnx/writer.hpp"
#include "graph/sketch.hpp"
#include "support/files.hpp"
#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsSupersetOf;

std::vector<std::string> weight_names(const Module& module) {
  std::vector<std::string> names;
  for (const NamedTensor& parameter : module.named_parameters()) names.push_back(parameter.name);
  return names;
}

class GraphWeights : public ::testing::Test {
 protected:
  /// Adds a node that reads the newest value first.
  void then(const std::string& name, const std::string& op, std::vector<Sketch::Id> others) {
    others.insert(others.begin(), last);
    last = g.named(name, g.node(op, others));
  }

  /// The names of the parameters, each of which must get a gradient.
  std::vector<std::string> trained() {
    g.model.outputs = {last};
    g.model.values[last].info.dtype = DType::f32;
    graph::write_onnx(g.model, folder / "graph.onnx");
    module = make<Graph>(folder / "graph.onnx");
    sum((*module)(g.examples[0])).backward();
    for (const auto& [name, parameter] : module->named_parameters()) EXPECT_TRUE(parameter.grad().defined()) << name;
    return weight_names(*module);
  }

  Sketch::Id filters(const std::string& name) { return g.weight(name, randn({2, 2, 1, 1})); }

  ScratchFolder folder;
  Sketch g;
  Sketch::Id last = g.input("x", randn({1, 2, 4, 4}));
  std::shared_ptr<Graph> module;
};

TEST_F(GraphWeights, WithMadeUpNamesAreNamedAfterTheirBiasOrNode) {
  then("/stage/stage.0/down/down.1/Conv", "Conv", {filters("onnx::Conv_7"), g.weight("onnx::Conv_8", randn({2}))});
  then("node_MatMul_3", "MatMul", {g.weight("val_13", randn({4, 4}))});
  then("node_linear", "Add", {g.weight("attention.in_proj_bias", randn({4}))});
  then("MatMul_9", "MatMul", {g.weight("211", randn({4, 4}))});
  then("/other/MatMul", "MatMul", {g.weight("value_1", randn({4, 4}))});
  EXPECT_THAT(trained(), ::testing::UnorderedElementsAre("stage.0.down.1.weight", "stage.0.down.1.bias",
                                                         "attention.in_proj_weight", "attention.in_proj_bias",
                                                         "MatMul_9.weight", "value_1"));
}

TEST_F(GraphWeights, OfBothOfPyTorchsExportersLieInTheirModules) {
  const auto matrices = [](const char* file) {
    std::vector<std::string> names;
    for (const auto& [name, parameter] : Graph{fixture(file)}.named_parameters()) {
      if (parameter.rank() > 1) names.push_back(name);
    }
    return names;
  };
  EXPECT_THAT(matrices("onnx/bert-ts-17.onnx"), ::testing::UnorderedElementsAreArray(matrices("onnx/bert-20.onnx")));
  EXPECT_THAT(matrices("onnx/resnet-ts-7.onnx"), ::testing::UnorderedElementsAreArray(matrices("onnx/resnet-20.onnx")));
}

TEST_F(GraphWeights, ThatWereMergedForBeingEqualAreUntied) {
  const auto one = g.weight("a.weight", ones({2}));
  const auto zero = g.weight("a.bias", zeros({2}));
  const auto gate = g.weight("a.gate", zeros({1, 2, 1, 1}));
  const auto shared = filters("shared.weight");
  then("/first/Conv", "Conv", {shared});
  then("/a/BatchNormalization", "BatchNormalization", {one, zero, zero, one});
  then("/second/Conv", "Conv", {shared});
  then("/b/BatchNormalization", "BatchNormalization", {one, zero, zero, one});
  then("/a/Add", "Add", {gate});
  then("/b/Add", "Add", {g.named("b.gate", g.node("Identity", {gate}))});
  EXPECT_THAT(trained(), ElementsAre("shared.weight", "a.weight", "a.bias", "a.gate", "b.weight", "b.bias", "b.gate"));
  std::vector<std::string> all;
  for (const NamedTensor& tensor : module->named_tensors()) all.push_back(tensor.name);
  EXPECT_THAT(all, IsSupersetOf({"a.running_mean", "a.running_var", "b.running_mean", "b.running_var"}));
}

TEST_F(GraphWeights, LeaveOutMasksAndTheOnesAndZerosOfAPlainNorm) {
  const auto one = g.weight("val_17", ones({2}));
  const auto zero = g.weight("val_20", zeros({2}));
  then("/norm/InstanceNormalization", "InstanceNormalization", {one, zero});
  then("/norm/Mul", "Mul", {g.weight("val_30", ones({2, 1, 1}))});
  then("/again/InstanceNormalization", "InstanceNormalization", {one, zero});
  then("/attention/Add", "Add", {g.weight("attention.mask", (1 - eye(4)) * -100)});
  EXPECT_THAT(trained(), ElementsAre("norm.weight"));
}

TEST_F(GraphWeights, MayBeResizedJoinedOrNormalizedOnTheirWay) {
  then("/Conv", "Conv", {filters("filters")});
  const auto grid =
      g.node("Resize", {g.weight("grid", randn({1, 2, 2, 2})), graph::no_value, graph::no_value, g.list({1, 2, 3, 4})});
  then("/Add", "Add", {g.node("Concat", {g.weight("token", randn({1, 2, 1, 4})), grid}, {{"axis", 2}})});
  then("/Add_1", "Add",
       {g.node("LayerNormalization", {g.weight("table", randn({4, 4})), g.weight("scale", randn({4}))})});
  EXPECT_THAT(trained(), ElementsAre("filters", "token", "grid", "table", "scale"));
}

}  // namespace
}  // namespace renshu::testing
