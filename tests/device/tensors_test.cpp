#include <renshu/backend/hardware.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/ops/loss.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/tensor/creation.hpp>

#include "device/on_card.hpp"
#include "support/memory.hpp"
#include "tensor/launch.hpp"

namespace renshu::testing {
namespace {

Tensor to_host(const Tensor& tensor) { return tensor.to(Device::cpu()); }

TEST_F(OnTestCard, WorkWaitsForTheHostToWait) {
  const std::int64_t waits = controls->waits;
  const Tensor sum = tensor({1.0, 2.0}).to(card) + 1;
  EXPECT_GE(controls->queued, 2);
  EXPECT_EQ(controls->waits, waits);
  EXPECT_EQ(sum.to_vector(), (std::vector{2.0F, 3.0F}));
  EXPECT_EQ(controls->queued, 0);
}

TEST_F(OnTestCard, TheHostAndTheCardCannotTouchEachOthersMemory) {
  const Tensor there = ones({2}, DType::f32, card);
  const Tensor here = ones({2});
  EXPECT_TRUE(throws<ArgumentError>([&] { there.values<float>(); }, {"cuda:0", "to(Device::cpu())"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { return there + here; }, {"different devices"}));
  EXPECT_TRUE(throws<Error>([&] { detail::launch(&backend::Backend::copy, there, here); }, {"not in its memory"}));
  GTEST_FLAG_SET(death_test_style, "fast");
  EXPECT_DEATH(*detail::view_of(there).as<volatile float>() = 2, "");
}

TEST_F(OnCard, CopiesKeepValuesAndLayoutsInEveryDType) {
  for (const DType dtype : {DType::f32, DType::f64, DType::f16, DType::bf16, DType::i64, DType::u8, DType::boolean}) {
    const Tensor whole = arange(60).reshape({3, 4, 5}).to(dtype);
    const Tensor there = whole.to(card).clone();
    using View = Tensor (*)(const Tensor&);
    for (const View view : std::initializer_list<View>{
             [](const Tensor& x) { return x; }, [](const Tensor& x) { return x.permute({2, 0, 1}); },
             [](const Tensor& x) { return x.slice(1, 1, 4, 2); }, [](const Tensor& x) { return x[1][2][3]; },
             [](const Tensor& x) { return x[2].expand({2, 4, 5}); },
             [](const Tensor& x) { return x.slice(0, 0, 0); }}) {
      EXPECT_TRUE(same_bits(to_host(view(whole).to(card).clone()), view(whole)));
      EXPECT_TRUE(same_bits(to_host(view(there)), view(whole)));
      EXPECT_TRUE(same_bits(to_host(view(whole.to(card))), view(whole)));
      EXPECT_EQ(view(there).to_vector<double>(), view(whole).to_vector<double>());
      EXPECT_EQ(view(whole).to(card).strides(), view(whole).to(Device::meta()).strides());
    }
  }
}

TEST_F(OnCard, CopyFromBroadcastsAndConvertsBetweenAnyDevices) {
  const Tensor table = zeros({2, 3}, DType::f64, card);
  table.slice(1, 0, 3, 2).copy_from(tensor({7, 8}));
  Tensor expected = tensor({{7.0, 0.0, 8.0}, {7.0, 0.0, 8.0}});
  EXPECT_TRUE(same_bits(empty({2, 3}).copy_from(table), expected));
  for (const Device other : available_devices()) EXPECT_TRUE(near(table.to(other), expected, 0));
  EXPECT_EQ(to_string(table[0]), "[7, 0, 8] (f64 [3] on " + to_string(card) + ")");
  EXPECT_EQ(table.to(Device::meta()).shape(), table.shape());
  EXPECT_TRUE(throws<ArgumentError>([&] { table.to(Device::meta()).to(card); }, {"meta device"}));

  expected.requires_grad(true);
  sum(expected.to(card) * 2).backward();
  EXPECT_TRUE(same_bits(expected.grad(), full({2, 3}, 2)));
}

TEST_F(OnCard, ACopyIsUntouchedByLaterWritesOnEitherSide) {
  for (const DType dtype : {DType::f32, DType::i64}) {
    Tensor here = full({3}, 1, dtype);
    const Tensor there = here.to(card);
    here.fill(2);
    to_host(there).fill(3);
    EXPECT_TRUE(near(there, ones({3}), 0));
    there[1] += 4;
    EXPECT_TRUE(near(there, tensor({1, 5, 1}), 0));
  }
}

TEST_F(OnCard, IndicesFromTheHostAreRefusedAtOnce) {
  const Tensor table = ones({3, 2}, DType::f32, card);
  EXPECT_TRUE(throws<IndexError>([&] { embedding(tensor({0, 3}).to(card), table); },
                                 {"embedding: id 3 at position [1] is out of range"}));
}

TEST_F(OnCard, IndicesFromTheCardDoNoHarmAndAreRefusedAtTheNextRead) {
  const Tensor table = ones({3, 2}, DType::f32, card);
  const Tensor rows = embedding(tensor({{0, 2}, {-1, 1}}).to(card) * 1'000'000'000, table);
  EXPECT_TRUE(throws<IndexError>([&] { to_host(rows); }, {"embedding: id 2000000000 at position [0, 1] is out of"}));
  EXPECT_EQ(sum(rows).item(), 8);

  const Tensor labels = tensor({1, 255, 1}).to(DType::u8).to(card);
  cross_entropy(table, labels.clone(), {.ignore_label = 255});
  synchronize(card);
  cross_entropy(table, labels.clone());
  EXPECT_TRUE(throws<IndexError>([&] { synchronize(card); }, {"cross_entropy: label 255 at position [1]"}));

  binary_cross_entropy(table * 2, table);
  EXPECT_TRUE(throws<ArgumentError>([&] { synchronize(card); }, {"probabilities must be from 0 to 1", "2 to 2"}));
}

TEST_F(OnCard, MemoryGrowsOnDemandUnderALimit) {
  release_cached_memory(card);
  const std::int64_t before = memory_stats(card).reserved_bytes;
  set_memory_limit(before + 8 * mebibyte, card);
  {
    const Tensor held = zeros({6 * mebibyte}, DType::u8, card);
    EXPECT_LE(memory_stats(card).reserved_bytes, before + 8 * mebibyte);
    EXPECT_TRUE(throws<OutOfMemory>([&] { zeros_like(held); }, {"on " + to_string(card), "chosen memory limit"}));
  }
  set_memory_limit(std::nullopt, card);
  release_cached_memory(card);
  EXPECT_EQ(memory_stats(card).reserved_bytes, before);
  const std::int64_t total = device_info(card).limits.at(0).limit_bytes;
  EXPECT_TRUE(throws<OutOfMemory>([&] { empty({total}, DType::u8, card); }, {"the card's free memory"}));
}

TEST_F(OnTestCard, ARefusedSegmentIsOutOfMemoryAndPasses) {
  release_cached_memory(card);
  const auto allocate = [&] { return sum(ones({4 * mebibyte}, DType::f32, card)).item(); };
  controls->refuses_segments = true;
  EXPECT_TRUE(throws<OutOfMemory>(allocate, {"the system refused it"}));
  controls->refuses_segments = false;
  controls->taken_bytes = 2040 * mebibyte;
  EXPECT_TRUE(throws<OutOfMemory>(allocate, {"The card is full"}));
  controls->taken_bytes = 0;
  EXPECT_EQ(allocate(), 4 * mebibyte);
}

}  // namespace
}  // namespace renshu::testing
