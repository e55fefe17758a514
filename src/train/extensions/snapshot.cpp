#include <algorithm>
#include <charconv>

#include <renshu/core/log.hpp>
#include <renshu/nn/weights.hpp>
#include <renshu/train/extensions/snapshot.hpp>
#include <renshu/train/trainer.hpp>

#include "core/activity_record.hpp"
#include "core/format.hpp"

namespace renshu {

namespace fs = std::filesystem;
using detail::fail;

Snapshot::Snapshot(SnapshotOptions options) : options_(std::move(options)), before_number_(options_.filename) {
  if (options_.keep.value_or(1) < 1) {
    fail<ArgumentError>("a Snapshot must keep at least 1 file, not {}", options_.keep.value_or(1));
  }
  for (const std::string placeholder : {"{iteration}", "{epoch}"}) {
    const std::size_t place = options_.filename.find(placeholder);
    if (place == std::string::npos) continue;
    before_number_ = options_.filename.substr(0, place);
    placeholder_ = placeholder;
    after_number_ = options_.filename.substr(place + placeholder.size());
  }
  if (options_.filename.empty() || (before_number_ + after_number_).find_first_of("{}/") != std::string::npos) {
    fail<ArgumentError>(
        "a Snapshot's filename must be a plain name with at most one {{iteration}} or {{epoch}}, but is '{}'",
        options_.filename);
  }
}

Snapshot::Snapshot(const Snapshot& other) = default;
Snapshot::Snapshot(Snapshot&& other) noexcept = default;
Snapshot::~Snapshot() = default;

// A best model is written before the snapshot that records it as the best, so a crash between the two loses nothing.
ExtendOptions Snapshot::defaults() const {
  return {.trigger = epochs(1),
          .priority = priority::snapshot + (saves_trainer() ? 0 : 1),
          .at_end = true,
          .lead_only = true};
}

std::int64_t Snapshot::number(const Trainer& trainer) const {
  if (placeholder_ != "{epoch}") return trainer.iteration();
  // A run that ends inside an epoch must not write over the file of the one before.
  const bool is_ending = trainer.is_closing() || trainer.is_interrupted();
  const bool ends_inside = is_ending && trainer.iteration() > 0 && !trainer.updater().is_new_epoch();
  return trainer.epoch() + (ends_inside ? 1 : 0);
}

std::optional<std::int64_t> Snapshot::number_in(const fs::path& file) const {
  const std::string name = file.filename().string();
  if (placeholder_.empty()) return name == before_number_ ? std::optional<std::int64_t>{0} : std::nullopt;
  if (!name.starts_with(before_number_)) return std::nullopt;
  std::int64_t value = -1;
  std::from_chars(name.data() + before_number_.size(), name.data() + name.size(), value);
  return value >= 0 && name == before_number_ + std::to_string(value) + after_number_ ? std::optional{value}
                                                                                      : std::nullopt;
}

fs::path Snapshot::path_for(const Trainer& trainer) const {
  return trainer.out() /
         (before_number_ + (placeholder_.empty() ? "" : std::to_string(number(trainer))) + after_number_);
}

std::vector<fs::path> Snapshot::files_in(const fs::path& folder) const {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry{folder, error}; !error && entry != fs::directory_iterator{};
       entry.increment(error)) {
    if (number_in(entry->path())) files.push_back(entry->path());
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    fail<InputError>("cannot look for snapshots in {}: {}", folder, error.message());
  }
  std::ranges::sort(files, std::greater{}, [this](const fs::path& file) { return number_in(file); });
  return files;
}

void Snapshot::initialize(Trainer& trainer) {
  for (const Extension* extension : trainer.extensions()) {
    const auto* other = dynamic_cast<const Snapshot*>(extension);
    if (other == nullptr || other == this || other->options_.filename != options_.filename) continue;
    if (other->options_.target != options_.target || options_.keep) {
      fail<ArgumentError>(
          "{} and {} would write different things to '{}', or remove each other's; give one of them another .filename",
          name(), other->name(), options_.filename);
    }
  }
  const std::vector<fs::path> files = files_in(trainer.out());
  if (!saves_trainer() || files.empty() || number_in(files.front()) <= number(trainer)) return;
  // A run that ended inside an epoch named its file for that epoch.
  if (placeholder_ == "{epoch}" && trainer.iteration() > 0 && number_in(files.front()) == number(trainer) + 1) return;
  log_message(
      LogLevel::warn, "train",
      detail::format("{} beside {}, which a later resume would try first; remove it if that run is given up",
                     trainer.iteration() == 0 ? "starting afresh" : "going on from an earlier point", files.front()));
}

void Snapshot::write(Trainer& trainer, const fs::path& path) const {
  const PhaseScope phase{Phase::saving};
  if (saves_trainer()) {
    trainer.save(path);
  } else {
    save_weights(*options_.target, path);
  }
}

void Snapshot::run(Trainer& trainer) {
  write(trainer, path_for(trainer));
  if (saves_trainer()) detail::note_snapshot(path_for(trainer));
  if (!options_.keep) return;
  std::int64_t seen = 0;
  for (const fs::path& file : files_in(trainer.out())) {
    // A later file is damaged or another run's. It must not push out a sound one, and is not ours to remove.
    if (number_in(file) > number(trainer) || ++seen <= *options_.keep) continue;
    std::error_code error;
    fs::remove(file, error);
    if (error) {
      log_message(LogLevel::warn, "train",
                  detail::format("cannot remove the old snapshot {}: {}", file, error.message()));
    }
  }
}

void Snapshot::on_error(Trainer& trainer, const std::exception_ptr& /*error*/) {
  if (!options_.on_error) return;
  const fs::path path = path_for(trainer);
  write(trainer, path.parent_path() / (path.stem().string() + "_error" + path.extension().string()));
}

}  // namespace renshu
