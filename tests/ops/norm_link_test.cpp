#include <cmath>
#include <random>

#include <renshu/core/threads.hpp>
#include <renshu/nn/conv_norm.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/creation.hpp>

#include "ops/table_fixture.hpp"

// Chains in f32, whose ops do each other's work, against their layers one by one in f64, where none does.
namespace renshu::testing {
namespace {

struct UnitShape {
  std::int64_t out;
  Size2d kernel = 1;
  Conv2dOptions options{};
  Activation activation = Activation::none;
};

/// Lets its result be seen, and may change it first.
struct TappedConv : Conv2d {
  using Conv2d::Conv2d;
  Tensor forward(const Tensor& x) override {
    result = Conv2d::forward(x);
    if (doubles_in_place) result.detach() *= 2;
    return result;
  }

  bool doubles_in_place = false;
  Tensor result;
};

struct UnitChain : Layer {
  UnitChain(std::int64_t in, const std::vector<UnitShape>& shapes) {
    for (UnitShape shape : shapes) {
      const std::string number = std::to_string(convs.size());
      shape.options.bias = false;
      convs.push_back(
          &add<TappedConv>("conv" + number, std::exchange(in, shape.out), shape.out, shape.kernel, shape.options));
      norms.push_back(&add<BatchNorm>("norm" + number, shape.out));
      norms.back()->weight.detach().copy_from(rand({shape.out}) * 2 + 1);
      norms.back()->bias.detach().copy_from(rand({shape.out}) + 1);
      activations.push_back(shape.activation);
      units.emplace_back(*convs.back(), *norms.back(), shape.activation);
    }
  }

  Tensor forward(const Tensor& x) override {
    if (x.dtype() == DType::f32) return ConvNorm::chain(units, x);
    Tensor value = x;
    for (std::size_t i = 0; i < units.size(); ++i) {
      value = (*norms[i])((*convs[i])(value));
      if (activations[i] == Activation::relu6) value = relu6(value);
    }
    return value;
  }

  std::vector<TappedConv*> convs;
  std::vector<BatchNorm*> norms;
  std::vector<Activation> activations;
  std::vector<ConvNorm> units;
};

struct ChainCase {
  Shape images;
  std::vector<UnitShape> units;
  std::function<void(UnitChain&)> prepare = [](UnitChain& /*chain*/) {};
  std::function<void(UnitChain&, const Tensor& loss)> differentiate = [](UnitChain& /*chain*/, const Tensor& loss) {
    loss.backward();
  };

  /// The result, every gradient, and the running statistics.
  Tensors run(DType dtype) const {
    set_seed(11);
    const auto chain = make<UnitChain>(images[1], units);
    chain->to(dtype);
    prepare(*chain);
    const Tensor x = randn(images).to(dtype).requires_grad(true);
    const Tensor out = (*chain)(x);
    differentiate(*chain, sum(out * randn(out.shape()).to(dtype)));
    Tensors results{out.detach(), x.grad()};
    for (const Tensor& parameter : chain->parameters()) {
      if (parameter.requires_grad()) results.push_back(parameter.grad());
    }
    for (const NamedTensor& buffer : chain->named_buffers()) results.push_back(buffer.tensor);
    return results;
  }

