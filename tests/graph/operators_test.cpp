// What ONNX's own cases leave out: gradients, the meta device, layouts, hostile nodes, and the docs.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <set>
#include <string>

#include <renshu/core/files.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/convolution.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/tensor/creation.hpp>

#include "graph/operators/convolution.hpp"
#include "support/files.hpp"
#include "support/matchers.hpp"
#include "support/memory.hpp"

namespace renshu::testing {
namespace {

using Longs = std::vector<std::int64_t>;

/// A node with its inputs. Those in f64 are data, and the others are literals.
struct OperatorSample {
  std::string op;
  std::vector<Tensor> inputs;
  graph::Attributes attributes{};
  std::size_t outputs = 1;

  /// The first output, by the operator or by `function` in its place.
  Tensor run(const std::function<Tensor(graph::Call&)>& function = {}) const {
    graph::Node node{.op = op, .attributes = attributes};
    std::vector<Tensor> frame = inputs;
    for (const Tensor& input : inputs) node.inputs.push_back(input.defined() ? node.inputs.size() : graph::no_value);
    while (node.outputs.size() < outputs) node.outputs.push_back(inputs.size() + node.outputs.size());
    frame.resize(inputs.size() + outputs);
    graph::Call call{node, frame};
    return function ? function(call) : graph::find_operator(op)->run(call);
  }

  bool is_data(std::size_t input) const { return inputs[input].defined() && inputs[input].dtype() == DType::f64; }

