#include <atomic>
#include <thread>

#include <nlohmann/json.hpp>

#include <renshu/core/files.hpp>
#include <renshu/core/interruption.hpp>
#include <renshu/core/threads.hpp>
#include <renshu/io/tensor_files.hpp>
#include <renshu/tasks/text_classification.hpp>
#include <renshu/tensor/observer.hpp>

#include "support/files.hpp"
#include "support/idx_folder.hpp"
#include "support/matchers.hpp"
#include "support/toy_texts.hpp"

namespace renshu::testing {
namespace {

namespace fs = std::filesystem;
using Strings = std::vector<std::string>;

/// Does something when the optimizer begins its nth step.
struct AtStep : OpObserver {
  AtStep(int step, std::function<void()> what) : left(step), action(std::move(what)) {}
  void before(const OpEvent& event) override {
    if (event.op == "optimizer_step" && --left == 0) action();
  }
  int left;
  std::function<void()> action;
};

/// Epochs of six steps on toy data, in a scratch folder.
class TextRun : public ::testing::Test {
 protected:
  Evaluation train() const { return train_text_classification(settings, options); }
  TextClassifier model() const { return TextClassifier{settings.out.string()}; }
  std::string file(const std::string& name) const { return read_file(settings.out / name); }
  Bundle weights() const { return load_bundle(settings.out / "model/model.safetensors"); }
  void start_again(const std::string& out) { settings.out = scratch / out; }

  /// One metric of each evaluation, by its iteration.
  std::map<int, double> logged(const std::string& key) const {
    std::map<int, double> values;
    for (const auto& row : nlohmann::json::parse(file("log"))) {
      if (row.contains(key)) values[row["iteration"]] = row[key];
    }
    return values;
  }
  int saved_iteration() const { return nlohmann::json::parse(file("model/config.json"))["renshu"]["iteration"]; }

  /// With the validation labels the wrong way round, the model is best early on.
  void make_learning_harmful() {
    std::string table = "text\tlabel\n";
    for (const char* row : {"a good film\tneg\n", "a bad film\tpos\n", "the cast was good\tneg\n"}) table += row;
    write_file(settings.data / "dev.tsv", table);
    options.best_metric = "loss";
    settings.eval_every = 2;
  }

