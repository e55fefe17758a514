#include <cmath>
#include <thread>

#include <renshu/core/threads.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/convolution.hpp>
#include <renshu/ops/matmul.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/tensor/op.hpp>
#include <renshu/tensor/precision.hpp>

#include "backend/cpu/dnnl/bf16.hpp"
#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

// Factors that were not rounded are off by 1e-3 or more.
constexpr double f32_sums = 3e-5;

struct Route {
  const char* name;
  Precision precision;
  bool is_native;
};

class MixedPrecision : public ::testing::TestWithParam<Route> {
 protected:
  void SetUp() override {
    set_thread_count(2);
    backend::cpu::hide_bf16_hardware(!GetParam().is_native);
    if (GetParam().is_native && !has_hardware_for(Precision::bf16, Device::cpu())) {
      GTEST_SKIP() << "this CPU has no bf16 instructions";
    }
    ASSERT_EQ(has_hardware_for(GetParam().precision, Device::cpu()), GetParam().is_native);
  }
  void TearDown() override {
    backend::cpu::hide_bf16_hardware(false);
    set_thread_count(0);
  }

  static std::vector<double> rounded(const Tensor& x) {
    return x.detach().to(GetParam().precision == Precision::bf16 ? DType::bf16 : DType::f16).to_vector<double>();
  }
  static Tensor like(const Tensor& model, const std::vector<double>& values) {
    return tensor(values, model.shape()).to(DType::f32);
  }
  /// The backward pass is left outside the scope.
  template <class Forward>
  static Tensor mixed(const Forward& forward) {
    const PrecisionScope scope{GetParam().precision};
    return forward();
  }

  static Tensor plain_product(const Tensor& a, const Tensor& b) {
    const std::vector<double> left = rounded(a);
    const std::vector<double> right = rounded(b);
    const std::int64_t rows = a.size(0);
    const std::int64_t depth = a.size(1);
    const std::int64_t columns = b.size(1);
    std::vector<double> sums(static_cast<std::size_t>(rows * columns));
    for (std::int64_t i = 0; i < rows * columns; ++i) {
      for (std::int64_t k = 0; k < depth; ++k)
        sums[i] += left[i / columns * depth + k] * right[k * columns + i % columns];
    }
    return tensor(sums, Shape{rows, columns}).to(DType::f32);
  }

  struct Convolved {
    Tensor output;
    Tensor input_grad;
    Tensor weight_grad;
  };

  static Convolved plain_convolution(const Tensor& x, const Tensor& weight, const Tensor& grad,
                                     const Conv2dOpOptions& options) {
    const std::vector<double> in = rounded(x);
    const std::vector<double> filters = rounded(weight);
    const std::vector<double> slopes = rounded(grad);
    std::vector<double> out(slopes.size());
    std::vector<double> in_grad(in.size());
    std::vector<double> filter_grad(filters.size());
    const std::int64_t height = x.size(2);
    const std::int64_t width = x.size(3);
    const std::int64_t rows = weight.size(2);
    const std::int64_t columns = weight.size(3);
    const std::int64_t taps = weight.size(1) * rows * columns;
    for (std::int64_t o = 0; o < std::ssize(out); ++o) {
      const std::int64_t plane = o / (grad.size(2) * grad.size(3));
      const std::int64_t filter = plane % grad.size(1);
      const std::int64_t first_plane =
          plane / grad.size(1) * x.size(1) + filter / (grad.size(1) / options.groups) * weight.size(1);
      const std::int64_t top = o / grad.size(3) % grad.size(2) * options.stride.height - options.padding.before.height;
      const std::int64_t left = o % grad.size(3) * options.stride.width - options.padding.before.width;
      for (std::int64_t tap = 0; tap < taps; ++tap) {
        const std::int64_t row = top + tap / columns % rows * options.dilation.height;
        const std::int64_t column = left + tap % columns * options.dilation.width;
        if (row < 0 || row >= height || column < 0 || column >= width) continue;
        const std::int64_t i = ((first_plane + tap / (rows * columns)) * height + row) * width + column;
        out[o] += in[i] * filters[filter * taps + tap];
        in_grad[i] += slopes[o] * filters[filter * taps + tap];
        filter_grad[filter * taps + tap] += slopes[o] * in[i];
      }
    }
    return {like(grad, out), like(x, in_grad), like(weight, filter_grad)};
  }
};

