#include "ops/packed_weights.hpp"

#include <cmath>
#include <random>
#include <thread>

#include <gmock/gmock.h>

#include <renshu/backend/memory.hpp>
#include <renshu/core/threads.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/convolution.hpp>
#include <renshu/ops/matmul.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/tensor/creation.hpp>

#include "ops/table_fixture.hpp"

// Ops on weights that are kept packed, against the same ops on plain ones.
namespace renshu::testing {
namespace {

/// Another handle to the same elements, which alone is marked.
Tensor kept(const Tensor& weight) {
  Tensor handle = weight.detach();
  detail::keep_packed(handle);
  return handle;
}

std::int64_t bytes_of_weights() { return memory_stats().used.weights; }

class PackedWeights : public ::testing::Test {
 protected:
  void SetUp() override {
    set_seed(5);
    set_thread_count(3);
  }
  void TearDown() override { set_thread_count(0); }

  std::int64_t draw(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(engine() % (high - low + 1));
  }

  /// Checks one convolution, with a random epilogue, against f64. Returns the size of the largest form that it kept, in
  /// weights.
  double check(const Shape& images, std::int64_t filters, Size2d window, const Conv2dOpOptions& options) {
    const Shape shape{filters, images[1] / options.groups, window.height, window.width};
    SCOPED_TRACE(::testing::Message() << images << " by " << shape << " in " << options.groups << " groups");
    const Tensor x = randn(images);
    const Tensor weight = randn(shape) * (2 / std::sqrt(shape.numel() / filters));
    const Tensor bias = draw(0, 3) > 0 ? randn({filters}) : Tensor{};
    const Tensor residual = draw(0, 1) > 0 ? randn(conv2d(x, weight, {}, options).shape()) : Tensor{};
    const auto activation = static_cast<Activation>(draw(0, 2));
    const auto wide = [](const Tensor& tensor) { return tensor.defined() ? tensor.to(DType::f64) : tensor; };
    const Tensor expected = activated_conv2d(wide(x), wide(weight), wide(bias), options, activation, wide(residual));
    const Tensor marked = kept(weight);
    std::int64_t form_bytes = 0;
    on_every_simd_target([&] {
      const std::int64_t before = bytes_of_weights();
      EXPECT_TRUE(near(activated_conv2d(x, marked, bias, options, activation, residual), expected, 5e-5));
      form_bytes = std::max(form_bytes, bytes_of_weights() - before);
    });
    EXPECT_GT(form_bytes, 0);
    return static_cast<double>(form_bytes) / static_cast<double>(sizeof(float) * weight.numel());
  }

