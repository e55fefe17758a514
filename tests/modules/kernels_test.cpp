#include <limits>
#include <thread>

#include <renshu/core/random.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/attention.hpp>
#include <renshu/ops/convolution.hpp>
#include <renshu/ops/dropout.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/ops/matmul.hpp>
#include <renshu/ops/normalization.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/tensor/precision.hpp>

#include "support/matchers.hpp"
#include "support/test_device.hpp"
#include "tensor/launch.hpp"

// A card's kernels against the CPU's, in what the op table leaves out. They run on the twin, and on a real card.
namespace renshu::testing {
namespace {

using Tensors = std::vector<Tensor>;
using Computation = std::function<Tensor(const Tensors&)>;

class CardKernels : public ::testing::Test {
 protected:
  void SetUp() override {
    if (card == Device::cpu()) GTEST_SKIP() << "RENSHU_TEST_DEVICE names no card";
    set_seed(0);
  }

  /// The result and its gradients, on the CPU.
  static Tensors outcome(Device device, const Computation& computation, Tensors inputs) {
    for (Tensor& input : inputs) input = input.to(device).detach().requires_grad(true);
    set_seed(1);
    const Tensor out = computation(inputs);
    out.backward({.grad = rand(out.shape(), {.dtype = out.dtype(), .device = Device::cpu()}).to(device) - 0.5});
    Tensors results{out.detach().to(Device::cpu())};
    for (const Tensor& input : inputs) results.push_back(input.grad().to(Device::cpu()));
    return results;
  }

  void expect_as_on_cpu(const Computation& computation, const Tensors& inputs, double allowed = 5e-5) const {
    const Tensors expected = outcome(Device::cpu(), computation, inputs);
    const Tensors actual = outcome(card, computation, inputs);
    const Tensors again = outcome(card, computation, inputs);
    for (std::size_t i = 0; i < actual.size(); ++i) {
      EXPECT_TRUE(near(actual[i], expected[i], allowed)) << "result " << i;
      EXPECT_TRUE(same_bits(again[i], actual[i])) << "result " << i;
    }
  }

