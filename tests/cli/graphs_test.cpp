#include <nlohmann/json.hpp>

#include <renshu/core/files.hpp>
#include <renshu/io/tensor_files.hpp>
#include <renshu/tensor/creation.hpp>

#include "cli/program.hpp"
#include "support/idx_folder.hpp"
#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

/// Of affine.onnx: scores = (x @ [[1, -1], [2, -2], [3, -3]] + [0.5, 0.25]) * scale
class CliGraphs : public ::testing::Test {
 protected:
  CliGraphs() {
    std::filesystem::copy(fixture("small_graphs"), scratch.path());
    save_npy(scratch / "x=1.npy", tensor({{1.0, 0.0, 0.0}, {1.0, 1.0, 1.0}}));
    save_npy(scratch / "two.npy", tensor(2.0));
  }

  Outcome run(const std::string& line) const {
    std::istringstream words{line};
    return Program{scratch.path(), {std::istream_iterator<std::string>{words}, {}}}.wait();
  }

  nlohmann::json json_of(const std::string& line) const { return nlohmann::json::parse(run(line + " --json").out); }

  ::testing::AssertionResult ends(const std::string& line, int status,
                                  const std::vector<std::string>& parts = {}) const {
    const Outcome outcome = run(line);
    if (outcome.status == status) return contains(outcome.out + outcome.err, parts);
    return ::testing::AssertionFailure() << "status " << outcome.status << " with\n" << outcome.err;
  }

  ScratchFolder scratch;
};

TEST_F(CliGraphs, RunWritesEachOutputUnderASafeNameOfItsOwn) {
  const Outcome outcome = run("run --input scale=two.npy --input x=x=1.npy affine.onnx --out a/b");
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(
      outcome.out,
      "scores\tf32\t[2, 2]\ta/b/scores.npy\n../Scores\tf32\t[2, 2]\ta/b/Scores-2.npy\n形:0\ti64\t[2]\ta/b/形.npy\n");
  EXPECT_TRUE(same_bits(load_npy(scratch / "a/b/scores.npy"), tensor({{3.0, -1.5}, {13.0, -11.5}})));
  EXPECT_TRUE(near(load_npy(scratch / "a/b/Scores-2.npy"), tensor({{3.0, 0.0}, {13.0, 0.0}})));
  EXPECT_TRUE(same_bits(load_npy(scratch / "a/b/形.npy"), tensor({2, 3})));
}

TEST_F(CliGraphs, RunFetchesOtherValuesAndFixesInputs) {
  const auto outputs = json_of(
      "run affine.onnx --input x=x=1.npy --output /fc/Gemm_output_0 --output scores --constant scale=-1 --out a")
      ["outputs"];
  EXPECT_EQ(outputs[0],
            nlohmann::json::parse(
                R"({"name": "/fc/Gemm_output_0", "dtype": "f32", "shape": [2, 2], "file": "a/fc_Gemm_output_0.npy"})"));
  EXPECT_TRUE(near(load_npy(scratch / "a/scores.npy"), tensor({{-1.5, 0.75}, {-6.5, 5.75}})));

  ASSERT_TRUE(
      ends("run affine.onnx --start /fc/Gemm_output_0 --input a/fc_Gemm_output_0.npy --output scores --constant "
           "scale=two.npy --out b",
           0));
  EXPECT_TRUE(near(load_npy(scratch / "b/scores.npy"), tensor({{3.0, -1.5}, {13.0, -11.5}})));
  EXPECT_TRUE(ends("run exotic.onnx --input x=x=1.npy --out c", 3, {"Marvel", "'tail'"}));
  EXPECT_TRUE(ends("run exotic.onnx --input x=x=1.npy --output body --out c", 0, {"c/body.npy"}));
}

TEST_F(CliGraphs, RunSaysWhatTheGraphExpectsAndWritesNothing) {
  save_npy(scratch / "wide.npy", zeros({2, 3}, DType::f64));
  const std::string command = "run affine.onnx --out a --input scale=two.npy ";
  const std::string expected = "x: f32 [batch, 3]";
  EXPECT_TRUE(ends(command, 2, {expected}));
  EXPECT_TRUE(ends(command + "--input y=x=1.npy", 2, {"'y'", expected}));
  EXPECT_TRUE(ends(command + "--input x=two.npy", 3, {"two.npy", expected}));
  EXPECT_TRUE(ends(command + "--input x=wide.npy", 3, {"wide.npy", "f64", expected}));
  EXPECT_TRUE(ends(command + "--input x=absent.npy", 3, {"absent.npy"}));
  EXPECT_TRUE(ends(command + "--input x=", 2, {"NAME=FILE"}));
  EXPECT_TRUE(ends(command + "--input scale=two.npy", 2, {"scale", "twice"}));
  EXPECT_TRUE(ends(command + "--output absent", 2, {"'absent'", "--nodes"}));
  EXPECT_TRUE(ends(command + "--constant x", 2, {"NAME=VALUE"}));
  EXPECT_TRUE(ends("run two.npy --out a", 3, {"two.npy"}));
  EXPECT_FALSE(std::filesystem::exists(scratch / "a"));
}

