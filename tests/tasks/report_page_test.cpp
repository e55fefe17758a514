#include <renshu/core/files.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/tensor/observer.hpp>

#include "tasks/toy_run.hpp"

namespace renshu::testing {
namespace {

class ReportPage : public ToyRun {
 protected:
  /// From its first section on, which leaves out the time taken.
  std::string page() const {
    const std::string html = read_file(settings.out / "report.html");
    return html.substr(html.find("<h2>"));
  }
};

TEST_F(ReportPage, CountsTheLastEvaluationWithoutAnother) {
  struct PassCounter : OpObserver {
    void before(const OpEvent& event) override {
      if (!event.backward && event.op == "cross_entropy" && event.inputs[0].size(0) == 21) ++passes;
    }
    int passes = 0;
  } counter;
  const ObserverScope scope{counter};
  settings.lr = 1e-7;
  const Evaluation evaluation = train();
  EXPECT_EQ(counter.passes, 2) << "one for each epoch";
  ASSERT_LT(evaluation.metrics.at("accuracy"), 1) << "there are mistakes to count";

  const ToySplit test{.name = "t10k", .count = 21, .seed = 1};
  const auto predictions = ImageClassifier{settings.out}.predict_all(tensor(test.pixels(), Shape{21, 4, 4}));
  std::map<std::pair<int, int>, int> expected;
  for (std::size_t i = 0; i < 21; ++i) ++expected[{test.labels()[i], std::stoi(predictions[i].label)}];
  EXPECT_EQ(evaluation.confusion.total(), 21);
  for (const auto& [cell, count] : expected) EXPECT_EQ(evaluation.confusion.count(cell.first, cell.second), count);
  EXPECT_TRUE(contains(page(), {"validation/main/accuracy", "<th>batch-size<td>20\n", "<td>" + settings.data.string(),
                                "Scores per class", "Confusion matrix"}));
}

TEST_F(ReportPage, IsTheSameForAResumedOrFinishedRun) {
  settings.epochs.reset();
  settings.lr = 1e-5;
  for (const std::int64_t steps : {6, 7}) {
    std::filesystem::remove_all(settings.out);
    settings.resume = "";
    settings.steps = steps;
    train();
    const std::string unbroken = page();

    std::filesystem::remove_all(settings.out);
    settings.steps = 4;
    train();
    settings.steps = steps;
    for (const char* run : {"resumed", "finished"}) {
      std::filesystem::remove(settings.out / "report.html");
      EXPECT_EQ(train().confusion.total(), 21) << run;
      EXPECT_EQ(page(), unbroken) << run << " at " << steps;
    }
  }
}

}  // namespace
}  // namespace renshu::testing