  OperatorSample with_data(const std::function<Tensor(const Tensor&)>& change) const {
    OperatorSample changed = *this;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (is_data(i)) changed.inputs[i] = change(inputs[i]);
    }
    return changed;
  }
};

Tensor signed_data(const Shape& shape) { return randn(shape, {.dtype = DType::f64}); }
Tensor fractions(const Shape& shape) { return rand(shape, {.dtype = DType::f64}) * 0.8 + 0.1; }
Tensor longs(const Longs& values) { return tensor(values); }
Tensor as_channels_last(const Tensor& x) { return x.permute({0, 2, 3, 1}).contiguous().permute({0, 3, 1, 2}); }

void add_elementwise_samples(std::vector<OperatorSample>& samples) {
  for (const char* op :
       {"Abs",   "Asinh",     "Atan",  "Ceil",     "Celu",     "Cos",         "Cosh",      "Dropout",        "Elu",
        "Erf",   "Exp",       "Expm1", "Floor",    "Gelu",     "HardSigmoid", "HardSwish", "Identity",       "IsInf",
        "IsNaN", "LeakyRelu", "Mish",  "Neg",      "Relu",     "Round",       "Selu",      "Shrink",         "Sigmoid",
        "Sign",  "Sin",       "Sinh",  "Softplus", "Softsign", "Swish",       "Tanh",      "ThresholdedRelu"}) {
    samples.push_back({op, {signed_data({2, 3, 2, 2})}});
  }
  for (const char* op : {"Acos", "Asin", "Atanh", "Log", "Log1p", "Reciprocal", "Sqrt", "Tan"}) {
    samples.push_back({op, {fractions({2, 3})}});
  }
  for (const char* op : {"Add", "CastLike", "Div", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Max",
                         "Mean", "Min", "Mod", "Mul", "PRelu", "Sub", "Sum"}) {
    samples.push_back({op, {signed_data({2, 3, 2, 2}), fractions({3, 1, 1})}});
  }
  for (const char* op : {"And", "Or", "Xor"}) samples.push_back({op, {tensor({true, false}), tensor(true)}});
}

std::vector<OperatorSample> operator_samples() {
  set_seed(6);
  const Tensor images = signed_data({2, 4, 4, 6});
  const Tensor volumes = signed_data({2, 2, 3, 4, 3});
  const Tensor lines = signed_data({2, 4, 6});
  const Tensor matrix = signed_data({3, 4});
  const Tensor four = fractions({4});
  const Tensor places = tensor({{0, -1, 2}, {0, 1, 2}});
  const std::int64_t one = 1;
  const std::int64_t two = 2;
  const graph::Attributes window{{"kernel_shape", Longs{3, 2}}, {"pads", Longs{1, 0, 1, 1}}, {"strides", Longs{2, 2}}};
  const graph::Attributes cube{{"kernel_shape", Longs{2, 2, 2}}, {"dilations", Longs{1, 2, 1}}, {"ceil_mode", one}};
  std::vector<OperatorSample> samples{
      {"Acosh", {fractions({3}) + 1}},
      {"ArgMax", {images}, {{"axis", one}, {"select_last_index", one}}},
      {"ArgMin", {images}},
      {"Attention", {images, signed_data({2, 2, 3, 6}), signed_data({2, 2, 3, 6})}, {{"is_causal", one}}},
      {"Attention",
       {lines, lines, lines, signed_data({4, 4})},
       {{"q_num_heads", two}, {"kv_num_heads", two}, {"softcap", 2.0}},
       4},
      {"AveragePool", {images}, window},
      {"AveragePool", {volumes}, cube},
      {"BatchNormalization", {images, four, four, four.to(DType::f32), four.to(DType::f32)}},
      {"BatchNormalization", {images, four, four, four, four}, {{"training_mode", one}}, 3},
      {"Cast", {matrix}, {{"to", std::int64_t{11}}}},
      {"CenterCropPad", {matrix, longs({5, 2})}},
      {"Clip", {images, -fractions({}), fractions({})}},
      {"Compress", {matrix, tensor({true, false, true})}, {{"axis", one}}},
      {"Concat", {images, images}, {{"axis", one}}},
      {"ConstantOfShape", {longs({2, 3})}},
      {"Conv", {images, signed_data({4, 2, 3, 2}), four}, {{"group", two}, {"auto_pad", "SAME_LOWER"}}},
      {"Conv", {lines, signed_data({2, 4, 3})}, {{"dilations", Longs{2}}, {"pads", Longs{1, 2}}}},
      {"Conv", {volumes, signed_data({4, 1, 2, 2, 2}), four}, {{"group", two}, {"strides", Longs{2, 1, 1}}}},
      {"Col2Im",
       {signed_data({2, 8, 6}), longs({4, 5}), longs({2, 2})},
       {{"strides", Longs{2, 1}}, {"dilations", Longs{1, 3}}, {"pads", Longs{0, 1, 0, 0}}}},
      {"ConvTranspose", {images, signed_data({4, 4, 3, 2}), four}, window},
      {"ConvTranspose", {lines, signed_data({4, 1, 2})}, {{"strides", Longs{3}}, {"output_shape", Longs{18}}}},
      {"ConvTranspose", {volumes, signed_data({2, 2, 2, 2, 1})}, {{"group", two}, {"strides", Longs{2, 1, 1}}}},
      {"CumSum", {matrix, tensor(1)}, {{"exclusive", one}, {"reverse", one}}},
      {"DepthToSpace", {images}, {{"blocksize", two}}},
      {"Einsum", {images, lines}, {{"equation", "...iij,...kj->k...i"}}},
      {"Expand", {four, longs({3, 1})}},
      {"EyeLike", {matrix}, {{"k", one}}},
      {"Flatten", {images}, {{"axis", two}}},
      {"Gather", {images, places}, {{"axis", one}}},
      {"Gather", {matrix, tensor(-1)}},
      {"GatherElements", {matrix, places}, {{"axis", one}}},
      {"GatherND", {images, places}, {{"batch_dims", one}}},
      {"Gemm", {matrix, signed_data({4, 4}), four}, {{"transB", one}}},
      {"Gemm", {matrix, matrix, four}, {{"transA", one}, {"alpha", 0.5}, {"beta", 2.0}}},
      {"GlobalAveragePool", {images}},
      {"GlobalMaxPool", {volumes}},
      {"GridSample", {images, signed_data({2, 3, 2, 2})}},
      {"GridSample", {images, signed_data({2, 3, 2, 2})}, {{"mode", "cubic"}, {"padding_mode", "reflection"}}},
      {"GroupNormalization", {images, four, four}, {{"num_groups", two}}},
      {"Hardmax", {matrix}},
      {"InstanceNormalization", {images, four, four}},
      {"LRN", {images}, {{"size", two}, {"alpha", 0.5}}},
      {"LayerNormalization", {matrix, four, four}},
      {"LayerNormalization", {matrix, four}, {{"axis", -two}}, 3},
      {"LogSoftmax", {images}, {{"axis", one}}},
      {"LpNormalization", {matrix}, {{"p", one}}},
      {"LpPool", {images}, window},
      {"MatMul", {images, signed_data({6, 2})}},
      {"MaxPool", {images}, window},
      {"MaxPool", {volumes}, cube, 2},
      {"MeanVarianceNormalization", {images}},
      {"NegativeLogLikelihoodLoss", {matrix, longs({0, 3, 9}), four}, {{"ignore_index", std::int64_t{9}}}},
      {"NonZero", {matrix}},
      {"Not", {tensor({true, false})}},
      {"OneHot", {places, tensor(3), fractions({2})}, {{"axis", one}}},
      {"Pad", {images, longs({0, 0, 1, -1, 0, 0, 2, 1})}},
      {"Pad", {matrix, longs({1, 2}), fractions({}), longs({-1})}},
      {"Pad", {images, longs({0, 0, 1, 2, 0, 0, 2, 1})}, {{"mode", "reflect"}}},
      {"Pow", {fractions({3, 4}), four}},
      {"RMSNormalization", {matrix, four}},
      {"RandomUniformLike", {matrix}, {{"low", 0.5}, {"high", 0.5}}},
      {"Range", {tensor(1), tensor(9), tensor(2)}},
      {"Range", {tensor(1.0), tensor(2.0), tensor(0.25)}},
      {"ReduceLogSum", {four}},
      {"Reshape", {images, longs({0, -1, 3})}},
      {"Resize", {images, {}, {}, longs({2, 4, 7, 5})}, {{"mode", "linear"}}},
      {"Resize", {images, {}, tensor({1.0, 1.0, 2.0, 1.5})}},
      {"Resize", {images, {}, tensor({1.0, 1.0, 1.4, 0.4})}, {{"mode", "cubic"}, {"antialias", one}}},
      {"Resize",
       {matrix, tensor({0.1, 1.2}), {}, longs({5})},
       {{"axes", Longs{1}},
        {"coordinate_transformation_mode", "tf_crop_and_resize"},
        {"keep_aspect_ratio_policy", "not_larger"}}},
      {"ReverseSequence", {matrix, longs({3, 1, 2, 0})}},
      {"RotaryEmbedding",
       {images, signed_data({2, 4, 2}), signed_data({2, 4, 2})},
       {{"rotary_embedding_dim", 2 * two}}},
      {"ScatterND", {images, places, signed_data({2, 6})}},
      {"Shape", {images}, {{"start", one}, {"end", -one}}},
      {"Size", {images}},
      {"Slice", {images, longs({1, -1}), longs({9, 0}), longs({2, 3}), longs({2, -2})}},
      {"Softmax", {images}},
      {"SoftmaxCrossEntropyLoss", {lines.slice(2, 0, 3).clone(), abs(places), four}},
      {"SpaceToDepth", {images}, {{"blocksize", two}}},
      {"Split", {matrix}, {{"num_outputs", two}}, 2},
      {"Split", {matrix, longs({1, 3})}, {{"axis", one}}, 2},
      {"Squeeze", {signed_data({2, 1, 3}), longs({-2})}},
      {"Tile", {matrix, longs({2, 3})}},
      {"TopK", {images, longs({2})}, {{"axis", one}}, 2},
      {"Transpose", {lines}, {{"perm", Longs{1, 2, 0}}}},
      {"Trilu", {matrix, tensor(1)}},
      {"Unsqueeze", {matrix, longs({-1, 0})}},
      {"Where", {tensor({true, false, true, true}), matrix, four}},
  };
  add_elementwise_samples(samples);
  for (const char* reduction : {"none", "add", "mul", "max", "min", "mean"}) {
    samples.push_back({"ScatterElements", {matrix, places, signed_data({2, 3})}, {{"reduction", reduction}}});
  }
  for (const char* kind : {"L1", "L2", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"}) {
    samples.push_back({std::string{"Reduce"} + kind, {images, longs({2, -1})}, {{"keepdims", 0 * one}}});
  }
  return samples;
}

TEST(Operators, EachHasASample) {
  std::set<std::string> sampled{"If"};
  for (const OperatorSample& sample : operator_samples()) sampled.insert(sample.op);
  for (const graph::Operator* op : graph::onnx_operators())
    EXPECT_TRUE(sampled.contains(std::string{op->name})) << op->name;
}

TEST(Operators, GradientsMatchFiniteDifferences) {
  constexpr double step = 1e-6;
  for (const OperatorSample& plain : operator_samples()) {
    const OperatorSample sample = plain.with_data([](const Tensor& x) { return x.clone().requires_grad(true); });
    const Tensor result = sample.run();
    const Tensor weights = signed_data(result.shape());
    if (result.requires_grad()) sum(result * weights).backward();
    for (std::size_t i = 0; i < sample.inputs.size(); ++i) {
      if (!sample.is_data(i)) continue;
      const Tensor direction = signed_data(sample.inputs[i].shape());
      const auto loss_at = [&](double distance) {
        OperatorSample moved = plain;
        moved.inputs[i] = plain.inputs[i] + direction * distance;
        return sum(moved.run() * weights).item();
      };
      const Tensor grad = sample.inputs[i].grad();
      EXPECT_NEAR(grad.defined() ? sum(grad * direction).item() : 0, (loss_at(step) - loss_at(-step)) / (2 * step),
                  1e-5)
          << sample.op << ", input " << i;
    }
  }
}

Tensor without_elements(const Tensor& x) { return x.to(Device::meta()); }

TEST(Operators, GiveTheSameShapesOnTheMetaDevice) {
  for (const OperatorSample& sample : operator_samples()) {
    SCOPED_TRACE(sample.op);
    const OperatorSample hollow = sample.with_data(without_elements);
    if (sample.op == "NonZero") {
      EXPECT_TRUE(throws<ArgumentError>([&] { hollow.run(); }, {"meta device"}));
      continue;
    }
    EXPECT_EQ(hollow.run().shape(), sample.run().shape());
    EXPECT_EQ(hollow.run().dtype(), sample.run().dtype());
  }
}

TEST(Operators, TakeChannelsLastAndKeepItOnImages) {
  const std::set<std::string> keeping{"Add",     "Clip",  "Concat", "HardSigmoid", "HardSwish",
                                      "MaxPool", "PRelu", "Pad",    "Resize"};
  for (const OperatorSample& sample : operator_samples()) {
    const Tensor result =
        sample.with_data([](const Tensor& x) { return x.rank() == 4 ? as_channels_last(x) : x; }).run();
    EXPECT_TRUE(near(result, sample.run(), 1e-9)) << sample.op;
    if (result.rank() != 4 || !keeping.contains(sample.op)) continue;
    EXPECT_EQ(result.strides()[1], 1) << sample.op;
  }
}

TEST(Operators, RearrangeWithoutCopying) {
  Tensor x = zeros({2, 3});
  const std::array views{OperatorSample{"Transpose", {x}}.run(), OperatorSample{"Reshape", {x, longs({6})}}.run(),
                         OperatorSample{"Slice", {x, longs({1}), longs({2})}}.run(),
                         OperatorSample{"Expand", {x, longs({2, 1, 1})}}.run(),
                         OperatorSample{"Split", {x}, {}, 2}.run()};
  x.fill(1);
  for (const Tensor& view : views) EXPECT_TRUE(all(view).item<bool>());
}

TEST(Operators, KeepIntegersExact) {
  const auto result = [](const char* op, std::vector<Tensor> inputs) {
    return OperatorSample{op, std::move(inputs)}.run();
  };
  constexpr std::int64_t huge = (std::int64_t{1} << 60) + 1;
  EXPECT_TRUE(
      same_bits(result("Div", {longs({7, -7, 7, -6, -1}), longs({2, 2, -2, 3, 4})}), longs({3, -3, -3, -2, 0})));
  EXPECT_TRUE(same_bits(result("ReduceMean", {longs({1 << 25, (1 << 25) + 2})}), longs({(1 << 25) + 1})));
  EXPECT_TRUE(same_bits(result("TopK", {longs({huge - 1, huge}), longs({1})}), longs({huge})));
  EXPECT_TRUE(same_bits(result("Pad", {longs({1}), longs({1, 0}), tensor(huge)}), longs({huge, 1})));
}

TEST(Operators, HalvesDoNotOverflowOnTheWay) {
  const Tensor large = full({1, 2, 2, 2, 2}, 40000);
  const graph::Attributes cube{{"kernel_shape", Longs{2, 2, 2}}};
  for (OperatorSample sample : std::vector<OperatorSample>{{"AveragePool", {large}, cube},
                                                           {"HardSwish", {large}},
                                                           {"LRN", {large}, {{"size", std::int64_t{2}}}},
                                                           {"LpNormalization", {large}, {{"p", std::int64_t{1}}}},
                                                           {"LpPool", {large / 10}, cube},
                                                           {"Mean", {large, large}},
                                                           {"ReduceLogSum", {large}},
                                                           {"ReduceMean", {large}}}) {
    const Tensor expected = sample.run();
    for (Tensor& input : sample.inputs) input = input.to(DType::f16);
    EXPECT_EQ(sample.run().dtype(), DType::f16) << sample.op;
    EXPECT_TRUE(near(sample.run(), expected, 1e-3)) << sample.op;
  }
}

TEST(Operators, PadMayCutIntoThePaddingOfTheOtherEnd) {
  const Tensor x = longs({1, 2, 3});
  EXPECT_TRUE(same_bits(OperatorSample{"Pad", {x, longs({-4, 3}), tensor(7)}}.run(), longs({7, 7})));
  EXPECT_TRUE(same_bits(OperatorSample{"Pad", {x, longs({2, -4}), tensor(7)}}.run(), longs({7})));
  EXPECT_TRUE(throws<ShapeError>([&] { OperatorSample{"Pad", {x, longs({-2, -2})}}.run(); }, {"-2 and -2"}));
}

TEST(Operators, Col2ImAddsWindowsThatOverlap) {
  // Two rows of two windows, of which the upper hang into the padding.
  const OperatorSample fold{"Col2Im",
                            {arange(16).to(DType::f32).reshape({1, 4, 4}), longs({2, 3}), longs({2, 2})},
                            {{"pads", Longs{1, 0, 0, 0}}}};
  EXPECT_TRUE(
      near(fold.run(), tensor({8.0 + 2, 9.0 + 12 + 3 + 6, 13.0 + 7, 10.0, 11.0 + 14, 15.0}).reshape({1, 1, 2, 3}), 0));
}

TEST(Operators, ConvolveAddsTheResidualBeforeTheActivation) {
  const OperatorSample sample{"Conv", {randn({2, 3, 4, 4}), randn({5, 3, 2, 2})}};
  for (const Tensor& residual : {randn({2, 5, 3, 3}), randn({5, 1, 1})}) {
    EXPECT_TRUE(near(sample.run([&](graph::Call& call) { return graph::convolve(call, Activation::relu6, residual); }),
                     relu6(conv2d(sample.inputs[0], sample.inputs[1]) + residual), 1e-5));
  }
}

/// Changes one number of an attribute, of a literal or of a shape to an awkward one.
void spoil_sample(OperatorSample& sample, RandomStream& random) {
  constexpr std::array<std::int64_t, 12> awkward{0,  0,       1,         -1,        2,         9,
                                                 -9, 1 << 20, 1LL << 32, 1LL << 47, INT64_MAX, INT64_MIN};
  const auto any_of = [&](auto& items) -> auto& { return items[random.below(std::ssize(items))]; };
  const std::int64_t number = any_of(awkward);
  if (!sample.attributes.empty() && random.below(2) == 0) {
    graph::AttributeValue& value = any_of(sample.attributes).second;
    if (auto* list = std::get_if<Longs>(&value)) any_of(*list) = number;
    if (auto* integer = std::get_if<std::int64_t>(&value)) *integer = number;
    if (auto* real = std::get_if<double>(&value)) *real = 1 / static_cast<double>(number);
    return;
  }
  Tensor& input = any_of(sample.inputs);
  if (!input.defined() || input.numel() == 0) return;
  const bool is_literal = input.dtype() != DType::f64;
  if (is_literal && input.numel() < 100 && random.below(3) > 0) {
    input = input.clone();
    input.flatten()[random.below(input.numel())].copy_from(tensor(number));
    return;
  }
  Shape shape = input.shape();
  const auto axis = static_cast<int>(random.below(shape.rank() + 1));
  if (axis == shape.rank()) {
    shape.push_back(number);
  } else if (number < 0) {
    shape.erase(axis);
  } else {
    shape[axis] = number;
  }
  input = ones({}, input.dtype()).expand(shape);
}

TEST(Operators, ThrowOrRunOnHostileNodes) {
  const MemoryRoom room{4 * mebibyte};
  const char* asked = std::getenv("RENSHU_TEST_ROUNDS");
  int thrown = 0;
  int finished = 0;
  for (const OperatorSample& sample : operator_samples()) {
    RandomStream random = next_random_stream();
    for (int round = 0; round < (asked ? std::stoi(asked) : 40); ++round) {
      try {
        OperatorSample spoiled = sample;
        for (int i = 0; i <= round % 3; ++i) spoil_sample(spoiled, random);
        (round % 2 == 0 ? spoiled : spoiled.with_data(without_elements)).run();
        ++finished;
      } catch (const Error&) {
        ++thrown;
      }
    }
  }
  EXPECT_GT(thrown, 1000);
  EXPECT_GT(finished, 1000);
}

std::string operator_table() {
  std::string table = "| operator | attributes | limits |\n| --- | --- | --- |\n";
  for (const graph::Operator* op : graph::onnx_operators()) {
    table +=
        "| `" + std::string{op->name} + "` | " + std::string{op->attributes} + " | " + std::string{op->limits} + " |\n";
  }
  return table;
}

TEST(Operators, AreListedInTheDocs) {
  const std::filesystem::path page = fixture("../../docs/onnx-operators.md");
  const std::string written = read_file(page);
  const std::string current = written.substr(0, written.find("| operator |")) + operator_table();
  if (std::getenv("RENSHU_UPDATE_DOCS")) write_file(page, current);
  EXPECT_TRUE(read_file(page) == current) << page << " is stale; run this test with RENSHU_UPDATE_DOCS=1 to renew it";
}

}  // namespace
}  // namespace renshu::testing