  ScratchFolder scratch;
  TrainSettings settings{.data = write_toy_texts(scratch / "data"),
                         .model = write_tiny_bert(scratch / "bert").string(),
                         .out = scratch / "run",
                         .epochs = 5,
                         .batch_size = 16,
                         .lr = 3e-3};
  TextTrainOptions options;
};

TEST_F(TextRun, NamesTheLineOfATextThatTheTokenizerRefuses) {
  write_file(scratch / "bert/tokenizer_config.json",
             R"({"tokenizer_class": "BertJapaneseTokenizer", "word_tokenizer_type": "mecab"})");
  write_file(settings.data / "dev.tsv", "text\tlabel\na good film\tpos\n" + std::string(9000, 'w') + "\tneg\n");
  EXPECT_TRUE(throws<InputError>([&] { train(); }, {"dev.tsv:3: the text \"www", "MeCab"}));
}

TEST_F(TextRun, LearnsAndLeavesAModelThatAgreesWithItsResults) {
  const CapturedLog log;
  const Evaluation evaluation = train();
  EXPECT_TRUE(contains(log.text(), {"gets a new head for 2 classes", "0.00% of them unknown", "truncated to 24"}));
  EXPECT_EQ(evaluation.samples, 24);
  for (const char* key : {"accuracy", "f1", "mcc"}) EXPECT_DOUBLE_EQ(evaluation.metrics.at(key), 1) << key;
  EXPECT_EQ(logged("validation/main/f1").size(), 5);
  EXPECT_EQ(to_string(model().evaluate(settings.data)), file("eval_results.txt"));
  EXPECT_EQ(model().labels(), (Strings{"neg", "pos"}));
  EXPECT_EQ(model().predict("a very good plot").label, "pos");
  EXPECT_EQ(model().predict("a very bad plot").label, "neg");
  EXPECT_TRUE(throws<ArgumentError>([&] { model().predict("good", "bad"); }, {"single texts"}));
  EXPECT_EQ(task_of_model(settings.out.string()), Task::text_classification);
  EXPECT_THAT(names_in(settings.out),
              ::testing::ElementsAre("accuracy.svg", "cg.dot", "eval_results.txt", "log", "loss.svg", "model",
                                     "report.html", "settings.toml", "snapshot_iter_24", "snapshot_iter_30"));
}

TEST_F(TextRun, TellsTheTextsOfAPairApart) {
  write_toy_texts(settings.data, ToyTexts::pairs);
  settings.epochs = 20;
  EXPECT_GT(train().metrics.at("accuracy"), 0.9);
  EXPECT_EQ(model().predict("the film was bad", "the cast was good").label, "pos");
  EXPECT_EQ(model().predict("the film was good", "the cast was bad").label, "neg");
  EXPECT_TRUE(throws<ArgumentError>([&] { model().predict("good"); }, {"pairs"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { model().predict_all({"a", "a"}, {"a"}); }, {"2 first texts and 1"}));
}

TEST_F(TextRun, LearnsScores) {
  write_toy_texts(settings.data, ToyTexts::scores);
  settings.epochs = 10;
  options.table.regression = true;
  options.best_metric = "loss";
  const Evaluation evaluation = train();
  EXPECT_GT(evaluation.metrics.at("pearson"), 0.95);
  EXPECT_NEAR(model().predict("a very good plot").score, 2.5, 0.4);
  EXPECT_TRUE(contains(file("pearson.svg"), {"validation/main/pearson"}));
  EXPECT_TRUE(contains(file("report.html"), {"Largest errors", "dev.tsv:"}));
  EXPECT_FALSE(fs::exists(settings.out / "accuracy.svg"));

  const TextRows rows = load_text_split(settings.data, {}, options.table).validation.front();
  const std::vector<Prediction> predictions = model().predict_all(rows.texts);
  double loss = 0;
  for (std::size_t row = 0; row < 24; ++row) loss += std::pow(predictions[row].score - rows.scores[row], 2) / 24;
  EXPECT_NEAR(evaluation.metrics.at("loss"), loss, 1e-6);
}

TEST_F(TextRun, KeepsAndDescribesTheBestModel) {
  make_learning_harmful();
  write_file(settings.data / "dev.tsv", read_file(settings.data / "dev.tsv") + "<b>good & good</b>\tneg\n");
  const Evaluation evaluation = train();
  const auto losses = logged("validation/main/loss");
  const auto [step, loss] = *std::ranges::min_element(losses, {}, [](const auto& row) { return row.second; });
  EXPECT_EQ(losses.size(), 15);
  ASSERT_LT(loss, losses.at(30) / 2);
  EXPECT_EQ(saved_iteration(), step);
  EXPECT_DOUBLE_EQ(evaluation.metrics.at("loss"), loss);
  EXPECT_TRUE(contains(file("report.html"), {"step " + std::to_string(step) + " of 30"}));

  start_again("last");
  options.best_metric = "last";
  const Evaluation last = train();
  EXPECT_DOUBLE_EQ(last.metrics.at("loss"), losses.at(30));
  EXPECT_EQ(last.mistakes.size(), 4);
  EXPECT_TRUE(std::ranges::is_sorted(last.mistakes, std::greater{}, &Mistake::severity));
  EXPECT_TRUE(contains(file("report.html"), {"Most confident mistakes", "&#60;b&#62;good &#38; good"}));
}

TEST_F(TextRun, EndsWithTheSameBitsAfterAnInterruptionOrACrash) {
  struct Crash {};
  settings.epochs = 2.5;
  settings.eval_every = 2;
  for (const bool is_best_early : {false, true}) {
    options.best_metric = "loss";
    if (is_best_early) make_learning_harmful();
    fs::remove_all(settings.out);
    settings.resume = "";
    const auto outcome = [&] {
      return file("model/model.safetensors") + file("model/config.json") + file("eval_results.txt");
    };
    train();
    const std::string unbroken = outcome();
    // A crash leaves a best model that is newer than the snapshot: at step 4 there is no snapshot at all.
    for (const auto& [step, crashes] : {std::pair{4, true}, {11, true}, {8, false}, {15, false}}) {
      fs::remove_all(settings.out);
      {
        AtStep stop{step, [throws_crash = crashes] { throws_crash ? throw Crash{} : request_interruption(); }};
        const ObserverScope scope{stop};
        EXPECT_ANY_THROW(train());
      }
      train();
      EXPECT_TRUE(outcome() == unbroken) << "stopped at " << step << ", best early " << is_best_early;
    }
    train();
    EXPECT_TRUE(outcome() == unbroken) << "resumed when finished";
  }
}

TEST_F(TextRun, AResumeInAnotherFolderTakesTheBestModelAlong) {
  make_learning_harmful();
  train();
  const std::string best = file("model/model.safetensors");
  settings.resume = settings.out / "snapshot_iter_24";
  start_again("other");
  train();
  EXPECT_TRUE(file("model/model.safetensors") == best);

  fs::remove_all(settings.out / "model");
  settings.resume = "";
  const CapturedLog log;
  train();
  EXPECT_TRUE(contains(log.text(), {"the best model so far", "is not in"}));
  EXPECT_EQ(saved_iteration(), 30);
}

TEST_F(TextRun, RefusesToResumeWithOtherDataTokenizerOrSettings) {
  settings.epochs = 1;
  train();
  settings.resume = "";
  const auto refuses = [&](const TextTrainOptions& other, const std::string& difference) {
    return throws<MismatchError>([&] { train_text_classification(settings, other); }, {difference, "--config"});
  };
  EXPECT_TRUE(refuses({.max_length = 6}, "data"));
  EXPECT_TRUE(refuses({.freeze_layers = 0}, "freeze_layers"));
  EXPECT_TRUE(refuses({.best_metric = "f1"}, "best_metric"));
  write_file(scratch / "other/vocab.txt", "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nbad\ngood\n");
  fs::copy(fs::path{settings.model} / "config.json", scratch / "other");
  EXPECT_TRUE(refuses({.tokenizer = (scratch / "other").string()}, "data"));
  write_file(settings.data / "train.tsv", toy_table(ToyTexts::sentiment, 96, 5));
  EXPECT_TRUE(refuses({}, "data"));
}

TEST_F(TextRun, FreezesTheLowestLayers) {
  settings.epochs = 1;
  options.freeze_layers = 1;
  train();
  const Bundle after = weights();
  for (const auto& [name, before] : load_bundle(fs::path{settings.model} / "model.safetensors").tensors) {
    const bool is_frozen = name.starts_with("bert.embeddings") || name.starts_with("bert.encoder.layer.0");
    EXPECT_EQ(static_cast<bool>(same_bits(after.tensors.at(name), before)), is_frozen) << name;
  }
}

TEST_F(TextRun, DecaysAllButBiasesAndNormsAtAFallingRate) {
  // With so large an eps the gradients move nothing. The rates are 0, 0.1 and 0.05.
  settings.epochs.reset();
  settings.steps = 3;
  settings.lr = 0.1;
  options = {.weight_decay = 2, .warmup = 1, .adam_eps = 1e12, .best_metric = "last"};
  train();
  const Bundle after = weights();
  for (const auto& [name, before] : load_bundle(fs::path{settings.model} / "model.safetensors").tensors) {
    if (name.starts_with("classifier")) continue;
    const bool is_spared = name.ends_with("bias") || name.find("LayerNorm") != std::string::npos;
    Tensor expected = before.clone();
    expected *= is_spared ? 1 : 0.8 * 0.9;
    EXPECT_TRUE(near(after.tensors.at(name), expected)) << name;
  }
}

TEST_F(TextRun, AccumulatedAndSplitBatchesGiveTheUpdateOfWholeOnes) {
  write_tiny_bert(settings.model, 0);
  settings.epochs = 1;
  options = {.adam_eps = 1e-4, .best_metric = "last"};
  train();
  const Bundle whole = weights();
  for (const auto& [batch_size, accumulation] : {std::pair{4, 4}, {16, 1}}) {
    start_again("parts" + std::to_string(batch_size));
    settings.batch_size = batch_size;
    settings.accumulation = accumulation;
    settings.micro_batch_size = 5;
    train();
    EXPECT_EQ(saved_iteration(), 6);
    for (const auto& [name, tensor] : weights().tensors)
      EXPECT_TRUE(near(tensor, whole.tensors.at(name), 1e-5)) << name;
  }
}

TEST_F(TextRun, SavesAsOftenAndKeepsAsManyAsAsked) {
  settings.epochs = 1;
  settings.save_every = 1;
  settings.keep_snapshots = 3;
  train();
  EXPECT_THAT(names_in(settings.out),
              ::testing::IsSupersetOf({"snapshot_iter_4", "snapshot_iter_5", "snapshot_iter_6"}));
  EXPECT_FALSE(fs::exists(settings.out / "snapshot_iter_3"));
}

TEST_F(TextRun, ReportsGluesKeysForBothOfMnlisSets) {
  const auto mnli = [](const Strings& labels) {
    std::string table = "index\tpromptID\tpairID\tgenre\tb1\tb2\tp1\tp2\tsentence1\tsentence2\tlabel1\tgold_label\n";
    for (const std::string& label : labels) table += "0\t1\t2\tg\tb\tb\tp\tp\ta film\ta plot\tneutral\t" + label + '\n';
    return table;
  };
  settings.data = scratch / "mnli";
  write_file(settings.data / "train.tsv",
             mnli(Strings(16, "neutral")) + mnli({"entailment", "contradiction"}).substr(mnli({}).size()));
  write_file(settings.data / "dev_matched.tsv", mnli({"neutral", "neutral", "neutral", "entailment"}));
  write_file(settings.data / "dev_mismatched.tsv", mnli({"neutral", "contradiction"}));
  options.table.glue = "MNLI";
  const Evaluation evaluation = train();
  EXPECT_EQ(evaluation.metrics.at("mnli/acc"), 0.75);
  EXPECT_EQ(evaluation.metrics.at("mnli-mm/acc"), 0.5);
  EXPECT_FALSE(logged("validation_dev_mismatched/main/mnli-mm/acc").empty());
  EXPECT_EQ(model().evaluate(settings.data, {}, options.table).metrics, evaluation.metrics);

  settings.data = scratch / "mrpc";
  std::string mrpc = "Quality\t#1 ID\t#2 ID\t#1 String\t#2 String\n";
  for (int row = 0; row < 16; ++row) mrpc += std::string{row < 4 ? "0" : "1"} + "\t1\t2\ta film\ta plot\n";
  for (const char* name : {"train.tsv", "dev.tsv"}) write_file(settings.data / name, mrpc);
  options.table.glue = "mrpc";
  start_again("mrpc run");
  const Metrics metrics = train().metrics;
  EXPECT_EQ(metrics.at("acc"), 0.75);
  EXPECT_DOUBLE_EQ(metrics.at("acc_and_f1"), (0.75 + 6.0 / 7) / 2);
}

TEST_F(TextRun, EvaluatesNumbersAsClassesButRefusesOtherLabels) {
  train();
  const auto accuracy_on = [&](const std::string& rows, const TextDataOptions& table = {}) {
    write_file(scratch / "other.tsv", "text\tlabel\n" + rows);
    return model().evaluate(scratch / "other.tsv", {}, table).metrics.at("accuracy");
  };
  const CapturedLog log;
  EXPECT_EQ(accuracy_on("a good film\t1\na bad film\t0\nthe bad cast\t1\nthe good plot\t1\n"), 0.75);
  EXPECT_TRUE(contains(log.text(), {"0 is neg, 1 is pos"}));
  EXPECT_EQ(accuracy_on("a good film\tpos\nthe good cast\tpos\n"), 1);
  EXPECT_EQ(accuracy_on("a good film\tup\na bad film\tzown\n", {.labels = {"zown", "up"}}), 1);
  const std::string stray = "a good film\tpos\na film\tmeh\na bad film\tneg\n";
  EXPECT_TRUE(throws<InputError>([&] { accuracy_on(stray); }, {"other.tsv:3", "meh"}));
  EXPECT_EQ(accuracy_on(stray, {.skip_bad_rows = true}), 1);
}

TEST_F(TextRun, RemembersItsLength) {
  settings.epochs = 1;
  options.max_length = 6;
  train();
  EXPECT_EQ(model().predict("a a a a good").probabilities, model().predict("a a a a bad").probabilities);
  const TextClassifier longer{settings.out.string(), {.max_length = 7}};
  EXPECT_NE(longer.predict("a a a a good").probabilities, longer.predict("a a a a bad").probabilities);
}

TEST_F(TextRun, RemembersItsColumnsEvenIfTheyWereGivenByNumber) {
  settings.epochs = 1;
  settings.data = scratch / "all.tsv";
  const std::string table = toy_table(ToyTexts::sentiment, 40, 1);
  write_file(settings.data, "remark\tverdict" + table.substr(table.find('\n')));
  options.table = {.text_column = "1", .label_column = "2", .header = true};
  train();
  const auto texts_in = [&](const std::string& name, const std::string& contents, const TextDataOptions& given = {}) {
    write_file(scratch / name, contents);
    return model().read_texts(scratch / name, given).texts;
  };
  const std::string both = "text,remark\nnot this one,but this one\n";
  EXPECT_EQ(texts_in("new.csv", both), Strings{"but this one"});
  EXPECT_EQ(texts_in("new.csv", both, {.text_column = "text"}), Strings{"not this one"});
  EXPECT_EQ(texts_in("new.csv", "id,text\n7,this will do\n"), Strings{"this will do"});
  EXPECT_EQ(texts_in("piped", "id,remark\n7,a table\n"), Strings{"a table"});
  EXPECT_EQ(texts_in("new.txt", "one line\nand another\n"), (Strings{"one line", "and another"}));

  // A fault in the model's own column is no reason to take another.
  write_file(scratch / "new.csv", "text,remark,verdict\na film,a good film,pos\na plot,,neg\n");
  EXPECT_TRUE(throws<InputError>([&] { model().evaluate(scratch / "new.csv"); }, {"new.csv:3", "empty"}));
}

TEST_F(TextRun, PredictsTheSameInBatchesAndFromManyThreads) {
  const TextClassifier classifier{settings.model};
  const Strings kinds{"good", "a bad film", "the plot and the cast was very good"};
  std::vector<Prediction> alone;
  for (const std::string& text : kinds) alone.push_back(classifier.predict(text));

  // Enough rows for two threads to tokenize them.
  Strings texts;
  for (std::size_t row = 0; row < 2003; ++row) texts.push_back(kinds[row % 3]);
  set_thread_count(2);
  const std::vector<Prediction> together = classifier.predict_all(texts);
  set_thread_count(0);
  ASSERT_EQ(together.size(), texts.size());
  for (std::size_t row = 0; row < texts.size(); ++row) {
    ASSERT_NEAR(together[row].probabilities[0], alone[row % 3].probabilities[0], 1e-5) << row;
  }

  std::atomic<int> differences = 0;
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (std::size_t thread = 0; thread < 4; ++thread) {
      threads.emplace_back([&, thread] {
        for (std::size_t i = thread; i < 30; ++i) {
          if (classifier.predict(kinds[i % 3]).probabilities != alone[i % 3].probabilities) ++differences;
        }
      });
    }
  }
  EXPECT_EQ(differences, 0);
}

TEST_F(TextRun, PlansForTheLongestRowWithoutWeightsOrAFolder) {
  fs::remove(fs::path{settings.model} / "model.safetensors");
  const std::int64_t short_rows = plan_text_classification(settings).at_peak.activations;
  write_file(settings.data / "train.tsv",
             read_file(settings.data / "train.tsv") + "a a a a a a a a a a a a a a a a a a a a a good\tpos\n");
  EXPECT_GT(plan_text_classification(settings).at_peak.activations, 2 * short_rows);
  EXPECT_FALSE(fs::exists(settings.out));
}

TEST_F(TextRun, RefusesBadOptionsBeforeItNeedsWeights) {
  fs::remove(fs::path{settings.model} / "model.safetensors");
  TrainSettings at_revision = settings;
  at_revision.hub.revision = "v2";
  EXPECT_TRUE(throws<ArgumentError>([&] { train_text_classification(at_revision); }, {"--revision"}));
  for (const auto& [bad, words] : std::vector<std::pair<TextTrainOptions, Strings>>{
           {{.val_share = 0.2}, {"--val-share", "dev.tsv"}},
           {{.max_length = 25}, {"--max-length", "24"}},
           {{.max_length = 2}, {"--max-length"}},
           {{.weight_decay = -1}, {"--weight-decay"}},
           {{.warmup = 1.5}, {"--warmup"}},
           {{.warmup = 30}, {"--warmup", "30 steps"}},
           {{.adam_beta2 = 1}, {"--adam-beta2"}},
           {{.clip_norm = NAN}, {"--clip-norm"}},
           {{.freeze_layers = 3}, {"--freeze-layers", "2"}},
           {{.best_metric = "pearson"}, {"--best-metric", "accuracy, f1, loss, mcc"}}}) {
    options = bad;
    EXPECT_TRUE(throws<ArgumentError>([&] { train(); }, words));
  }
  options = {};
  write_file(fs::path{settings.model} / "vocab.txt", read_file(fs::path{settings.model} / "vocab.txt") + "x\ny\n");
  EXPECT_TRUE(throws<InputError>([&] { train(); }, {"17 tokens", "16"}));
  fs::remove_all(settings.model);
  write_file(settings.data / "dev.tsv", "text\tlabel\na good film\tpos\na bad film\n");
  EXPECT_TRUE(throws<InputError>([&] { train(); }, {"dev.tsv:3"})) << "the data comes before the model";
  EXPECT_FALSE(fs::exists(settings.out));
}

TEST_F(TextRun, LearnsInFp16) {
  settings.precision = Precision::fp16;
  EXPECT_GT(train().metrics.at("accuracy"), 0.9);
  EXPECT_FALSE(logged("loss_scale").empty());
}

}  // namespace
}  // namespace renshu::testing
