#include <limits>
#include <random>

#include <gtest/gtest.h>

#include "modules/cuda/card_kernels.hpp"
#include "modules/cuda/plans/diagnosis.hpp"
#include "modules/cuda/plans/element_layout.hpp"
#include "modules/cuda/plans/fold_geometry.hpp"
#include "modules/cuda/plans/plan_cache.hpp"
#include "support/matchers.hpp"

// The op table runs these plans on the twin. Here is what it cannot reach or see.
namespace renshu::backend::cuda {
namespace {

using renshu::testing::contains;

TEST(Divider, AgreesWithDivisionAtEveryMagnitude) {
  constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();
  std::mt19937_64 draw{1};
  for (int bits = 0; bits < 63; ++bits) {
    const std::int64_t power = std::int64_t{1} << bits;
    for (const std::int64_t divisor :
         {power, power + 1, power + (power - 1), power + static_cast<std::int64_t>(draw() % power)}) {
      const std::int64_t multiple = largest / divisor * divisor;
      for (const std::int64_t n : {std::int64_t{0}, divisor - 1, divisor, multiple - 1, multiple, largest}) {
        const auto [quotient, remainder] = Divider{divisor}.divide(n);
        ASSERT_EQ(quotient, n / divisor) << n << " / " << divisor;
        ASSERT_EQ(remainder, n % divisor);
      }
    }
  }
}

TEST(ElementLayout, BundlesWhatIsDenseInAnyOrderOrBroadcast) {
  const View images{nullptr, DType::f32, {2, 8, 5, 3}, {120, 1, 24, 8}};
  const View bias{nullptr, DType::f32, images.shape, {0, 1, 0, 0}};
  const View number{nullptr, DType::f32, images.shape, {0, 0, 0, 0}};
  const ElementLayout dense = lay_out(std::array{&images, &images, &number}, true);
  EXPECT_TRUE(dense.bundled && dense.rank == 1 && dense.count == 60);
  const ElementLayout rows = lay_out(std::array{&images, &bias}, true);
  EXPECT_TRUE(rows.bundled && rows.rank == 2);
  EXPECT_EQ(rows.offsets<2>(7), (std::array<std::int64_t, 2>{28, 4}));
}

// The host would forgive what a card does not.
TEST(ElementLayout, NeverBundlesWhatIsMisaligned) {
  alignas(16) std::array<float, 2> memory{};
  const View aligned = dense_view(memory.data(), DType::f32, {3, 4});
  const View shifted = dense_view(memory.data() + 1, DType::f32, {3, 4});
  const View gapped{memory.data(), DType::f32, {3, 4}, {6, 1}};
  EXPECT_TRUE(lay_out(std::array{&aligned, &aligned}, true).bundled);
  EXPECT_FALSE(lay_out(std::array{&aligned, &shifted}, true).bundled);
  EXPECT_FALSE(lay_out(std::array{&gapped, &aligned}, true).bundled);
}

TEST(ElementLayout, ReachesBeyond32Bits) {
  const View rows = dense_view(nullptr, DType::u8, {100'000, 70'001});
  const View columns{nullptr, DType::u8, rows.shape, {1, 100'000}};
  const std::int64_t index = std::int64_t{99'998} * 70'001 + 70'000;
  EXPECT_EQ(lay_out(std::array{&rows, &columns}, false).offsets<2>(index),
            (std::array<std::int64_t, 2>{index, 7'000'099'998}));
}

TEST(FoldGeometry, ReadsEachElementOnce) {
  for (const detail::AxisSplit split :
       {detail::AxisSplit{1, 20'011, 1}, {700, 3, 1}, {2, 1031, 35}, {3, 0, 5}, {1, 9001, 3}}) {
    for (const bool is_last_pass : {false, true}) {
      const FoldGeometry geometry = fold_geometry(split, is_last_pass);
      std::vector<int> reads(split.outer * split.length * split.inner);
      for (std::int64_t thread = 0; thread < geometry.blocks * block_threads; ++thread) {
        const FoldShare share = geometry.share(thread / block_threads, static_cast<int>(thread % block_threads));
        for (std::int64_t row = share.first; share.exists && row < share.end; row += geometry.rows()) {
          ++reads.at((share.outer * split.length + row) * split.inner + share.column);
        }
      }
      EXPECT_EQ(std::ranges::count(reads, 1), std::ssize(reads));
    }
  }
}

TEST(FoldGeometry, FillsACardAndKeepsSumsShort) {
  EXPECT_GE(fold_geometry({1, 1 << 20, 64}, false).blocks, 1024);
  const FoldGeometry huge = fold_geometry({1, std::int64_t{1} << 34, 1}, false);
  EXPECT_LE(huge.piece_length / huge.rows(), 512);
}

TEST(PlanCache, KeepsWhatIsInUseAndStaysBounded) {
  PlanCache<int, int> cache{8};
  std::vector<std::weak_ptr<const int>> made;
  const auto find = [&](int key) {
    return *cache.find(key, [&] {
      auto plan = std::make_shared<const int>(key);
      made.push_back(plan);
      return plan;
    });
  };
  for (int key = 1; key <= 100; ++key) EXPECT_EQ(find(0) + find(key), key);
  EXPECT_EQ(made.size(), 101);
  EXPECT_LE(std::ranges::count_if(made, [](const auto& plan) { return !plan.expired(); }), 8);
}

TEST(Diagnosis, GivesTheExactReason) {
  EXPECT_TRUE(contains(driver_problem({}, 0, 13000), {"no NVIDIA driver"}));
  EXPECT_TRUE(contains(driver_problem({}, 12040, 13000), {"too old", "12.4", "13.0"}));
  EXPECT_TRUE(contains(driver_problem("-1", 13000, 13000), {"'-1'", "hides"}));
  EXPECT_EQ(driver_problem("0,1", 12000, 12080), "");
  EXPECT_TRUE(contains(absence_problem("7"), {"'7'", "no such card"}));
  EXPECT_TRUE(contains(absence_problem({}), {"finds no card"}));
  EXPECT_TRUE(contains(age_problem(6, 1, 75), {"too old", "6.1", "7.5"}));
  EXPECT_EQ(age_problem(7, 5, 75) + age_problem(12, 0, 75), "");
}

}  // namespace
}  // namespace renshu::backend::cuda
