#include <cmath>
#include <thread>

#include <renshu/core/files.hpp>
#include <renshu/graph/export.hpp>
#include <renshu/graph/session.hpp>
#include <renshu/nn/batch_norm.hpp>
#include <renshu/nn/convolution.hpp>
#include <renshu/nn/dropout.hpp>
#include <renshu/nn/linear.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/attention.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/dropout.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/ops/joining.hpp>
#include <renshu/ops/pooling.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/resize.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/tensor/op.hpp>

#include "support/files.hpp"
#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

using ::testing::ElementsAre;
using Body = std::function<Tensor(const Tensor&)>;

struct BodyLayer : Layer {
  explicit BodyLayer(Body function) : body(std::move(function)) {}
  Tensor forward(const Tensor& x) override { return body(x); }
  Body body;
};

/// Runs a function in a child named "part", which errors should name.
struct BodyOwner : Layer {
  explicit BodyOwner(Body body) : part(add<BodyLayer>("part", std::move(body))) {}
  Tensor forward(const Tensor& x) override { return part(x); }
  BodyLayer& part;
  Tensor gain = add_parameter("gain", tensor({2.0, 3.0}));
};

struct ExportedCnn : Layer {
  Conv2d& conv = add<Conv2d>("conv", 3, 4, 3, Conv2dOptions{.stride = 2, .padding = Padding::same()});
  BatchNorm& norm = add<BatchNorm>("norm", 4);
  Dropout& drop = add<Dropout>("drop", 0.5);
  Linear& out = add<Linear>("out", 5);
  Tensor forward(const Tensor& x) override {
    const Tensor pooled = adaptive_avg_pool2d(relu(norm(conv(x))), 1);
    return out(drop(pooled.reshape({pooled.size(0), -1})));
  }
};

Tensor own_cube(const Tensor& x) {
  Op op{"cube", {x}};
  return op.finish(x * x * x);
}

std::vector<std::string> operators_of(const GraphInfo& info) {
  std::vector<std::string> ops;
  ops.reserve(info.nodes.size());
  for (const NodeInfo& node : info.nodes) ops.push_back(node.op);
  return ops;
}

class Export : public ::testing::Test {
 protected:
  void SetUp() override { set_seed(0); }

  /// Exports `body` with every axis free, and compares the file with it at other shapes.
  void expect_free(const Body& body, const Shape& example, const std::vector<Shape>& others) const {
    ExportOnnxOptions options{.dynamic_axes = {}};
    for (int axis = 0; axis < example.rank(); ++axis) {
      if (others[0][axis] != example[axis]) options.dynamic_axes.push_back({axis, "axis" + std::to_string(axis)});
    }
    export_onnx(make<BodyOwner>(body), randn(example), file, options);
    const Session session{file};
    for (const Shape& shape : others) {
      const Tensor x = randn(shape);
      EXPECT_TRUE(near(session.run(x)[0], body(x.clone()), 1e-5)) << shape;
    }
  }

  /// Also checks that the file that was there is untouched, and alone.
  ::testing::AssertionResult is_refused(const Body& body, const std::vector<std::string>& words,
                                        const ExportOnnxOptions& options = {}) const {
    write_file(file, "older");
    auto result =
        throws<ArgumentError>([&] { export_onnx(make<BodyOwner>(body), randn({2, 6}), file, options); }, words);
    EXPECT_EQ(read_file(file), "older");
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator{folder.path()}, {}), 1);
    return result;
  }

  ScratchFolder folder;
  std::filesystem::path file = folder / "model.onnx";
  ExportOnnxOptions free_length{.dynamic_axes = {{1, "length"}}};
};

