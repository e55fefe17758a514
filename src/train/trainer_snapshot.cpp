#include <algorithm>
#include <limits>
#include <set>

#include <renshu/core/log.hpp>
#include <renshu/train/extensions/snapshot.hpp>

#include "core/activity_record.hpp"
#include "core/format.hpp"
#include "core/random_state.hpp"
#include "io/checksum.hpp"
#include "io/snapshot_version.hpp"
#include "train/non_finite.hpp"
#include "train/trainer_state.hpp"

// Saving and resuming a trainer. docs/training.md describes the format.
namespace renshu {
namespace {

using detail::fail;
using detail::format;

constexpr std::string_view names_key = "_names_checksum";

// The zip's own checksums cover each member's bytes. This one notices a member that is lost or renamed.
std::string names_checksum(const Bundle& bundle) {
  detail::Checksum checksum;
  for (const auto& entry : bundle.tensors) checksum.add(entry.first);
  for (const auto& entry : bundle.texts) {
    if (entry.first != names_key) checksum.add(entry.first);
  }
  return checksum.hex();
}

Bundle read_snapshot(const std::filesystem::path& path) {
  Bundle bundle = load_bundle(path);
  const auto version = bundle.texts.find(detail::snapshot_version_key);
  const auto checksum = bundle.texts.find(names_key);
  if (version == bundle.texts.end() && checksum == bundle.texts.end()) {
    fail<MismatchError>(
        "{} is not a snapshot of a Renshu trainer; to start from the weights in it, use load_weights or --model", path);
  }
  detail::refuse_later_snapshot(bundle, path);
  if (checksum == bundle.texts.end() || checksum->second != names_checksum(bundle)) {
    fail<InputError>("{} is damaged: some of its members are missing", path);
  }
  return bundle;
}

void serialize_random_state(Archive archive) {
  detail::RandomState state = detail::random_state();
  archive.setting("seed", std::to_string(state.seed));
  Archive draws = archive.child("draws");
  if (!archive.saving()) {
    state.draws.clear();
    for (const std::string& purpose : draws.names()) state.draws[purpose] = 0;
  }
  for (auto& [purpose, count] : state.draws) draws(purpose, count);
  if (archive.loading()) detail::set_random_state(state);
}

void serialize(Archive& archive, const Trainer& trainer, detail::TrainerState& state, double& elapsed) {
  archive("_snapshot_elapsed_time", elapsed);
  serialize_random_state(archive.child("random"));
  state.updater.serialize(archive.child("updater"));

  // What the snapshot does not have, such as an extension that has been added since, starts afresh.
  const auto is_present = [](const Archive& part) { return part.saving() || !part.names().empty(); };
  if (const Archive stop = archive.child("stop_trigger"); state.options.stop && is_present(stop)) {
    (*state.options.stop)->serialize(stop);
  }
  for (detail::ExtensionEntry& entry : state.entries) {
    Archive schedule = archive.child("extension_triggers").child(entry.extension->name());
    if (!is_present(schedule)) {
      if (archive.loading()) entry.trigger->start_from(trainer);
      continue;
    }
    schedule("last_run", entry.last_run);
    entry.trigger->serialize(schedule);
    entry.extension->serialize(archive.child("extensions").child(entry.extension->name()));
  }
  detail::serialize_unfinished_work(archive.child("unfinished"), state);
}

/// A file that cannot tell counts as the newest, so that it is tried, and named, before an older one is used.
std::int64_t stored_iteration(const std::filesystem::path& snapshot) {
  constexpr std::int64_t unknown = std::numeric_limits<std::int64_t>::max();
  try {
    const Bundle bundle = load_bundle(snapshot, [](std::string_view key) { return key == "updater/iteration"; });
    const auto found = bundle.tensors.begin();
    return found != bundle.tensors.end() && found->second.rank() == 0 ? found->second.item<std::int64_t>() : unknown;
  } catch (const InputError&) {
    return unknown;
  }
}

/// The files of all the trainer's Snapshots and of its interruptions, newest first.
std::vector<std::filesystem::path> snapshots_of(const Trainer& trainer, detail::TrainerState& state) {
  std::vector<std::vector<std::filesystem::path>> series;
  for (const Extension* extension : trainer.extensions()) {
    const auto* snapshot = dynamic_cast<const Snapshot*>(extension);
    if (snapshot != nullptr && snapshot->saves_trainer()) series.push_back(snapshot->files_in(trainer.out()));
  }
  if (detail::regular_snapshot(trainer, state) == nullptr) series.push_back(Snapshot{}.files_in(trainer.out()));
  series.erase(std::ranges::unique(series).begin(), series.end());
  if (series.size() == 1) return series.front();

  // The names of different series cannot be compared.
  std::set<std::pair<std::int64_t, std::filesystem::path>, std::greater<>> ordered;
  for (const auto& files : series) {
    for (const std::filesystem::path& file : files) ordered.emplace(stored_iteration(file), file);
  }
  std::vector<std::filesystem::path> all;
  all.reserve(ordered.size());
  for (const auto& [iteration, file] : ordered) all.push_back(file);
  return all;
}

}  // namespace

void Trainer::save(const std::filesystem::path& snapshot) {
  detail::raise_deferred_failures(state_->updater);
  if (!ranks().is_lead()) return;
  double elapsed = elapsed_time();
  Bundle bundle = Archive::save([&](Archive archive) { serialize(archive, *this, *state_, elapsed); });
  bundle.texts.emplace(detail::snapshot_version_key, detail::snapshot_version);
  bundle.texts.emplace(names_key, names_checksum(bundle));
  save_npz(snapshot, bundle);
  if (state_->stage == detail::TrainerState::TrainerStage::assembling) detail::note_snapshot(snapshot);
}

void Trainer::resume(const std::filesystem::path& snapshot) {
  if (state_->stage != detail::TrainerState::TrainerStage::assembling) {
    fail<ArgumentError>("a trainer can resume only before it runs");
  }
  Archive::restore(read_snapshot(snapshot), snapshot.string(),
                   [&](Archive archive) { serialize(archive, *this, *state_, state_->banked_seconds); });
  state_->resumed = true;
  detail::note_iteration(iteration());
  detail::note_snapshot(snapshot);
  log_message(LogLevel::info, "train", format("resuming from {}, at iteration {}", snapshot, iteration()));
}

bool Trainer::resume_if_possible() {
  const std::vector<std::filesystem::path> candidates = snapshots_of(*this, *state_);
  for (const std::filesystem::path& candidate : candidates) {
    try {
      resume(candidate);
      return true;
    } catch (const InputError& error) {
      log_message(LogLevel::warn, "train", format("passing over a snapshot: {}", error.what()));
    }
  }
  if (!candidates.empty()) {
    fail<InputError>("none of the {} snapshots in {} can be read; remove them to start afresh", candidates.size(),
                     out());
  }
  return false;
}

}  // namespace renshu
