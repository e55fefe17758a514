#include <set>

#include <renshu/renshu.hpp>

#include "distributed/on_ranks.hpp"
#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

struct Noisy : Layer {
  explicit Noisy(double rate = 0.25) : drop(add<Dropout>("drop", rate)) {}

  Linear& hidden = add<Linear>("hidden", 6);
  BatchNorm& normalize = add<BatchNorm>("normalize", 6);
  Dropout& drop;
  Linear& logits = add<Linear>("logits", 3);
  Tensor forward(const Tensor& x) override { return logits(drop(tanh(normalize(hidden(x))))); }
};

Dataset points(std::int64_t count) {
  const Tensor x = randn({count, 3}, {.stream = RandomStream{5, "points"}});
  return Dataset::from_tensors({x, argmax(x, 1)});
}

struct Training {
  Training(const Communicator& ranks, const std::filesystem::path& out, Trigger stop, bool sync_batch_norm = true)
      : model((set_seed(3), make<Classifier>(make<Noisy>()))),
        trainer(StandardUpdater{Iterator{points(40), {.batch_size = 10}},
                                Adam{model, {.lr = 0.02}},
                                {.ranks = ranks, .sync_batch_norm = sync_batch_norm}},
                {.stop = std::move(stop), .out = out}) {
    trainer.extend(Evaluator{Iterator{points(9), {.batch_size = 2, .repeat = false}}, model});
    trainer.extend(LogReport{});
    trainer.extend(Snapshot{});
  }

  double last(const std::string& key) const { return trainer.find<LogReport>()->rows().back().at(key); }

  std::shared_ptr<Classifier> model;
  Trainer trainer;
};

bool all_same(const Communicator& ranks, const std::string& value) {
  const std::vector<std::string> all = ranks.gather(value);
  return std::ranges::count(all, value) == ranks.size();
}

TEST_F(OnRanks, AnInterruptionOfOneRankStopsAllAndResumesToTheBit) {
  for (const bool sync : {true, false}) {
    const std::filesystem::path out = folder / (sync ? "shared" : "local");
    Training unbroken{ranks, out / "unbroken", iterations(11), sync};
    unbroken.trainer.run();
    // After the eighth iteration it is the evaluation that is cut short.
    for (const int last : {6, 8}) {
      Training broken{ranks, out / "broken", iterations(11), sync};
      broken.trainer.extend(
          [&](Trainer& trainer) {
            if (trainer.iteration() == last && ranks.rank() == ranks.size() - 1) request_interruption();
          },
          {.priority = priority::writer + 1});
      broken.trainer.resume_if_possible();
      EXPECT_THROW(broken.trainer.run(), Interrupted);
      EXPECT_EQ(broken.trainer.iteration(), last);
    }
    Training resumed{ranks, out / "broken", iterations(11), sync};
    EXPECT_TRUE(resumed.trainer.resume_if_possible());
    resumed.trainer.run();
    for (std::size_t index = 0; const auto& [name, tensor] : resumed.model->named_tensors()) {
      EXPECT_TRUE(near(tensor, unbroken.model->named_tensors()[index++].tensor, 0)) << name;
    }
    EXPECT_EQ(resumed.last("validation/main/loss"), unbroken.last("validation/main/loss"));
    EXPECT_TRUE(all_same(ranks, std::to_string(resumed.last("main/loss"))));
  }
}

TEST_F(OnRanks, OnlyTheLeadWritesAndAllKeepItsClock) {
  const std::filesystem::path own = folder / std::to_string(ranks.rank());
  Training training{ranks, own, seconds(0.05)};
  int calls = 0;
  training.trainer.extend([&](Trainer& /*trainer*/) { ++calls; }, {.lead_only = true});
  training.trainer.extend(PlotReport{{"main/loss"}});
  training.trainer.extend(DumpGraph{"main/loss"});
  training.trainer.run();
  EXPECT_TRUE(all_same(ranks, std::to_string(training.trainer.iteration())));
  EXPECT_EQ(calls, ranks.is_lead() ? training.trainer.iteration() : 0);
  EXPECT_EQ(exists(own), ranks.is_lead());
  if (ranks.is_lead()) {
    EXPECT_THAT(read_file(own / "cg.dot"), ::testing::HasSubstr("hidden.weight"));
  }
}