TEST_P(MixedPrecision, ProductsAndTheirGradientsRoundTheirFactors) {
  // Lone rows and columns, each side beyond one block, and enough work for two threads.
  const std::vector<Shape> sizes{{1, 1, 1},   {1, 7, 5},   {5, 1, 7},     {7, 5, 1},   {530, 3, 5},
                                 {3, 530, 5}, {3, 5, 530}, {515, 2, 515}, {70, 65, 67}};
  for (const Shape& size : sizes) {
    for (const bool transposed : {false, true}) {
      SCOPED_TRACE(::testing::Message() << size << (transposed ? ", transposed" : ""));
      const auto matrix = [&](std::int64_t rows, std::int64_t columns) {
        return transposed ? randn({columns, rows}).transpose().detach() : randn({rows, columns});
      };
      const Tensor a = matrix(size[0], size[1]).requires_grad(true);
      const Tensor b = matrix(size[1], size[2]).requires_grad(true);
      const Tensor grad = matrix(size[0], size[2]);
      const Tensor y = mixed([&] { return matmul(a, b); });
      y.backward({.grad = grad});
      EXPECT_TRUE(near(y, plain_product(a, b), f32_sums));
      EXPECT_TRUE(near(a.grad(), plain_product(grad, b.transpose()), f32_sums));
      EXPECT_TRUE(near(b.grad(), plain_product(a.transpose(), grad), f32_sums));
    }
  }
}

TEST_P(MixedPrecision, BiasesAndEarlierGradientsAreAddedInF32) {
  const Tensor x = randn({6, 9});
  const Tensor weight = randn({4, 9}).requires_grad(true);
  const Tensor bias = randn({4}) * 100;
  const Tensor grad = randn({6, 4});
  for (const int passes : {1, 2}) {
    const Tensor y = mixed([&] { return linear(x, weight, bias); });
    y.backward({.grad = grad});
    EXPECT_TRUE(near(y, plain_product(x, weight.transpose()) + bias, 1e-6));
    EXPECT_TRUE(near(weight.grad(), plain_product(grad.transpose(), x) * passes, f32_sums));
  }
}

TEST_P(MixedPrecision, EachMatrixOfABatchIsRounded) {
  const Tensor a = randn({3, 4, 9});
  const Tensor b = randn({3, 9, 5});
  const Tensor y = mixed([&] { return matmul(a, b); });
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(near(y[i], plain_product(a[i], b[i]), f32_sums));
}

TEST_P(MixedPrecision, ConvolutionsAndTheirGradientsRoundTheirFactors) {
  struct Case {
    Shape x;
    Shape weight;
    Conv2dOpOptions options;
  };
  // oneDNN convolves the first five itself. The others are unfolded, the first of them for want of a second image.
  const std::vector<Case> cases{{{4, 16, 6, 5}, {18, 16, 3, 3}, {.padding = 1}},
                                {{2, 17, 8, 9}, {5, 17, 3, 3}, {.stride = 2, .padding = 1}},
                                {{2, 16, 8, 8}, {4, 16, 3, 3}, {.stride = 2}},
                                {{2, 19, 6, 8}, {3, 19, 3, 2}, {.stride = {2, 1}, .padding = {0, 0, 1, 1}}},
                                {{2, 3, 12, 11}, {8, 3, 7, 7}, {.stride = 2, .padding = 3}},
                                {{1, 32, 6, 6}, {32, 32, 3, 3}, {.padding = 1}},
                                {{2, 5, 4, 4}, {7, 5, 1, 1}, {}},
                                {{2, 5, 5, 5}, {7, 5, 1, 1}, {.stride = 2}},
                                {{2, 6, 7, 7}, {4, 3, 3, 3}, {.padding = 2, .dilation = 2, .groups = 2}}};
  for (const Case& one : cases) {
    SCOPED_TRACE(::testing::Message() << one.x << " by " << one.weight);
    const Tensor x = randn(one.x).requires_grad(true);
    const Tensor weight = randn(one.weight).requires_grad(true);
    const Tensor y = mixed([&] { return conv2d(x, weight, {}, one.options); });
    const Tensor grad = randn(y.shape());
    y.backward({.grad = grad});
    const Convolved expected = plain_convolution(x, weight, grad, one.options);
    EXPECT_TRUE(near(y, expected.output, f32_sums));
    EXPECT_TRUE(near(x.grad(), expected.input_grad, f32_sums));
    EXPECT_TRUE(near(weight.grad(), expected.weight_grad, f32_sums));

    const Tensor bias = randn({one.weight[0]});
    EXPECT_TRUE(near(mixed([&] { return activated_conv2d(x, weight, bias, one.options, Activation::relu, grad); }),
                     relu(expected.output + bias.reshape({-1, 1, 1}) + grad), f32_sums));
  }
}

TEST_P(MixedPrecision, ATransposedConvolutionRoundsItsFactors) {
  const Tensor x = randn({2, 5, 3, 3}).requires_grad(true);
  const Tensor weight = randn({5, 16, 3, 3}).requires_grad(true);
  const Tensor y = mixed([&] { return conv_transpose2d(x, weight, {}, {.stride = 2}); });
  const Tensor grad = randn(y.shape());
  y.backward({.grad = grad});
  const Convolved reverse = plain_convolution(grad, weight, x, {.stride = 2});
  EXPECT_TRUE(near(y, reverse.input_grad, f32_sums));
  EXPECT_TRUE(near(x.grad(), reverse.output, f32_sums));
  EXPECT_TRUE(near(weight.grad(), reverse.weight_grad, f32_sums));
}

