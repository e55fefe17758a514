#include <nlohmann/json.hpp>

#include <renshu/core/files.hpp>

#include "cli/program.hpp"
#include "support/idx_folder.hpp"
#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

using Arguments = std::vector<std::string>;

class MemoryFlags : public ::testing::Test {
 protected:
  Outcome run(const Arguments& arguments) const { return Program{scratch.path(), arguments}.wait(); }

  static Arguments training(const Arguments& extra) {
    Arguments arguments{"train", "image-classification", "--model", "mlp", "--data", "data", "--threads", "2"};
    arguments.insert(arguments.end(), extra.begin(), extra.end());
    return arguments;
  }

  // The first layer then has 262 million weights: 1,000 MiB.
  void write_large_images() const { ToySplit{.count = 4, .side = 512}.write(scratch / "data"); }

  ScratchFolder scratch;
};

TEST_F(MemoryFlags, AModelTooLargeForTheLimitIsExplainedAndWritesNothing) {
  write_large_images();
  for (const Arguments& arguments :
       {training({"--memory-limit", "500M"}), training({"--memory-limit", "500M", "--dry-run"})}) {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.status, 4);
    EXPECT_TRUE(contains(
        outcome.err, {"needs 3.9", "out of 500 MiB", "weights 0.98 GiB", "optimizer 1.96 GiB", "No batch size fits"}));
  }
  EXPECT_FALSE(std::filesystem::exists(scratch / "result"));
}

TEST_F(MemoryFlags, AModelTooLargeForTheAddressSpaceIsExplained) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "A sanitizer maps terabytes, so it cannot start under ulimit -v";
#endif
  write_large_images();
  const Outcome outcome = Program{scratch.path(), training({}), {.shell_setup = "ulimit -v 1048576"}}.wait();
  EXPECT_EQ(outcome.status, 4);
  EXPECT_TRUE(contains(outcome.err, {"(ulimit -v)", "weights 0.98 GiB", "No batch size fits"}));
}

TEST_F(MemoryFlags, ADryRunPredictsAndLeavesAnEarlierRunAlone) {
  write_toy_folder(scratch / "data");
  write_file(scratch / "result/log", "mine");
  const Outcome outcome = run(training({"--dry-run", "--json", "--overwrite", "-q"}));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const auto plan = nlohmann::json::parse(outcome.out);
  // 16-1000-1000-3, with gradients and Adam's two averages.
  constexpr double state_bytes = 4.0 * 4 * (17'000 + 1'001'000 + 3'003);
  EXPECT_NEAR(plan["training_bytes"].get<double>() / state_bytes, 1.03, 0.03);
  EXPECT_GT(plan["evaluation_bytes"], state_bytes * 3 / 4);
  EXPECT_GT(plan["peak_bytes"], plan["training_bytes"]);
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(names_in(scratch / "result"), Arguments{"log"});
}

TEST_F(MemoryFlags, ABatchThatDoesNotFitIsSplitAndResumesWithTheSameSplit) {
  ToySplit{.count = 1500}.write(scratch / "data");
  ToySplit{.name = "test"}.write(scratch / "data");
  const auto train = [&](Arguments extra) {
    extra.insert(extra.end(), {"--batch-size", "1500"});
    const Outcome outcome = run(training(extra));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.err;
  };
  EXPECT_TRUE(contains(train({"--memory-limit", "88M", "--steps", "2", "--out", "unbroken"}),
                       {"each batch of 1500 is split into"}));
  train({"--memory-limit", "88M", "--steps", "1"});
  EXPECT_TRUE(contains(train({"--steps", "2", "--resume", "--dry-run"}), {"micro-batches"}));
  EXPECT_TRUE(contains(train({"--steps", "2", "--resume"}), {"micro-batches"}));
  EXPECT_TRUE(read_file(scratch / "result/model/model.safetensors") ==
              read_file(scratch / "unbroken/model/model.safetensors"));
}

TEST_F(MemoryFlags, SizesHaveUnitsAndDevicesShowsTheBudget) {
  for (const auto& [typed, bytes] : {std::pair{"512m", 512 << 20}, {"0.5GiB", 1 << 29}, {"300 MB", 300'000'000}}) {
    const auto found = nlohmann::json::parse(run({"devices", "--json", "--memory-limit", typed}).out);
    EXPECT_EQ(found["devices"][0]["memory_budget"]["limit_bytes"], bytes);
  }
  for (const char* typed : {"4", "4X", "-1G", "nan", "1e30G", "G"}) {
    const Outcome outcome = run({"devices", std::string{"--memory-limit="} + typed});
    EXPECT_EQ(outcome.status, 2) << typed;
    EXPECT_TRUE(contains(outcome.err, {"--memory-limit needs a size"}));
  }
}

TEST_F(MemoryFlags, HardwareIsMentionedOnlyAtDebugLevel) {
  write_toy_folder(scratch / "data");
  EXPECT_THAT(run(training({"--dry-run"})).err, ::testing::Not(::testing::HasSubstr("oneDNN")));
  EXPECT_TRUE(contains(run(training({"--dry-run", "--log", "device=debug"})).err, {"oneDNN", "2 (as chosen)"}));
}

TEST_F(MemoryFlags, QuietKeepsAStricterFilterFromTheEnvironment) {
  ToySplit{.count = 1500}.write(scratch / "data");
  const Arguments arguments = training({"--dry-run", "-q", "--batch-size", "1300", "--memory-limit", "88M"});
  EXPECT_TRUE(contains(Program(scratch.path(), arguments, {.environment = {"RENSHU_LOG=memory=debug"}}).wait().err,
                       {"warning"}));
  EXPECT_EQ(Program(scratch.path(), arguments, {.environment = {"RENSHU_LOG=debug,memory=off"}}).wait().err, "");
}

}  // namespace
}  // namespace renshu::testing