TEST_F(Export, WritesACleanGraphOfTheEvaluationMode) {
  const auto model = make<ExportedCnn>();
  model->norm(randn({8, 4, 3, 3}) * 3 + 1);
  const ExportedGraph exported =
      export_onnx(model, randn({1, 3, 8, 8}), file,
                  {.dynamic_axes = {{0, "batch"}, {2, "height"}, {-1, "width"}}, .metadata = {{"note", "猫"}}});
  EXPECT_TRUE(model->is_training());
  EXPECT_LT(exported.difference, 1e-5);

  const Session session{file};
  EXPECT_THAT(operators_of(session.info()), ElementsAre("Conv", "Relu", "GlobalAveragePool", "Reshape", "Gemm"));
  EXPECT_EQ(to_string(session.info().inputs.at(0)), "input: f32 [batch, 3, height, width]");
  EXPECT_EQ(to_string(session.info().outputs.at(0)), "output: f32 [batch, 5]");
  EXPECT_EQ(session.info().metadata.at("note"), "猫");
  model->eval();
  for (const Shape& shape : {Shape{3, 3, 7, 12}, Shape{1, 3, 1, 5}}) {
    const Tensor x = randn(shape);
    EXPECT_TRUE(near(session.run(x)[0], (*model)(x), 1e-5));
  }
  std::vector<std::string> names;
  for (const NamedTensor& parameter : make<Graph>(file)->named_parameters()) names.push_back(parameter.name);
  EXPECT_THAT(names, ::testing::IsSupersetOf({"conv.weight", "out.weight", "out.bias"}));
}

TEST_F(Export, NamesSeveralInputsAndOutputs) {
  const auto forward = [](const Example& in) {
    return Example{{"scaled", in["x"] * in["gain"]}, {"same", in["x"]}, argmax(in["x"], 1), {"fixed", ones({2})}};
  };
  const Example example{{"x", randn({2, 3})}, {"gain", randn({3})}, {"idle", 1}};
  const GraphInfo info = export_onnx(make<Module>(), forward, example, file, {.dynamic_axes = {{0, "n", "x"}}}).info;
  EXPECT_EQ(to_string(info.inputs.at(1)), "gain: f32 [3]");
  EXPECT_EQ(to_string(info.outputs.at(2)), "output_2: i64 [n]");
  const Example other{{"x", randn({7, 3})}, {"gain", randn({3})}, {"idle", 2}};
  const Example results = Session{file}.run(other);
  for (int i = 0; i < 4; ++i) EXPECT_TRUE(near(results[i], forward(other)[i]));

  const auto exported_with = [&](const ExportOnnxOptions& options) {
    return [=, this] { export_onnx(make<Module>(), forward, example, file, options); };
  };
  EXPECT_TRUE(throws<ArgumentError>(exported_with({}), {"'batch' has size 2, but 3 in 'gain'"}));
  EXPECT_TRUE(throws<ArgumentError>(exported_with({.dynamic_axes = {{0, "n", "y"}}}), {"'y'", "x: f32 [2, 3]"}));
  EXPECT_TRUE(throws<ArgumentError>(exported_with({.dynamic_axes = {{2, "n"}}}), {"axis 2 of any input"}));
  EXPECT_TRUE(throws<ArgumentError>(exported_with({.input_names = {"a"}}), {"1 names, for 3"}));
  EXPECT_TRUE(
      throws<ArgumentError>(exported_with({.input_names = {"a", "b", "same"}, .dynamic_axes = {}}), {"'same'"}));
}

