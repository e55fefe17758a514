#include <cmath>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/matmul.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/train/updater.hpp>

#include "device/on_card.hpp"

namespace renshu::testing {
namespace {

/// The gradient that reaches its product is `boost` times the loss scale.
struct BoostedProduct : Objective {
  Tensor weight = add_parameter("weight", ones({1, 1}));
  double boost = 1;
  Loss loss(const Batch& batch) override { return mean(linear(batch[0], weight)) * boost; }
};

Iterator batches_of_one() { return Iterator{Dataset::from_tensors(ones({8, 1})), {.batch_size = 1}}; }

TEST_F(OnCard, AnOverflowInFp16IsSkippedButABadLossIsNot) {
  const auto model = make<BoostedProduct>();
  const LossScaler scaler;
  StandardUpdater updater{batches_of_one(),
                          Sgd{model, {.lr = 0.25, .momentum = 0}},
                          {.device = card, .precision = Precision::fp16, .loss_scaler = scaler}};
  updater.update();
  EXPECT_EQ(scaler.scale(), 32768);
  EXPECT_EQ(model->weight.item(), 1);
  model->boost = NAN;
  EXPECT_TRUE(throws<NonFiniteError>([&] { updater.update(); }, {"in step 2, the loss is NaN"}));
  model->boost = 1;
  updater.update();
  EXPECT_EQ(model->weight.item(), 0.75);
}

TEST_F(OnTestCard, OnlyFp16ReadsAndOnceInAStep) {
  constexpr std::int64_t copies_in_a_read = 2;  // the value, and then the verdict of the deferred checks
  for (const Precision precision : {Precision::bf16, Precision::fp16}) {
    EXPECT_TRUE(has_hardware_for(precision, card));
    EXPECT_FALSE(has_hardware_for(precision, Device::cuda(9)));
    const auto model = make<BoostedProduct>();
    model->boost = 0.5;
    StandardUpdater updater{
        batches_of_one(), Adam{model, {.clip_norm = 1}}, {.device = card, .accumulation = 2, .precision = precision}};
    const std::int64_t before = controls->waits;
    for (int step = 0; step < 4; ++step) updater.update();
    EXPECT_EQ(controls->waits - before, precision == Precision::fp16 ? 4 * copies_in_a_read : 0);
  }
}

}  // namespace
}  // namespace renshu::testing