TEST_F(OnRanks, OneRankCanAskAllToStop) {
  Training training{ranks, folder, iterations(100)};
  training.trainer.extend([&](Trainer& trainer) {
    if (trainer.iteration() == 3 && ranks.rank() == ranks.size() - 1) trainer.request_stop();
  });
  training.trainer.run();
  EXPECT_EQ(training.trainer.iteration(), 3);
}

TEST_F(OnRanks, AStopTriggerOrAnInterruptionOnOneRankReachesAll) {
  const auto is_due = [&](const Trainer& trainer) {
    return trainer.iteration() == 3 && ranks.rank() == ranks.size() - 1;
  };
  Training stopped{ranks, folder / "stopped", is_due};
  stopped.trainer.run();
  EXPECT_EQ(stopped.trainer.iteration(), 3);

  Training interrupted{ranks, folder / "interrupted", iterations(9)};
  interrupted.trainer.extend([&](Trainer& trainer) {
    if (is_due(trainer)) throw Interrupted{"enough", 0};
  });
  EXPECT_TRUE(throws<Interrupted>([&] { interrupted.trainer.run(); }, {"snapshot_iter_3"}));
}

TEST_F(OnRanks, ThePlanCoversTheBuckets) {
  const auto model = make<Classifier>(make<MultilayerPerceptron>(std::vector<std::int64_t>{3, 1000, 1000, 3}));
  Trainer trainer{
      StandardUpdater{Iterator{points(8), {.batch_size = 8}}, Sgd{model, {.momentum = 0}}, {.ranks = ranks}},
      {.stop = iterations(2), .out = folder}};
  const MemoryPlan plan = plan_memory(trainer);
  reset_peak_memory();
  trainer.run();
  EXPECT_LE(memory_stats().peak_used_bytes, plan.training_bytes + (64 << 10));
}

TEST_F(OnRanks, EachRankDropsOtherElementsAndStartsFromTheLeadsWeights) {
  const auto layer = make<Linear>(3, 1);
  {
    const NoGrad no_grad;
    layer->parameters().front().fill(ranks.rank() + 1);
  }
  std::vector<float> mask;
  double first_weight = 0;
  const auto loss = [&](const Batch& batch) -> Loss {
    mask = dropout(ones({64}), 0.5, true).to_vector();
    first_weight = layer->parameters().front()[0][0].item();
    if (ranks.rank() % 2 == 1) report("odd", ranks.rank());
    return mean((*layer)(batch[0]));
  };
  Observation reported;
  const ReportScope scope{reported, {}};
  StandardUpdater{Iterator{points(8), {.batch_size = 8}}, Sgd{layer}, {.loss = loss, .ranks = ranks}}.update();
  const std::vector<std::string> masks = ranks.gather(::testing::PrintToString(mask));
  EXPECT_EQ(std::set(masks.begin(), masks.end()).size(), masks.size());
  EXPECT_EQ(first_weight, 1);
  if (ranks.size() > 1) {
    EXPECT_EQ(reported.at("odd").value.item(), ranks.size() / 2);
  }
}

TEST_F(OnRanks, AStepOfOnesOwnGetsTheMeanGradient) {
  const auto trained_by = [](const Communicator& trainers) {
    set_seed(2);
    const auto layer = make<Noisy>(0);
    const auto step = [layer](StandardUpdater& updater) {
      mean(square((*layer)(updater.next_batch()[0]))).backward();
      updater.optimizer().step();
    };
    StandardUpdater updater{Iterator{points(8), {.batch_size = 3}}, Sgd{layer}, {.step = step, .ranks = trainers}};
    for (int iteration = 0; iteration < 3; ++iteration) updater.update();
    return layer->parameters().front();
  };
  EXPECT_TRUE(near(trained_by(ranks), trained_by({}), 1e-5));
}

