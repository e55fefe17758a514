#include <cmath>

#include <renshu/tensor/creation.hpp>
#include <renshu/train/pixel_loss.hpp>

#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

/// Class 1's logit is enlarged to -2, -1, 0, 1, 2 along a row of five pixels.
Tensor ramp() { return tensor({0.0, 0.0, -2.0, 2.0}).reshape({1, 2, 1, 2}).clone().requires_grad(true); }
Tensor row(const Literal& labels) { return tensor(labels, DType::u8).reshape({1, 1, 5}); }
double loss_at(double margin) { return std::log1p(std::exp(-margin)); }

void expect_loss(const Loss& loss, double sum, double count) {
  EXPECT_NEAR(loss.value().item(), sum, 1e-5);
  EXPECT_NEAR(loss.count().tensor().item(), count, 1e-6);
}

TEST(PixelLoss, CountsLabelledPixelsByTheirWeights) {
  const Tensor masks = row({0, 1, 255, 1, 0});
  expect_loss(pixel_loss(ramp(), masks), loss_at(2) + loss_at(-1) + loss_at(1) + loss_at(-2), 4);
  expect_loss(pixel_loss(ramp(), masks, {.class_weights = tensor({1.0, 3.0})}),
              loss_at(2) + 3 * loss_at(-1) + 3 * loss_at(1) + loss_at(-2), 8);
}

TEST(PixelLoss, KeepsTheHardestShareOfThem) {
  const Tensor masks = row({0, 1, 255, 1, 0});
  expect_loss(pixel_loss(ramp(), masks, {.hard_pixels = 0.5}), loss_at(-1) + loss_at(-2), 2);

  const Tensor logits = ramp();
  pixel_loss(logits, masks, {.hard_pixels = 0.01}).value().backward();
  const double wrong = 1 / (1 + std::exp(-2));
  EXPECT_TRUE(near(logits.grad().flatten(), tensor({0.0, -wrong, 0.0, wrong}), 1e-5));
  EXPECT_TRUE(throws<ArgumentError>([&] { pixel_loss(logits, masks, {.hard_pixels = 0}); }, {"share"}));
}

TEST(PixelLoss, IsZeroWithoutLabelsAndHidesNoNaN) {
  for (const double share : {1.0, 0.25}) {
    const Tensor logits = ramp();
    const Loss loss = pixel_loss(logits, row({255, 255, 255, 255, 255}), {.hard_pixels = share});
    expect_loss(loss, 0, 0);
    loss.value().backward();
    EXPECT_TRUE(near(logits.grad(), zeros_like(logits)));
    EXPECT_TRUE(
        std::isnan(pixel_loss(full({1, 2, 1, 2}, NAN), row({0, 0, 0, 1, 1}), {.hard_pixels = share}).value().item()));
  }
}

}  // namespace
}  // namespace renshu::testing
