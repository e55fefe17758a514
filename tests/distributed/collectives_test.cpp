#include <renshu/core/threads.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/loaded_module.hpp"
#include "core/ranks.hpp"
#include "distributed/gradient_exchange.hpp"
#include "distributed/on_ranks.hpp"
#include "support/matchers.hpp"
#include "support/scoped_variable.hpp"

namespace renshu::testing {
namespace {

TEST_F(OnRanks, SumBroadcastAndGatherReachEveryRank) {
  const int size = ranks.size();
  for (const DType dtype : {DType::f32, DType::f64, DType::i64}) {
    const Tensor grid = arange(6).reshape({2, 3}).transpose(0, 1).to(dtype);
    EXPECT_TRUE(near(ranks.sum(grid * (ranks.rank() + 1)), grid * (size * (size + 1) / 2), 0));
    EXPECT_TRUE(near(ranks.broadcast(grid + ranks.rank()), grid, 0));
  }
  EXPECT_EQ(ranks.sum(zeros({0})).numel(), 0);
  EXPECT_THROW(ranks.sum(ones({2}, DType::f16)), DTypeError);

  for (const std::size_t step : {0U, 3U, 100U}) {
    const auto text_of = [step](int rank) { return std::string(step * rank, static_cast<char>(rank - 1)); };
    const std::vector<std::string> all = ranks.gather(text_of(ranks.rank()));
    ASSERT_EQ(std::ssize(all), size);
    for (int rank = 0; rank < size; ++rank) EXPECT_EQ(all[rank], text_of(rank));
  }
  EXPECT_EQ(ranks.local_rank(), ranks.rank());
}

TEST_F(OnRanks, BucketsLeaveDuringTheBackwardPassAndMayLackGradients) {
  if (ranks.size() == 1) GTEST_SKIP() << "one rank exchanges nothing";
  std::vector<Tensor> weights(5);
  for (Tensor& weight : weights) weight = ones({8, 8}).requires_grad(true);
  const Tensor unused = weights[0];
  const Tensor only_leads = weights[1];
  Tensor loss = sum(weights[2] * (ranks.rank() + 1));
  loss = loss * mean(weights[3]);
  loss = loss + sum(weights[4]);
  if (ranks.is_lead()) loss = loss + sum(only_leads * 7);

  detail::GradientExchange exchange{ranks, weights, 256};
  std::size_t sent_before_the_end = 0;
  const GradHook watch{weights[2], [&](const Tensor& /*weight*/) { sent_before_the_end = exchange.buckets_sent(); }};
  loss.backward();
  exchange.finish();

  EXPECT_GE(sent_before_the_end, 2U);
  EXPECT_EQ(exchange.buckets_sent(), 5U);
  EXPECT_FALSE(unused.grad().defined());
  EXPECT_TRUE(near(only_leads.grad(), full({8, 8}, 7), 0));
  EXPECT_TRUE(near(weights[2].grad(), full({8, 8}, ranks.size() * (ranks.size() + 1) / 2), 0));
  EXPECT_TRUE(near(weights[4].grad(), full({8, 8}, ranks.size()), 0));
}

TEST(Nccl, ItsModuleFindsEveryFunctionThatItCalls) {
  const detail::LoadedModule loaded = detail::load_module("nccl", backend::card_link_entry);
  if (loaded.problem.starts_with("there is no")) GTEST_SKIP() << "this build has no NCCL";
  ASSERT_NE(loaded.entry, nullptr) << loaded.problem;
  EXPECT_NE(reinterpret_cast<const backend::CardLinkModule* (*)()>(loaded.entry)(), nullptr);
}

TEST(MachineShare, DividesEachCoreAmongTheRanksThatMayUseIt) {
  const std::vector<detail::Seat> seats{{"a", {0, 1, 2, 3, 4, 5}}, {"b", {0}}, {"a", {0, 1, 2, 3, 4, 5}},
                                        {"a", {0, 1, 2, 3, 4, 5}}, {"b", {0}}, {"b", {4, 5, 6}}};
  const auto share_of = [&](int rank) {
    const auto [local_rank, local_size, threads, used_cores] = detail::share_machine(seats, rank);
    return std::vector{local_rank, local_size, threads, used_cores};
  };
  EXPECT_EQ(share_of(3), (std::vector{2, 3, 2, 6}));
  EXPECT_EQ(share_of(1), (std::vector{0, 3, 1, 4}));
  EXPECT_EQ(share_of(5), (std::vector{2, 3, 3, 4}));
}

TEST(Launch, IsReadFromEachLaunchersVariables) {
  EXPECT_FALSE(Communicator::launched_rank());
  const ScopedVariable rank{"PMI_RANK", "2"};
  for (const char* unfit : {"", "2", "three"}) {
    const ScopedVariable size{"PMI_SIZE", unfit};
    EXPECT_FALSE(Communicator::launched_rank()) << unfit;
  }
  const ScopedVariable size{"PMI_SIZE", "3"};
  EXPECT_EQ(Communicator::launched_rank(), 2);
}

}  // namespace
}  // namespace renshu::testing
