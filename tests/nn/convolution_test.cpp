#include <cmath>

#include <renshu/backend/memory.hpp>
#include <renshu/nn/conv_norm.hpp>
#include <renshu/nn/group_norm.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/tensor/observer.hpp>

#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

struct Block : Layer {
  explicit Block(bool chained) : is_chained(chained) {
    for (const NamedTensor& buffer : named_buffers())
      buffer.tensor.detach().copy_from(rand(buffer.tensor.shape()) + 0.5);
  }

  Tensor forward(const Tensor& x) override {
    if (!is_chained) return relu(bn3(project(bn2(depthwise(relu6(bn1(expand(x))))))) + x);
    return ConvNorm::chain({{expand, bn1, Activation::relu6}, {depthwise, bn2}, {project, bn3, Activation::relu}}, x,
                           x);
  }

  bool is_chained;
  Conv2d& expand = add<Conv2d>("expand", 4, 24, 3, Conv2dOptions{.padding = 1, .bias = false});
  BatchNorm& bn1 = add<BatchNorm>("bn1", 24);
  Conv2d& depthwise = add<Conv2d>("depthwise", 24, 24, 3, Conv2dOptions{.padding = 1, .groups = 24, .bias = false});
  BatchNorm& bn2 = add<BatchNorm>("bn2", 24);
  Conv2d& project = add<Conv2d>("project", 24, 4, 1, Conv2dOptions{.bias = false});
  BatchNorm& bn3 = add<BatchNorm>("bn3", 4);
};

std::shared_ptr<Block> make_block(bool chained) {
  set_seed(3);
  return make<Block>(chained);
}

TEST(ConvNorm, EqualsItsLayersInEveryMode) {
  const auto chained = make_block(true);
  const auto plain = make_block(false);
  const Tensor x = randn({2, 4, 6, 7});
  for (const bool frozen : {false, true}) {
    for (const auto& block : {chained, plain}) {
      freeze_batch_norm(*block, frozen);
      sum(square((*block)(x))).backward();
    }
    for (std::size_t i = 0; i < plain->parameters().size(); ++i) {
      // The gradients reach 150, and each form is up to 2.6e-5 from f64.
      EXPECT_TRUE(near(chained->parameters()[i].grad(), plain->parameters()[i].grad(), 1e-4));
    }
    EXPECT_TRUE(near(chained->bn2.running_var, plain->bn2.running_var));
  }
  const NoGrad no_grad;
  chained->bn2.freeze_statistics(false);
  plain->bn2.freeze_statistics(false);
  EXPECT_TRUE(near((*chained)(x), (*plain)(x), 1e-5));
  chained->eval();
  plain->eval();
  EXPECT_TRUE(near((*chained)(x), (*plain)(x), 1e-5));
}

TEST(ConvNorm, LeavesOnlyConvolutionsOnImagesInInference) {
  struct ImageOps : OpObserver {
    void after(const OpEvent& event) override {
      if (event.outputs[0].rank() == 4 && event.outputs[0].size(0) == 2)
        seen.push_back(std::string{event.op} + " in " + std::string{event.module});
    }
    std::vector<std::string> seen;
  } ops;
  const auto block = make_block(true);
  const Tensor x = randn({2, 4, 6, 7});
  const EvalMode evaluating{*block};
  const NoGrad no_grad;
  const ObserverScope watching{ops};
  (*block)(x);
  EXPECT_THAT(ops.seen, ::testing::ElementsAre("conv2d in expand", "conv2d in depthwise", "conv2d in project"));
}

TEST(ConvNorm, KeepsOneImageForEachUnit) {
  const auto block = make_block(true);
  const Tensor x = randn({2, 64, 64, 4}).permute({0, 3, 1, 2});
  const std::int64_t before = memory_stats().used_bytes;
  const Tensor out = (*block)(x);
  const double kept_channels = static_cast<double>(memory_stats().used_bytes - before) / (sizeof(float) * 2 * 64 * 64);
  EXPECT_NEAR(kept_channels, 24 + 24 + 4 + 4, 1);
}

TEST(ConvNorm, RefusesLayersThatDoNotFit) {
  Conv2d biased{3, 4, 1};
  Conv2d bare{3, 5, 1, {.bias = false}};
  BatchNorm norm{4};
  EXPECT_TRUE(throws<ArgumentError>([&] { return ConvNorm{biased, norm}; }, {".bias = false"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { return ConvNorm{bare, norm}; }, {"5 channels", "takes 4"}));
}

TEST(BatchNorm, CouplesExamplesAndLearnsStatisticsOnlyInUnfrozenTraining) {
  BatchNorm norm{1, {.momentum = 0.5}};
  const Tensor x = tensor({{1.0}, {3.0}});
  EXPECT_TRUE(norm.couples_examples());
  EXPECT_TRUE(near(norm(x), tensor({{-1.0}, {1.0}}), 1e-4));
  freeze_batch_norm(norm);
  EXPECT_FALSE(norm.couples_examples());
  EXPECT_TRUE(near(norm(x), (x - 1) / std::sqrt(1.5), 1e-4));
  EXPECT_TRUE(near(norm.running_mean, tensor({1.0})));
  EXPECT_TRUE(near(norm.running_var, tensor({1.5})));
}

TEST(Conv2d, HasPyTorchsShapesAndLiesChannelsLast) {
  Conv2d conv{6, 4, {3, 2}, {.groups = 2}};
  EXPECT_EQ(conv.weight.shape(), (Shape{4, 3, 3, 2}));
  EXPECT_TRUE(conv.weight.permute({0, 2, 3, 1}).is_contiguous());
  EXPECT_TRUE(conv(ones({2, 6, 5, 5})).permute({0, 2, 3, 1}).is_contiguous());
  ConvTranspose2d transposed{6, 4, 3, {.stride = 2, .padding = 1, .groups = 2}, 1};
  EXPECT_EQ(transposed.weight.shape(), (Shape{6, 2, 3, 3}));
  EXPECT_EQ(transposed(ones({2, 6, 5, 5})).shape(), (Shape{2, 4, 10, 10}));
  EXPECT_TRUE(throws<ArgumentError>([] { return make<Conv2d>(6, 4, 3, Conv2dOptions{.groups = 3}); }, {"3 groups"}));
}

TEST(GroupNorm, NormalizesEachGroupOfEachExample) {
  GroupNorm norm{2, 4, 0};
  EXPECT_TRUE(near(norm(tensor({{1.0, 3.0, 30.0, 10.0}})), tensor({{-1.0, 1.0, 1.0, -1.0}})));
  EXPECT_TRUE(throws<ArgumentError>([] { return make<GroupNorm>(3, 4); }, {"4 channels", "3 groups"}));
}

}  // namespace
}  // namespace renshu::testing