TEST_P(MixedPrecision, AFusedNormComesBeforeTheRounding) {
  const Tensor x = randn({2, 6, 4, 4});
  const BatchNormTensors norm{randn({6}), randn({6}), randn({6}), rand({6}) + 1};
  for (const std::int64_t side : {1, 3}) {
    const Tensor weight = randn({5, 6, side, side}).requires_grad(true);
    const Tensor y = mixed([&] { return normalized_conv2d(x, norm, {}, weight); });
    const Tensor grad = randn(y.shape());
    y.backward({.grad = grad});
    const Convolved expected = plain_convolution(batch_norm(x, norm), weight, grad, {});
    EXPECT_TRUE(near(y, expected.output, f32_sums));
    EXPECT_TRUE(near(weight.grad(), expected.weight_grad, f32_sums));
  }
}

TEST_P(MixedPrecision, RoundsToEvenAndHasTheRangeOfItsType) {
  // Repeated, so that the vector loops meet each value and not only their tails.
  const auto through = [](float value) {
    return mixed([&] { return matmul(full({1, 64}, value), ones({64, 1})); }).item() / 64;
  };
  const bool is_half = GetParam().precision == Precision::fp16;
  const float step = is_half ? 0x1p-10F : 0x1p-7F;
  EXPECT_EQ(through(1 + step / 2), 1);
  EXPECT_EQ(through(1 + 3 * step / 2), 1 + 2 * step);
  EXPECT_EQ(through(65519), is_half ? 65504 : 65536);
  EXPECT_EQ(through(-65520), is_half ? -INFINITY : -65536);
  EXPECT_EQ(through(0x1.8p-24F), is_half ? 0x1p-23 : 0x1.8p-24);
  EXPECT_EQ(through(0x1p-26F), is_half ? 0 : 0x1p-26);
  EXPECT_TRUE(std::isnan(through(NAN)));
}

TEST_P(MixedPrecision, LeavesF64AndDepthwiseConvolutionsAlone) {
  const Tensor wide = randn({5, 5}).to(DType::f64);
  EXPECT_TRUE(same_bits(mixed([&] { return matmul(wide, wide); }), matmul(wide, wide)));
  const Tensor x = randn({2, 4, 5, 5});
  const Tensor weight = randn({4, 1, 3, 3});
  EXPECT_TRUE(
      same_bits(mixed([&] { return conv2d(x, weight, {}, {.groups = 4}); }), conv2d(x, weight, {}, {.groups = 4})));
}

INSTANTIATE_TEST_SUITE_P(Routes, MixedPrecision,
                         ::testing::Values(Route{"Bf16Hardware", Precision::bf16, true},
                                           Route{"Bf16Imitated", Precision::bf16, false},
                                           Route{"Fp16Imitated", Precision::fp16, false}),
                         [](const auto& route) { return std::string{route.param.name}; });

TEST(PrecisionScope, NestsAndBelongsToOneThread) {
  const Tensor a = randn({5, 5});
  const Tensor exact = matmul(a, a);
  const PrecisionScope outer{Precision::bf16};
  {
    const PrecisionScope inner{Precision::f32};
    EXPECT_TRUE(same_bits(matmul(a, a), exact));
  }
  EXPECT_FALSE(near(matmul(a, a), exact, 1e-4));
  std::thread{[] { EXPECT_EQ(current_precision(), Precision::f32); }}.join();
}

TEST(PrecisionScope, TheGradientOfAnyOpHasThePrecisionOfItsForwardPass) {
  std::vector<Precision> seen;
  const auto noting = [&](const Tensor& x, Precision precision) {
    const PrecisionScope scope{precision};
    return Op{"noting", {x}}.finish(x, [&](Backward& back) {
      seen.push_back(current_precision());
      back.set(0, back.grad());
    });
  };
  const Tensor y = noting(noting(ones({}).requires_grad(true), Precision::fp16), Precision::f32);
  const PrecisionScope other{Precision::bf16};
  y.backward();
  EXPECT_THAT(seen, ::testing::ElementsAre(Precision::f32, Precision::fp16));
  EXPECT_EQ(current_precision(), Precision::bf16);
}

TEST(PrecisionNames, AreReadBack) {
  for (const char* name : {"f32", "bf16", "fp16"}) EXPECT_EQ(to_string(parse_precision(name)), name);
  EXPECT_TRUE(throws<ArgumentError>([] { parse_precision("half"); }, {"'half'", "f32, bf16 or fp16"}));
}

}  // namespace
}  // namespace renshu::testing
