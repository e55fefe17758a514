#include <cmath>
#include <functional>

#include <renshu/backend/memory.hpp>
#include <renshu/nn/multilayer_perceptron.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/optim/non_finite_watch.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/train/classifier.hpp>
#include <renshu/train/extensions/snapshot.hpp>
#include <renshu/train/memory_plan.hpp>
#include <renshu/train/pixel_loss.hpp>
#include <renshu/train/trainer.hpp>

#include "device/on_card.hpp"
#include "support/files.hpp"
#include "support/idx_folder.hpp"
#include "support/memory.hpp"

namespace renshu::testing {
namespace {

struct Formula : Objective {
  using Function = std::function<Tensor(const Tensor& weight, const Tensor& x)>;
  explicit Formula(Function given) : function(std::move(given)) {}
  Tensor weight = add_parameter("weight", ones({3}));
  Function function;
  Loss loss(const Batch& batch) override { return mean(function(weight, batch[0])); }
};

/// Its steps see 0, 1, 2 and so on.
StandardUpdater counting_updater(const std::shared_ptr<Formula>& model, Device device) {
  return {
      Iterator{Dataset::from_tensors(arange(8).to(DType::f32)), {.shuffle = false}}, Adam{model}, {.device = device}};
}

Tensor log_until_2(const Tensor& weight, const Tensor& x) { return weight * log(abs(x - 2) - 0.5); }

/// Goes on past a bad third step, and checks that the weights are those that the CPU stops with.
template <class ErrorType>
void expect_third_step_to_fail(Device card, const Formula::Function& function, const std::vector<std::string>& parts) {
  const auto on_cpu = make<Formula>(function);
  StandardUpdater reference = counting_updater(on_cpu, Device::cpu());
  reference.update();
  reference.update();
  EXPECT_THROW(reference.update(), ErrorType);

  const auto model = make<Formula>(function);
  StandardUpdater updater = counting_updater(model, card);
  for (int step = 0; step < 6; ++step) updater.update();
  EXPECT_TRUE(throws<ErrorType>([&] { model->weight.to_vector(); }, parts));
  EXPECT_TRUE(near(model->weight, on_cpu->weight));
}

TEST_F(OnCard, ABadStepFreezesTheWeightsAndIsNamedAtTheNextRead) {
  expect_third_step_to_fail<NonFiniteError>(card, log_until_2, {"in step 3, the loss is NaN"});
  expect_third_step_to_fail<NonFiniteError>(
      card, [](const Tensor& weight, const Tensor& x) { return sqrt(square(weight * (x - 2))); },
      {"in step 3, the gradient of 'weight' is NaN"});
  expect_third_step_to_fail<IndexError>(
      card, [](const Tensor& weight, const Tensor& x) { return gather(weight, 0, (x * 2 % 5).to(DType::i64)); },
      {"in step 3, gather: index 4 at position [0]"});
}

TEST_F(OnCard, AWatchStopsAtTheBadStepAndNamesTheOp) {
  const auto model = make<Formula>(log_until_2);
  StandardUpdater updater = counting_updater(model, card);
  const NonFiniteWatch watch{*model};
  updater.update();
  updater.update();
  EXPECT_TRUE(throws<NonFiniteError>([&] { updater.update(); }, {"in step 3", "began in log"}));
}

TEST_F(OnCard, ARunNeitherSavesNorEndsWellAfterABadStep) {
  const ScratchFolder out;
  for (const bool saves : {false, true}) {
    Trainer trainer{counting_updater(make<Formula>(log_until_2), card), {.stop = iterations(7), .out = out.path()}};
    if (saves) trainer.extend(Snapshot{}, {.trigger = iterations(2)});
    EXPECT_TRUE(throws<NonFiniteError>([&] { trainer.run(); }, {"in step 3"}));
  }
  EXPECT_THAT(names_in(out.path()), ::testing::ElementsAre("snapshot_iter_2"));
}

TEST_F(OnCard, TheSameHardPixelsAreChosenAsOnTheCpu) {
  const Tensor logits = randn({2, 3, 4, 5}, {.stream = RandomStream{1, "logits"}});
  const Tensor masks = (arange(442) % 3).reshape({2, 13, 17}).to(DType::u8);
  masks[0][0].fill(255);
  for (const double share : {0.001, 0.25, 0.9}) {
    const Loss expected = pixel_loss(logits, masks, {.hard_pixels = share});
    const Loss found = pixel_loss(logits.to(card), masks.to(card), {.hard_pixels = share});
    EXPECT_EQ(found.count().tensor().item(), std::ceil(share * 25 * 17));
    EXPECT_TRUE(near(found.value(), expected.value(), 1e-5));
  }
}

class OnASmallCard : public OnCard {
 protected:
  void SetUp() override {
    release_cached_memory(card);
    set_memory_limit(24 * mebibyte, card);
  }
  void TearDown() override { set_memory_limit(std::nullopt, card); }

  /// Each layer's result takes 16 MiB for the whole batch.
  Trainer wide_trainer() const {
    const Dataset points = Dataset::from_tensors({ones({512, 2}), zeros({512}, DType::i64)});
    const auto model = make<Classifier>(make<MultilayerPerceptron>(std::vector<std::int64_t>{2, 8192, 2}));
    return Trainer{StandardUpdater{Iterator{points, {.batch_size = 512}}, Adam{model}, {.device = card}},
                   {.stop = iterations(2), .out = out.path()}};
  }

  ScratchFolder out;
};

TEST_F(OnASmallCard, OutOfMemoryGivesABatchSizeThatFits) {
  EXPECT_TRUE(throws<OutOfMemory>([&] { wide_trainer().run(); },
                                  {"out of memory on " + to_string(card), "A batch size of", "this one was 512"}));
}

TEST_F(OnASmallCard, ASplitBatchFitsAsPlanned) {
  Trainer trainer = wide_trainer();
  const MemoryPlan plan = fit_to_memory(trainer);
  EXPECT_LT(plan.micro_batch_size, 512);
  EXPECT_EQ(plan.budget.tensor_bytes, 24 * mebibyte);
  reset_peak_memory(card);
  trainer.run();
  // A real card's libraries may take what room is left to work in.
  if (card_controls() == nullptr) return;
  EXPECT_LE(std::abs(memory_stats(card).peak_used_bytes - plan.training_bytes), plan.training_bytes / 50);
}

}  // namespace
}  // namespace renshu::testing
