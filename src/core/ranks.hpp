#pragma once

#include <optional>
#include <string>
#include <vector>

// This process as one of several that a launcher has started.
namespace renshu::detail {

struct Launch {
  int rank;
  int size;
};

/// What the launcher's environment variables say, if there is a launcher.
std::optional<Launch> find_launch();

/// Where a rank runs.
struct Seat {
  std::string machine;
  std::vector<int> cores;  ///< Those that it may use.
};

Seat own_seat();

/// The number of cores that this process could use if the launcher had not bound it.
int unbound_core_count();

/// What the ranks on one machine make of it.
struct MachineShare {
  int local_rank = 0;
  int local_size = 0;
  int threads = 1;     ///< This rank's: each of its cores, divided by the ranks that may use it.
  int used_cores = 0;  ///< By any of them.
};

MachineShare share_machine(const std::vector<Seat>& seats, int rank);

/// Makes the default thread count, the memory budget and the log those of one rank among several.
void become_rank(int rank, const MachineShare& share) noexcept;

/// What `become_rank` was told, if it has been called.
struct Membership {
  int rank;
  MachineShare share;
};
std::optional<Membership> membership() noexcept;

/// While it lives, this thread's random streams are a rank's own, so that no two ranks drop the same elements. Those
/// for initial weights stay common to all. Rank 0 has the streams of a process alone.
class RankRandomScope {
 public:
  explicit RankRandomScope(int rank) noexcept;
  RankRandomScope(const RankRandomScope&) = delete;
  RankRandomScope& operator=(const RankRandomScope&) = delete;
  ~RankRandomScope();

  static int rank() noexcept;

 private:
  int previous_;
};

}  // namespace renshu::detail