TEST_F(Export, FollowsSizesThatAModuleComputes) {
  const std::vector<Body> bodies{
      [](const Tensor& x) { return x.reshape({x.size(0) * x.size(1), 2, 2}); },
      [](const Tensor& x) { return x.reshape({x.size(1), x.size(0), -1}); },
      [](const Tensor& x) { return x + arange(x.size(1)).unsqueeze(1); },
      [](const Tensor& x) { return x + arange(3 * x.size(1), 0, -3).unsqueeze(1); },
      [](const Tensor& x) { return x + linspace(-1, 1, x.size(1)).unsqueeze(1); },
      [](const Tensor& x) { return eye(x.size(0)) * sum(x); },
      [](const Tensor& x) { return concat({zeros({x.size(0), 1, 4}), x, ones_like(x)}, 1); },
      [](const Tensor& x) { return x / x.size(1) + x * (1 / std::sqrt(x.size(0) * x.size(1))); },
      [](const Tensor& x) { return x.slice(1, x.size(1) / 2, x.size(1) - 1); },
      [](const Tensor& x) { return x.select(1, x.size(1) - 1); },
      [](const Tensor& x) { return pad(x, {{0, x.size(0) + x.size(1)}, {}}); },
      [](const Tensor& x) { return variance(x, {0, 1}) + stddev(x, 1); },
      [](const Tensor& x) { return one_hot(argmax(x, 1), x.size(1)); },
  };
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    SCOPED_TRACE(i);
    expect_free(bodies[i], {2, 6, 4}, {{9, 13, 4}, {1, 2, 4}});
  }
}

TEST_F(Export, KeepsSamePaddingForEverySize) {
  const Tensor weight = randn({2, 2, 3, 2});
  const std::vector<Shape> others{{1, 2, 9, 14}, {1, 2, 10, 7}, {1, 2, 11, 12}, {1, 2, 1, 1}};
  for (const Size2d stride : {Size2d{1}, Size2d{2}, Size2d{4, 3}}) {
    const PoolOptions pooling{.stride = stride, .padding = Padding::same()};
    expect_free([&](const Tensor& x) { return max_pool2d(x, {3, 2}, pooling) + avg_pool2d(x, {3, 2}, pooling); },
                {1, 2, 8, 8}, others);
    for (const std::int64_t dilation : {1, 2}) {
      const Conv2dOpOptions options{.stride = stride, .padding = Padding::same(), .dilation = dilation};
      const ConvTranspose2dOpOptions back{.stride = stride, .padding = Padding::same(), .dilation = dilation};
      expect_free([&](const Tensor& x) { return conv_transpose2d(conv2d(x, weight, {}, options), weight, {}, back); },
                  {1, 2, 8, 8}, others);
    }
  }
}

TEST_F(Export, FindsTheSizeOfAFeatureMap) {
  const auto body = [](const Tensor& x) {
    const Tensor small = max_pool2d(x, 16, {.padding = Padding::same()});
    return resize(x, {small.size(2), 2 * x.size(3)}) + mean(small);
  };
  expect_free(body, {1, 1, 16, 16}, {{1, 1, 33, 5}, {1, 1, 200, 2}});
}

TEST_F(Export, TracesMoreSizesWhereAFewLeaveDoubt) {
  const std::vector<Shape> others{{1, 1, 40, 2}, {1, 1, 95, 2}, {1, 1, 416, 2}};
  for (const std::int64_t side : {32, 64, 224}) {
    SCOPED_TRACE(side);
    expect_free([](const Tensor& x) { return resize(x, {x.size(2) / 32, 2}); }, {1, 1, side, 2}, others);
    expect_free([](const Tensor& x) { return resize(x, {(x.size(2) + 31) / 32, 2}); }, {1, 1, side, 2}, others);
    for (const std::int64_t factor : {2, 16}) {
      const auto enlarged = [&](const Tensor& x) {
        const Tensor small = max_pool2d(x, {16, 1});
        return resize(small, {small.size(2) * factor, 2});
      };
      expect_free(enlarged, {1, 1, side, 2}, others);
    }
  }
}

TEST_F(Export, FindsSizesThatAModuleTakes) {
  expect_free([](const Tensor& x) { return sum(x.reshape({2, -1, 16}), 2); }, {2, 16}, {{2, 160}});
  const Tensor table = randn({12});
  expect_free([&](const Tensor& x) { return x + index_select(table, 0, arange(x.size(1))); }, {2, 12}, {{2, 1}});
}