  Device card = test_device();
};

TEST_F(CardKernels, DrawTheBitsOfTheCpu) {
  const RandomStream stream{3, "test"};
  for (const DType dtype : {DType::f32, DType::f64}) {
    const Tensor uniform = rand({1001}, {dtype, Device::cpu(), stream});
    EXPECT_TRUE(same_bits(rand({1001}, {dtype, card, stream}).to(Device::cpu()), uniform));
    EXPECT_TRUE(near(randn({1001}, {dtype, card, stream}), randn({1001}, {dtype, Device::cpu(), stream}), 1e-5));
    expect_as_on_cpu([](const Tensors& x) { return dropout(x[0], 0.3, true); }, {uniform}, 0);
  }
}

TEST_F(CardKernels, DropABranchBeforeALayerNorm) {
  expect_as_on_cpu(
      [](const Tensors& x) {
        return residual_layer_norm(x[0], x[1], x[2], x[3], {.branch_bias = x[4], .dropout = 0.2});
      },
      {randn({70, 75}), randn({70, 75}), randn({75}), randn({75}), randn({75})});
}

TEST_F(CardKernels, AttendOverSeveralTilesWithWideHeadsAndEmptySequences) {
  for (const DType dtype : {DType::f32, DType::f64}) {
    for (const bool causal : {false, true}) {
      const auto attend = [&](const Tensors& x) {
        return attention(x[0], x[1], x[2],
                         {.heads = 2,
                          .offsets = tensor({0, 31, 31, 33, 100, 132, 135}).to(x[0].device()),
                          .key_offsets = tensor({0, 65, 70, 70, 110, 142, 143}).to(x[0].device()),
                          .causal = causal,
                          .dropout = 0.25});
      };
      expect_as_on_cpu(attend, {randn({135, 140}, {dtype}), randn({143, 140}, {dtype}), randn({143, 140}, {dtype})});
    }
  }
}

TEST_F(CardKernels, AddManyRowsThatMeetInTheirOrder) {
  const Tensor ids = randint(0, 3, {5000});
  expect_as_on_cpu([&](const Tensors& x) { return embedding(ids.to(x[0].device()), x[0]); }, {randn({4, 9})}, 0);
}

TEST_F(CardKernels, NormalizeABatchWithALargeMean) {
  const auto normalize = [](const Tensors& x) { return batch_norm(x[0], {x[1], x[2]}, {.training = true}); };
  expect_as_on_cpu(normalize, {randn({4, 5, 40, 41}) + 1000, randn({5}), randn({5})}, 5e-3);
}

TEST_F(CardKernels, ConvolveWithAnyPaddingInEachPrecision) {
  const std::vector<Conv2dOpOptions> forms{{.stride = 2, .padding = Padding::same()},
                                           {.stride = {3, 1}, .padding = {2, 0, 0, 3}, .dilation = {1, 2}, .groups = 2},
                                           {.padding = 5},
                                           {.stride = 30, .padding = 4},
                                           {.stride = 2, .padding = 1, .groups = 4}};
  for (const Precision precision : {Precision::f32, Precision::bf16, Precision::fp16}) {
    const PrecisionScope scope{precision};
    for (const Conv2dOpOptions& form : forms) {
      SCOPED_TRACE(std::string{to_string(precision)} + ", form " + std::to_string(&form - forms.data()));
      expect_as_on_cpu([&](const Tensors& x) { return conv2d(x[0], x[1], x[2], form); },
                       {randn({2, 8, 10, 12}), randn({12, 8 / form.groups, 3, 4}), randn({12})});
    }
    expect_as_on_cpu([](const Tensors& x) { return conv2d(x[0], x[1]); }, {randn({2, 9, 5, 6}), randn({7, 9, 1, 1})});
  }
}

TEST_F(CardKernels, NormalizeAsTheyConvolve) {
  const auto convolve = [](const Conv2dOpOptions& form) {
    return [form](const Tensors& x) {
      return normalized_conv2d(x[0], {x[2], x[3]}, {.training = true, .activation = Activation::relu6}, x[1], form);
    };
  };
  const Tensor images = randn({2, 6, 17, 19});
  expect_as_on_cpu(convolve({.groups = 2}), {images, randn({4, 3, 1, 1}), randn({6}), randn({6})});
  expect_as_on_cpu(convolve({.stride = 2, .padding = Padding::same(), .dilation = 2, .groups = 6}),
                   {images, randn({6, 1, 5, 5}), randn({6}), randn({6})});
}

TEST_F(CardKernels, MultiplyInEachPrecision) {
  for (const Precision precision : {Precision::f32, Precision::bf16, Precision::fp16}) {
    const PrecisionScope scope{precision};
    const auto multiply = [](const Tensors& x) { return matmul(x[0], x[1].transpose(-1, -2)); };
    expect_as_on_cpu(multiply, {randn({67, 35}), randn({19, 35})});
    expect_as_on_cpu(multiply, {randn({1, 5, 9}), randn({3, 1, 9})});
  }
  expect_as_on_cpu([](const Tensors& x) { return matmul(x[0], x[1]); }, {randn({65'537, 1, 2}), randn({65'537, 2, 1})});
}

TEST_F(CardKernels, StepAsTheCpuDoesUnlessTheScaleIsNan) {
  const Tensor start = rand({4, 301});
  const auto stepped = [&](Device device, double scale) {
    const Tensor state = start.to(device) * 1;
    const Tensor factor = full({}, scale, DType::f32, device);
    detail::launch(&backend::Backend::sgd, state[0], state[1], state[2], factor,
                   backend::SgdStep{0.1, 0.9, 0.01, true});
    detail::launch(&backend::Backend::sgd, state[0], state[1], Tensor{}, factor, backend::SgdStep{0.1, 0, 0, false});
    detail::launch(&backend::Backend::adam, state[0], state[1], state[2], state[3], factor,
                   backend::AdamStep{0.1, 3, 0.9, 0.999, 1e-8, 0.02, 0.99});
    return state.to(Device::cpu());
  };
  EXPECT_TRUE(near(stepped(card, 0.5), stepped(Device::cpu(), 0.5)));
  EXPECT_TRUE(same_bits(stepped(card, std::numeric_limits<double>::quiet_NaN()), start));
}

// Each upload goes to memory that queued work has only just let go.
TEST_F(CardKernels, TakeUploadsAndWorkFromSeveralThreads) {
  const auto work = [this](std::int64_t count) {
    Tensor total = zeros({}, DType::i64, card);
    for (int round = 1; round <= 4; ++round) total = total + sum(full({count}, round, DType::i64).to(card));
    EXPECT_EQ(total.item<std::int64_t>(), 10 * count);
  };
  const std::array<std::jthread, 3> threads{std::jthread{work, 100}, std::jthread{work, 50'000},
                                            std::jthread{work, 1'100'000}};
}

}  // namespace
}  // namespace renshu::testing
