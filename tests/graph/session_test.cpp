#include <thread>

#include <renshu/graph/session.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/convolution.hpp>
#include <renshu/ops/loss.hpp>
#include <renshu/ops/matmul.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/optim/optimizer.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/tensor/precision.hpp>

#include "graph/load.hpp"
#include "graph/onnx/writer.hpp"
#include "graph/sketch.hpp"
#include "support/files.hpp"
#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

using ::testing::ElementsAre;

/// x * gain, a convolution, a ReLU, a mean over the image, and a linear layer.
class SmallGraph : public ::testing::Test {
 protected:
  SmallGraph() {
    const auto image = g.input("x", x);
    g.model.values[image].info.shape = {{{.name = "batch"}, {.size = 3}, {}, {}}};
    const auto scaled = g.named("scaled", g.node("Mul", {image, g.weight("gain", gain)}));
    const auto conv = g.named("conv", g.node("Conv", {scaled, g.weight("stem.0.weight", filters)}));
    const auto pooled =
        g.named("features", g.node("ReduceMean", {g.node("Relu", {conv}), g.list({2, 3})}, {{"keepdims", 0}}));
    const auto product = g.node("MatMul", {pooled, g.weight("fc/kernel:0", matrix)});
    g.output("y", g.node("Add", {product, g.weight("fc/bias:0", bias)}));
    for (const auto output : g.model.outputs) g.model.values[output].info.dtype = DType::f32;
  }

  std::filesystem::path file() const {
    graph::write_onnx(g.model, folder / "graph.onnx");
    return folder / "graph.onnx";
  }
  Tensor features() const { return mean(relu(conv2d(x * gain, filters)), {2, 3}); }
  Tensor expected() const { return matmul(features(), matrix) + bias; }

  ScratchFolder folder;
  Sketch g;
  Tensor x = randn({4, 3, 6, 7});
  Tensor gain = rand({3, 1, 1}) + 0.5;
  Tensor filters = randn({8, 3, 3, 3}) / 5;
  Tensor matrix = randn({8, 2});
  Tensor bias = randn({2});
};

std::vector<std::string> trained_names(const Module& module) {
  std::vector<std::string> names;
  for (const auto& [name, parameter] : module.named_parameters()) {
    if (parameter.requires_grad()) names.push_back(name);
  }
  return names;
}

TEST_F(SmallGraph, IsFedAndFetchedByNameOrPosition) {
  const Session session{file()};
  EXPECT_EQ(to_string(session.info().inputs.at(0)), "x: f32 [batch, 3, ?, ?]");
  EXPECT_TRUE(near(session.run({{"x", x}})["y"], expected(), 1e-5));
  EXPECT_TRUE(near(session.run(x)[0], expected(), 1e-5));
  const Example fetched = session.run({{"x:0", x}}, {"features:0", "conv"});
  EXPECT_TRUE(near(fetched["features:0"], features(), 1e-5));
  EXPECT_TRUE(near(fetched[1], conv2d(x * gain, filters), 1e-5));
  EXPECT_TRUE(fetched[1].is_contiguous());
  EXPECT_TRUE(near(session.run({{"features", features()}})[0], expected(), 1e-5));
}

