#include <cmath>
#include <sstream>

#include "train/rig.hpp"

namespace renshu::testing {
namespace {

using Numbers = std::vector<double>;

class Extensions : public ::testing::Test {
 protected:
  std::string file(const std::string& name) const { return read_file(folder / name); }

  ScratchFolder folder;
  std::ostringstream out;
  Trainer trainer = idle_trainer(folder.path(), iterations(6));
};

Evaluator evaluator_of_mean(std::int64_t size) { return {counting(size, 2, false), make<Scale>()}; }

TEST(Evaluator, WeighsAShortLastBatchByItsSamples) {
  Evaluator evaluator = evaluator_of_mean(5);
  for (int pass = 0; pass < 2; ++pass) EXPECT_EQ(evaluator.evaluate(), (Metrics{{"main/loss", 2}}));
}

TEST(Evaluator, SwitchesModesAndRestoresThemEvenOnAnError) {
  const auto model = small_classifier();
  model->at("predictor.0").eval();
  const auto step = [&](const Batch&) {
    EXPECT_FALSE(model->at("predictor.2").is_training());
    EXPECT_FALSE(is_grad_enabled());
    throw Crash{};
  };
  EXPECT_THROW(Evaluator(counting(2, 2, false), model, {.step = step}).evaluate(), Crash);
  EXPECT_TRUE(model->at("predictor.2").is_training());
  EXPECT_FALSE(model->at("predictor.0").is_training());
  EXPECT_TRUE(is_grad_enabled());
}

TEST(Evaluator, UsesItsHookConverterAndStep) {
  const auto model = make<Scale>();
  int offset = 0;
  Evaluator evaluator{counting(5, 2, false),
                      model,
                      {.converter = [&](const Batch& batch) { return Batch{batch[0] + offset, batch.size()}; },
                       .step = [&](const Batch& batch) { report(*model, "x", mean(batch[0])); },
                       .before = [&] { offset += 10; },
                       .show_progress = true}};
  EXPECT_EQ(evaluator.evaluate(), (Metrics{{"main/x", 12}}));
  EXPECT_TRUE(throws<ArgumentError>([&] { Evaluator{counting(5, 2), model}; }, {".repeat = false"}));
}

TEST_F(Extensions, LogReportEndsWithThePartialIntervalAndAnEvaluation) {
  trainer.extend(evaluator_of_mean(5));
  trainer.extend(evaluator_of_mean(3), {.name = "test"});
  const LogReport& log = trainer.extend(LogReport{});
  trainer.run();
  EXPECT_EQ(column(log.rows(), "iteration"), (Numbers{3, 5, 6}));
  EXPECT_EQ(column(log.rows(), "epoch"), (Numbers{1, 2, 2}));
  EXPECT_EQ(column(log.rows(), "main/loss"), (Numbers{5.0 / 3, 2.5, 0.5}));
  EXPECT_EQ(column(log.rows(), "validation/main/loss"), (Numbers{2, 2, 2}));
  EXPECT_EQ(column(log.rows(), "test/main/loss"), (Numbers{1, 1, 1}));
  EXPECT_TRUE(
      contains(file("log"), {"[\n    {\n        \"elapsed_time\": ", "\"iteration\": 6,", "\"main/loss\": 0.5"}));
}

TEST_F(Extensions, LogReportCanStartWithAnEvaluation) {
  trainer.extend(evaluator_of_mean(5), {.at_start = true});
  const LogReport& log = trainer.extend(LogReport{{.keys = {"validation/main/loss"}}}, {.at_start = true});
  trainer.run();
  EXPECT_EQ(column(log.rows(), "iteration"), (Numbers{0, 3, 5, 6}));
  EXPECT_EQ(column(log.rows(), "validation/main/loss").size(), 4U);
  EXPECT_EQ(column(log.rows(), "main/loss"), Numbers{});
}

TEST_F(Extensions, LogReportEditsARowOnceThoughAClosingEvaluationJoinsIt) {
  for (const bool resumes : {false, true}) {
    trainer = idle_trainer(folder.path(), iterations(2));
    trainer.extend(evaluator_of_mean(5));
    const LogReport& log = trainer.extend(LogReport{{.postprocess = [](Metrics& row) { row["main/loss"] *= 100; }}},
                                          {.trigger = iterations(2)});
    trainer.extend(Snapshot{});
    const CapturedLog quiet;
    ASSERT_EQ(trainer.resume_if_possible(), resumes);
    trainer.run();
    EXPECT_EQ(column(log.rows(), "main/loss"), Numbers{150});
    EXPECT_EQ(column(log.rows(), "validation/main/loss"), Numbers{2});
  }
}

TEST_F(Extensions, LogReportWritesNonNumbersAsStrings) {
  report_each(trainer, "x", {NAN, HUGE_VAL, -HUGE_VAL, 0, 0, 0});
  trainer.extend(LogReport{{.filename = "x.json"}}, {.trigger = iterations(1)});
  trainer.run();
  EXPECT_TRUE(contains(file("x.json"), {R"("x": "NaN")", R"("x": "Infinity")", R"("x": "-Infinity")"}));
}

TEST_F(Extensions, PrintReportAlignsColumnsAndWarnsOfAnEmptyOne) {
  const CapturedLog log;
  trainer.extend(PrintReport{{"epoch", "a/misspelt/key", "main/loss"}, {.out = &out}});
  trainer.extend(LogReport{});
  trainer.run();
  EXPECT_EQ(out.str(),
            "epoch       a/misspelt/key  main/loss\n"
            "1                           1.66667\n"
            "2                           2.5\n"
            "2                           0.5\n");
  EXPECT_TRUE(contains(log.text(), {"'a/misspelt/key'"}));
}

TEST_F(Extensions, PrintReportFindsItsColumns) {
  trainer.extend(evaluator_of_mean(5));
  trainer.extend(LogReport{});
  trainer.extend(PrintReport{{}, {.out = &out}});
  trainer.run();
  EXPECT_THAT(out.str(),
              ::testing::StartsWith("epoch       iteration   main/loss   validation/main/loss  elapsed_time\n"
                                    "1           3           1.66667     2                     "));
  EXPECT_EQ(std::ranges::count(out.str(), '\n'), 4);
}

TEST_F(Extensions, PrintReportPrintsEachRowOnceThoughItHoldsNaN) {
  report_each(trainer, "x", Numbers(6, NAN));
  trainer.extend(LogReport{});
  trainer.extend(PrintReport{{"x"}, {.out = &out}});
  trainer.run();
  EXPECT_EQ(out.str(), "x\nnan\nnan\nnan\n");
}

TEST_F(Extensions, PrintReportStartsWithTheRowsFromBeforeAResume) {
  trainer.extend(LogReport{});
  trainer.extend(Snapshot{});
  trainer.run();
  trainer = idle_trainer(folder.path(), iterations(8));
  trainer.extend(LogReport{});
  trainer.extend(PrintReport{{"iteration"}, {.out = &out}});
  trainer.resume_if_possible();
  trainer.run();
  EXPECT_EQ(out.str(), "iteration\n3\n5\n8\n");
}

TEST_F(Extensions, PrintReportNeedsALog) {
  trainer.extend(PrintReport{{"epoch", "main/loss"}});
  EXPECT_TRUE(throws<ArgumentError>([&] { trainer.run(); }, {"needs a LogReport"}));
}

TEST_F(Extensions, ProgressBarPrintsPlainLinesOffATerminal) {
  trainer.extend(ProgressBar{{.plain_interval = 0}});
  ::testing::internal::CaptureStderr();
  trainer.run();
  const std::string text = ::testing::internal::GetCapturedStderr();
  EXPECT_TRUE(contains(text, {"50.0%  epoch 1.20  iteration 3  ", " left\n", "100.0%"}));
  EXPECT_EQ(text.find_first_of("\x1b\r"), std::string::npos);
}

TEST_F(Extensions, ProgressBarKeepsQuietBetweenItsIntervals) {
  trainer.extend(ProgressBar{{.plain_interval = 1e9, .out = &out}});
  trainer.run();
  EXPECT_EQ(out.str(), "");
  EXPECT_THROW(ProgressBar({.bar_length = -1}), ArgumentError);
}

TEST_F(Extensions, PlotReportBreaksItsLineAtNaNAndEscapesKeys) {
  report_each(trainer, "<b>&", {0, 1, NAN, 3, 4, 5});
  trainer.extend(PlotReport{{"<b>&", "absent"}, {.markers = false}}, {.trigger = iterations(1)});
  trainer.run();
  const std::string svg = file("plot.svg");
  EXPECT_TRUE(contains(svg, {">&#60;b&#62;&#38;</text>", "absent (nothing reported)"}));
  // The plot spans x from 72 to 696 and y from 360 to 20, and these points lie on its diagonal.
  EXPECT_TRUE(contains(svg, {"\"M72.0 360.0h0L196.8 292.0M446.4 156.0h0L571.2 88.0L696.0 20.0\""}));
}

TEST_F(Extensions, PlotReportCentresASinglePoint) {
  report_each(trainer, "x", Numbers(6, 0));
  trainer.extend(PlotReport{{"x"}}, {.trigger = iterations(9)});
  trainer.run();
  EXPECT_TRUE(contains(file("plot.svg"), {"M384.0 190.0h0"}));
  EXPECT_TRUE(throws<ArgumentError>([] { PlotReport{{"x"}, {.filename = "plot.png"}}; }, {"plot.png", ".svg"}));
}

TEST_F(Extensions, DumpGraphDrawsWhatLeadsToTheKey) {
  const StandardUpdater updater{Iterator{labelled_points(8), {.batch_size = 4}}, Adam{small_classifier()}};
  trainer = Trainer{updater, {.stop = iterations(2), .out = folder.path()}};
  trainer.extend(DumpGraph{"main/loss"});
  trainer.run();
  const std::string dot = file("cg.dot");
  EXPECT_TRUE(contains(dot, {"digraph graphname", "main/loss: (), f32", "predictor.0.weight: (6, 4), f32",
                             "linear (predictor.3)", "relu", "cross_entropy"}));
  for (const char* unrelated : {"argmax", "where", "optimizer_step"}) EXPECT_EQ(dot.find(unrelated), std::string::npos);
}

TEST_F(Extensions, DumpGraphKeepsNamesAsText) {
  struct Odd : Objective {
    Linear& layer = add<Linear>(R"(a"|{<b>}\N&)", 2, 1);
    Loss loss(const Batch& batch) override {
      const Tensor value = sum(layer(batch[0]));
      report("\"];\nx", value);
      return value;
    }
  };
  trainer = Trainer{StandardUpdater{counting(5, 2), Sgd{make<Odd>()}}, {.stop = iterations(1), .out = folder.path()}};
  trainer.extend(DumpGraph{"\"];\nx"});
  trainer.run();
  EXPECT_TRUE(contains(file("cg.dot"), {R"(label="\"]; x: )", R"(label="a\"|{<b>}\\N&amp;.weight)",
                                        R"x(label="linear (a\"\|\{\<b\>\}\\N&amp;)")x"}));
}

TEST_F(Extensions, DumpGraphListsTheKeysWhenItsOwnIsMissing) {
  trainer.extend(DumpGraph{"loss"});
  EXPECT_TRUE(throws<ArgumentError>([&] { trainer.run(); }, {"'loss'", "main/loss"}));
}

TEST_F(Extensions, ObservedValuesReachTheLog) {
  const Sgd optimizer{make<Scale>(), {.lr = step_schedule(1, {.factor = 0.5})}};
  trainer = Trainer{StandardUpdater{counting(5, 2), optimizer}, {.stop = iterations(4), .out = folder.path()}};
  const LogReport& log = trainer.extend(LogReport{});
  trainer.extend(observe_lr());
  trainer.extend(ObserveValue{"twice", [](const Trainer& self) { return 2 * self.iteration(); }});
  trainer.run();
  EXPECT_EQ(column(log.rows(), "lr"), (Numbers{0.125, 0.0625}));
  EXPECT_EQ(column(log.rows(), "twice"), (Numbers{6, 8}));
}

TEST_F(Extensions, FailOnNonNumberEndsTheRunBeforeASnapshot) {
  Tensor weight = trainer.updater().optimizer().model()->parameters().front().detach();
  trainer.extend([&](Trainer&) { weight.fill(INFINITY); }, {.trigger = iterations(2), .priority = priority::writer});
  trainer.extend(Snapshot{}, {.trigger = iterations(1)});
  trainer.extend(FailOnNonNumber{});
  EXPECT_TRUE(throws<Error>([&] { trainer.run(); }, {"iteration 2", "'weight'", "'main'"}));
  EXPECT_EQ(files_in(folder.path()), Strings{"snapshot_iter_1"});
}

}  // namespace
}  // namespace renshu::testing
