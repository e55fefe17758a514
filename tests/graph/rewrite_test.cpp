// Each rewrite is checked against the graph as it was, whose operators ONNX's own tests check.

#include <cmath>
#include <limits>
#include <numbers>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/tensor/creation.hpp>

#include "graph/rewrite/passes.hpp"
#include "graph/sketch.hpp"

namespace renshu::testing {
namespace {

using Id = Sketch::Id;

Id add_conv(Sketch& g, Id x, const graph::Attributes& attributes = {}) {
  return g.node("Conv", {x, g.weight("", randn({4, 4, 3, 3}) / 6)}, attributes);
}

Id add_batch_norm(Sketch& g, Id x) {
  return g.node("BatchNormalization", {x, g.weight("", randn({4})), g.weight("", randn({4})), g.weight("", randn({4})),
                                       g.weight("", rand({4}) + 0.5)});
}

Id add_transpose(Sketch& g, Id x, std::vector<std::int64_t> order) {
  return g.node("Transpose", {x}, {{"perm", ints(std::move(order))}});
}

TEST(Rewrite, ComputesConstantsAndDropsIdleDeadAndRepeatedNodes) {
  Sketch g;
  const Id x = g.node("Dropout", {g.node("Identity", {g.input("x", randn({3}))})});
  const Id shift = g.node("Exp", {g.weight("w", randn({3}))});
  g.node("Sin", {x});
  g.output("y", g.node("Identity", {g.node("Sub", {g.node("Add", {x, shift}), g.node("Add", {x, shift})})}));
  EXPECT_TRUE(g.becomes({"Add", "Sub"}));
}

TEST(Rewrite, KeepsOutputsThatAreInputsConstantsOrEqual) {
  Sketch g;
  const Id x = g.input("x", randn({3}));
  g.output("same", g.node("Identity", {x}));
  g.output("fixed", g.node("Neg", {g.number(2)}));
  g.output("first", g.node("Relu", {x}));
  g.output("second", g.node("Relu", {x}));
  EXPECT_TRUE(g.becomes({"Relu", "Identity", "Identity", "Identity"}));
}

TEST(Rewrite, TellsNodesApartByAttributesAndConstants) {
  Sketch g;
  const Id x = g.input("x", randn({3, 3}));
  g.output("a", g.node("Softmax", {x}, {{"axis", 0}}));
  g.output("b", g.node("Softmax", {x}, {{"axis", 1}}));
  g.output("c", g.node("Add", {x, g.number(1)}));
  g.output("d", g.node("Add", {x, g.number(2)}));
  EXPECT_TRUE(g.becomes({"Softmax", "Softmax", "Add", "Add"}));
}

TEST(Rewrite, LeavesAHugeConstantUncomputed) {
  Sketch g;
  g.output("y", g.node("ConstantOfShape", {g.list({1 << 20, 1 << 20})}));
  graph::simplify(g.model);
  EXPECT_EQ(g.model.nodes.size(), 1U);
}

TEST(Rewrite, TakesTheBranchThatAConstantChooses) {
  for (const bool is_constant : {true, false}) {
    Sketch g;
    const Id x = g.input("x", randn({3}));
    std::vector<graph::Block> branches;
    for (const std::string op : {"Sin", "Cos"}) {
      const Id result = g.node(op, {x});
      branches.push_back({.nodes = std::exchange(g.model.nodes, {}), .outputs = {result}});
    }
    const Id condition = is_constant ? g.literal(tensor(false)) : g.input("c", tensor(false));
    g.output("y", g.node("If", {condition, x}));
    g.model.nodes.back().blocks = branches;
    EXPECT_TRUE(g.becomes({is_constant ? "Cos" : "If"}));
  }
}

TEST(Rewrite, MakesOneConvolutionOfPaddingNormScaleSumAndRelu) {
  Sketch g;
  const Id x = g.input("x", randn({2, 4, 7, 6}));
  const Id padded = g.node("Pad", {x, g.list({0, 0, 0, 1, 0, 0, 1, 0})});
  Id y = add_batch_norm(g, add_conv(g, padded, {{"pads", ints({1, 0, 0, 1})}}));
  y = g.node("Mul", {g.weight("", randn({4, 1, 1})), y});
  y = g.node("Div", {g.node("Sub", {y, g.weight("", randn({1, 4, 1, 1}))}), g.number(3)});
  g.output("y", g.node("Relu", {g.node("Add", {x, y})}));
  EXPECT_TRUE(g.becomes({"renshu.Conv"}));
}

TEST(Rewrite, FoldsNothingIntoAConvolutionThatWouldChangeTheResult) {
  Sketch g;
  const Id x = g.input("x", randn({1, 4, 6, 6}));
  g.output("by_column", g.node("Mul", {add_conv(g, x), g.weight("", randn({4}))}));
  g.output("from_constant", g.node("Sub", {g.number(1), add_conv(g, x)}));
  g.output("padded_with_ones", add_conv(g, g.node("Pad", {x, g.list({0, 0, 1, 1, 0, 0, 1, 1}), g.number(1)})));
  g.output("other_clip", g.node("Clip", {add_conv(g, x), g.number(0), g.number(1)}));
  const Id shared = add_conv(g, x);
  g.output("shared", shared);
  g.output("normalized", add_batch_norm(g, shared));
  EXPECT_TRUE(g.becomes({"Conv", "Mul", "Conv", "Sub", "Pad", "Conv", "Conv", "Clip", "Conv", "BatchNormalization"}));
}

TEST(Rewrite, CancelsTheTranspositionsOfAChannelsLastGraph) {
  Sketch g;
  const auto channels_last = [&](Id x, Id (*layer)(Sketch&, Id)) {
    return add_transpose(g, layer(g, add_transpose(g, x, {0, 3, 1, 2})), {0, 2, 3, 1});
  };
  const auto conv = [](Sketch& graph, Id x) { return add_conv(graph, x); };
  Id y = g.node("Add", {channels_last(g.input("x", randn({2, 8, 9, 4})), conv), g.weight("", randn({4}))});
  y = g.node("Clip", {channels_last(y, add_batch_norm), g.number(0), g.number(6)});
  y = g.node("Add", {y, channels_last(g.node("Pad", {y, g.list({0, 2, 1, 0, 0, 0, 1, 0})}), conv)});
  g.output("y", g.node("Concat", {y, y}, {{"axis", -1}}));
  EXPECT_TRUE(g.becomes({"Transpose", "renshu.Conv", "renshu.Conv", "Concat", "Transpose"}));
}

TEST(Rewrite, RecognisesGeluAndSilu) {
  Sketch g;
  const Id x = g.input("x", randn({40}) * 3);
  const auto times = [&](Id a, Id b) { return g.node("Mul", {a, b}); };
  const auto plus_one = [&](Id a) { return g.node("Add", {g.number(1), a}); };
  const Id erf = g.node("Erf", {g.node("Div", {x, g.number(std::numbers::sqrt2)})});
  g.output("exact", times(times(x, plus_one(erf)), g.number(0.5)));
  const Id cubic = g.node("Add", {x, times(g.number(0.044715), g.node("Pow", {x, g.number(3)}))});
  const Id tanh = g.node("Tanh", {times(g.number(std::sqrt(2 / std::numbers::pi)), cubic)});
  g.output("approximate", times(times(g.number(0.5), x), plus_one(tanh)));
  g.output("silu", times(g.node("Sigmoid", {x}), x));
  EXPECT_TRUE(g.becomes({"Gelu", "Gelu", "renshu.Silu"}));

  g.model.outputs.clear();
  g.output("other", times(times(x, plus_one(g.node("Erf", {times(x, g.number(0.7))}))), g.number(0.5)));
  EXPECT_TRUE(g.becomes({"Mul", "Erf", "Add", "Mul", "Mul"}));
}

TEST(Rewrite, RecognisesLayerNormOnAnyAxisWithTheSumBeforeIt) {
  for (const bool is_tensorflows : {false, true}) {
    for (const std::int64_t axis : {-1, 2, 1}) {
      Sketch g;
      const Id a = g.input("a", randn({2, 5, 8}));
      const Id x = g.node("Add", {a, g.input("b", axis == 2 ? randn({8}) : randn({2, 5, 8}))});
      const Id scale = g.weight("", randn({8}));
      const Id shift = g.weight("", randn({8}));
      const Id mean = g.node("ReduceMean", {x, g.list({axis})});
      const Id centred = g.node("Sub", {x, mean});
      const Id variance = g.node("ReduceMean", {g.node("Pow", {centred, g.number(2)}), g.list({axis})});
      const Id deviation = g.node("Sqrt", {g.node("Add", {variance, g.number(1e-2)})});
      if (is_tensorflows) {
        const Id factor = g.node("Mul", {g.node("Reciprocal", {deviation}), scale});
        g.output("y",
                 g.node("Add", {g.node("Mul", {x, factor}), g.node("Sub", {shift, g.node("Mul", {mean, factor})})}));
      } else {
        g.output("y", g.node("Add", {g.node("Mul", {g.node("Div", {centred, deviation}), scale}), shift}));
      }
      EXPECT_TRUE(g.becomes({"renshu.LayerNorm"})) << "axis " << axis;
    }
  }
}

TEST(Rewrite, MakesLinearLayersOfProductsWithWeights) {
  Sketch g;
  const Id x = g.input("x", randn({5, 6}));
  const Id hidden = g.node("Add", {g.weight("", randn({7})), g.node("MatMul", {x, g.weight("", randn({6, 7}))})});
  const Id last = g.node("Gemm", {hidden, g.weight("", randn({3, 7})), g.weight("", randn({3}))}, {{"transB", 1}});
  g.output("y", g.node("Gemm", {last, g.weight("", randn({3, 3}))}, {{"alpha", 2.0}}));
  EXPECT_TRUE(g.becomes({"renshu.Linear", "renshu.Linear", "Gemm"}));
}

TEST(Rewrite, RecognisesAttentionWhateverItsShapes) {
  struct Case {
    Shape query;
    Shape keys;
    Shape value;
    Shape mask;
    std::int64_t axis = -1;
  };
  for (const auto& [query, keys, value, mask, axis] : {
           Case{{2, 3, 5, 4}, {2, 3, 4, 6}, {2, 3, 6, 4}, {2, 1, 1, 6}},
           Case{{2, 3, 5, 4}, {2, 3, 4, 6}, {2, 3, 6, 4}, {3, 5, 6}, 3},
           Case{{3, 5, 4}, {3, 4, 6}, {3, 6, 4}, {3, 5, 6}},
           Case{{2, 3, 5, 4}, {2, 3, 4, 6}, {2, 3, 6, 4}, {6}, 2},
           Case{{2, 3, 5, 4}, {2, 1, 4, 6}, {2, 1, 6, 7}, {6}},
           Case{{1, 3, 5, 4}, {1, 3, 4, 6}, {1, 3, 6, 4}, {2, 1, 1, 6}},
       }) {
    Sketch g;
    const Id scaled = g.node("Mul", {g.input("q", randn(query)), g.number(0.7)});
    const Id product = g.node("Div", {g.node("MatMul", {scaled, g.input("k", randn(keys))}), g.number(2)});
    const Id weights = g.node("Softmax", {g.node("Add", {g.input("m", randn(mask)), product})}, {{"axis", axis}});
    g.output("y", g.node("MatMul", {weights, g.input("v", randn(value))}));
    EXPECT_TRUE(g.becomes({"renshu.Attention"})) << query << " with the mask " << mask;
  }
}

TEST(Rewrite, RecognisesAttentionWithAFilledMaskAComputedScaleAndAGuard) {
  Sketch g;
  const Id root = g.node("Sqrt", {g.input("s", tensor({0.5}))});
  const Id product = g.node("MatMul", {g.node("Mul", {g.input("q", randn({1, 2, 2, 4})), root}),
                                       g.node("Mul", {g.input("k", randn({1, 2, 4, 3})), root})});
  const Id hidden = g.input("m", tensor({{0, 1, 0}, {1, 1, 1}}) == 1);
  const Id weights =
      g.node("Softmax", {g.node("Where", {hidden, g.number(-std::numeric_limits<double>::infinity()), product})});
  const Id guarded = g.node("Where", {g.node("IsNaN", {weights}), g.number(0), weights});
  g.output("y", g.node("MatMul", {guarded, g.input("v", randn({1, 2, 3, 4}))}));
  EXPECT_TRUE(g.becomes({"Sqrt", "Where", "renshu.Attention"}));
}

}  // namespace
}  // namespace renshu::testing
