#include <algorithm>
#include <csignal>
#include <sstream>

#include <nlohmann/json.hpp>

#include <renshu/core/files.hpp>

#include "cli/faulty_run.hpp"
#include "support/toy_image_files.hpp"

namespace renshu::testing {
namespace {

namespace fs = std::filesystem;
using Arguments = std::vector<std::string>;
using Json = nlohmann::json;
using ::testing::ElementsAre;

Arguments words(const std::string& line) {
  std::istringstream stream{line};
  return {std::istream_iterator<std::string>{stream}, {}};
}

std::vector<Json> objects_in(const std::string& text) {
  std::vector<Json> objects;
  std::istringstream lines{text};
  for (std::string line; std::getline(lines, line);) objects.push_back(Json::parse(line));
  return objects;
}

class ImageFileCli : public ::testing::Test {
 protected:
  ImageFileCli() { write_toy_scenes(write_toy_scenes(scratch / "景色", "train", 8), "val", 2); }

  Program start(const std::string& line) const {
    return {scratch.path(),
            words(line),
            {.environment = {"HF_HUB_OFFLINE=1", "XDG_CACHE_HOME=" + (scratch / "cache").string()}}};
  }
  Outcome run(const std::string& line) const { return start(line).wait(); }

  ::testing::AssertionResult ends(const std::string& line, int status, const Arguments& parts = {}) const {
    const Outcome outcome = run(line);
    if (outcome.status != status) return ::testing::AssertionFailure() << outcome.status << "\n" << outcome.err;
    return contains(outcome.err + outcome.out, parts);
  }

  /// Whether a run's settings file trains the same again, and has that many lines.
  void expect_settings_to_come_back(const std::string& task, int lines) const {
    const std::string settings = read_file(scratch / "result/settings.toml");
    EXPECT_EQ(std::ranges::count(settings, '\n'), lines) << settings;
    ASSERT_TRUE(ends("train " + task + " --config result/settings.toml --out again", 0));
    EXPECT_EQ(read_file(scratch / "again/eval_results.txt"), read_file(scratch / "result/eval_results.txt"));
    EXPECT_EQ(read_file(scratch / "again/settings.toml"), settings);
    EXPECT_TRUE(ends("train " + task + " --config again/settings.toml --resume --steps 4", 0, {"resuming"}));
  }

