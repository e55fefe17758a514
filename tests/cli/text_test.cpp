#include <nlohmann/json.hpp>

#include <renshu/core/files.hpp>
#include <renshu/train/extensions/snapshot.hpp>

#include "cli/program.hpp"
#include "support/idx_folder.hpp"
#include "support/matchers.hpp"
#include "support/toy_texts.hpp"

namespace renshu::testing {
namespace {

using Arguments = std::vector<std::string>;
using Json = nlohmann::json;
using ::testing::MatchesRegex;

class TextCli : public ::testing::Test {
 protected:
  TextCli() {
    write_toy_texts(scratch / "データ");
    write_tiny_bert(scratch / "bert");
  }

  Outcome run(const Arguments& arguments, const std::string& shell_setup = {}) const {
    return Program{scratch.path(), arguments, {.environment = {"HF_HUB_OFFLINE=1"}, .shell_setup = shell_setup}}.wait();
  }

  Outcome train(const Arguments& extra) const {
    Arguments arguments{"train",  "text-classification", "--model", "bert", "--data",
                        "データ", "--batch-size",        "16",      "--lr", "3e-3"};
    arguments.insert(arguments.end(), extra.begin(), extra.end());
    return run(arguments);
  }

  static ::testing::AssertionResult ended(const Outcome& outcome, int status, const Arguments& parts) {
    if (outcome.status != status)
      return ::testing::AssertionFailure() << "status " << outcome.status << "\n" << outcome.err;
    return contains(outcome.err, parts);
  }

