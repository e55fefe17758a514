// Graphs that TensorFlow froze, against its own outputs. tests/fixtures/make_graph_defs.py writes both.

#include <algorithm>
#include <map>

#include <renshu/core/files.hpp>
#include <renshu/graph/export.hpp>
#include <renshu/graph/session.hpp>
#include <renshu/io/tensor_files.hpp>
#include <renshu/nn/linear.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/loss.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/optim/optimizer.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/system.hpp"
#include "graph/load.hpp"
#include "graph/onnx/writer.hpp"
#include "graph/readers.hpp"
#include "graph/rewrite/passes.hpp"
#include "graph/tensorflow/rules.hpp"
#include "support/files.hpp"
#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Key;
using ::testing::Not;

std::filesystem::path frozen(const std::string& name) { return fixture("graph_def") / (name + ".pb"); }

struct RecordedRun {
  std::vector<Field> feeds;
  std::vector<std::string> fetches;
  std::vector<Tensor> results;
};

std::vector<RecordedRun> recorded_runs(std::filesystem::path graph) {
  std::vector<RecordedRun> runs;
  for (const auto& [key, value] : load_bundle(graph.replace_extension(".npz")).tensors) {
    runs.resize(std::stoul(key) + 1);
    const std::string name = key.substr(key.rfind(' ') + 1);
    if (key.find(" in ") != std::string::npos) {
      runs.back().feeds.emplace_back(name, value);
    } else {
      runs.back().fetches.push_back(name);
      runs.back().results.push_back(value);
    }
  }
  return runs;
}

/// Returns the largest difference.
template <class Runnable>
double expect_recorded_results(Runnable&& graph, const std::vector<RecordedRun>& runs, double tolerance) {
  EXPECT_FALSE(runs.empty());
  double largest = 0;
  for (const RecordedRun& run : runs) {
    const Example results = graph.run(Example{run.feeds}, run.fetches);
    for (std::size_t i = 0; i < run.fetches.size(); ++i) {
      const Tensor& result = results[run.fetches[i]];
      EXPECT_EQ(result.dtype(), run.results[i].dtype()) << run.fetches[i];
      if (run.fetches[i] == "SemanticPredictions") {
        // Rounding decides between logits that are nearly equal.
        const auto others = sum(result != run.results[i]).item<std::int64_t>();
        EXPECT_LE(others, result.numel() / 20'000);
        ::testing::Test::RecordProperty("other_labels_of_" + std::to_string(result.numel()), static_cast<int>(others));
        continue;
      }
      EXPECT_TRUE(near(result, run.results[i], tolerance)) << run.fetches[i];
      if (result.numel() == 0 || result.shape() != run.results[i].shape()) continue;
      largest = std::max(largest, max(abs(result.to(DType::f64) - run.results[i])).item());
    }
  }
  return largest;
}

std::map<std::string, int> operators_after_rewrites(const std::string& name, const GraphOptions& options = {}) {
  graph::Model model = graph::load_model(frozen(name), options);
  graph::simplify(model);
  graph::fuse(model);
  std::map<std::string, int> counts;
  for (const graph::Node& node : model.nodes) ++counts[node.op];
  return counts;
}

std::vector<std::string> names_in(const std::vector<ValueInfo>& values) {
  std::vector<std::string> names(values.size());
  std::ranges::transform(values, names.begin(), &ValueInfo::name);
  return names;
}

std::vector<std::string> parameter_names(const Module& module) {
  std::vector<std::string> names;
  std::ranges::transform(module.named_parameters(), std::back_inserter(names), &NamedTensor::name);
  return names;
}

class FrozenGraph : public ::testing::TestWithParam<const char*> {
 protected:
  std::filesystem::path file = frozen(GetParam());
  std::vector<RecordedRun> runs = recorded_runs(file);
  double tolerance = GetParam() == std::string_view{"deeplab"} ? 1e-4 : 2e-5;
};

TEST_P(FrozenGraph, MatchesTensorFlowAsASession) { expect_recorded_results(Session{file}, runs, tolerance); }

TEST_P(FrozenGraph, MatchesTensorFlowAsAModule) { expect_recorded_results(Graph{file}, runs, tolerance); }

TEST_P(FrozenGraph, MatchesTensorFlowWhenWrittenAsOnnx) {
  const ScratchFolder scratch;
  // To try the files in another runtime.
  const std::filesystem::path folder = detail::environment_variable("RENSHU_KEEP_ONNX").value_or(scratch.path());
  const std::filesystem::path copy = folder / (file.stem().string() + ".onnx");
  graph::Model model = graph::load_model(file, {.outputs = runs[0].fetches});
  graph::drop_checks(model);
  graph::write_onnx(model, copy);
  expect_recorded_results(Session{copy}, runs, tolerance);
}

TEST_P(FrozenGraph, MatchesTensorFlowWhenExported) {
  const ScratchFolder scratch;
  const std::filesystem::path folder = detail::environment_variable("RENSHU_KEEP_ONNX").value_or(scratch.path());
  const std::filesystem::path copy = folder / (file.stem().string() + ".exported.onnx");
  // The export tries other inputs, and at another rate dropout would not repeat itself.
  GraphOptions options;
  if (std::erase_if(runs[0].feeds, [](const Field& feed) { return feed.name == "keep_prob"; }) > 0) {
    options.constants = {{"keep_prob", 1.0}};
  }
  const auto module = make<Graph>(file, options);
  export_onnx(module, [&](const Example& feeds) { return module->run(feeds, runs[0].fetches); }, Example{runs[0].feeds},
              copy, {.dynamic_axes = {}});
  expect_recorded_results(Session{copy}, {runs[0]}, tolerance);
}

INSTANTIATE_TEST_SUITE_P(Fixtures, FrozenGraph,
                         ::testing::Values("arrays", "bert", "branches", "calls", "deeplab", "if", "images", "keras2",
                                           "keras3", "lowered", "math", "old"),
                         [](const auto& test) { return std::string{test.param}; });

TEST(TensorFlow, MatchesOnFullSizeGraphs) {
  const std::optional<std::string> folder = detail::environment_variable("RENSHU_GRAPH_DEFS");
  if (!folder) GTEST_SKIP() << "RENSHU_GRAPH_DEFS does not name a folder that make_graph_defs.py has filled";
  int count = 0;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator{*folder}) {
    if (file.extension() != ".pb") continue;
    SCOPED_TRACE(file.string());
    const std::vector<RecordedRun> runs = recorded_runs(file);
    RecordProperty("session_" + file.stem().string(),
                   ::testing::PrintToString(expect_recorded_results(Session{file}, runs, 1e-4)));
    RecordProperty("graph_" + file.stem().string(),
                   ::testing::PrintToString(expect_recorded_results(Graph{file}, runs, 1e-4)));
    ++count;
  }
  EXPECT_GT(count, 0);
}