  std::mt19937_64 engine{5};
};

TEST_F(PackedWeights, ServeEveryWindowAndGrouping) {
  for (int round = 0; round < 120; ++round) {
    const bool is_depthwise = round % 4 == 0;
    const std::int64_t groups = is_depthwise ? draw(1, 40) : std::max<std::int64_t>(draw(-2, 3), 1);
    const Size2d window{draw(1, 4), draw(1, 5)};
    const Conv2dOpOptions options{
        .stride = {draw(1, 3), draw(1, 2)},
        .padding = round % 5 == 0 ? Padding::same() : Padding{draw(0, 4), draw(0, 6), draw(0, 4), draw(0, 6)},
        .dilation = {draw(1, 2), round % 3 == 0 ? draw(2, 3) : 1},
        .groups = groups};
    check({draw(1, 2), groups * (is_depthwise ? 1 : draw(1, 40)), draw(7, 10), draw(13, 17)},
          groups * (is_depthwise ? 1 : draw(1, 70)), window, options);
  }
}

TEST_F(PackedWeights, ServeManyBlocksOfPixelsAndOfDepth) {
  check({2, 3, 61, 50}, 35, 7, {.stride = 2, .padding = 3});
  check({1, 3, 2, 1}, 5, 7, {.padding = 3});
  check({3, 20, 19, 23}, 150, 1, {});
  check({1, 200, 5, 5}, 135, 3, {.stride = 2, .padding = 1});
  check({1, 1100, 3, 3}, 70, 2, {.padding = 1});
}

TEST_F(PackedWeights, TakeWinogradsFormWhereImagesAreLargeEnough) {
  EXPECT_GE(check({2, 17, 27, 30}, 19, 3, {.padding = 1}), 4);
  EXPECT_GE(check({1, 40, 14, 14}, 200, 3, {.padding = 1}), 4);
  EXPECT_GE(check({2, 16, 21, 26}, 64, 3, {.padding = {0, 5, 1, 2}, .dilation = {2, 3}}), 4);
  EXPECT_GE(check({1, 520, 14, 14}, 16, 3, {}), 4);
  EXPECT_LT(check({1, 32, 7, 7}, 32, 3, {.padding = 1}), 2);
}

TEST_F(PackedWeights, ServeLinearLayersInEveryLayout) {
  for (const Layout layout : all_layouts) {
    for (const std::int64_t rows : {0, 1, 2, 3, 4, 5, 7, 50}) {
      const Tensor x = laid_out(randn({rows, 1, draw(1, 600)}), layout);
      const Tensor weight = laid_out(randn({draw(1, 140), x.size(2)}) / 16, layout);
      const Tensor bias = laid_out(randn({weight.size(0)}), layout);
      on_every_simd_target([&] { EXPECT_TRUE(near(linear(x, kept(weight), bias), linear(x, weight, bias), 2e-5)); });
    }
  }
  EXPECT_TRUE(near(linear(ones({2, 0}), kept(ones({3, 0})), ones({3})), ones({2, 3})));
}

TEST_F(PackedWeights, ServeEveryDTypeAndTheMetaDevice) {
  for (const DType dtype : {DType::f16, DType::bf16, DType::f64}) {
    const Tensor x = randn({2, 5, 6, 7}).to(dtype);
    const Tensor weight = randn({4, 5, 3, 3}).to(dtype);
    const Tensor bias = randn({4}).to(dtype);
    const Tensor actual = conv2d(x, kept(weight), bias);
    EXPECT_EQ(actual.dtype(), dtype);
    EXPECT_TRUE(near(actual, conv2d(x, weight, bias), tolerance(dtype)));
  }
  const DefaultDevice shapes_alone{Device::meta()};
  EXPECT_EQ(linear(ones({2, 3}), kept(ones({4, 3}))).shape(), Shape({2, 4}));
}

TEST_F(PackedWeights, LetNanThroughTheActivation) {
  const Tensor x = tensor({NAN, 1.0F, -INFINITY, INFINITY}).reshape({1, 1, 1, 4});
  for (const std::int64_t filters : {1, 2}) {
    const Tensor expected = tensor({NAN, 1.0F, 0.0F, 6.0F}).expand({1, filters, 1, 4});
    on_every_simd_target([&] {
      EXPECT_TRUE(near(activated_conv2d(x, kept(ones({filters, 1, 1, 1})), {}, {}, Activation::relu6), expected));
    });
  }
}

TEST_F(PackedWeights, AreMadeOnceCountedAndDroppedWhenWritten) {
  const std::int64_t before = bytes_of_weights();
  const Tensor x = ones({1, 64});
  Tensor weight = kept(ones({64, 64}));
  const auto holds = [&](double value, std::int64_t forms) {
    EXPECT_TRUE(near(linear(x, weight), full({1, 64}, 64 * value)));
    // Under AddressSanitizer a block has a guard of 256 bytes.
    EXPECT_THAT(bytes_of_weights() - before, ::testing::AnyOf(forms * 64 * 64 * 4, forms * (64 * 64 * 4 + 256)));
  };
  holds(1, 1);
  holds(1, 1);
  weight.transpose().fill(2);
  holds(2, 1);
  weight = weight.detach();
  holds(2, 0);
}

TEST_F(PackedWeights, StepAsideForGradients) {
  const Tensor x = ones({2, 3}).requires_grad(true);
  const Tensor weight = kept(ones({4, 3})).requires_grad(true);
  sum(linear(x, weight)).backward();
  EXPECT_TRUE(near(x.grad(), full({2, 3}, 4.0)));
  EXPECT_TRUE(near(weight.grad(), full({4, 3}, 2.0)));
}

TEST_F(PackedWeights, AreSharedByThreadsFromTheirFirstUse) {
  set_thread_count(1);
  const Tensor weight = randn({16, 16, 3, 3}) / 12;
  const Tensor marked = kept(weight);
  // The two sizes want different forms.
  const Tensors images{randn({1, 16, 5, 5}), randn({1, 16, 18, 18})};
  Tensors results(6);
  {
    std::vector<std::jthread> threads(results.size());
    for (std::size_t i = 0; i < results.size(); ++i)
      threads[i] = std::jthread{[&, i] { results[i] = conv2d(images[i % 2], marked); }};
  }
  for (std::size_t i = 0; i < results.size(); ++i) EXPECT_TRUE(near(results[i], conv2d(images[i % 2], weight), 2e-5));
}

}  // namespace
}  // namespace renshu::testing
