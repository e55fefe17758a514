#include <atomic>
#include <limits>
#include <thread>

#include <omp.h>

#include <renshu/core/threads.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/dropout.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/ops/loss.hpp>
#include <renshu/ops/matmul.hpp>
#include <renshu/ops/normalization.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/softmax.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/creation.hpp>

#include "backend/cpu/parallel.hpp"
#include "backend/cpu/workers.hpp"
#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

class Threads : public ::testing::Test {
 protected:
  void SetUp() override { set_thread_count(3); }
  void TearDown() override { set_thread_count(0); }
};

TEST_F(Threads, TakeEachItemOnceInBalancedParts) {
  using backend::cpu::Range;
  for (const std::int64_t items : {1, 2, 7, 23, 100, 1001}) {
    const backend::cpu::BalancedWorkers<float> workers{items, backend::cpu::elements_per_thread};
    std::vector<Range> parts(static_cast<std::size_t>(workers.parts()));
    workers.run([&](std::int64_t /*worker*/, std::int64_t part, Range range) { parts[part] = range; });
    std::int64_t end = 0;
    for (const Range& part : parts) {
      EXPECT_EQ(part.begin, std::exchange(end, part.end));
      EXPECT_GT(part.size(), 0);
    }
    EXPECT_EQ(end, items);
    if (items >= 100) {
      EXPECT_LT(parts.back().size() * 4, parts.front().size());
    }
  }
}

TEST_F(Threads, ShareOutEachItemOnce) {
  std::vector<std::atomic<int>> visits(100);
  std::atomic<int> ranges = 0;
  backend::cpu::parallel_for({.count = 100, .item_size = 1 << 20}, [&](std::int64_t begin, std::int64_t end) {
    ++ranges;
    for (std::int64_t item = begin; item < end; ++item) ++visits[item];
  });
  EXPECT_EQ(ranges, 3);
  for (const std::atomic<int>& count : visits) EXPECT_EQ(count, 1);
}

std::vector<Tensor> results_without_products() {
  set_seed(0);
  const Tensor x = randn({1201, 131}).requires_grad(true);
  const Tensor weight = rand({131}).requires_grad(true);
  const Tensor labels = randint(0, 131, {1201});
  const Tensor hidden = dropout(gelu(layer_norm(x, weight)), 0.1, true) + index_select(x, 0, labels);
  const Tensor loss = cross_entropy(hidden, labels) + norm(softmax(hidden, 0));
  loss.backward();
  return {x, hidden, loss, sum(x), sum(x, 0), sum(x, 1), cumsum(x, 1), x.grad(), weight.grad()};
}

TEST_F(Threads, DoNotChangeTheBitsOfOpsOtherThanMatrixProducts) {
  set_thread_count(1);
  const std::vector<Tensor> expected = results_without_products();
  for (const int threads : {2, 3, 7}) {
    set_thread_count(threads);
    const std::vector<Tensor> actual = results_without_products();
    for (std::size_t i = 0; i < actual.size(); ++i) EXPECT_TRUE(same_bits(actual[i], expected[i])) << threads;
  }
}

// Small integers multiply exactly, in any order of additions.
TEST_F(Threads, TileMatrixProductsWithoutGapOrOverlap) {
  for (const Shape& sizes :
       {Shape{1, 101, 67, 203}, {1, 1, 515, 1031}, {1, 1031, 515, 1}, {2, 75, 130, 99}, {9, 33, 65, 17}}) {
    const Tensor a = randint(-4, 5, {sizes[0], sizes[1], sizes[2]});
    const Tensor b = randint(-4, 5, {sizes[0], sizes[2], sizes[3]});
    const Tensor bias = randint(-4, 5, {sizes[3]});
    const Tensor expected = matmul(a, b);
    const auto layouts = [](const Tensor& x) {
      return std::array{x.to(DType::f32), x.transpose().clone().transpose().to(DType::f32)};
    };
    for (const int threads : {1, 2, 3, 4, 7}) {
      SCOPED_TRACE(to_string(sizes) + " on " + std::to_string(threads) + " threads");
      set_thread_count(threads);
      for (const Tensor& left : layouts(a)) {
        for (const Tensor& right : layouts(b)) {
          EXPECT_TRUE(near(matmul(left, right), expected, 0));
          EXPECT_TRUE(near(linear(left[0], right[0].transpose(), bias.to(DType::f32)), expected[0] + bias, 0));
        }
      }
    }
  }
}

TEST_F(Threads, FlushSubnormalsInF32ArithmeticAlone) {
  constexpr float tiny = std::numeric_limits<float>::denorm_min();
  const Tensor x = full({100000}, tiny);
  EXPECT_TRUE(same_bits(x * 2, zeros({100000})));
  EXPECT_EQ(x.slice(0, 0, Tensor::end, 2).clone()[0].item<float>(), tiny);
  EXPECT_GT((tensor(1e-310, DType::f64) * 2).item(), 1e-310);
}

TEST_F(Threads, LeaveTheHostsFloatModeAsItWas) {
  const Tensor x = ones({300, 300});
  matmul(x * 2, x);
  std::atomic<int> flushing = 0;
#pragma omp parallel num_threads(3)
  {
    const volatile float tiny = std::numeric_limits<float>::denorm_min();
    if (tiny * 2 == 0) ++flushing;
  }
  EXPECT_EQ(flushing, 0);
}

TEST_F(Threads, LeaveTheHostsOpenMpSettingsAsTheyWere) {
  const int usual = omp_get_max_threads();
  omp_set_num_threads(5);
  for (const std::int64_t size : {4, 300}) {
    matmul(ones({size, size}), ones({size, size}));
    EXPECT_EQ(omp_get_max_threads(), 5);
  }
  omp_set_num_threads(usual);
}

TEST_F(Threads, OfTheHostMayRunOpsOnOneTensorAtOnce) {
  const Tensor x = ones({300, 300});
  const auto compute = [&] { EXPECT_EQ(mean(matmul(x, x + 1)).item(), 600); };
  {
    const std::jthread first{compute};
    const std::jthread second{compute};
  }
#ifndef __SANITIZE_THREAD__  // which cannot see how the host's team starts and ends
#pragma omp parallel num_threads(2)
  compute();
#endif
}

}  // namespace
}  // namespace renshu::testing