TEST_F(Export, GivesZerosToAQueryThatSeesNoKey) {
  const auto body = [](const Tensor& x) {
    return attention(x, x, x, {.heads = 2, .mask = log((x.select(2, 0) > 0).to(DType::f32)).unsqueeze(1).unsqueeze(1)});
  };
  expect_free(body, {2, 5, 4}, {{16, 1, 4}, {3, 7, 4}});
}

TEST_F(Export, MasksCausalAndPackedAttention) {
  const auto causal = [](const Tensor& x) {
    const Tensor fewer = x.slice(1, 2);
    return attention(x, x, x, {.heads = 2, .causal = true, .mask = x.select(2, 0).unsqueeze(1).unsqueeze(1)}) +
           attention(x, fewer, fewer, {.causal = true});
  };
  expect_free(causal, {2, 5, 4}, {{1, 3, 4}, {3, 9, 4}});

  const auto packed = [](const Example& in) {
    return attention(in[0], in[0], in[0], {.heads = 2, .offsets = in[2]}) +
           attention(in[0], in[1], in[1], {.offsets = in[2], .key_offsets = in[3], .causal = true});
  };
  const auto inputs = [](const Tensor& offsets, const Tensor& key_offsets) {
    return Example{randn({7, 4}), randn({5, 4}), offsets, key_offsets};
  };
  export_onnx(make<Module>(), packed, inputs(tensor({0, 2, 4, 7}), tensor({0, 1, 3, 5})), file, {.dynamic_axes = {}});
  const Example other = inputs(tensor({0, 0, 6, 7}), tensor({0, 2, 5, 5}));
  EXPECT_TRUE(near(Session{file}.run(other)[0], packed(other), 1e-5));
}

TEST_F(Export, FollowsWritesInPlace) {
  const auto body = [](const Tensor& x) {
    Tensor kept = x.clone();
    Tensor total = zeros_like(x);
    total += x;
    total *= 3;
    total /= x.size(1);
    Tensor mask = zeros({3});
    mask[1].fill(5);
    return kept * empty_like(x).copy_from(total) + sum(mask);
  };
  expect_free(body, {2, 3}, {{5, 8}});
}

TEST_F(Export, RefusesWhatATraceWouldMiss) {
  EXPECT_TRUE(is_refused([](const Tensor& x) { return max(x).item() > 100 ? -x : x; }, {"'part'", "on the host"}));
  EXPECT_TRUE(is_refused([](const Tensor& x) { return x * x.values<float>()[0]; }, {"on the host"}));
  EXPECT_TRUE(is_refused([](const Tensor& x) { return own_cube(x) + 1; }, {"cube in module 'part'", "no such op"}));
  EXPECT_TRUE(
      is_refused([](const Tensor& x) { return dropout(x, 0.5, true); }, {"dropout in module 'part'", "random"}));
  EXPECT_TRUE(is_refused([](const Tensor& x) { return x + 1e-9 * randn({6}); }, {"from one call to the next"}));
  const auto through_view = [](const Tensor& x) {
    Tensor y = zeros_like(x);
    y.select(1, 0).copy_from(x.select(1, 1));
    return y;
  };
  EXPECT_TRUE(is_refused(through_view, {"another view"}));
  const auto on_thread = [](const Tensor& x) {
    Tensor y;
    std::thread{[&] { y = -x; }}.join();
    return y;
  };
  EXPECT_TRUE(is_refused(on_thread, {"another thread"}));
}

TEST_F(Export, LeavesAModulesTensorsAlone) {
  const auto model = make<BodyOwner>(Body{});
  model->part.body = [gain = model->gain](const Tensor& x) mutable { return x * (gain += 1); };
  EXPECT_TRUE(throws<ArgumentError>([&] { export_onnx(model, ones({1, 2}), file); }, {"'part'", "its own tensors"}));
  EXPECT_THAT(model->gain.to_vector(), ElementsAre(2, 3));

  model->part.body = [gain = model->gain](const Tensor& x) {
    own_cube(x);
    return x * own_cube(gain) * gain[0].item();
  };
  export_onnx(model, ones({1, 2}), file);
  EXPECT_THAT(Session{file}.run(ones({2, 2}))[0].to_vector(), ElementsAre(16, 54, 16, 54));
}