  ScratchFolder scratch;
  std::string train = "train segmentation --model deeplab-resnet18 --data 景色 --width 0.125 --batch-size 4 ";
};

TEST_F(ImageFileCli, SegmentsWithEveryFlagComingBackThroughTheSettingsFile) {
  write_file(scratch / "cell.json", R"([{"op": "conv", "kernel": 3, "rate": [1, 2], "input": -1}])");
  ASSERT_TRUE(ends(train +
                       "--steps 3 --labels a,b,c --ignore-label 255 --output-stride 8 --no-decoder --multi-grid 1,2 "
                       "--cell cell.json --crop 17x25 --base-scale 0.5 --min-scale 1 --max-scale 2 --scale-step 0 "
                       "--no-flip --class-weights 1,2,0.5 --hard-pixels 0.5 --hard-pixel-steps 2 --optimizer sgd "
                       "--momentum 0.8 --weight-decay 0.001 --schedule step --decay-every 1 --decay-factor 0.5 "
                       "--slow-start-steps 1 --slow-start-lr 0.0001 --freeze-batch-norm --last-layer-multiplier 2 "
                       "--logits-only",
                   0, {"validation/main/miou", "iou/c = "}));
  expect_settings_to_come_back("segmentation", 36);

  const Json scores = Json::parse(run("eval result --data 景色 --json --scales 1,1.5 --flip").out);
  EXPECT_EQ(scores["samples"], 2);
  double total = 0;
  for (const Json& one : scores["classes"]) total += one["iou"].get<double>();
  EXPECT_NEAR(scores["miou"].get<double>(), total / 3, 1e-12);

  EXPECT_EQ(run("predict result 景色/JPEGImages/val0.jpg").out,
            "景色/JPEGImages/val0.jpg\tpredictions/val0_prediction.png\tpredictions/val0_overlay.png\n");
  const std::vector<Json> written = objects_in(run("predict result 景色/JPEGImages --out all --json").out);
  ASSERT_EQ(written.size(), 10);
  const Json& pixels = written[0]["class_pixels"];
  EXPECT_EQ(pixels["a"].get<int>() + pixels["b"].get<int>() + pixels["c"].get<int>(), 32 * 40);

  EXPECT_TRUE(ends("inspect result --dry-run", 0, {"17x25", "backbone"}));
  EXPECT_TRUE(ends("inspect result --classes 4", 2, {"built-in"}));
  EXPECT_TRUE(ends("check segmentation --data 景色", 0, {"no problems"}));
  EXPECT_TRUE(ends("eval result --data 景色 --max-length 9", 2, {"does not apply to segmentation"}));
  EXPECT_TRUE(ends("eval deeplab-resnet18 --data 景色", 2, {"has no weights"}));
}

TEST_F(ImageFileCli, ClassifiesFolders) {
  write_toy_colours(scratch / "colours", 4);
  ASSERT_TRUE(
      ends("train image-classification --model cnn --data colours --steps 3 --image-size 12x16 --val-share 0.25 "
           "--random-crop padded --no-flip --labels red,緑,blue --poly-power 2",
           0, {"samples = 3"}));
  expect_settings_to_come_back("image-classification", 19);
  write_file(scratch / "colours/red/1.png", "damaged");
  const Outcome outcome = run("predict result colours/red --json");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_TRUE(contains(outcome.err, {"1.png", "1 of the 4 files"}));
  EXPECT_EQ(objects_in(outcome.out).size(), 3);
  EXPECT_TRUE(
      ends("predict result colours/red/1.png missing.png colours/red/3.png", 3, {"2 of the 3 files", "3.png\t0\t"}));
  write_file(scratch / "answers", "earlier");
  EXPECT_TRUE(ends("predict result colours/red/1.png missing.png --out answers", 3));
  EXPECT_EQ(read_file(scratch / "answers"), "earlier");
  EXPECT_TRUE(ends("predict result colours/red/3.png --out res.png", 2, {"lines of text"}));
  fs::copy(scratch / "result/snapshot_iter_3", scratch / "kept");

  fs::remove(scratch / "colours/red/1.png");
  EXPECT_TRUE(ends("train image-classification --model cnn --init kept --data colours --steps 1 --out next", 0,
                   {"all weights come from"}));
}

TEST_F(ImageFileCli, InspectsBuiltInModels) {
  const auto parameters = [&](const std::string& line) {
    return Json::parse(run("inspect --dry-run --json " + line).out)["parameters"].get<int>();
  };
  EXPECT_EQ(parameters("resnet18"), 11'689'512);
  EXPECT_EQ(parameters("mlp"), 1'796'010);
  EXPECT_EQ(parameters("deeplab-mobilenetv2 --classes 22 --image-size 65 --output-stride 8"), 2'113'557 + 257);
  EXPECT_TRUE(ends("inspect resnet18 --decoder", 2, {"segmentation"}));
}

TEST_F(ImageFileCli, WatchesARunFromBeforeItBeginsUntilItEnds) {
  Program watcher = start("eval result --data 景色 --watch --json");
  ASSERT_TRUE(ends(train + "--epochs 3 --keep-snapshots 3", 0));
  const Outcome watched = watcher.wait();
  EXPECT_EQ(watched.status, 0) << watched.err;
  const std::vector<Json> scores = objects_in(watched.out);
  ASSERT_FALSE(scores.empty());
  EXPECT_EQ(scores.back()["iteration"], 6);
  EXPECT_EQ(scores.back()["miou"], Json::parse(run("eval result --data 景色 --json").out)["miou"]);
  EXPECT_TRUE(ends("eval result --data 景色 --watch", 0, {"iteration = 6\n", "has ended"}));
  EXPECT_TRUE(ends("eval result/model --data 景色 --watch", 2, {"folder of a run"}));
}

using Watching = FaultyRun;

TEST_F(Watching, FollowsEachSnapshotAndEndsWhenTheRunIsKilled) {
  steps = 100;
  extra_arguments = {"--keep-snapshots", "9"};
  const fs::path log = scratch / "watch.log";
  Program training = start({.event = step, .count = 8, .action = "hold"});
  held_worker(training);
  // Stands in for a snapshot that comes while the run is being watched.
  fs::rename(out / "snapshot_iter_6", scratch / "later");
  Program watcher{scratch.path(),
                  {"eval", out.string(), "--data", "data", "--watch", "--json"},
                  {.shell_setup = "exec > watch.log"}};
  const auto has_printed = [&](int lines) {
    return eventually([&] { return fs::exists(log) && std::ranges::count(read_file(log), '\n') == lines; });
  };
  ASSERT_TRUE(has_printed(1));
  fs::rename(scratch / "later", out / "snapshot_iter_6");
  ASSERT_TRUE(has_printed(2));
  EXPECT_FALSE(watcher.has_ended());

  training.kill();
  const Outcome watched = watcher.wait();
  EXPECT_EQ(watched.status, 0);
  EXPECT_TRUE(contains(watched.err, {"stopped before its end"}));
  const std::vector<Json> scores = objects_in(read_file(log));
  EXPECT_THAT((std::vector<int>{scores.at(0)["iteration"], scores.at(1)["iteration"]}), ElementsAre(3, 6));
}

}  // namespace
}  // namespace renshu::testing
