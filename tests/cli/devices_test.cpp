#include <nlohmann/json.hpp>

#include <renshu/io/tensor_files.hpp>
#include <renshu/tensor/creation.hpp>

#include "cli/program.hpp"
#include "support/idx_folder.hpp"
#include "support/matchers.hpp"
#include "support/toy_image_files.hpp"
#include "support/toy_texts.hpp"

namespace renshu::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

/// The program on a machine with test cards.
class WithCards : public ::testing::Test {
 protected:
  using Words = std::vector<std::string>;

  Outcome run(const Words& arguments) const {
    Words environment = more;
    environment.insert(environment.end(), {"RENSHU_CUDA_MODULE=" + module, "RENSHU_TEST_CARDS=" + cards,
                                           "CUDA_VISIBLE_DEVICES=" + visible, "RENSHU_CACHE=cache"});
    return Program{scratch.path(), arguments, {.environment = environment}}.wait();
  }

  Outcome train(Words flags = {}) const {
    flags.insert(flags.begin(), {"train", "image-classification", "--model", "mlp", "--data", data, "--steps", "1",
                                 "--batch-size", "4", "--overwrite"});
    return run(flags);
  }

  /// The one line about the device that a successful command has logged.
  static std::string choice_in(const Outcome& outcome) {
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    const std::size_t start = outcome.err.find("using ");
    if (start == std::string::npos) return "";
    EXPECT_EQ(outcome.err.rfind("using "), start) << outcome.err;
    return outcome.err.substr(start, outcome.err.find('\n', start) - start);
  }

  ScratchFolder scratch;
  std::string data = write_toy_folder(scratch / "data");
  std::string module = RENSHU_TEST_CARD;
  std::string cards = "8.6:2048";
  std::string visible = "0,1,2";
  Words more;
};

TEST_F(WithCards, DevicesListsEachCardOrItsProblem) {
  cards = "8.6:2048,6.1:2048,9.0:0";
  EXPECT_TRUE(contains(run({"devices"}).out, {"cuda:0: Test card 0\n", "capability 8.6", "free of", "cuda:1 cannot be",
                                              "too old", "no memory left to start in", "\ncpu: "}));
  visible = "1,0";
  const auto listed = nlohmann::json::parse(run({"devices", "--json"}).out).at("devices");
  ASSERT_EQ(listed.size(), 3);
  EXPECT_THAT(listed[0].at("problem").get<std::string>(), HasSubstr("too old"));
  EXPECT_EQ(listed[1].at("name"), "Test card 0");
  EXPECT_EQ(listed[1].at("capability"), "8.6");
  EXPECT_EQ(listed[1].at("memory_limits")[0].at("free_bytes"), 2048LL << 20U);
}

TEST_F(WithCards, WithoutACardTheReasonIsGiven) {
  const auto expect_reason = [&](const std::string& reason) {
    EXPECT_TRUE(contains(run({"devices"}).out, {"cuda: none", reason}));
    const Outcome refused = train({"--device", "cuda"});
    EXPECT_EQ(refused.status, 2);
    EXPECT_TRUE(contains(refused.err, {"cuda:0 cannot be used", reason}));
  };
  cards = "none";
  expect_reason("the test driver sees no card");
  EXPECT_THAT(choice_in(train()), HasSubstr("the CPU, since there is no card"));
  EXPECT_EQ(choice_in(run({"eval", "result", "--data", data})), "");
  module = "/no/such/module.so";
  expect_reason("/no/such/module.so cannot be loaded");
  visible = "-1";
  expect_reason("CUDA_VISIBLE_DEVICES=-1");
}

TEST_F(WithCards, AutoPassesOverCardsThatAreTooOldOrTooFull) {
  cards = "6.1:2048,8.6:260,8.6:2048";
  EXPECT_TRUE(contains(choice_in(train()), {"using cuda:2, Test card 2, since", "too old", "cuda:1 is too full"}));
  EXPECT_TRUE(contains(train({"--device", "cuda"}).err, {"cuda:0 cannot be used: it is too old"}));
  EXPECT_TRUE(contains(train({"--device", "cuda:3"}).err, {"the last card in sight is cuda:2"}));

  cards = "8.6:273";
  EXPECT_TRUE(contains(choice_in(train()), {"using the CPU, since cuda:0 is too full for this job"}));
  const Outcome refused = train({"--device", "cuda"});
  EXPECT_EQ(refused.status, 4);
  EXPECT_TRUE(contains(refused.err, {"out of memory on cuda:0"}));
  EXPECT_THAT(choice_in(run({"inspect", "mlp", "--batch-size", "2000"})), HasSubstr("too full for this job"));
}

TEST_F(WithCards, EveryCommandWorksOnACard) {
  const auto plan = nlohmann::json::parse(train({"--dry-run", "--json"}).out);
  EXPECT_EQ(plan.at("memory_budget").at("source"), "the card's free memory");
  const std::string pictures = write_toy_scenes(scratch / "scenes", "train", 4, {17, 17});
  write_toy_scenes(pictures, "val", 1, {17, 17});
  save_npy(scratch / "x.npy", ones({4, 3}));
  const std::string texts = write_toy_texts(scratch / "texts");
  for (const Words& command : std::vector<Words>{
           {"train", "image-classification", "--model", "cnn", "--data", data, "--steps", "1", "--batch-size", "4"},
           {"eval", "result", "--data", data},
           {"predict", "result", pictures + "/JPEGImages/val0.jpg"},
           {"inspect", "result", "--backward"},
           {"train", "segmentation", "--model", "deeplab-resnet18", "--width", "0.125", "--data", pictures, "--steps",
            "1", "--out", "masks"},
           {"predict", "masks", pictures + "/JPEGImages/val0.jpg", "--out", "predicted"},
           {"train", "text-classification", "--model", write_tiny_bert(scratch / "bert"), "--data", texts, "--steps",
            "1", "--out", "text"},
           {"predict", "text", texts + "/dev.tsv"},
           {"inspect", "text"},
           {"run", fixture("small_graphs/affine.onnx"), "--input", "x.npy", "--constant", "scale=2", "--out",
            "answers"},
           {"inspect", fixture("small_graphs/affine.onnx")}}) {
    EXPECT_EQ(choice_in(run(command)), "using cuda:0, Test card 0") << command[0] << ' ' << command[1];
  }
  EXPECT_EQ(run({"export", "result", "--onnx", "model.onnx", "--device", "cuda"}).status, 0);
}

TEST_F(WithCards, TheModuleIsLoadedOnlyWhenACardMayBeWanted) {
  more = {"LD_DEBUG=files"};
  EXPECT_THAT(run({"devices"}).err, HasSubstr(module));
  EXPECT_THAT(train({"--device", "cpu"}).err, Not(HasSubstr(module)));
  for (const Words& command : std::vector<Words>{{"--version"},
                                                 {"check", "image-classification", "--data", data},
                                                 {"eval", "result", "--data", data, "--device", "cpu"}}) {
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, Not(HasSubstr(module))) << command[0];
  }
}

}  // namespace
}  // namespace renshu::testing
