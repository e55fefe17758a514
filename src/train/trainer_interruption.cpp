#include <algorithm>
#include <utility>

#include <renshu/core/interruption.hpp>
#include <renshu/train/extensions/snapshot.hpp>

#include "core/format.hpp"
#include "core/front/activity.hpp"
#include "core/interruption_state.hpp"
#include "train/non_finite.hpp"
#include "train/trainer_state.hpp"

// What a trainer saves when it is interrupted.
namespace renshu::detail {
namespace {

bool saves_regularly(const Trainer& trainer, const ExtensionEntry& entry) {
  const auto* snapshot = dynamic_cast<const Snapshot*>(entry.extension.get());
  if (snapshot == nullptr || !snapshot->saves_trainer()) return false;
  Trigger trial = entry.trigger;
  return trial->fires_at_end(trainer).value_or(entry.at_end_was_asked);
}

/// Saves unless there is a reason not to, and says what was done.
std::string save_progress(Trainer& trainer, TrainerState& state) {
  if (const auto problem = find_non_finite_parameter(state.updater)) {
    const std::filesystem::path newest = current_activity().snapshot;
    return format("saved nothing, since {}{}", *problem, newest.empty() ? "" : format(" ({} is intact)", newest));
  }
  const ExtensionEntry* regular = regular_snapshot(trainer, state);
  if (regular == nullptr) {
    Snapshot{}.run(trainer);
  } else if (regular->last_run != trainer.iteration() || trainer.is_finished()) {
    // A snapshot of this iteration is enough, except at the end: what closes a run reads the observation.
    regular->extension->run(trainer);
  }
  return format("saved {}", current_activity().snapshot);
}

}  // namespace

const ExtensionEntry* regular_snapshot(const Trainer& trainer, TrainerState& state) {
  // With nothing to judge, a trigger that keeps the best model does not fire.
  Observation held = std::exchange(state.observation, {});
  const auto found =
      std::ranges::find_if(state.entries, [&](const ExtensionEntry& entry) { return saves_regularly(trainer, entry); });
  state.observation = std::move(held);
  return found == state.entries.end() ? nullptr : &*found;
}

void save_and_leave(Trainer& trainer, TrainerState& state, int signal) {
  state.stage = TrainerState::TrainerStage::interrupted;
  if (trainer.iteration() == 0) {
    throw Interrupted{interruption_text(signal) + " before the first iteration, with nothing to save", signal};
  }
  state.is_cut_short = true;
  const std::string stopped = format("{} at iteration {}", interruption_text(signal), trainer.iteration());
  try {
    // The other ranks wait, since a launcher kills all once the first has left.
    const Communicator ranks = trainer.ranks();
    const std::string outcome = ranks.gather(ranks.is_lead() ? save_progress(trainer, state) : "").front();
    throw Interrupted{format("{}, and {}", stopped, outcome), signal};
  } catch (const OutputError& error) {
    fail<OutputError>("{}, but {}", stopped, error.what());
  }
}

void serialize_unfinished_work(Archive archive, TrainerState& state) {
  if (archive.loading()) {
    state.is_cut_short = !archive.names().empty();
    state.observation.clear();
    for (ExtensionEntry& entry : state.entries) entry.turn = Turn::over;
  } else if (!archive.saving()) {
    return;  // any keys will do, so there is nothing to check
  }
  if (!state.is_cut_short) return;
  archive("is_cut_short", state.is_cut_short);

  Archive values = archive.child("values");
  Archive weights = archive.child("weights");
  if (archive.loading()) {
    for (const std::string& key : values.names()) state.observation[key] = {};
  }
  for (auto& [key, reported] : state.observation) {
    values(key, reported.value);
    weights(key, reported.weight);
  }

  Archive turns = archive.child("turns");
  for (ExtensionEntry& entry : state.entries) {
    const std::string& name = entry.extension->name();
    if (archive.saving() ? entry.turn == Turn::over : !turns.stored(name).defined()) continue;
    bool is_due = entry.turn == Turn::due;
    turns(name, is_due);
    entry.turn = is_due ? Turn::due : Turn::unasked;
  }
}

}  // namespace renshu::detail