TEST_F(SmallGraph, SaysWhatItExpects) {
  const Session session{file()};
  const std::string wanted = "x: f32 [batch, 3, ?, ?]";
  EXPECT_TRUE(throws<ArgumentError>([&] { session.run({{"input", x}}); }, {"no input 'input'", wanted}));
  EXPECT_TRUE(throws<ArgumentError>([&] { session.run({}); }, {"needs 'x'", wanted}));
  EXPECT_TRUE(throws<ArgumentError>([&] { session.run({x, x}); }, {"too many", wanted}));
  EXPECT_TRUE(throws<ArgumentError>([&] { session.run({{"x", x}, {"x:0", x}}); }, {"twice"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { session.run({{"x", x}, {"gain", gain}}); }, {"no input 'gain'"}));
  EXPECT_TRUE(throws<DTypeError>([&] { session.run(x.to(DType::f64)); }, {wanted, "f64 [4, 3, 6, 7]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { session.run(x.permute({0, 2, 3, 1})); }, {wanted, "[4, 6, 7, 3]"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { session.run(x, {"z"}); }, {"no value 'z'", "y: f32"}));
  EXPECT_TRUE(throws<ShapeError>([&] { session.run(randn({1, 3, 2, 2})); }, {"node 'conv' (Conv)"}));
}

TEST_F(SmallGraph, WithTwoInputsFeedsTheUnnamedOneAndTellsOfUnequalAxes) {
  const Tensor shift = randn({4, 2});
  const auto second = g.input("shift", shift);
  g.model.values[second].info.shape = {{{.name = "batch"}, {.size = 2}}};
  g.output("shifted", g.node("Add", {g.model.outputs[0], second}));
  g.model.values[g.model.outputs[1]].info.dtype = DType::f32;
  const Session session{file()};
  EXPECT_TRUE(near(session.run({{"shift", shift}, {"", x}})["shifted"], expected() + shift, 1e-5));
  EXPECT_TRUE(
      throws<ShapeError>([&] { session.run({x, shift.slice(0, 1)}); }, {"'batch' is 4 in 'x', but 3 in 'shift'"}));
}

TEST_F(SmallGraph, GivesTensorsThatMayBeOverwritten) {
  const Session session{file()};
  const Tensor before = expected();
  Example own = session.run(x, {"x", "fc/bias"});
  own[0].fill(0);
  own[1].fill(0);
  EXPECT_TRUE(near(session.run(x)[0], before, 1e-5));
}

TEST_F(SmallGraph, ListsAllThatIsUnsupportedAndCanBeCutBeforeIt) {
  const auto first = g.named("odd one", g.node("Frobnicate", {g.model.outputs[0]}));
  const auto second = g.named("styled", g.node("Relu", {first}, {{"style", 1}}));
  g.model.outputs.clear();
  g.output("last", g.node("Twiddle", {second}));
  EXPECT_TRUE(throws<InputError>([&] { Session{file()}; }, {"graph.onnx", "Frobnicate", "node 'odd one'", "Twiddle",
                                                            "node 'last'", "'style'", "node 'styled'"}));
  EXPECT_TRUE(near(Session(file(), {.outputs = {"y"}}).run(x)[0], expected(), 1e-5));
}

TEST_F(SmallGraph, StartsAtANamedValueOrFixesAnInput) {
  const Session head{file(), {.starts = {"features"}}};
  ASSERT_EQ(head.info().inputs.size(), 1U);
  EXPECT_TRUE(near(head.run(features())[0], expected(), 1e-5));
  const Session fixed{file(), {.constants = {{"x", x}}}};
  EXPECT_TRUE(fixed.info().inputs.empty());
  EXPECT_TRUE(near(fixed.run({})[0], expected(), 1e-5));
  EXPECT_TRUE(throws<ShapeError>([&] { Session(file(), {.constants = {{"x", 1.0}}}); }, {"expects x"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { Session(file(), {.outputs = {"z"}}); }, {"no value 'z'"}));
}

TEST_F(SmallGraph, IsRefusedWithACycleOrWithoutASource) {
  graph::Model cyclic = g.model;
  cyclic.nodes[0].inputs[0] = cyclic.outputs[0];
  EXPECT_TRUE(throws<InputError>([&] { graph::prepare_model(cyclic, {}); }, {"cycle"}));
  graph::Model broken = g.model;
  broken.nodes.erase(broken.nodes.begin());
  EXPECT_TRUE(throws<InputError>([&] { graph::prepare_model(broken, {}); }, {"node 'conv'", "'scaled'"}));
}

TEST_F(SmallGraph, RunsOnManyThreadsAtOnce) {
  const Session session{file()};
  const Tensor logits = expected();
  const Tensor pooled = features();
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (std::int64_t row = 0; row < 4; ++row) {
    threads.emplace_back([&, row] {
      for (int run = 0; run < 20; ++run) {
        const bool inner = (run + row) % 2 == 0;
        const Example out = session.run(x.slice(0, row), {inner ? "features" : "y"});
        EXPECT_TRUE(near(out[0], (inner ? pooled : logits).slice(0, row), 1e-5));
      }
    });
  }
}

TEST_F(SmallGraph, AsAModuleHasItsWeightsButNotItsPreprocessingAsParameters) {
  Graph module{file()};
  EXPECT_THAT(trained_names(module), ElementsAre("stem.0.weight", "fc.kernel", "fc.bias"));
  module.freeze_up_to("features");
  EXPECT_THAT(trained_names(module), ElementsAre("fc.kernel", "fc.bias"));
  EXPECT_THAT(trained_names(Graph{file(), {.outputs = {"conv"}}}), ElementsAre("stem.0.weight"));
}

TEST_F(SmallGraph, AsAModuleHasTheGradientsOfItsOps) {
  Graph module{file()};
  sum(square(module(x))).backward();
  const std::vector<Tensor> own{filters.requires_grad(true), matrix.requires_grad(true), bias.requires_grad(true)};
  sum(square(expected())).backward();
  for (std::size_t i = 0; i < own.size(); ++i) EXPECT_TRUE(near(module.parameters()[i].grad(), own[i].grad(), 1e-4));
}

TEST_F(SmallGraph, IsTrainedAndThenCopiedIntoASession) {
  const auto module = make<Graph>(file());
  Adam optimizer{module, {.lr = 0.03}};
  const Tensor labels = tensor({0, 1, 1, 0});
  for (int step = 0; step < 60; ++step) {
    cross_entropy((*module)(x), labels).backward();
    optimizer.step();
  }
  const Session session{*module};
  const Tensor trained = (*module)(x).detach();
  EXPECT_LT(cross_entropy(trained, labels).item(), 0.05);
  const NoGrad no_grad;
  for (Tensor& parameter : module->parameters()) parameter.fill(0);
  EXPECT_TRUE(near(session.run(x)[0], trained, 1e-4));
}

TEST_F(SmallGraph, RunsOnTheMetaDevice) {
  const Tensor shaped = Session{file(), {.device = Device::meta()}}.run(x)[0];
  EXPECT_EQ(shaped.device(), Device::meta());
  EXPECT_EQ(shaped.shape(), (Shape{4, 2}));
  Graph module{file(), {.device = Device::meta()}};
  sum(module(x.to(Device::meta()))).backward();
  EXPECT_EQ(module.parameters()[0].grad().shape(), filters.shape());
}

TEST_F(SmallGraph, ASessionStaysF32UnderAPrecisionScope) {
  const Tensor exact = expected();
  const Session session{file()};
  const PrecisionScope scope{Precision::bf16};
  EXPECT_TRUE(near(session.run({{"x", x}})["y"], exact, 1e-5));
  EXPECT_FALSE(near(expected(), exact, 1e-5));
}

}  // namespace
}  // namespace renshu::testing