TEST(TensorFlow, ClassifiesDigitsWithAGraphOf2016) {
  const std::optional<std::string> folder = detail::environment_variable("RENSHU_OLD_MNIST");
  if (!folder) GTEST_SKIP() << "RENSHU_OLD_MNIST does not name a folder with models/tensorflow-mnist.pb and mnist/";
  const std::filesystem::path data{*folder};
  const Tensor pixels = load_idx(data / "mnist/t10k-images-idx3-ubyte.gz").flatten(1).to(DType::f32) / 255;
  const Tensor scores = Session{data / "models/tensorflow-mnist.pb"}.run({{"input:0", pixels}})["output"];
  EXPECT_EQ(sum(argmax(scores, 1) == load_idx(data / "mnist/t10k-labels-idx1-ubyte.gz")).item<std::int64_t>(), 9115);
}

TEST(TensorFlow, DeclaresPlaceholdersAndWhatNothingReads) {
  const Session deeplab{frozen("deeplab")};
  ASSERT_THAT(names_in(deeplab.info().inputs), ElementsAre("ImageTensor"));
  EXPECT_EQ(to_string(deeplab.info().inputs[0]), "ImageTensor: u8 [1, ?, ?, 3]");
  EXPECT_THAT(names_in(deeplab.info().outputs), ElementsAre("SemanticPredictions"));
  EXPECT_EQ(deeplab.info().outputs[0].dtype, DType::i32);
  EXPECT_THAT(names_in(Session{frozen("lowered")}.info().inputs), ElementsAre("x"));
  EXPECT_THAT(names_in(Session{frozen("lowered")}.info().outputs), ElementsAre("Identity"));
  EXPECT_THAT(names_in(Session{frozen("branches")}.info().outputs),
              ElementsAre("case/cond", "case/cond_of_constants", "case/dropout", "case/old_dropout", "case/guarded"));
  EXPECT_THAT(names_in(Session(frozen("arrays"), {.outputs = {"split:1", "split:0"}}).info().outputs),
              ElementsAre("split:1", "split"));
}

