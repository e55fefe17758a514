#include <cmath>
#include <limits>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/attention.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/dropout.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/ops/joining.hpp>
#include <renshu/ops/loss.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/softmax.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/creation.hpp>

#include "support/matchers.hpp"

// What the headers promise that the table of cases cannot express.
namespace renshu::testing {
namespace {

TEST(AllClose, AllowsAnAbsoluteAndARelativeError) {
  EXPECT_TRUE(allclose(tensor({1000.005, 0.0, INFINITY}), tensor({1000, 1e-9, INFINITY})));
  EXPECT_FALSE(allclose(tensor({1000.02}), tensor({1000})));
  EXPECT_FALSE(allclose(tensor({1.0}), tensor({INFINITY})));
  EXPECT_FALSE(allclose(tensor({NAN}), tensor({NAN})));
  EXPECT_FALSE(allclose(ones({2}), ones({2, 1})));
}

TEST(Attention, TellsTheLowestNumberFromMinusInfinityInItsMask) {
  const float least = std::numeric_limits<float>::lowest();
  const Tensor mask = tensor({{0.0F, least}, {least, least}, {-INFINITY, least}, {-INFINITY, -INFINITY}});
  const Tensor values = tensor({{2.0F}, {4.0F}});
  EXPECT_TRUE(near(attention(ones({4, 1}), values, values, {.mask = mask}), tensor({{2}, {3}, {4}, {0}})));
}

TEST(SampleSoftmax, DrawsEachIndexAsOftenAsItsProbabilitySays) {
  set_seed(1);
  const Tensor probabilities = tensor({0.0, 0.1, 0.6, 0.3});
  const Tensor logits = (log(probabilities) + 7).unsqueeze(1).expand({4, 20'000});
  const Tensor shares = mean(one_hot(sample_softmax(logits, 0), 4), 0);
  EXPECT_EQ(shares[0].item(), 0);
  EXPECT_LT(max(abs(shares - probabilities)).item(), 0.012);  // three and a half deviations
  EXPECT_NEAR(mean(sample_softmax(full({2000, 2}, 1e9))).item(), 0.5, 0.04);
  EXPECT_TRUE(throws<DTypeError>([] { sample_softmax(arange(3)); }, {"sample_softmax"}));
}

TEST(Clamp, PassesTheGradientAtBothEnds) {
  const Tensor x = tensor({-1.0, 0.0, 1.0, 2.0}).requires_grad(true);
  sum(clamp(x, 0, 1)).backward();
  EXPECT_TRUE(near(x.grad(), tensor({0, 1, 1, 0})));
}

TEST(Embedding, GivesThePaddingRowNoGradient) {
  const Tensor weight = ones({3, 2}).requires_grad(true);
  sum(embedding(tensor({{0, 1}, {0, 2}}, DType::i32), weight, 1)).backward();
  EXPECT_TRUE(near(weight.grad(), tensor({{2, 2}, {0, 0}, {1, 1}})));
}

TEST(Scatter, TakesANumber) {
  EXPECT_TRUE(same_bits(scatter(zeros({3}, DType::f16), 0, tensor({2}), 1.5), tensor({0, 0, 1.5}, DType::f16)));
  EXPECT_TRUE(same_bits(scatter_add(tensor({0, 0}), 0, tensor({1, 1, 0}), 1), tensor({1, 2})));
}

TEST(CrossEntropy, IsZeroWhenEveryLabelIsIgnored) {
  const Tensor logits = tensor({{1.0, NAN}, {2.0, 3.0}}).requires_grad(true);
  const Tensor loss = cross_entropy(logits, tensor({255, 255}, DType::u8), {.ignore_label = 255});
  loss.backward();
  EXPECT_EQ(loss.item(), 0);
  EXPECT_TRUE(near(logits.grad(), zeros({2, 2}), 0));
}

TEST(CrossEntropy, PassesNanOn) { EXPECT_TRUE(std::isnan(cross_entropy(tensor({{1.0, NAN}}), tensor({0})).item())); }

TEST(CrossEntropy, CountsTheLabelsThatAreNotIgnored) {
  EXPECT_TRUE(same_bits(cross_entropy_count(tensor({0, -1, 2})), tensor(3, DType::f64)));
  EXPECT_TRUE(same_bits(cross_entropy_count(tensor({0, -1, 2}), {.ignore_label = -1}), tensor(2, DType::f64)));
}

TEST(Dropout, DropsItsShareWithANewMaskEachCall) {
  set_seed(0);
  const Tensor x = ones({100000});
  const Tensor first = dropout(x, 0.3, true);
  EXPECT_NEAR(mean(first == 0).item(), 0.3, 0.005);
  EXPECT_NEAR(mean((first == 0) & (dropout(x, 0.3, true) == 0)).item(), 0.09, 0.005);
}

TEST(Dropout, KeepsAllOutsideTrainingAndNoneAtRateOne) {
  const Tensor x = ones({50});
  EXPECT_TRUE(same_bits(dropout(x, 0.9, false), x));
  EXPECT_TRUE(same_bits(dropout(x, 1, true), zeros({50})));
}

TEST(Dropout, UsesTheSameMaskForTheGradientInAnyLayout) {
  const Tensor x = ones({7, 9}).transpose().requires_grad(true);
  const Tensor y = dropout(x, 0.5, true);
  y.backward({.grad = ones({9, 7})});
  EXPECT_TRUE(same_bits(x.grad(), y));
}

TEST(ChannelsLast, SurvivesOps) {
  const Tensor x = randn({2, 4, 5, 3}).permute({0, 3, 1, 2}).requires_grad(true);
  for (const Tensor& y : {relu(x), 2 * x + ones({3, 1, 1}), x.to(DType::bf16), softmax(x, 1), dropout(x, 0.5, true),
                          where(x > 0, 1, x), concat({x, x}, 1), stack({x[0], x[1]}), pad(x, {{1, 1}, {1, 1}})}) {
    EXPECT_TRUE(y.permute({0, 2, 3, 1}).is_contiguous()) << y.shape() << " with strides " << y.strides();
  }
  sum(x).backward();
  EXPECT_EQ(x.grad().strides(), x.strides());
}

}  // namespace
}  // namespace renshu::testing