  ScratchFolder scratch;
};

TEST_F(TextCli, TrainsEvaluatesPredictsAndInspects) {
  const Outcome trained = train({"--epochs", "5"});
  ASSERT_TRUE(ended(trained, 0, {"96", "neg", "new head", "truncated", "the model kept is"}));
  EXPECT_TRUE(contains(trained.out, {"validation/main/accuracy\n", "accuracy = 1\nf1 = 1\n"}));
  EXPECT_EQ(Json::parse(run({"eval", "result", "--data", "データ", "--json"}).out)["mcc"], 1);

  write_file(scratch / "new.txt", "a good film\na \x1b bad film\n");
  EXPECT_THAT(
      run({"predict", "result", "-"}, "exec < new.txt").out,
      MatchesRegex("-\t1\tpos\t[01]\\.[0-9]{4}\ta good film\n-\t2\tneg\t[01]\\.[0-9]{4}\ta \\\\x1b bad film\n"));
  EXPECT_TRUE(ended(run({"predict", "result/model", "データ/dev.tsv", "--json", "--out", "answers"}), 0, {}));
  const std::string answers = read_file(scratch / "answers");
  EXPECT_EQ(std::ranges::count(answers, '\n'), 24);
  const Json first = Json::parse(answers.substr(0, answers.find('\n')));
  EXPECT_EQ(first["line"], 2);
  EXPECT_EQ(first["label"], "neg");
  EXPECT_GT(first["probabilities"]["neg"], first["probabilities"]["pos"]);
  const std::string snapshot = Snapshot{}.files_in(scratch / "result").at(0).string();
  EXPECT_TRUE(ended(run({"eval", snapshot, "--data", "データ"}), 3, {"snapshot of a text classifier", "run's folder"}));
  EXPECT_TRUE(ended(run({"predict", "result", "a good film"}), 3, {"no file 'a good film'", "standard input"}));
  EXPECT_TRUE(ended(run({"predict", "result", "new.txt", "--out", "result/model/vocab.txt"}), 2, {"overwrite"}));
  EXPECT_TRUE(ended(run({"predict", "result", "-", "--out", "new.txt"}, "exec < new.txt"), 2, {"overwrite"}));

  // Embeddings 1,408, two layers of 8,544, and a head of 1,122.
  EXPECT_EQ(Json::parse(run({"inspect", "result", "--json"}).out)["parameters"], 19'618);
  EXPECT_EQ(Json::parse(run({"inspect", "result", "--json", "--dry-run"}).out)["parameters"], 19'618);
}

TEST_F(TextCli, EveryFlagComesBackThroughTheSettingsFile) {
  std::string table;
  for (int row = 0; row < 40; ++row) table += row % 2 == 0 ? "a,b;bad film;a cast\n" : "-1;good film;a plot\n";
  write_file(scratch / "データ/train.tsv", table + "stray;a film;a plot\n");
  std::filesystem::remove(scratch / "データ/dev.tsv");
  const Outcome first = train({"-q",
                               "--steps=4",
                               "--accumulation=2",
                               "--eval-batch-size=3",
                               "--eval-every=2",
                               "--save-every=2",
                               "--keep-snapshots=1",
                               "--text-column=2",
                               "--pair-column=3",
                               "--label-column=1",
                               "--no-header",
                               "--delimiter=semicolon",
                               "--encoding=cp932",
                               "--labels",
                               "-1,a\\,b",
                               "--skip-bad-rows",
                               "--classification",
                               "--val-share=0.2",
                               "--max-length=12",
                               "--model-config=bert/config.json",
                               "--tokenizer=bert",
                               "--cache-dir=cache",
                               "--warmup=0.5",
                               "--weight-decay=0.1",
                               "--clip-norm=0",
                               "--adam-beta1=0.8",
                               "--adam-beta2=0.9",
                               "--adam-eps=1e-6",
                               "--freeze-layers=0",
                               "--best-metric=loss"});
  ASSERT_TRUE(ended(first, 0, {}));
  EXPECT_EQ(first.out, read_file(scratch / "result/eval_results.txt"));
  const std::string settings = read_file(scratch / "result/settings.toml");
  EXPECT_EQ(std::ranges::count(settings, '\n'), 35) << settings;

  const Outcome again =
      run({"train", "text-classification", "--config", "result/settings.toml", "--out", "again", "-q"});
  EXPECT_EQ(again.out, first.out) << again.err;
  EXPECT_EQ(read_file(scratch / "again/settings.toml"), settings);
  EXPECT_TRUE(
      ended(run({"train", "text-classification", "--config", "again/settings.toml", "--resume", "--steps", "6"}), 0,
            {"resuming"}));
}

TEST_F(TextCli, QuietSaysNothingAndADryRunWritesNothing) {
  EXPECT_GT(Json::parse(train({"--dry-run", "--json"}).out)["peak_bytes"], 0);
  EXPECT_FALSE(std::filesystem::exists(scratch / "result"));
  const Outcome outcome = train({"--steps", "1", "-q"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
}

TEST_F(TextCli, AFlagOfAnotherTaskIsAnError) {
  write_toy_folder(scratch / "images");
  const Arguments images{"train", "image-classification", "--model", "mlp", "--data", "images", "--steps", "1"};
  ASSERT_TRUE(ended(run(images), 0, {}));
  write_file(scratch / "c.toml", "header = false\n");
  for (Arguments arguments : std::vector<Arguments>{images,
                                                    {"check", "image-classification", "--data", "images"},
                                                    {"eval", "result", "--data", "images"},
                                                    {"predict", "result", "images/t10k-images-idx3-ubyte"}}) {
    arguments.emplace_back("--no-header");
    EXPECT_TRUE(ended(run(arguments), 2, {"--no-header is for text-classification"})) << arguments[0];
  }
  EXPECT_TRUE(ended(run({"train", "image-classification", "--config", "c.toml"}), 2, {"--no-header is for"}));
  EXPECT_TRUE(ended(run({"train", "text-classification", "--optimizer", "sgd"}), 2,
                    {"--optimizer is for image-classification and segmentation,"}));
  EXPECT_TRUE(ended(run({"check", "text-classification", "--data", "データ/train.tsv", "--seed", "7"}), 0, {}));
  EXPECT_TRUE(ended(run({"train", "text-classification", "--model", "mlp", "--data", "データ"}), 2, {"for images"}));
  EXPECT_TRUE(ended(train({"--resume"}), 2, {"other data or settings"}));
}

TEST_F(TextCli, CheckListsEveryProblem) {
  const Outcome sound = run({"check", "text-classification", "--data", "データ"});
  EXPECT_EQ(sound.status, 0);
  EXPECT_TRUE(contains(sound.out, {"96", "pos"}));

  write_file(scratch / "データ/train.tsv", toy_table(ToyTexts::sentiment, 20, 1) + "no label\n");
  write_file(scratch / "データ/dev.tsv", toy_table(ToyTexts::sentiment, 8, 2) + "\tpos\n");
  const Outcome broken = run({"check", "text-classification", "--data", "データ", "--json"});
  EXPECT_TRUE(ended(broken, 3, {"2 errors"}));
  EXPECT_EQ(Json::parse(broken.out)["ok"], false);
  EXPECT_TRUE(contains(broken.out, {R"(train.tsv","line":22)", R"(dev.tsv","line":10)"}));
  EXPECT_TRUE(ended(train({}), 3, {"train.tsv:22", "dev.tsv:10"}));
}

TEST_F(TextCli, CheckReadsEachSplitOfImages) {
  write_toy_folder(scratch / "images");
  const Arguments check{"check", "image-classification", "--data", "images", "--json"};
  const Json sound = Json::parse(run(check).out);
  EXPECT_EQ(sound["train_samples"], 60);
  EXPECT_EQ(sound["validation_samples"], 21);
  for (const char* file : {"train-images-idx3-ubyte", "t10k-labels-idx1-ubyte"}) {
    std::filesystem::resize_file(scratch / "images" / file, 20);
  }
  EXPECT_TRUE(ended(run(check), 3, {"2 errors"}));
}

}  // namespace
}  // namespace renshu::testing