TEST_F(CliGraphs, RunGivesAFileWithoutANameToTheInputThatIsLeft) {
  ASSERT_TRUE(ends("run affine.onnx --input scale=two.npy --input x=1.npy --out a", 0));
  EXPECT_TRUE(near(load_npy(scratch / "a/scores.npy"), tensor({{3.0, -1.5}, {13.0, -11.5}})));
}

TEST_F(CliGraphs, RunSparesItsInputs) {
  std::filesystem::copy(scratch / "two.npy", scratch / "scores.npy");
  EXPECT_TRUE(ends("run affine.onnx --input x=x=1.npy --input scale=scores.npy --out .", 2, {"overwrite the input"}));
  EXPECT_TRUE(ends("run affine.onnx --input x=x=1.npy --input scale=two.npy --out scores.npy", 2, {"a folder"}));
  EXPECT_EQ(read_file(scratch / "scores.npy"), read_file(scratch / "two.npy"));
}

TEST_F(CliGraphs, InspectDescribesAndMeasures) {
  std::filesystem::rename(scratch / "affine.onnx", scratch / "unmarked");
  EXPECT_TRUE(ends("inspect unmarked", 0,
                   {"opset 18", "  x: f32 [batch, 3]\n", "  labels: 猫,dog\n", "長い...\n",
                    "4 nodes:\n  Gemm 1, Mul 1,", "multiply-adds", "  x: [1, 3]\n"}));
  const auto found = json_of("inspect unmarked --batch-size 5 --backward");
  EXPECT_EQ(found["inputs"][0], nlohmann::json::parse(R"({"name": "x", "dtype": "f32", "shape": ["batch", 3]})"));
  EXPECT_EQ(found["metadata"]["labels"], "猫,dog");
  EXPECT_EQ(found["operators"]["Relu"], 1);
  EXPECT_EQ(found["parameters"], 8);
  EXPECT_EQ(found["multiply_adds"], 5 * 6);
  EXPECT_EQ(found["modules"][0]["backward"]["multiply_adds"], 5 * 6);
  EXPECT_EQ(json_of("inspect unmarked --dry-run --shape x=1000000,3")["multiply_adds"], 6'000'000);
}

TEST_F(CliGraphs, InspectPrintsTheRestWhenItsGuessFails) {
  EXPECT_TRUE(ends("inspect picky.onnx --batch-size 2", 0, {"70 parameters", "not measured", "--shape"}));
  EXPECT_EQ(json_of("inspect picky.onnx --shape image=2,3,4,4")["multiply_adds"], 2 * (16 * 6 + 64));
  EXPECT_EQ(json_of("inspect picky.onnx --output maps")["shapes"]["image"], (nlohmann::json{1, 3, 224, 224}));
  EXPECT_TRUE(ends("inspect picky.onnx --shape image=1,4,4,4", 2, {"[batch, 3, height, width]"}));
  EXPECT_TRUE(ends("inspect picky.onnx --shape picture=1", 2, {"'picture'", "image: f32"}));
}

TEST_F(CliGraphs, InspectListsTheNodesOfAGraphThatCannotRun) {
  EXPECT_TRUE(ends("inspect exotic.onnx", 3, {"2 nodes", "'tail'"}));
  EXPECT_TRUE(ends("inspect exotic.onnx --nodes", 0, {"body\tRelu\ny\t", "Marvel\n"}));
  EXPECT_EQ(run("inspect exotic.onnx --nodes --output body").out, "body\tRelu\n");
  EXPECT_EQ(json_of("inspect exotic.onnx --nodes")["nodes"][1]["name"], "tail");
}

TEST_F(CliGraphs, NoFlagIsIgnored) {
  for (const std::string flag : {"--depth 1", "--image-size 8", "--revision v1", "--nodes --backward",
                                 "--shape x=2,3 --batch-size 4", "--batch-size 0"}) {
    EXPECT_TRUE(ends("inspect affine.onnx " + flag, 2, {flag.substr(flag.rfind("--"), 7)}));
  }
  EXPECT_TRUE(ends("inspect mlp --nodes", 2, {"for graphs"}));
}

TEST_F(CliGraphs, OtherCommandsPointAtRunAndASavedModelAtFreezing) {
  write_toy_folder(scratch / "data");
  for (const std::string line : {"eval affine.onnx --data data", "predict affine.onnx two.npy",
                                 "train image-classification --data data --model affine.onnx",
                                 "train text-classification --data data --model affine.onnx"}) {
    EXPECT_TRUE(ends(line, 2, {"renshu run"})) << line;
  }
  write_file(scratch / "saved/saved_model.pb", "\x08\x01");
  for (const std::string line : {"inspect saved", "run saved --out a"}) {
    EXPECT_TRUE(ends(line, 3, {"SavedModel", "reez"})) << line;
  }
}

}  // namespace
}  // namespace renshu::testing
