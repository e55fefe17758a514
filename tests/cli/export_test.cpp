#include <renshu/graph/session.hpp>

#include "cli/program.hpp"
#include "support/idx_folder.hpp"
#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

TEST(CliExport, WritesAFileAndSaysWhatItTakes) {
  const ScratchFolder scratch;
  const auto run = [&](std::vector<std::string> arguments) {
    return Program{scratch.path(), std::move(arguments)}.wait();
  };
  const std::string weights = fixture("nn/chainer_model.npz").string();  // an mlp of 3, 2 and 1 units
  EXPECT_EQ(run({"export", weights}).status, 2);
  EXPECT_EQ(run({"export", weights, "--onnx", "a.onnx", "--revision", "v2"}).status, 2);
  EXPECT_EQ(run({"export", "missing", "--onnx", "a.onnx"}).status, 3);
  EXPECT_TRUE(names_in(scratch.path()).empty());

  const Outcome done = run({"export", weights, "--onnx", "出力/a b.onnx", "-q"});
  EXPECT_EQ(done.err, "");
  EXPECT_TRUE(
      contains(done.out, {"出力/a b.onnx", "3 nodes", "pixel_values: f32 [batch, 3]", "logits: f32 [batch, 1]"}));
  EXPECT_EQ(Session{scratch / "出力/a b.onnx"}.info().metadata.at("labels"), R"(["0"])");
  EXPECT_EQ(names_in(scratch / "出力").size(), 1);
}

}  // namespace
}  // namespace renshu::testing
