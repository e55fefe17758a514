#include <algorithm>

#include "core/interruption_state.hpp"
#include "distributed/plain_bytes.hpp"
#include "train/trainer_state.hpp"

// What keeps the trainers of several ranks in step.
namespace renshu::detail {
namespace {

constexpr int nothing_asked = -1;

struct Requests {
  int signal = nothing_asked;
  int stop = 0;
};

Consensus pool_requests(const Communicator& ranks, bool stop) {
  std::string own;
  append_plain(own, Requests{.signal = take_interruption().value_or(nothing_asked), .stop = stop ? 1 : 0});
  Consensus consensus;
  for (const std::string& bytes : ranks.gather(own)) {
    std::string_view unread = bytes;
    const auto requests = take_plain<Requests>(unread);
    if (requests.signal != nothing_asked && !consensus.signal) consensus.signal = requests.signal;
    consensus.stop = consensus.stop || requests.stop != 0;
  }
  return consensus;
}

}  // namespace

Consensus take_requests(TrainerState& state, bool is_done) {
  const Communicator ranks = state.updater.ranks();
  if (ranks.size() > 1) return pool_requests(ranks, is_done || state.stop_requested);
  return {.signal = take_interruption(), .stop = is_done || state.stop_requested};
}

std::optional<int> take_interruption(const Communicator& ranks) { return pool_requests(ranks, false).signal; }

void share_clock(TrainerState& state) {
  const Communicator ranks = state.updater.ranks();
  if (ranks.size() == 1) return;
  std::string own;
  append_plain(own, own_seconds(state));
  const std::string leads = ranks.gather(own).front();
  std::string_view bytes = leads;
  state.leads_seconds = take_plain<double>(bytes);
}

double own_seconds(const TrainerState& state) {
  const auto& since = state.running_since;
  return state.banked_seconds +
         (since ? std::chrono::duration<double>(std::chrono::steady_clock::now() - *since).count() : 0);
}

}  // namespace renshu::detail
