#include <algorithm>
#include <sstream>

#include <renshu/core/log.hpp>

#include "core/format.hpp"
#include "core/loaded_module.hpp"
#include "core/ranks.hpp"
#include "core/thread_budget.hpp"
#include "distributed/communicator_state.hpp"

// Joining the ranks that a launcher has started.
namespace renshu {
namespace {

using detail::Seat;

std::string text_of(const Seat& seat) {
  std::string text;
  for (const int core : seat.cores) text += std::to_string(core) + ' ';
  return text + '@' + seat.machine;
}

Seat seat_from(const std::string& text) {
  Seat seat{.machine = text.substr(text.find('@')), .cores = {}};
  std::istringstream numbers{text};
  for (int core = 0; numbers >> core;) seat.cores.push_back(core);
  return seat;
}

Communicator connect_ranks(const detail::Launch& launch) {
  if (launch.size == 1) return {};
  const detail::LoadedModule module = detail::load_module("mpi", backend::transport_entry);
  if (module.entry == nullptr) {
    detail::fail<Error>("this is one of {} ranks, but Renshu has no MPI: {}; install libopenmpi-dev and build it again",
                        launch.size, module.problem);
  }
  backend::Transport& transport = *reinterpret_cast<backend::Transport* (*)()>(module.entry)();
  if (transport.size() != launch.size) {
    detail::fail<Error>(
        "{} ranks were started, but MPI sees {}; use the launcher of the MPI that Renshu was built with", launch.size,
        transport.size());
  }
  return detail::CommunicatorAccess::over(transport);
}

void warn_of_idle_cores(const detail::MachineShare& share) {
  const int unbound = detail::unbound_core_count();
  const int available = std::min(unbound, detail::cgroup_cpu_quota("/").value_or(unbound));
  if (share.used_cores >= available) return;
  log_message(
      LogLevel::warn, "ranks",
      detail::format("the launcher has bound this machine's ranks to {} of its {} cores, and the rest stay idle; "
                     "give mpirun '--bind-to none', or srun '--cpus-per-task'",
                     share.used_cores, available));
}

Communicator join_world() {
  const std::optional<detail::Launch> launch = detail::find_launch();
  if (!launch) return {};
  const Communicator ranks = connect_ranks(*launch);
  std::vector<Seat> seats;
  for (const std::string& text : ranks.gather(text_of(detail::own_seat()))) seats.push_back(seat_from(text));
  const detail::MachineShare share = detail::share_machine(seats, ranks.rank());
  if (ranks.size() > 1) {
    detail::CommunicatorAccess::state(ranks)->local_rank = share.local_rank;
    detail::become_rank(ranks.rank(), share);
  }
  warn_of_idle_cores(share);
  return ranks;
}

}  // namespace

Communicator Communicator::world() {
  // Never destroyed, since the modules and the cards may have gone before it.
  static const auto* const ranks = new Communicator{join_world()};
  return *ranks;
}

std::optional<int> Communicator::launched_rank() {
  const std::optional<detail::Launch> launch = detail::find_launch();
  return launch && launch->size > 1 ? std::optional{launch->rank} : std::nullopt;
}

}  // namespace renshu
