#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include <renshu/train/trainer.hpp>

namespace renshu::detail {

/// Where an extension stands in the current iteration.
enum class Turn : std::uint8_t { unasked, due, over };

/// An extension as the trainer holds it.
struct ExtensionEntry {
  std::unique_ptr<Extension> extension;
  Trigger trigger;
  int priority;
  bool at_start;
  bool at_end;
  bool at_end_was_asked;  ///< By the caller of `extend`, rather than by the extension's defaults.
  bool lead_only;
  bool is_idle;                ///< On this rank, because the lead does its work.
  std::int64_t last_run = -1;  ///< The iteration. Runs at the end do not count, so a resumed run knows nothing of them.
  Turn turn = Turn::over;
};

struct TrainerState {
  enum class TrainerStage : std::uint8_t { assembling, running, closing, interrupted, ended };

  TrainerState(StandardUpdater trainer_updater, TrainerOptions trainer_options)
      : updater(std::move(trainer_updater)), options(std::move(trainer_options)) {}

  StandardUpdater updater;
  TrainerOptions options;
  std::vector<ExtensionEntry> entries;  ///< By falling priority.
  Observation observation;
  TrainerStage stage = TrainerStage::assembling;
  bool resumed = false;
  bool is_cut_short = false;  ///< From an interruption until the resumed run takes up what was left.
  std::atomic<bool> stop_requested = false;
  double banked_seconds = 0;
  std::optional<std::chrono::steady_clock::time_point> running_since;
  std::optional<double> leads_seconds;  ///< While several ranks run.
};

/// What the ranks of a run must act on together.
struct Consensus {
  std::optional<int> signal;  ///< Of a request for an interruption, which has been taken.
  bool stop = false;
};

/// Takes the requests that any rank has had. A stop trigger that has fired on one of them is a request too.
Consensus take_requests(TrainerState& state, bool is_done);

/// Takes a request for an interruption from any rank.
std::optional<int> take_interruption(const Communicator& ranks);

/// Sets all ranks' clocks by the lead's.
void share_clock(TrainerState& state);

/// The seconds spent in `run`, by this process's clock.
double own_seconds(const TrainerState& state);

/// The first Snapshot of the whole trainer that saves regularly, rather than on a condition; or null.
const ExtensionEntry* regular_snapshot(const Trainer& trainer, TrainerState& state);

/// Saves a snapshot, if there is anything sound to save, and throws Interrupted.
[[noreturn]] void save_and_leave(Trainer& trainer, TrainerState& state, int signal);

/// Saves or restores the observation of a run that was cut short, and which extensions it still owes their turn.
void serialize_unfinished_work(Archive archive, TrainerState& state);

}  // namespace renshu::detail
