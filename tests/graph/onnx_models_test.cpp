// Files of PyTorch's and tf2onnx's exporters, against ONNX Runtime's outputs.

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <thread>

#include <renshu/core/files.hpp>
#include <renshu/graph/session.hpp>
#include <renshu/io/tensor_files.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/autograd.hpp>

#include "graph/load.hpp"
#include "graph/onnx/writer.hpp"
#include "graph/rewrite/passes.hpp"
#include "support/files.hpp"
#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

/// Those that have a recording beside them.
std::vector<std::filesystem::path> recorded_onnx_files(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator{folder}) {
    std::filesystem::path file = entry.path();
    if (file.extension() == ".npz" && exists(file.replace_extension(".onnx"))) files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

Example recorded_fields(const Bundle& recording, const std::string& prefix) {
  std::vector<Field> fields;
  for (const auto& [key, value] : recording.tensors) {
    if (key.starts_with(prefix)) fields.emplace_back(key.substr(prefix.size()), value);
  }
  return Example{std::move(fields)};
}

/// Returns the largest absolute difference.
template <class Runnable>
double expect_recorded_outputs(Runnable&& runnable, std::filesystem::path file, double tolerance = 2e-5) {
  const NoGrad no_grad;
  const Bundle recording = load_bundle(file.replace_extension(".npz"));
  double largest = 0;
  for (const std::string run : {"0", "1"}) {
    const Example expected = recorded_fields(recording, run + "/out/");
    const Example actual = runnable.run(recorded_fields(recording, run + "/in/"));
    EXPECT_EQ(actual.fields().size(), expected.fields().size());
    for (const auto& [name, value] : expected.fields()) {
      EXPECT_EQ(actual[name].dtype(), value.dtype()) << name;
      EXPECT_TRUE(near(actual[name], value, tolerance)) << name << " of run " << run;
      largest = std::max(largest, max(abs(actual[name] - value)).item());
    }
  }
  return largest;
}

void for_each_tiny_onnx_file(const std::function<void(const std::filesystem::path&)>& check) {
  const std::vector<std::filesystem::path> files = recorded_onnx_files(fixture("onnx"));
  ASSERT_GE(files.size(), 25U);
  for (const std::filesystem::path& file : files) {
    SCOPED_TRACE(file.filename());
    EXPECT_NO_THROW(check(file));
  }
}

TEST(OnnxModels, MatchOnnxRuntimeAsGraphs) {
  for_each_tiny_onnx_file([](const auto& file) { expect_recorded_outputs(Graph{file}, file); });
}

TEST(OnnxModels, MatchOnnxRuntimeAsSessions) {
  for_each_tiny_onnx_file([](const auto& file) { expect_recorded_outputs(Session{file}, file); });
}

// Their first runs pack the weights, so the threads meet there too.
TEST(OnnxModels, MatchOnnxRuntimeOnManyThreadsAtOnce) {
  for (const std::string name : {"bert-20", "mobilenetv2-20", "resnet-20", "segmenter-18"}) {
    const Session session{fixture("onnx/" + name + ".onnx")};
    const Bundle recording = load_bundle(fixture("onnx/" + name + ".npz"));
    const auto check = [&] {
      for (const std::string run : {"0", "1"}) {
        const Example actual = session.run(recorded_fields(recording, run + "/in/"));
        EXPECT_TRUE(near(actual[0], recorded_fields(recording, run + "/out/")[0], 2e-5)) << name;
      }
    };
    std::vector<std::jthread> threads(3);
    for (std::jthread& thread : threads) thread = std::jthread{check};
  }
}

TEST(OnnxModels, KeepTheirMeaningWhenWrittenAgain) {
  const ScratchFolder folder;
  for_each_tiny_onnx_file([&](const auto& file) {
    graph::Model model = graph::load_model(file, {});
    graph::write_onnx(model, folder / "plain.onnx");
    expect_recorded_outputs(Graph{folder / "plain.onnx"}, file);
    graph::simplify(model);
    graph::write_onnx(model, folder / "simple.onnx", 0);
    expect_recorded_outputs(Session{folder / "simple.onnx"}, file);
  });
}

TEST(OnnxModels, KeepTheirSoftmaxWholeWhereItsAxisIsPlainlyTheLast) {
  const graph::Model model = graph::load_model(fixture("onnx/bert-ts-11.onnx"), {});
  EXPECT_EQ(std::ranges::count(model.nodes, "Softmax", &graph::Node::op), 1);
  EXPECT_EQ(std::ranges::count(model.nodes, "Softmax", &graph::Node::origin), 0);
}

TEST(OnnxModels, MatchOnnxRuntimeAtFullSize) {
  const char* folder = std::getenv("RENSHU_ONNX_MODELS");
  if (folder == nullptr) {
    GTEST_SKIP() << "RENSHU_ONNX_MODELS names no folder made by tests/fixtures/make_onnx_models.py --full-size";
  }
  const std::vector<std::filesystem::path> files = recorded_onnx_files(folder);
  ASSERT_FALSE(files.empty());
  for (const std::filesystem::path& file : files) {
    SCOPED_TRACE(file.filename());
    const double by_session = expect_recorded_outputs(Session{file}, file, 1e-4);
    const double by_graph = expect_recorded_outputs(Graph{file}, file, 1e-4);
    EXPECT_LE(std::max(by_session, by_graph), 1e-4);
    std::cout << file.filename().string() << ": Session " << by_session << ", Graph " << by_graph << '\n';
  }
}

}  // namespace
}  // namespace renshu::testing
