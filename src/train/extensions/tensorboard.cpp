#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <renshu/core/log.hpp>
#include <renshu/train/extensions/tensorboard.hpp>
#include <renshu/train/summary.hpp>
#include <renshu/train/trainer.hpp>

#include "core/format.hpp"
#include "io/event_file.hpp"
#include "tensor/observers.hpp"

namespace renshu {
namespace {

/// What has been reported since the last write.
struct Interval {
  Summary scalars;
  std::map<std::string, Tensor> images;

  void add(const Observation& observation, const TensorBoardOptions& options) {
    for (const auto& [key, reported] : observation) {
      if (reported.is_counted || reported.value.device() == Device::meta()) continue;
      if (std::ranges::count(options.images, key) > 0) {
        detail::check_image(key, reported.value);
        const detail::HiddenOps hidden;
        images[key] = reported.value.clone();
      } else if (options.keys.empty() || std::ranges::count(options.keys, key) > 0) {
        scalars.add(key, reported);
      }
    }
  }
};

/// Saves or restores a map whose keys are not known beforehand.
template <class Value>
void serialize_entries(const Archive& parent, std::string_view part, std::map<std::string, Value>& entries) {
  Archive archive = parent.child(part);
  if (archive.loading()) {
    entries.clear();
    for (const std::string& name : archive.names()) entries[name] = {};
  } else if (!archive.saving()) {
    return;
  }
  for (auto& [name, value] : entries) archive(name, value);
}

}  // namespace

struct TensorBoard::State {
  TensorBoardOptions options;
  Interval open{};
  /// By tag. What is written at the end of a run is left out, so that a resumed run shows what an unbroken one would.
  std::map<std::string, std::int64_t> last_steps{};
  std::set<std::string> closing_tags{};
  std::unique_ptr<detail::EventFile> file{};

  bool was_written(const std::string& tag, std::int64_t step) const {
    const auto last = last_steps.find(tag);
    return last != last_steps.end() && last->second == step;
  }

  /// Notes that `key` is being written now. Returns false if this iteration has it already.
  bool claim(const std::string& key, const Trainer& trainer) {
    const std::string tag = detail::tag_for(key);
    if (was_written(tag, trainer.iteration())) return false;
    if (trainer.is_closing()) return closing_tags.insert(tag).second;
    last_steps[tag] = trainer.iteration();
    return true;
  }
};

TensorBoard::TensorBoard(TensorBoardOptions options) : state_(std::make_unique<State>()) {
  state_->options = std::move(options);
  if (state_->options.folder.empty()) detail::fail<ArgumentError>("TensorBoard's folder is empty; give it a name");
}

TensorBoard::TensorBoard(TensorBoard&& other) noexcept = default;

TensorBoard& TensorBoard::operator=(TensorBoard&& other) noexcept = default;

TensorBoard::~TensorBoard() = default;

// Just below a reader, so that it sees what a function reports in whichever order they were added.
ExtendOptions TensorBoard::defaults() const {
  return {.trigger = epochs(1), .priority = priority::reader - 1, .at_end = true, .lead_only = true};
}

void TensorBoard::initialize(Trainer& trainer) {
  const std::int64_t now = trainer.iteration();
  state_->file =
      std::make_unique<detail::EventFile>(trainer.out() / state_->options.folder, [&](const detail::EventValue& value) {
        return value.step < now || (value.step == now && state_->was_written(value.tag, now));
      });
}

void TensorBoard::observe(const Trainer& trainer) { state_->open.add(trainer.observation(), state_->options); }

void TensorBoard::run(Trainer& trainer) {
  if (!state_->file) detail::fail<ArgumentError>("TensorBoard can write only while its trainer runs");
  Interval interval = trainer.is_closing() ? state_->open : std::exchange(state_->open, {});
  if (trainer.is_closing()) interval.add(trainer.observation(), state_->options);
  for (const auto& [key, mean] : interval.scalars.means()) {
    if (state_->claim(key, trainer)) state_->file->add_scalar(key, mean, trainer.iteration());
  }
  for (const auto& [key, image] : interval.images) {
    if (state_->claim(key, trainer)) state_->file->add_image(key, image, trainer.iteration());
  }
}

void TensorBoard::finalize(Trainer& trainer) {
  const std::unique_ptr<detail::EventFile> file = std::move(state_->file);
  if (!file || !trainer.is_closing()) return;
  file->sync();
  for (const auto* keys : {&state_->options.keys, &state_->options.images}) {
    for (const std::string& key : *keys) {
      const std::string tag = detail::tag_for(key);
      if (state_->last_steps.contains(tag) || state_->closing_tags.contains(tag)) continue;
      log_message(LogLevel::warn, "train",
                  detail::format("TensorBoard has no '{}': nothing was reported under that key", key));
    }
  }
}

void TensorBoard::serialize(Archive archive) {
  // A snapshot must not outlive the values that lead up to it.
  if (archive.saving() && state_->file) state_->file->sync();
  state_->open.scalars.serialize(archive.child("_summary"));
  serialize_entries(archive, "_images", state_->open.images);
  serialize_entries(archive, "_last_steps", state_->last_steps);
}

}  // namespace renshu