TEST(TensorFlow, ChecksAssertions) {
  const auto expect_failure = [](const std::string& name, const Example& feeds, const std::string& message) {
    EXPECT_TRUE(throws<ArgumentError>([&] { Session{frozen(name)}.run(feeds); }, {"Assert", message})) << name;
    EXPECT_TRUE(throws<ArgumentError>([&] { Graph{frozen(name)}.run(feeds); }, {"Assert", message})) << name;
  };
  expect_failure("deeplab", zeros({1, 20, 34, 3}, DType::u8), "The image is larger than the crop.");
  expect_failure("branches", {{"x", full({1, 4}, 100)}, {"keep_prob", 1.0}}, "x is too large");
  expect_failure("lowered", full({1, 4}, 100), "x is too large");
  expect_failure("if", full({1, 4}, 100), "x is too large");
  expect_failure("bert", {zeros({1, 17}, DType::i32), ones({1, 17}, DType::i32)}, "x <= y");

  const Session math{frozen("math")};
  EXPECT_TRUE(
      throws<ArgumentError>([&] { math.run({{"x", ones({1, 4}) / 0.0}}, {"case/CheckNumerics"}); }, {"x is broken"}));
  for (const Shape& shape : {Shape{3, 4}, Shape{1, 3, 5}}) {
    EXPECT_TRUE(throws<ArgumentError>([&] { math.run({{"unranked", ones(shape)}}, {"case/EnsureShape"}); },
                                      {"must be [-1, 3, 4]"}));
  }
}

TEST(TensorFlow, TakesTheBranchThatAConstantChooses) {
  const Example feeds{{"x", ones({1, 4})}, {"keep_prob", 1.0}, {"is_training", true}};
  // Its default has decided the branches.
  EXPECT_TRUE(throws<ArgumentError>([&] { Session{frozen("branches")}.run(feeds); }, {"no input 'is_training'"}));
  GraphOptions training{.constants = {{"is_training", true}}};
  EXPECT_TRUE(throws<InputError>([&] { Session{frozen("branches"), training}; }, {"RandomStandardNormal"}));
  training.outputs = {"case/cond_of_constants"};
  EXPECT_EQ(Session(frozen("branches"), training).run({})[0].item(), 2);
}

TEST(TensorFlow, DropsOutAtTheRateThatIsFed) {
  const Session session{frozen("branches")};
  for (const std::string name : {"case/dropout", "case/old_dropout"}) {
    const Example feeds{{"x", ones({1000, 4})}, {"keep_prob", 0.25}};
    const Tensor y = session.run(feeds, {name})[0];
    EXPECT_TRUE(all((y == 0) | (y == 4)).item<bool>());
    EXPECT_NEAR(mean(y).item(), 1, 0.15);
    EXPECT_FALSE(same_bits(session.run(feeds, {name})[0], y));
  }
}

TEST(TensorFlow, RunsAnAtrousConvolutionAsOne) {
  for (const char* name : {"atrous", "NCHW/atrous", "atrous_valid", "atrous_depthwise", "atrous_normalized"}) {
    const auto counts = operators_after_rewrites("images", {.outputs = {std::string{"case/"} + name}});
    EXPECT_THAT(counts, Not(Contains(Key(::testing::AnyOf("Pad", "Reshape", "Shape", "BatchNormalization"))))) << name;
  }
}

TEST(TensorFlow, LeavesGraphsThatTheRewritesRecognise) {
  auto deeplab = operators_after_rewrites("deeplab");
  EXPECT_EQ(deeplab["BatchNormalization"] + deeplab["Clip"], 0);
  EXPECT_LE(deeplab["Transpose"], 5);
  auto bert = operators_after_rewrites("bert");
  EXPECT_EQ(bert["renshu.Attention"], 1);
  EXPECT_EQ(bert["renshu.LayerNorm"], 3);
  EXPECT_EQ(bert["Gelu"], 1);
}

