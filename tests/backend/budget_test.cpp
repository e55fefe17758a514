#include <renshu/backend/hardware.hpp>
#include <renshu/core/threads.hpp>

#include "backend/host_budget.hpp"
#include "core/front/bytes.hpp"
#include "support/matchers.hpp"
#include "support/memory.hpp"

namespace renshu::testing {
namespace {

using Ceiling = detail::MemoryCeiling;

MemoryBudget budget(const std::vector<Ceiling>& ceilings, std::optional<std::int64_t> chosen = {},
                    std::int64_t reserved = 0, std::int64_t anonymous = 0) {
  return backend::host_budget(
      {.ceilings = ceilings, .chosen_limit = chosen, .reserved = reserved, .anonymous = anonymous, .threads = 2});
}

const Ceiling machine{Ceiling::Kind::machine, "machine", 8000 * mebibyte, 7000 * mebibyte};
const Ceiling cgroup{Ceiling::Kind::resident, "cgroup", 2000 * mebibyte, 500 * mebibyte};

TEST(HostBudget, FollowsTheCeilingThatLeavesLeastAndKeepsHeadroom) {
  const MemoryBudget found = budget({cgroup, machine});
  EXPECT_EQ(found.source, "machine");
  EXPECT_LT(found.tensor_bytes, 990 * mebibyte);
  EXPECT_GT(found.tensor_bytes, 900 * mebibyte);
}

TEST(HostBudget, LetsAChosenLimitReplaceTheFreeMemoryButNoHardLimit) {
  EXPECT_EQ(budget({cgroup, machine}, 1400 * mebibyte).limit_bytes, 1400 * mebibyte);
  EXPECT_EQ(budget({cgroup, machine}, 5000 * mebibyte).source, "cgroup");
  EXPECT_EQ(budget({}, 1).tensor_bytes, 0);
}

TEST(HostBudget, CreditsOurOwnTensorsOnlyAsFarAsTheyHaveBeenTouched) {
  const std::int64_t without = budget({cgroup}).tensor_bytes;
  EXPECT_EQ(budget({cgroup}, {}, 300 * mebibyte, 400 * mebibyte).tensor_bytes, without + 300 * mebibyte);
  EXPECT_EQ(budget({cgroup}, {}, 300 * mebibyte, 10 * mebibyte).tensor_bytes, without + 10 * mebibyte);
}

TEST(Budget, GivesTheCacheBackBeforeRefusingAndRefusesWithFigures) {
  const MemoryRoom room{20 * mebibyte};
  auto& allocator = backend::allocator_for(Device::cpu());
  allocator.deallocate(allocator.allocate(12 * mebibyte));
  void* held = allocator.allocate(15 * mebibyte, backend::MemoryUse::optimizer);
  try {
    allocator.allocate(8 * mebibyte, backend::MemoryUse::activations);
    ADD_FAILURE() << "the budget was exceeded";
  } catch (const OutOfMemory& error) {
    EXPECT_TRUE(contains(error.what(),
                         {"8.00 MiB more is needed for activations", "optimizer 15.0 MiB", "chosen memory limit"}));
    EXPECT_EQ(error.shortage().requested_bytes / mebibyte, 8);
    EXPECT_EQ(error.shortage().limit_bytes, memory_budget().limit_bytes);
  }
  allocator.deallocate(held);
}

TEST(Budget, RefusesALimitThatIsNotPositive) { EXPECT_THROW(set_memory_limit(0), ArgumentError); }

TEST(DescribeBytes, GivesThreeDigits) {
  EXPECT_EQ(describe_bytes(0), "0 B");
  EXPECT_EQ(describe_bytes(1536), "1.50 KiB");
  EXPECT_EQ(describe_bytes(200 * mebibyte), "200 MiB");
  EXPECT_EQ(describe_bytes(1000 * mebibyte), "0.98 GiB");
  EXPECT_EQ(describe_bytes(std::numeric_limits<std::int64_t>::max()), "8.00 EiB");
}

TEST(DeviceInfo, SaysWhatDecidedTheThreads) {
  set_thread_count(3);
  EXPECT_TRUE(contains(to_string(device_info()), {"cpu: ", "3 (as chosen)", "oneDNN ", "the machine's memory"}));
  set_thread_count(0);
  EXPECT_THROW(device_info(Device::meta()), ArgumentError);
}

}  // namespace
}  // namespace renshu::testing