  void check(const Tensors& expected) const {
    const Tensors actual = run(DType::f32);
    ASSERT_EQ(actual.size(), expected.size());
    // Gradients that cancel to nothing are still rounded like their terms, of which there is one for each pixel.
    const double least_size = std::sqrt(static_cast<double>(images.numel()) / static_cast<double>(images[1]));
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const double size = std::max(max(abs(expected[i])).item(), i < 2 ? 1 : least_size);
      EXPECT_TRUE(near(actual[i] / size, expected[i] / size, 2e-5)) << "result " << i;
    }
  }
  void check() const { check(run(DType::f64)); }
};

std::vector<UnitShape> inverted_residual(std::int64_t wide, std::int64_t out) {
  return {{.out = wide, .activation = Activation::relu6},
          {wide, 3, {.padding = 1, .groups = wide}, Activation::relu6},
          {.out = out}};
}

class NormLinks : public ::testing::Test {
 protected:
  void SetUp() override { set_thread_count(3); }
  void TearDown() override { set_thread_count(0); }
};

TEST_F(NormLinks, MatchTheLayersOnEveryInstructionSet) {
  for (const ChainCase& chain : {ChainCase{{2, 5, 29, 23}, inverted_residual(83, 21)},
                                 ChainCase{{1, 48, 13, 17}, inverted_residual(300, 120)}}) {
    const Tensors expected = chain.run(DType::f64);
    on_every_simd_target([&] { chain.check(expected); });
  }
}

// Without activations, since among so many values one would round to the other side of a bound.
TEST_F(NormLinks, MatchTheLayersOnImagesThatBypassTheCache) {
  const ChainCase chain{{2, 3, 131, 129},
                        {{.out = 32}, {32, 3, {.padding = 1, .groups = 32}}, {32, 3, {.stride = 2, .groups = 32}}}};
  const Tensors expected = chain.run(DType::f64);
  on_every_simd_target([&] { chain.check(expected); });
}

TEST_F(NormLinks, MatchTheLayersForRandomGeometry) {
  std::mt19937 engine{7};
  const auto upto = [&](std::int64_t most) { return static_cast<std::int64_t>(engine() % most) + 1; };
  for (int trial = 0; trial < 60; ++trial) {
    SCOPED_TRACE(trial);
    set_thread_count(trial % 3 + 1);
    std::vector<UnitShape> units = inverted_residual(upto(70), upto(40));
    if (trial % 4 == 0) units[0].kernel = 2;  // takes no part
    units[1].kernel = {upto(4) + 1, upto(4)};
    units[1].options.stride = {upto(3), upto(3)};
    units[1].options.dilation = {upto(4), upto(4)};
    units[1].options.padding = {upto(5) - 1, upto(5) - 1, upto(5) - 1, upto(5) - 1};
    const std::int64_t channels = upto(20) + 2;
    if (trial % 5 == 0) units.insert(units.begin(), {channels, 3, {.padding = 1, .groups = channels}});
    ChainCase{{upto(2) + 1, channels, 20 + upto(20), 16 + upto(20)}, units}.check();
  }
}

TEST_F(NormLinks, MatchTheLayersWhicheverIsFrozen) {
  for (std::size_t unit = 0; unit < 3; ++unit) {
    SCOPED_TRACE(unit);
    ChainCase chain{{2, 6, 9, 11}, inverted_residual(20, 7)};
    chain.prepare = [unit](UnitChain& layers) { layers.norms[unit]->freeze_statistics(true); };
    chain.check();
    chain.prepare = [unit](UnitChain& layers) { layers.convs[unit]->freeze(); };
    chain.check();
  }
}

TEST_F(NormLinks, AllowOtherUsesOfAConvolutionsResultAndASecondPass) {
  ChainCase chain{{2, 6, 9, 11}, inverted_residual(20, 7)};
  chain.differentiate = [](UnitChain& layers, const Tensor& loss) {
    const Tensor aside = sum(square(layers.convs[0]->result));
    (loss + aside).backward({.keep_graph = true});
    aside.backward({.keep_graph = true});
    loss.backward();
  };
  chain.check();
}

TEST_F(NormLinks, AreDroppedWhenTheResultIsOverwritten) {
  ChainCase chain{{2, 6, 9, 11}, inverted_residual(20, 7)};
  chain.prepare = [](UnitChain& layers) { layers.convs[0]->doubles_in_place = true; };
  chain.check();
}

TEST_F(NormLinks, GiveTheSameBitsWhicheverThreadTakesAPart) {
  const ChainCase chain{{4, 8, 65, 65}, inverted_residual(48, 16)};
  const Tensors first = chain.run(DType::f32);
  for (int repeat = 0; repeat < 5; ++repeat) {
    const Tensors again = chain.run(DType::f32);
    for (std::size_t i = 0; i < first.size(); ++i) EXPECT_TRUE(same_bits(again[i], first[i])) << "result " << i;
  }
}

TEST_F(NormLinks, KeepTheDigitsOfAVarianceFarFromZero) {
  Conv2d identity{3, 3, 1, {.groups = 3, .bias = false}};
  identity.weight.detach().fill(1);
  BatchNorm norm{3, {.momentum = 1}};
  const Tensor x = randn({8, 3, 80, 80}) + 1000;
  ConvNorm{identity, norm}(x);
  EXPECT_TRUE(near(norm.running_var, variance(x.to(DType::f64), {0, 2, 3}), 1e-6));
}

}  // namespace
}  // namespace renshu::testing