TEST(TensorFlow, MakesParametersOfFrozenVariables) {
  const std::vector<std::string> bert = parameter_names(Graph{frozen("bert")});
  EXPECT_THAT(bert, ::testing::IsSupersetOf({"words", "positions", "norm.beta", "norm.gamma", "layer_0.query.kernel",
                                             "layer_0.query.bias"}));
  EXPECT_EQ(bert.size(), 2 + 3 * 2 + 7 * 2);
  EXPECT_THAT(parameter_names(Graph{frozen("deeplab")}),
              ::testing::IsSupersetOf({"MobilenetV2.Conv.weights", "MobilenetV2.Conv.BatchNorm.gamma",
                                       "aspp1_depthwise.depthwise_weights", "logits.semantic.biases"}));
  EXPECT_THAT(parameter_names(Graph{frozen("keras2")}),
              ::testing::IsSupersetOf({"model.stem.kernel", "model.stem.bias", "model.norm.gamma", "model.norm.beta",
                                       "model.head.kernel", "model.head.bias"}));
  EXPECT_THAT(
      parameter_names(Graph{frozen("keras3")}),
      ::testing::IsSupersetOf({"model.stem.kernel", "model.stem.bias", "model.head.kernel", "model.head.bias"}));
}

struct Retrained : Layer {
  Graph& body = add<Graph>("body", frozen("keras2"), GraphOptions{.outputs = {"model/features/Mean"}});
  Linear& head = add<Linear>("head", 6, 2);
  Tensor forward(const Tensor& x) override { return head(body(x)); }
};

TEST(TensorFlow, FineTunesWithANewHead) {
  const auto model = make<Retrained>();
  const Tensor labels = tensor({0, 1, 0, 1, 1, 0, 0, 1});
  const Tensor images = randn({8, 8, 8, 3});
  const Tensor features = model->body(images).detach();
  Adam optimizer{model, {.lr = 0.02}};
  const double first_loss = cross_entropy((*model)(images), labels).item();
  for (int step = 0; step < 60; ++step) {
    cross_entropy((*model)(images), labels).backward();
    for (const auto& [name, parameter] : model->named_parameters()) ASSERT_TRUE(parameter.grad().defined()) << name;
    optimizer.step();
  }
  EXPECT_LT(cross_entropy((*model)(images), labels).item(), first_loss / 10);
  EXPECT_FALSE(near(model->body(images), features, 0.01));
  EXPECT_TRUE(near(Session{model->body}.run(images)[0], model->body(images), 1e-4));
}

TEST(TensorFlow, ListsAllThatItCannotRunAndOnlyThat) {
  EXPECT_TRUE(
      throws<InputError>([] { Session{frozen("unfrozen")}; },
                         {"unfrozen.pb", "DecodeJpeg is not supported; decode",
                          "Lgamma is not supported: node 'unknown'", "element type string", "VarHandleOp is a variable",
                          "convert_variables_to_constants", "loops are not supported"}));
  const Session rest{frozen("unfrozen"), {.outputs = {"doubled"}, .starts = {"DecodeJpeg"}}};
  EXPECT_TRUE(near(rest.run(full({2, 2, 3}, 200, DType::u8))[0], full({2, 2, 3}, 400)));

  const graph::Model whole = graph::read_graph_def(read_file(frozen("unfrozen")), {});
  std::vector<ValueInfo> outputs(whole.outputs.size());
  std::ranges::transform(whole.outputs, outputs.begin(), [&](graph::ValueId id) { return whole.values[id].info; });
  EXPECT_THAT(names_in(outputs), ElementsAre("doubled", "shifted", "looped", "unknown"));
}

TEST(TensorFlow, HasItsOpsListedInTheDocs) {
  const std::string page = read_file(fixture("../../docs/tensorflow.md"));
  std::string listed;
  for (const std::string_view op : graph::tensorflow::translated_ops()) listed += std::string{op} + ' ';
  const std::size_t start = page.find("```text\n", page.find("## Ops")) + 8;
  std::string written = page.substr(start, page.find("```", start) - start);
  std::ranges::replace(written, '\n', ' ');
  EXPECT_EQ(written, listed);
}

}  // namespace
}  // namespace renshu::testing
