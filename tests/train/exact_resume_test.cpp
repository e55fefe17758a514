#include <functional>

#include <renshu/core/interruption.hpp>

#include "train/rig.hpp"

// A run that is stopped after any step and resumed in fresh objects must end with an unbroken run's bits.
namespace renshu::testing {
namespace {

namespace fs = std::filesystem;

enum class Recipe : std::uint8_t { classifier, accumulation, generator, two_optimizers };
enum class Stop : std::uint8_t { crash, request, lower_limit };

constexpr std::int64_t far_limit = 60;

Dataset augmented(const Dataset& data) {
  return data.map([](const Example& example) { return Example{example[0] + 0.3 * randn({4}), example[1]}; });
}

Dataset of_unknown_length(const Dataset& data) {
  return Dataset::from_generator([data]() -> Generator {
    return [data, next = std::int64_t{0}]() mutable -> std::optional<Example> {
      return next < data.size() ? std::optional{data[next++]} : std::nullopt;
    };
  });
}

// The critic learns from noise and from data of its own, and the classifier from the critic.
StandardUpdater adversarial_updater(const Iterator& batches, const Optimizer& optimizer,
                                    const std::shared_ptr<Classifier>& model, int loader_threads) {
  const auto critic = make<Linear>(3, 1);
  const auto step = [model, critic](StandardUpdater& updater) {
    const Tensor real = updater.next_batch("real")[0].slice(1, 0, 3);
    const Tensor critic_loss = mean(tanh((*critic)(randn({2, 3})))) - mean(tanh((*critic)(real)));
    critic_loss.backward();
    updater.optimizer("critic").step();
    report(*critic, "loss", critic_loss);

    const Batch batch = updater.next_batch();
    (model->loss(batch).value() - mean((*critic)(model->predictor(batch[0])))).backward();
    updater.optimizer().step();
    updater.optimizer("critic").zero_grad();
  };
  const Iterator real{labelled_points(5, 3), {.batch_size = 2, .loader_threads = loader_threads}};
  return {{{"main", batches}, {"real", real}}, {{"main", optimizer}, {"critic", Sgd{critic}}}, {.step = step}};
}

// Validation labels are wrong on purpose, so learning makes the loss worse and early stopping ends the run.
Iterator misleading_validation() {
  const auto relabel = [](const Example& example) {
    return Example{example[0], (example[1].item<std::int64_t>() + 1) % 3};
  };
  return Iterator{labelled_points(10).map(relabel), {.batch_size = 4, .repeat = false, .shuffle = false}};
}

/// `on_batch` is called for each batch of the standard step and of an evaluation.
Trainer assemble(Recipe recipe, int loader_threads, const fs::path& out, std::int64_t limit = far_limit,
                 const Converter& on_batch = {}) {
  set_seed(7);
  const auto model = small_classifier();
  const Adam optimizer{model, {.lr = cosine_schedule(0.1, {.steps = far_limit, .warmup = 2})}};
  const Dataset data = recipe == Recipe::generator ? of_unknown_length(labelled_points(10)) : labelled_points(10);
  const std::int64_t accumulation = recipe == Recipe::accumulation ? 2 : 1;
  const Iterator batches{augmented(data), {.batch_size = 4 / accumulation, .loader_threads = loader_threads}};

  Trainer trainer{recipe == Recipe::two_optimizers
                      ? adversarial_updater(batches, optimizer, model, loader_threads)
                      : StandardUpdater{batches, optimizer, {.converter = on_batch, .accumulation = accumulation}},
                  {.stop = early_stopping({.key = "validation/main/loss", .limit = iterations(limit)}), .out = out}};
  trainer.extend(Evaluator{misleading_validation(), model, {.converter = on_batch}});
  trainer.extend(observe_lr());
  trainer.extend([](Trainer&) { report("noise", randn({})); }, {.priority = priority::writer});
  trainer.extend(LogReport{}, {.trigger = iterations(4)});
  trainer.extend(PlotReport{{"main/accuracy", "validation/main/loss"}});
  trainer.extend(Snapshot{{.filename = "best.npz", .target = model}}, {.trigger = min_value("validation/main/loss")});
  return trainer;
}

struct Outcome {
  std::int64_t iterations;
  Bundle state;
  std::vector<Metrics> log;
  std::string plot;
  Bundle best;
};

Outcome finish(Trainer& trainer) {
  trainer.run();
  Outcome outcome{.iterations = trainer.iteration(),
                  .state = Archive::save([&](Archive archive) { trainer.updater().serialize(std::move(archive)); }),
                  .log = trainer.find<LogReport>()->rows(),
                  .plot = read_file(trainer.out() / "plot.svg"),
                  .best = load_bundle(trainer.out() / "best.npz")};
  for (Metrics& row : outcome.log) row.erase("elapsed_time");
  return outcome;
}

void expect_same_tensors(const Bundle& actual, const Bundle& expected) {
  ASSERT_EQ(actual.tensors.size(), expected.tensors.size());
  for (const auto& [name, tensor] : expected.tensors) ASSERT_TRUE(same_bits(actual.tensors.at(name), tensor)) << name;
}

void run_until(std::int64_t step, Stop stop, Recipe recipe, int loader_threads, const fs::path& out) {
  Trainer trainer = assemble(recipe, loader_threads, out, stop == Stop::lower_limit ? step : far_limit);
  // A crash leaves the snapshot of an ordinary iteration; the others leave the one taken at the end of a run.
  trainer.extend(Snapshot{}, {.trigger = at_iterations({stop == Stop::crash ? step : far_limit}), .at_end = true});
  const auto interrupt = [stop](Trainer& self) {
    if (stop == Stop::crash) throw Crash{};
    if (stop == Stop::request) self.request_stop();
  };
  trainer.extend(interrupt, {.trigger = at_iterations({step}), .name = "interrupt", .priority = priority::snapshot});
  if (stop == Stop::crash) {
    ASSERT_THROW(trainer.run(), Crash);
  } else {
    trainer.run();
  }
}

void expect_exact_resume(Recipe recipe, Stop stop, int loader_threads) {
  const ScratchFolder folder;
  const CapturedLog quiet;
  Trainer unbroken = assemble(recipe, 0, folder / "unbroken");
  const Outcome expected = finish(unbroken);
  ASSERT_GE(expected.iterations, 10);
  ASSERT_LT(expected.iterations, far_limit) << "early stopping never fired";

  for (std::int64_t step = 1; step <= expected.iterations; ++step) {
    SCOPED_TRACE("stopped after step " + std::to_string(step));
    const fs::path out = folder / std::to_string(step);
    run_until(step, stop, recipe, loader_threads, out);

    Trainer resumed = assemble(recipe, loader_threads, out);
    for (const char* purpose : {"default", "dropout", "other"}) next_random_stream(purpose);
    ASSERT_TRUE(resumed.resume_if_possible());
    ASSERT_EQ(resumed.iteration(), step);
    const Outcome actual = finish(resumed);

    ASSERT_EQ(actual.iterations, expected.iterations);
    expect_same_tensors(actual.state, expected.state);
    ASSERT_EQ(actual.log, expected.log);
    ASSERT_EQ(actual.plot, expected.plot);
    // An orderly stop evaluates once more, and may so find a best model that the unbroken run never measured.
    if (stop == Stop::crash) expect_same_tensors(actual.best, expected.best);
  }
}

/// Interrupts a run in its `first` batch, and each resumed run in its `later` one. Returns how the last one ends.
Outcome finish_interrupted(std::int64_t first, std::int64_t later, std::int64_t limit, int loader_threads,
                           const fs::path& out) {
  for (std::int64_t batches_left = first;; batches_left = later) {
    std::int64_t batches_since = 0;
    Trainer trainer = assemble(Recipe::classifier, loader_threads, out, limit, [&](const Batch& batch) {
      if (batches_left <= 0) ++batches_since;
      if (--batches_left == 0) request_interruption();
      return batch;
    });
    trainer.extend(Snapshot{{.keep = 1}});
    trainer.resume_if_possible();
    try {
      Outcome outcome = finish(trainer);
      // A request in the very last batch is left for the caller.
      EXPECT_EQ(static_cast<bool>(throws<Interrupted>(throw_if_interrupted)), batches_left == 0);
      return outcome;
    } catch (const Interrupted&) {
      EXPECT_EQ(batches_since, 0);
    }
  }
}

void expect_exact_resume_after_interruptions(std::int64_t limit, int loader_threads) {
  const ScratchFolder folder;
  const CapturedLog log;
  std::int64_t batches = 0;
  Trainer unbroken = assemble(Recipe::classifier, 0, folder / "unbroken", limit, [&](const Batch& batch) {
    ++batches;
    return batch;
  });
  const Outcome expected = finish(unbroken);
  ASSERT_GE(batches, expected.iterations + 9) << "there are three evaluations or more, of three batches";

  for (std::int64_t batch = 1; batch <= batches; ++batch) {
    SCOPED_TRACE("interrupted in batch " + std::to_string(batch));
    const Outcome actual = finish_interrupted(batch, 5, limit, loader_threads, folder / std::to_string(batch));
    ASSERT_EQ(actual.iterations, expected.iterations);
    expect_same_tensors(actual.state, expected.state);
    ASSERT_EQ(actual.log, expected.log);
    ASSERT_EQ(actual.plot, expected.plot);
    expect_same_tensors(actual.best, expected.best);
  }
  EXPECT_THAT(log.text(), ::testing::Not(::testing::HasSubstr("already finished")));
}

class ExactResume : public ::testing::TestWithParam<int> {};

TEST_P(ExactResume, AfterACrash) { expect_exact_resume(Recipe::classifier, Stop::crash, GetParam()); }

TEST_P(ExactResume, AfterARequestedStop) { expect_exact_resume(Recipe::classifier, Stop::request, GetParam()); }

TEST_P(ExactResume, WithARaisedLimit) { expect_exact_resume(Recipe::classifier, Stop::lower_limit, GetParam()); }

TEST_P(ExactResume, WithAccumulation) { expect_exact_resume(Recipe::accumulation, Stop::crash, GetParam()); }

TEST_P(ExactResume, FromAGenerator) { expect_exact_resume(Recipe::generator, Stop::request, GetParam()); }

TEST_P(ExactResume, WithTwoOptimizers) { expect_exact_resume(Recipe::two_optimizers, Stop::lower_limit, GetParam()); }

TEST_P(ExactResume, AfterAnInterruptionInAnyBatch) { expect_exact_resume_after_interruptions(far_limit, GetParam()); }

TEST_P(ExactResume, AfterAnInterruptionOfTheClosingEvaluation) {
  expect_exact_resume_after_interruptions(7, GetParam());
}

INSTANTIATE_TEST_SUITE_P(LoaderThreads, ExactResume, ::testing::Values(0, 1, 4), ::testing::PrintToStringParamName());

}  // namespace
}  // namespace renshu::testing