TEST_F(OnRanks, EachTakesACardAndTrainsAsOneProcessOnTheCpu) {
  if (ranks.device() == Device::cpu()) GTEST_SKIP() << "there is no card";
  const auto trained_by = [](const Communicator& trainers, Device device) {
    set_seed(2);
    const auto model = make<Classifier>(make<Noisy>(0));
    StandardUpdater updater{Iterator{points(40), {.batch_size = 9}}, Sgd{model}, {.device = device, .ranks = trainers}};
    for (int iteration = 0; iteration < 3; ++iteration) updater.update();
    return model->parameters().front().detach().to(Device::cpu());
  };
  EXPECT_EQ(ranks.device().index(), ranks.rank() % (std::ssize(available_devices()) - 1));
  EXPECT_TRUE(near(trained_by(ranks, ranks.device()), trained_by({}, Device::cpu()), 1e-5));
}

// Only the first rank's part overflows.
TEST_F(OnRanks, AllSkipAStepThatOverflowsOnOne) {
  for (const bool has_own_step : {false, true}) {
    const auto layer = make<Linear>(1, 1);
    const Dataset data = Dataset::from_tensors({tensor({{1e3}, {0.0}, {0.0}, {0.0}})});
    LossScaler scaler{{.initial_scale = 1024}};
    const auto loss = [layer](const Batch& batch) { return mean((*layer)(batch[0]) * batch[0]); };
    UpdaterOptions options{.precision = Precision::fp16, .loss_scaler = scaler, .ranks = ranks};
    if (has_own_step) {
      options.step = [&](StandardUpdater& updater) {
        scaler.backward(loss(updater.next_batch()));
        scaler.step(updater.optimizer());
      };
    } else {
      options.loss = loss;
    }
    StandardUpdater updater{Iterator{data, {.batch_size = 4, .shuffle = false}}, Sgd{layer}, options};
    updater.update();
    EXPECT_EQ(scaler.scale(), 512);
    EXPECT_EQ(updater.optimizer().steps(), 0);
  }
}

TEST_F(OnRanks, RanksThatDisagreeAreRefusedTogether) {
  if (ranks.size() == 1) GTEST_SKIP() << "one rank cannot disagree";
  const auto model = make<Classifier>(make<Linear>(3, 3));
  StandardUpdater updater{Iterator{points(ranks.rank() == 1 ? 9 : 8), {.batch_size = 4}}, Sgd{model}, {.ranks = ranks}};
  EXPECT_THAT([&] { updater.update(); }, ::testing::ThrowsMessage<MismatchError>(::testing::HasSubstr("on the data")));
  StandardUpdater hasty{
      Iterator{points(8), {.batch_size = 4}}, Sgd{model, {.lr = 1.0 + ranks.rank()}}, {.ranks = ranks}};
  EXPECT_TRUE(throws<MismatchError>([&] { hasty.update(); }, {"learning rate", "rank 1 has 2"}));
  Trainer trainer{hasty};
  const Evaluator evaluator{Iterator{points(8), {.repeat = false}}, model};
  EXPECT_THROW(trainer.extend(evaluator, {.lead_only = true}), ArgumentError);
}

TEST_F(OnRanks, EvaluationCountsEachSampleOnceEvenWhereARankHasNone) {
  const auto model = make<Linear>(1, 1);
  for (const std::int64_t count : {1, 3, 101}) {
    const Dataset numbers = Dataset::from_tensors({arange(count)});
    std::string seen;
    const auto step = [&](const Batch& batch) {
      for (const float number : batch[0].to_vector()) seen += static_cast<char>(number);
      report("mean", mean(batch[0].to(DType::f64)));
    };
    const auto join = [&](const Communicator& sharers) {
      for (const std::string& part : sharers.gather(std::exchange(seen, {}))) seen += part;
    };
    const Iterator batches{numbers, {.batch_size = 2, .repeat = false, .shuffle = false}};
    std::string in_order;
    for (std::int64_t number = 0; number < count; ++number) in_order += static_cast<char>(number);
    // The second has no way to join, so each rank sees all.
    for (const EvaluatorOptions& options :
         {EvaluatorOptions{.step = step, .before = [&] { seen.clear(); }, .join = join},
          EvaluatorOptions{.step = step, .before = [&] { seen.clear(); }}}) {
      EXPECT_NEAR(Evaluator(batches, model, options).evaluate(ranks).at("mean"), static_cast<double>(count - 1) / 2,
                  1e-9);
      EXPECT_EQ(seen, in_order);
    }
  }
}

}  // namespace
}  // namespace renshu::testing
