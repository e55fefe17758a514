#include <nlohmann/json.hpp>

#include <renshu/core/files.hpp>
#include <renshu/nn/analysis.hpp>
#include <renshu/nn/linear.hpp>
#include <renshu/nn/sequential.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/tensor/observer.hpp>

#include "support/files.hpp"
#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

using ::testing::ElementsAre;

struct Model : Layer {
  Sequential& block = add<Sequential>("層\"\\", make<Linear>(4, 3), make<Linear>(3, 2));
  Tensor forward(const Tensor& x) override { return block(x); }
};

class Profiling : public ::testing::Test {
 protected:
  void run(Profiler& profiler, int steps) const {
    for (int step = 0; step < steps; ++step) profiler.step([&] { sum((*model)(x)).backward(); });
  }

  /// Each op in the trace, after the slices around it. Time must never run backwards, and every slice must end.
  std::vector<std::string> traced_ops(const Profiler& profiler) const {
    profiler.write_trace(scratch / "trace.json");
    const auto trace = nlohmann::json::parse(read_file(scratch / "trace.json"));
    std::vector<std::string> open{""};
    std::vector<std::string> ops;
    for (double time = 0; const auto& event : trace["traceEvents"]) {
      if (event["ph"] == "M") continue;
      EXPECT_GE(event["ts"], time);
      time = event["ts"];
      if (event["ph"] == "E") open.pop_back();
      if (event["ph"] != "B") continue;
      open.push_back(open.back() + '/' + event["name"].get<std::string>());
      if (event["cat"] == "op") ops.push_back(open.back() + ' ' + event["args"]["multiply_adds"].dump());
    }
    EXPECT_EQ(open.size(), 1);
    return ops;
  }

  ScratchFolder scratch;
  std::shared_ptr<Model> model = make<Model>();
  Tensor x = ones({1, 4});
};

TEST_F(Profiling, TracesOpsUnderTheirModules) {
  Profiler profiler{model};
  run(profiler, 3);
  EXPECT_THAT(
      traced_ops(profiler),
      ElementsAre(R"(/step 1/forward/(model)/層"\/層"\.0/linear 12)", R"(/step 1/forward/(model)/層"\/層"\.1/linear 6)",
                  "/step 1/sum 0", "/step 1/backward/sum 0", R"(/step 1/backward/(model)/層"\/層"\.1/linear 12)",
                  R"(/step 1/backward/(model)/層"\/層"\.0/linear 12)"));
}

TEST_F(Profiling, BoundsTheTraceButCountsEveryStep) {
  Profiler profiler{model, {.warmup = 0, .traced_ops = 8}};
  run(profiler, 100);
  const CapturedLog log;
  EXPECT_EQ(traced_ops(profiler).size(), 8);
  EXPECT_TRUE(contains(log.text(), {"first 8 ops", "592"}));
  EXPECT_EQ(profiler.analysis().steps, 100);
  EXPECT_EQ(profiler.analysis().modules.at(0).backward.multiply_adds, 24);
}

TEST_F(Profiling, WatchesNothingOutsideItsMeasuredSteps) {
  Profiler profiler{model};
  run(profiler, 2);
  (*model)(x);
  EXPECT_TRUE(traced_ops(profiler).empty());
  EXPECT_TRUE(contains(to_string(profiler.analysis()), {"No step has been measured"}));
}

TEST_F(Profiling, BillsAGradientThatRunsStepsLater) {
  Profiler profiler{model, {.warmup = 0}};
  Tensor loss;
  profiler.step([&] {
    loss = sum((*model)(x));
    for (int dropped = 0; dropped < 50; ++dropped) (*model)(x);
  });
  profiler.step([&] { loss.backward(); });
  EXPECT_EQ(profiler.analysis().modules.at(0).backward.multiply_adds, 24 / 2);
}

TEST_F(Profiling, TheNewestObserverIsNearestToTheOp) {
  struct Marker : OpObserver {
    Marker(std::string& into, const char* both) : text(into), marks(both) {}
    void before(const OpEvent& /*event*/) override { text += marks[0]; }
    void after(const OpEvent& /*event*/) override { text += marks[1]; }
    std::string& text;
    const char* marks;
    ObserverScope scope{*this};
  };
  std::string order;
  Marker older{order, "[]"};
  Marker newer{order, "()"};
  sum(x);
  EXPECT_EQ(order, "[()]");
}

}  // namespace
}  // namespace renshu::testing
