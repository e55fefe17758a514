#include <cmath>

#include "train/rig.hpp"

namespace renshu::testing {
namespace {

const std::vector<double> scores{5, 3, 3, NAN, 7, 1, 2, 2, 2, 2};

/// The iterations, up to `limit`, in which a trigger fires. It goes on from the folder's snapshot, if there is one.
Steps firings(const Trigger& trigger, std::int64_t limit = 10, const ScratchFolder& folder = {}) {
  Steps fired;
  Trainer trainer = idle_trainer(folder.path(), iterations(limit));
  report_each(trainer, "score", scores);
  trainer.extend([&](Trainer& self) { fired.push_back(self.iteration()); }, {.trigger = trigger});
  trainer.resume_if_possible();
  trainer.run();
  trainer.save(folder / ("snapshot_iter_" + std::to_string(limit)));
  return fired;
}

std::int64_t length_of_run(Trigger stop, const std::string& key = "score") {
  const ScratchFolder folder;
  Trainer trainer = idle_trainer(folder.path(), std::move(stop));
  report_each(trainer, key, scores);
  trainer.run();
  return trainer.iteration();
}

TEST(Trigger, FiresWhereItShouldEvenAcrossAResume) {
  const std::vector<std::pair<Trigger, Steps>> cases{
      {iterations(4), {4, 8}},
      {epochs(1), {3, 5, 8, 10}},
      {epochs(1.5), {4, 8}},
      {epochs(0.4), {1, 2, 3, 4, 5, 6, 7, 8, 9, 10}},
      {at_iterations({7, 2}), {2, 7}},
      {at_epochs({1.1, 1.2, 3}), {3, 8}},
      {once(), {1}},
      {iterations(4) || epochs(2), {4, 5, 8, 10}},
      {[](const Trainer& trainer) { return trainer.iteration() % 7 == 2; }, {2, 9}},
      {min_value("score", iterations(1)), {1, 2, 6}},
      {max_value("score", iterations(1)), {1, 5}},
      {min_value("score", iterations(2)), {2, 8}},  // means 4, NaN, 4, 2, 2
      {best_value("score", std::less_equal{}, iterations(1)), {1, 2, 3, 6}}};
  for (const auto& [trigger, expected] : cases) {
    EXPECT_EQ(firings(trigger), expected);
    for (const std::int64_t pause : {1, 7}) {
      const ScratchFolder folder;
      Steps fired = firings(trigger, pause, folder);
      for (const std::int64_t step : firings(trigger, 10, folder)) fired.push_back(step);
      EXPECT_EQ(fired, expected) << "paused after " << pause;
    }
  }
}

TEST(Trigger, OnceCanFireAgainOnResuming) {
  const ScratchFolder folder;
  EXPECT_EQ(firings(once(true), 3, folder), Steps{1});
  EXPECT_EQ(firings(once(true), 6, folder), Steps{4});
}

TEST(Trigger, SecondsFollowTheElapsedTimeOfTheSnapshot) {
  const ScratchFolder folder;
  EXPECT_EQ(firings(seconds(1e6), 3, folder), Steps{});
  Bundle bundle = load_bundle(folder / "snapshot_iter_3");
  bundle.tensors.at("_snapshot_elapsed_time").fill(2.5e6);
  save_npz(folder / "snapshot_iter_3", bundle);
  EXPECT_EQ(firings(seconds(1e6), 6, folder), Steps{4});
  EXPECT_EQ(firings(seconds(1e6), 9, folder), Steps{});
}

TEST(Trigger, StopsARun) {
  EXPECT_EQ(length_of_run(epochs(1)), 3);
  EXPECT_EQ(length_of_run(at_iterations({6})), 6);
  EXPECT_EQ(length_of_run(epochs(3) || iterations(4)), 4);
  EXPECT_EQ(length_of_run([](const Trainer& trainer) { return trainer.observation().at("score").value.item() > 6; }),
            5);
}

TEST(EarlyStopping, CountsChecksWithoutAStrictGain) {
  const CapturedLog log;
  const Trigger always = iterations(1);
  EXPECT_EQ(length_of_run(early_stopping({.key = "score", .check = always})), 5);
  EXPECT_TRUE(contains(log.text(), {"'score' has not improved in 3 checks"}));
  EXPECT_EQ(length_of_run(early_stopping({.key = "score", .patience = 4, .check = always})), 10);
  EXPECT_EQ(length_of_run(early_stopping({.key = "score", .maximize = true, .check = always})), 4);
  EXPECT_EQ(length_of_run(early_stopping({.key = "accuracy", .check = always}), "accuracy"), 4);
  EXPECT_EQ(length_of_run(early_stopping({.key = "score", .check = always, .limit = iterations(2)})), 2);
}

TEST(EarlyStopping, WarnsOfAMissingKeyAndRunsToItsLimit) {
  const CapturedLog log;
  EXPECT_EQ(length_of_run(early_stopping({.key = "typo", .patience = 1, .limit = epochs(4)})), 10);
  EXPECT_TRUE(contains(log.text(), {"'typo'"}));
}

TEST(Trigger, RefusesWhatCouldNeverFire) {
  EXPECT_THROW(epochs(0), ArgumentError);
  EXPECT_THROW(iterations(-1), ArgumentError);
  EXPECT_THROW(seconds(NAN), ArgumentError);
  EXPECT_THROW(at_epochs({}), ArgumentError);
  EXPECT_THROW(at_iterations({0}), ArgumentError);
  EXPECT_THROW(best_value("key", {}), ArgumentError);
  EXPECT_THROW(early_stopping({.patience = 0}), ArgumentError);
}

}  // namespace
}  // namespace renshu::testing
