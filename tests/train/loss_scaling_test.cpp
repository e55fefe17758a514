#include <cmath>

#include "train/rig.hpp"

namespace renshu::testing {
namespace {

/// The gradient that reaches its product is `boost` times the loss scale, over the batch's size.
struct Boosted : Objective {
  Tensor weight = add_parameter("weight", ones({1, 1}));
  double boost = 1;
  Tensor of(const Tensor& x) const { return mean(linear(x.reshape({-1, 1}), weight)) * boost; }
  Loss loss(const Batch& batch) override { return of(batch[0]); }
};

template <class Saved>
Bundle saved_state(Saved& object) {
  Bundle state = Archive::save([&](Archive archive) { object.serialize(std::move(archive)); });
  for (auto& [name, value] : state.tensors) value = value.clone();
  return state;
}

void expect_same_state(const Bundle& actual, const Bundle& expected) {
  ASSERT_EQ(actual.tensors.size(), expected.tensors.size());
  for (const auto& [name, value] : expected.tensors) EXPECT_TRUE(same_bits(actual.tensors.at(name), value)) << name;
}

TEST(LossScaling, AnInjectedOverflowSkipsTheStepAndLowersTheScale) {
  const auto model = make<Boosted>();
  Adam optimizer{model, {.clip_norm = 1}};
  int hook_calls = 0;
  optimizer.before_step([&](Module& /*model*/) { ++hook_calls; });
  const LossScaler scaler{{.initial_scale = 1024}};
  StandardUpdater updater{counting(12, 2), optimizer, {.precision = Precision::fp16, .loss_scaler = scaler}};
  updater.update();
  const Bundle averages = saved_state(optimizer);
  const Tensor weight = model->weight.detach().clone();

  model->boost = 200;  // 200 * 1024 / 2 is beyond 65504, and half of it is not
  updater.update();
  EXPECT_EQ(scaler.scale(), 512);
  EXPECT_EQ(scaler.skipped_steps(), 1);
  EXPECT_EQ(updater.iteration(), 2);
  EXPECT_EQ(hook_calls, 1);
  EXPECT_TRUE(same_bits(model->weight, weight));
  expect_same_state(saved_state(optimizer), averages);

  updater.update();
  EXPECT_EQ(optimizer.steps(), 2);
  EXPECT_EQ(scaler.scale(), 512);
  EXPECT_EQ(optimizer.grad_norm().item(), 200 * 4.5) << "clipping sees the true gradient";
}

TEST(LossScaling, SavesAGradientThatFp16WouldLose) {
  const auto model = make<Boosted>();
  model->boost = 0x1p-30;
  Sgd optimizer{model, {.lr = 0x1p28, .momentum = 0}};
  const PrecisionScope half{Precision::fp16};
  model->of(ones({1})).backward();
  optimizer.step();
  EXPECT_EQ(model->weight.item(), 1);
  LossScaler scaler;
  scaler.backward(model->of(ones({1})));
  EXPECT_TRUE(scaler.step(optimizer));
  EXPECT_EQ(model->weight.item(), 0.75);
}

TEST(LossScaling, GrowsAfterAnUnbrokenRunOfUpdates) {
  const auto model = make<Boosted>();
  const LossScaler scaler{{.initial_scale = 32768, .growth_interval = 2}};
  StandardUpdater updater{counting(12, 2), Sgd{model}, {.precision = Precision::fp16, .loss_scaler = scaler}};
  std::vector<double> scales;
  for (int step = 0; step < 8; ++step) {
    updater.update();
    scales.push_back(scaler.scale() / 32768);
  }
  EXPECT_THAT(scales, ::testing::ElementsAre(1, 2, 2, 4, 2, 2, 4, 2));
}

TEST(LossScaling, AnOverflowInAnEarlyPassSkipsTheWholeUpdate) {
  const auto model = make<Boosted>();
  int passes = 0;
  const auto loss = [&](const Batch& batch) { return model->of(batch[0]) * (++passes == 1 ? 1000 : 1); };
  const Iterator split{Dataset::from_tensors(arange(12).to(DType::f32)),
                       {.batch_size = 3, .shuffle = false, .micro_batch_size = 2}};
  const LossScaler scaler{{.initial_scale = 1024}};
  StandardUpdater updater{split,
                          Sgd{model, {.lr = 1, .momentum = 0}},
                          {.loss = loss, .accumulation = 2, .precision = Precision::fp16, .loss_scaler = scaler}};
  updater.update();
  EXPECT_EQ(model->weight.item(), 1);
  EXPECT_EQ(scaler.scale(), 512);
  updater.update();
  EXPECT_EQ(model->weight.item(), 1 - 8.5) << "the mean of 6 to 11";
}

TEST(LossScaling, ALossThatIsNotFiniteIsStillAnError) {
  const auto model = make<Boosted>();
  model->boost = INFINITY;
  const Sgd optimizer{model};
  LossScaler scaler;
  StandardUpdater updater{counting(12, 2), optimizer, {.precision = Precision::fp16, .loss_scaler = scaler}};
  EXPECT_TRUE(throws<NonFiniteError>([&] { updater.update(); }, {"in step 1, the loss is infinite"}));
  model->boost = 1;
  updater.update();
  EXPECT_EQ(optimizer.steps(), 1);

  scaler.backward(model->of(ones({1})) + NAN);
  EXPECT_TRUE(throws<NonFiniteError>([&] { scaler.step(optimizer); }, {"in step 2, the loss is NaN"}));
  EXPECT_EQ(scaler.scale(), 65536);
}

TEST(LossScaling, GivesUpAtTheLeastScale) {
  const auto model = make<Boosted>();
  model->boost = 1e30;
  const Sgd optimizer{model};
  LossScaler scaler{{.initial_scale = 0x1p-15}};
  StandardUpdater updater{counting(12, 2), optimizer, {.precision = Precision::fp16, .loss_scaler = scaler}};
  updater.update();
  EXPECT_TRUE(throws<NonFiniteError>([&] { updater.update(); }, {"in step 2, the gradient of 'weight'"}));
  const PrecisionScope half{Precision::fp16};
  scaler.backward(model->of(ones({1})));
  EXPECT_TRUE(throws<NonFiniteError>([&] { scaler.step(optimizer); }, {"infinite even at the least loss scale"}));
  EXPECT_EQ(model->weight.item(), 1);
}

StandardUpdater small_updater(Precision precision) {
  set_seed(3);
  UpdaterOptions options{.precision = precision};
  if (precision == Precision::fp16) options.loss_scaler = LossScaler{{.initial_scale = 0x1p20, .growth_interval = 3}};
  return {Iterator{labelled_points(20), {.batch_size = 4}}, Adam{small_classifier()}, options};
}

TEST(LossScaling, ResumesToTheBitWhileTheScaleMoves) {
  const ScratchFolder scratch;
  const auto run = [&](std::int64_t steps, bool resumes) {
    StandardUpdater updater = small_updater(Precision::fp16);
    Trainer trainer{updater, {.stop = iterations(steps), .out = scratch / "run"}};
    if (resumes) trainer.resume(scratch / "snapshot");
    trainer.run();
    trainer.save(scratch / "snapshot");
    return saved_state(updater);
  };
  const Bundle unbroken = run(20, false);
  const Bundle half_way = run(8, false);
  EXPECT_GT(half_way.tensors.at("loss_scaler/skipped_steps").item(), 0);
  EXPECT_GT(unbroken.tensors.at("loss_scaler/skipped_steps").item(),
            half_way.tensors.at("loss_scaler/skipped_steps").item());
  expect_same_state(run(20, true), unbroken);
}

TEST(LossScaling, ARunMayGoOnInAnotherPrecision) {
  for (const auto& [from, to] : {std::pair{Precision::f32, Precision::fp16}, {Precision::fp16, Precision::f32}}) {
    StandardUpdater first = small_updater(from);
    first.update();
    const Bundle state = saved_state(first);
    EXPECT_EQ(state.texts.contains("precision"), from != Precision::f32);
    EXPECT_EQ(state.tensors.contains("loss_scaler/scale"), from != Precision::f32);
    StandardUpdater second = small_updater(to);
    const CapturedLog log;
    Archive::restore(state, "the first", [&](Archive archive) { second.serialize(std::move(archive)); });
    EXPECT_EQ(second.iteration(), 1);
    EXPECT_TRUE(contains(log.text(), {"goes on in " + std::string{to_string(to)}}));
  }
}

TEST(LossScaling, RefusesWhatWouldNotWork) {
  EXPECT_TRUE(throws<ArgumentError>([] { LossScaler{{.initial_scale = NAN}}; }, {"initial_scale", "nan"}));
  EXPECT_TRUE(throws<ArgumentError>([] { LossScaler{{.growth_interval = 0}}; }, {"growth_interval"}));
  EXPECT_TRUE(throws<ShapeError>([] { LossScaler{}.backward(ones({2}).requires_grad(true)); }, {"one number"}));
  const Sgd optimizer{make<Boosted>()};
  EXPECT_TRUE(throws<GradientError>([&] { LossScaler{}.step(optimizer); }, {"no gradient"}));
  const UpdaterOptions own_step{.step = [](StandardUpdater& /*updater*/) {}, .precision = Precision::fp16};
  EXPECT_TRUE(throws<ArgumentError>([&] { StandardUpdater{counting(4, 2), optimizer, own_step}; }, {".loss_scaler"}));
}

TEST(UpdaterPrecision, HoldsInTheStepAndNotInEvaluation) {
  const ScratchFolder scratch;
  const auto model = make<Boosted>();
  std::vector<Precision> seen;
  const auto loss = [&](const Batch& batch) {
    if (batch[0].device() != Device::meta()) seen.push_back(current_precision());
    return model->of(batch[0]);
  };
  const StandardUpdater updater = [&] {
    const PrecisionScope scope{Precision::bf16};
    return StandardUpdater{counting(2, 2), Sgd{model}, {.loss = loss}};
  }();
  Trainer trainer{updater, {.stop = epochs(1), .out = scratch / "run"}};
  trainer.extend(Evaluator{counting(2, 2, false), model, {.loss = loss}});
  trainer.run();
  EXPECT_THAT(seen, ::testing::ElementsAre(Precision::bf16, Precision::f32));
}

}  // namespace
}  // namespace renshu::testing