TEST_F(Export, SaysWhatFixesAnAxis) {
  EXPECT_TRUE(is_refused([](const Tensor& x) { return x.reshape({12}); }, {"'batch'", "reshape in module 'part'"}));
  const auto loop = [](const Tensor& x) {
    Tensor state = x.select(1, 0);
    for (std::int64_t i = 1; i < x.size(1); ++i) state = tanh(state + x.select(1, i));
    return state;
  };
  EXPECT_TRUE(is_refused(loop, {"'length'", "select in module 'part'"}, free_length));
  EXPECT_TRUE(is_refused([](const Tensor& x) { return x * std::log(x.size(1)); },
                         {"'length'", "multiply in module 'part'"}, free_length));
  EXPECT_TRUE(is_refused([](const Tensor& x) { return x.slice(1, 0, x.size(1) % 5); },
                         {"'length'", "slice in module 'part'"}, free_length));
  expect_free(loop, {2, 6}, {{5, 6}});
}

TEST_F(Export, ChecksTheFileAtASizeThatWasNotTraced) {
  // The traces have 2, 3 and 5 rows, and the check has 4.
  EXPECT_TRUE(is_refused([](const Tensor& x) { return x * (x.size(0) == 4 ? 2 : 1); }, {"f32 [4, 6]", "differs"}));
}

TEST_F(Export, ChecksTheFileAtSmallerSizes) {
  EXPECT_TRUE(is_refused([](const Tensor& x) { return x.size(0) > 1 ? x - mean(x, 0, true) : x; },
                         {"f32 [1, 6]", "dynamic_axes"}));
  EXPECT_TRUE(is_refused([](const Tensor& x) { return x.size(1) >= 4 ? -x : x; }, {"f32 [2, 1]"}, free_length));
  EXPECT_TRUE(is_refused([](const Tensor& x) { return x.size(1) == 3 ? -x : x; }, {"f32 [2, 3]"}, free_length));
}

TEST_F(Export, SplicesAGraphWithItsFreeAxes) {
  const ExportOnnxOptions options{.dynamic_axes = {{0, "batch"}, {2, "height"}, {3, "width"}}};
  export_onnx(make<ExportedCnn>(), randn({1, 3, 8, 8}), file, options);
  struct Tuned : Layer {
    explicit Tuned(const std::filesystem::path& path) : body(add<Graph>("body", path)) {}
    Tensor forward(const Tensor& x) override { return head(body(x) - body(-x)); }
    Graph& body;
    Linear& head = add<Linear>("head", 5, 2);
  };
  const auto model = make<Tuned>(file);
  for (const NoGrad no_grad; Tensor & parameter : model->parameters()) parameter += randn(parameter.shape());

  export_onnx(model, randn({1, 3, 8, 8}), file, options);
  const Tensor x = randn({2, 3, 5, 10});
  EXPECT_TRUE(near(Session{file}.run(x)[0], (*model)(x), 1e-5));
  EXPECT_EQ(make<Graph>(file)->parameters().size(), model->parameters().size());
  EXPECT_EQ(make<Graph>(file)->named_parameters().at(0).name, "body.conv.weight");
}

TEST_F(Export, ReplacesTheFileBehindALinkAndNoFolder) {
  const auto model = make<Linear>(2, 2);
  write_file(folder / "real.onnx", "older");
  std::filesystem::create_symlink("real.onnx", file);
  export_onnx(model, ones({1, 2}), file);
  EXPECT_TRUE(std::filesystem::is_symlink(file));
  EXPECT_THAT(operators_of(Session{folder / "real.onnx"}.info()), ElementsAre("Gemm"));
  EXPECT_TRUE(throws<OutputError>([&] { export_onnx(model, ones({1, 2}), folder.path()); }, {"names a folder"}));
}

}  // namespace
}  // namespace renshu::testing
