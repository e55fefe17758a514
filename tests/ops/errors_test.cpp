#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/attention.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/dropout.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/ops/joining.hpp>
#include <renshu/ops/loss.hpp>
#include <renshu/ops/matmul.hpp>
#include <renshu/ops/normalization.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/softmax.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/creation.hpp>

#include "support/matchers.hpp"

// A wrong argument gives an error that names the op and the actual values.
namespace renshu::testing {
namespace {

class OpErrors : public ::testing::Test {
 protected:
  const Tensor x = ones({2, 3});
  const Tensor whole = ones({2, 3}, DType::i64);
  const Tensor flags = ones({2, 3}, DType::boolean);
  const Tensor labels = tensor({0, 2});
};

TEST_F(OpErrors, Elementwise) {
  EXPECT_TRUE(throws<ShapeError>([&] { x + ones({4}); }, {"add: ", "[2, 3]", "[4]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { return x > ones({2}); }, {"greater: ", "[2, 3] and [2]"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { return x * Tensor{}; }, {"multiply: ", "undefined"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { x / x.to(Device::meta()); }, {"divide: ", "cpu", "meta"}));
  EXPECT_TRUE(throws<DTypeError>([&] { flags - flags; }, {"subtract: ", "bool"}));
  EXPECT_TRUE(throws<DTypeError>([&] { -flags; }, {"neg: ", "bool [2, 3]"}));
  EXPECT_TRUE(throws<DTypeError>([&] { return flags & x; }, {"and: ", "right side", "f32 [2, 3]"}));
  EXPECT_TRUE(throws<DTypeError>([&] { ~whole; }, {"not: ", "i64 [2, 3]"}));
  EXPECT_TRUE(throws<DTypeError>([&] { where(x, x, 0); }, {"where: ", "condition", "f32"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { clamp(x, 2, 1.5); }, {"clamp: ", "2", "1.5"}));
}

TEST_F(OpErrors, Reductions) {
  EXPECT_TRUE(throws<IndexError>([&] { sum(x, 2); }, {"sum: ", "axis 2", "[2, 3]"}));
  EXPECT_TRUE(throws<IndexError>([&] { mean(x, {1, -1}); }, {"mean: ", "[1, -1]", "twice"}));
  EXPECT_TRUE(throws<IndexError>([&] { variance(x, -3); }, {"variance: ", "axis -3"}));
  EXPECT_TRUE(throws<IndexError>([&] { cumsum(x, 2); }, {"cumsum: ", "axis 2"}));
  EXPECT_TRUE(throws<ShapeError>([] { max(ones({2, 0}), 1); }, {"max: ", "[2, 0]"}));
  EXPECT_TRUE(throws<ShapeError>([] { argmin(ones({0})); }, {"argmin: ", "[0]"}));
}

TEST_F(OpErrors, MatrixProducts) {
  EXPECT_TRUE(throws<ShapeError>([&] { matmul(x, x); }, {"matmul: ", "[2, 3] and [2, 3]", "3 and 2"}));
  EXPECT_TRUE(throws<ShapeError>([&] { matmul(x, ones({})); }, {"matmul: ", "[]"}));
  EXPECT_TRUE(throws<ShapeError>([] { matmul(ones({4, 2, 3}), ones({5, 3, 2})); }, {"matmul: ", "4 and 5"}));
  EXPECT_TRUE(throws<DTypeError>([&] { matmul(x, whole.transpose()); }, {"matmul: ", "f32", "i64"}));
  EXPECT_TRUE(throws<ShapeError>([&] { linear(x, ones({4, 5})); }, {"linear: ", "5 features", "[2, 3]"}));
  EXPECT_TRUE(throws<ShapeError>([] { linear(ones({8, 2, 3}), ones({4, 6})); }, {"linear: ", "flatten(1)"}));
  EXPECT_TRUE(throws<ShapeError>([&] { linear(x, ones({4, 3}), ones({3})); }, {"linear: ", "[4]", "[3]"}));
  EXPECT_TRUE(throws<DTypeError>([&] { linear(whole, x); }, {"linear: ", "i64 [2, 3]"}));
  EXPECT_TRUE(throws<DTypeError>([&] { linear(x.to(DType::f64), x); }, {"linear: ", "f64", "f32"}));
}

TEST_F(OpErrors, Joining) {
  EXPECT_TRUE(throws<ArgumentError>([] { concat({}); }, {"concat: ", "at least one"}));
  EXPECT_TRUE(throws<ShapeError>([&] { concat({x, ones({2, 4})}); }, {"concat: ", "tensor 1", "[2, 4]", "[2, 3]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { stack({x, x, ones({3})}); }, {"stack: ", "tensor 2", "[3]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { split(x, {1, 1}, 1); }, {"split: ", "[1, 1]", "[2, 3]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { split(x, {4, -1}, 1); }, {"split: ", "[4, -1]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { chunk(x, 2, 1); }, {"chunk: ", "[2, 3]", "2 equal parts"}));
  EXPECT_TRUE(throws<ShapeError>([&] { pad(x, {{-1, 0}}); }, {"pad: ", "-1"}));
  EXPECT_TRUE(throws<ShapeError>([&] { pad(x, {{}, {}, {}}); }, {"pad: ", "3 axes", "[2, 3]"}));
}

TEST_F(OpErrors, Indexing) {
  EXPECT_TRUE(throws<IndexError>([&] { gather(x, 1, tensor({{0}, {3}})); }, {"gather: ", "index 3", "[1, 0]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { gather(x, 1, labels); }, {"gather: ", "[2]", "[2, 3]"}));
  EXPECT_TRUE(throws<IndexError>([&] { index_select(x, 0, tensor({-1})); }, {"index_select: ", "-1", "below 2"}));
  EXPECT_TRUE(throws<DTypeError>([&] { index_select(x, 0, x); }, {"index_select: ", "f32 [2, 3]"}));
  EXPECT_TRUE(throws<DTypeError>([&] { scatter(x, 1, whole, whole); }, {"scatter: ", "f32", "i64"}));
  EXPECT_TRUE(throws<ShapeError>([&] { scatter_add(x, 1, whole, ones({4})); }, {"scatter_add: ", "[4]", "[2, 3]"}));
  EXPECT_TRUE(throws<IndexError>([&] { embedding(labels, x); }, {"embedding: ", "id 2", "below 2"}));
  EXPECT_TRUE(throws<IndexError>([&] { embedding(whole, x, 5); }, {"embedding: ", "padding id 5"}));
  EXPECT_TRUE(throws<IndexError>([&] { one_hot(labels, 2); }, {"one_hot: ", "label 2"}));
}

TEST_F(OpErrors, Layers) {
  EXPECT_TRUE(throws<DTypeError>([&] { softmax(whole); }, {"softmax: ", "i64"}));
  EXPECT_TRUE(throws<IndexError>([&] { log_softmax(x, 2); }, {"log_softmax: ", "axis 2"}));
  EXPECT_TRUE(throws<ShapeError>([&] { layer_norm(x, ones({2})); }, {"layer_norm: ", "weight", "[2]", "[3]"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { layer_norm(x, {}, {}, -1); }, {"layer_norm: ", "eps", "-1"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { dropout(x, 1.5, false); }, {"dropout: ", "1.5"}));
}

TEST_F(OpErrors, AttentionMasks) {
  const auto masked = [&](const Tensor& mask, const Tensor& offsets = {}) {
    attention(x, x, x, {.offsets = offsets, .mask = mask});
  };
  EXPECT_TRUE(throws<ShapeError>([&] { masked(x); }, {"attention: ", "[2, 3]", "[1, 2, 2]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { masked(ones({1, 1, 2, 2})); }, {"[1, 1, 2, 2]", "[1, 2, 2]"}));
  EXPECT_TRUE(throws<DTypeError>([&] { masked(labels); }, {"mask", "i64"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { masked(ones({2}), labels); }, {"packed", "no mask"}));
  EXPECT_TRUE(throws<GradientError>([&] { masked(ones({2}).requires_grad(true)); }, {"mask", "detach()"}));
}

TEST_F(OpErrors, CrossEntropy) {
  const std::string op = "cross_entropy: ";
  EXPECT_TRUE(throws<IndexError>([&] { cross_entropy(x, tensor({0, 3})); }, {op, "label 3", "[1]", "below 3"}));
  EXPECT_TRUE(throws<IndexError>([&] { cross_entropy(x, tensor({-1, 255}), {.ignore_label = 255}); },
                                 {op, "label -1", "ignored 255"}));
  EXPECT_TRUE(throws<DTypeError>([&] { cross_entropy(x, ones({2})); }, {op, "label", "f32 [2]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { cross_entropy(x, labels.unsqueeze(1)); }, {op, "[2, 3]", "[2]", "[2, 1]"}));
  EXPECT_TRUE(throws<ShapeError>([&] { cross_entropy(x, labels, {.class_weights = x[0].slice(0, 1)}); },
                                 {op, "3 classes", "[2]"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { cross_entropy(x, labels, {.label_smoothing = 2}); }, {op, "smoothing", "2"}));
}

TEST_F(OpErrors, OtherLosses) {
  EXPECT_TRUE(throws<ShapeError>([] { mse_loss(ones({4, 1}), ones({4})); }, {"mse_loss: ", "[4, 1]", "[4]"}));
  EXPECT_TRUE(throws<DTypeError>([&] { l1_loss(whole, x); }, {"l1_loss: ", "i64"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { binary_cross_entropy(x * 2.5, x); }, {"binary_cross_entropy: ", "2.5"}));
  EXPECT_TRUE(throws<ShapeError>([&] { binary_cross_entropy_with_logits(x, x, {.positive_weight = ones({2})}); },
                                 {"binary_cross_entropy_with_logits: ", "[2]", "[2, 3]"}));
}

}  // namespace
}  // namespace renshu::testing
