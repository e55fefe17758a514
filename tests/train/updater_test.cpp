#include "train/rig.hpp"

namespace renshu::testing {
namespace {

Sgd plain_sgd(std::shared_ptr<Module> model) { return Sgd{std::move(model), {.lr = 1.0, .momentum = 0}}; }

Observation observed_update(StandardUpdater& updater) {
  Observation observation;
  const ReportScope scope{observation, {}};
  updater.update();
  return observation;
}

StandardUpdater linear_updater(const Tensor& labels, std::int64_t accumulation, const ClassifierOptions& options = {}) {
  set_seed(3);
  const Iterator batches{Dataset::from_tensors({randn({6, 4}), labels}),
                         {.batch_size = 6 / accumulation, .shuffle = false}};
  return {batches, plain_sgd(make<Classifier>(make<Linear>(4, 3), options)), {.accumulation = accumulation}};
}

TEST(Classifier, TakesClassesOnTheLastAxisAsItWouldEachPlaceAlone) {
  const auto network = make<Linear>(4, 5);
  const Tensor x = randn({2, 3, 5, 4});
  const Tensor labels = randint(0, 5, {2, 3, 5});
  const Loss last = Classifier{network, {.classes_last = true}}.loss({{x, labels}, 2});
  const Loss flat = Classifier{network}.loss({{x.flatten(0, 2), labels.flatten()}, 30});
  EXPECT_NEAR(last.value().item(), flat.value().item(), 1e-4);
}

TEST(Updater, StepsAndCountsEpochs) {
  const auto model = make<Scale>();
  StandardUpdater updater{counting(5, 2), plain_sgd(model)};
  const std::vector<double> weights{0.5, -2, -4, -5.5, -9};
  const std::vector<double> details{0.4, 0.8, 1.2, 1.6, 2};
  for (std::size_t i = 0; i < weights.size(); ++i) {
    updater.update();
    EXPECT_EQ(model->weight.item(), weights[i]);
    EXPECT_DOUBLE_EQ(updater.epoch_detail(), details[i]);
    EXPECT_EQ(updater.is_new_epoch(), i == 2 || i == 4);
  }
  EXPECT_EQ(updater.iteration(), 5);
}

TEST(Updater, GoesOnWithAnIteratorThatDoesNotRepeat) {
  StandardUpdater updater{counting(3, 2, false), Sgd{make<Scale>(), {.lr = 0.0}}};
  for (const auto& [loss, samples] : {std::pair{0.5, 2}, {2, 1}, {0.5, 2}}) {
    const Reported reported = observed_update(updater).at("main/loss");
    EXPECT_EQ(reported.value.item(), loss);
    EXPECT_EQ(reported.weight.item(), samples);
  }
}

TEST(Updater, UsesTheConverterAndTheLossFunction) {
  const auto model = make<Scale>();
  StandardUpdater updater{counting(5, 2),
                          plain_sgd(model),
                          {.loss = [&](const Batch& batch) { return sum(model->weight * batch[0]); },
                           .converter = [](const Batch& batch) { return Batch{batch[0] + 10, batch.size()}; }}};
  EXPECT_EQ(observed_update(updater).at("main/loss").value.item(), 21);
  EXPECT_EQ(model->weight.item(), -20);
}

TEST(Updater, MovesTheModelAndTheBatchesToTheDevice) {
  const ScratchFolder folder;
  const auto model = small_classifier();
  const StandardUpdater updater{
      Iterator{labelled_points(8), {.batch_size = 2}}, Adam{model}, {.device = Device::meta(), .accumulation = 2}};
  Trainer trainer{updater, {.stop = epochs(1), .out = folder.path()}};
  trainer.extend(Evaluator{Iterator{labelled_points(3), {.repeat = false}}, model});
  trainer.extend(FailOnNonNumber{});
  const LogReport& log = trainer.extend(LogReport{});
  trainer.run();
  EXPECT_EQ(model->parameters().front().device(), Device::meta());
  EXPECT_EQ(trainer.updater().next_batch()[0].device(), Device::meta());
  EXPECT_EQ(column(log.rows(), "iteration"), std::vector<double>{2});
  EXPECT_FALSE(log.rows().front().contains("main/loss"));
}

TEST(Updater, SendsBatchesToTheMainModelOrTheInputDevice) {
  const auto elsewhere = make<Scale>();
  elsewhere->to(Device::meta());
  StandardUpdater two{{{"main", counting(5, 2)}}, {{"critic", Sgd{elsewhere}}, {"main", Sgd{make<Scale>()}}}};
  EXPECT_EQ(two.next_batch()[0].device(), Device::cpu());

  StandardUpdater apart{counting(5, 2), Sgd{make<Scale>()}, {.input_device = Device::meta()}};
  EXPECT_EQ(apart.next_batch()[0].device(), Device::meta());
}

TEST(Updater, RunsAStepOfYourOwnWithNamedParts) {
  const auto first = make<Scale>();
  const auto second = make<Scale>();
  const auto step = [&](StandardUpdater& self) {
    first->loss(self.next_batch()).value().backward();
    second->loss(self.next_batch("other")).value().backward();
    self.optimizer("gen").step();
    self.optimizer("dis").step();
    report(*second, "score", 7);
  };
  StandardUpdater updater{{{"main", counting(5, 2)}, {"other", counting(9, 5)}},
                          {{"gen", plain_sgd(first)}, {"dis", plain_sgd(second)}},
                          {.step = step}};
  const Reported score = observed_update(updater).at("dis/score");
  EXPECT_EQ(score.value.item(), 7);
  EXPECT_EQ(score.weight.item(), 2);
  EXPECT_EQ(first->weight.item(), 0.5);
  EXPECT_EQ(second->weight.item(), -1);
  EXPECT_TRUE(throws<ArgumentError>([&] { updater.optimizer(); }, {"'main'", "dis, gen"}));
}

TEST(Updater, AccumulatesLikeOneBigBatch) {
  const Tensor labels = tensor({0, 2, -1, -1, 1, -1});  // 2, 0 and 1 valid targets
  for (const ClassifierOptions& options : {ClassifierOptions{}, {.class_weights = tensor({0.5, 3.0, 1.0})}}) {
    StandardUpdater whole = linear_updater(labels, 1, options);
    StandardUpdater parts = linear_updater(labels, 3, options);
    const Observation expected = observed_update(whole);
    const Observation actual = observed_update(parts);
    for (const char* key : {"main/loss", "main/accuracy"}) {
      EXPECT_NEAR(actual.at(key).value.item(), expected.at(key).value.item(), 1e-6) << key;
      EXPECT_EQ(actual.at(key).weight.item(), expected.at(key).weight.item()) << key;
    }
    for (const std::size_t i : {0U, 1U}) {
      EXPECT_TRUE(near(parts.optimizer().model()->parameters()[i], whole.optimizer().model()->parameters()[i]));
    }
  }
}

TEST(Updater, DividesAGradientThatTwoParametersShareOnce) {
  struct Pair : Objective {
    Tensor first = add_parameter("first", zeros({}));
    Tensor second = add_parameter("second", zeros({}));
    Loss loss(const Batch& /*batch*/) override { return first + second; }
  };
  const auto model = make<Pair>();
  StandardUpdater{counting(5, 2), plain_sgd(model), {.accumulation = 2}}.update();
  EXPECT_EQ(model->first.item(), -1);
  EXPECT_EQ(model->second.item(), -1);
}

TEST(Updater, LeavesTheWeightsAloneWhenEveryLabelIsIgnored) {
  for (const std::int64_t accumulation : {1, 2}) {
    StandardUpdater updater = linear_updater(full({6}, -1, DType::i64), accumulation);
    const Tensor weight = updater.optimizer().model()->parameters().front();
    const Tensor before = weight.detach().clone();
    const Reported loss = observed_update(updater).at("main/loss");
    EXPECT_EQ(loss.value.item(), 0);
    EXPECT_EQ(loss.weight.item(), 0);
    EXPECT_TRUE(same_bits(weight, before));
  }
}

TEST(Updater, RefusesWhatCannotWork) {
  const auto model = make<Scale>();
  const auto refuses = [&](const UpdaterOptions& options, const std::string& word) {
    return throws<ArgumentError>([&] { StandardUpdater{counting(5, 2), Sgd{model}, options}.update(); }, {word});
  };
  EXPECT_TRUE(refuses({.accumulation = 0}, "at least 1"));
  EXPECT_TRUE(refuses({.accumulation = 2, .step = [](StandardUpdater&) {}}, "would ignore"));
  EXPECT_TRUE(refuses({.loss = [&](const Batch& batch) { return model->weight * batch[0]; }}, "one real number"));
  EXPECT_TRUE(refuses({.loss = [&](const Batch& batch) { return Loss{model->weight, batch[0]}; }}, "count"));
  EXPECT_TRUE(throws<ArgumentError>([] { StandardUpdater{counting(5, 2), Sgd{make<Linear>(1, 1)}}; }, {"Classifier"}));
}

}  // namespace
}  // namespace renshu::testing
