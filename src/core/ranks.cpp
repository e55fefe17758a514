#include "core/ranks.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <map>
#include <utility>

#include <sched.h>
#include <unistd.h>

#include "core/system.hpp"

namespace renshu::detail {
namespace {

constinit Membership joined{};
constinit std::atomic<bool> has_joined = false;
constinit thread_local int random_rank = 0;

std::optional<int> number_in_variable(const char* name) {
  const std::string text = environment_variable(name).value_or("");
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional{number} : std::nullopt;
}

}  // namespace

std::optional<Launch> find_launch() {
  // Open MPI, MPICH and its kin, and srun. A batch script has Slurm's task count too, but neither PMIx nor a step.
  constexpr std::array<std::pair<const char*, const char*>, 3> names{{{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                                                      {"PMI_RANK", "PMI_SIZE"},
                                                                      {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"}}};
  for (const auto& [rank_name, size_name] : names) {
    const std::optional<int> rank = number_in_variable(rank_name);
    const std::optional<int> size = number_in_variable(size_name);
    if (rank && size && *rank >= 0 && *rank < *size) return Launch{.rank = *rank, .size = *size};
  }
  return std::nullopt;
}

Seat own_seat() {
  // Containers on one machine have their own host names, but one boot.
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  Seat seat{.machine = read_system_file("/proc/sys/kernel/random/boot_id").value_or(host.data()), .cores = {}};
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return seat;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) seat.cores.push_back(core);
  }
  return seat;
}

// Asking for all cores leaves those that exist and that the cgroup grants.
int unbound_core_count() {
  cpu_set_t bound;
  cpu_set_t widest;
  if (::sched_getaffinity(0, sizeof bound, &bound) != 0) return 0;
  CPU_ZERO(&widest);
  for (int core = 0; core < CPU_SETSIZE; ++core) CPU_SET(core, &widest);
  if (::sched_setaffinity(0, sizeof widest, &widest) != 0) return CPU_COUNT(&bound);
  ::sched_getaffinity(0, sizeof widest, &widest);
  ::sched_setaffinity(0, sizeof bound, &bound);
  return CPU_COUNT(&widest);
}

MachineShare share_machine(const std::vector<Seat>& seats, int rank) {
  const Seat& own = seats.at(static_cast<std::size_t>(rank));
  MachineShare share;
  std::map<int, int> users;
  for (const Seat& seat : seats) {
    if (seat.machine != own.machine) continue;
    if (&seat == &own) share.local_rank = share.local_size;
    ++share.local_size;
    for (const int core : seat.cores) ++users[core];
  }
  double cores = 1e-9;  // so that three thirds make one
  for (const int core : own.cores) cores += 1.0 / users[core];
  share.threads = std::max(static_cast<int>(cores), 1);
  share.used_cores = static_cast<int>(users.size());
  return share;
}

void become_rank(int rank, const MachineShare& share) noexcept {
  joined = {.rank = rank, .share = share};
  has_joined = true;
}

std::optional<Membership> membership() noexcept { return has_joined ? std::optional{joined} : std::nullopt; }

RankRandomScope::RankRandomScope(int rank) noexcept : previous_(std::exchange(random_rank, rank)) {}

RankRandomScope::~RankRandomScope() { random_rank = previous_; }

int RankRandomScope::rank() noexcept { return random_rank; }

}  // namespace renshu::detail
