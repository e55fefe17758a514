#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <renshu/train/extension.hpp>
#include <renshu/train/report.hpp>
#include <renshu/train/updater.hpp>

namespace renshu {

namespace detail {
struct TrainerState;
}  // namespace detail

/// Options of `Trainer`.
struct TrainerOptions {
  std::optional<Trigger> stop{};         ///< When to end. Without it the run goes on until `request_stop`.
  std::filesystem::path out = "result";  ///< Where extensions write. It is made when the run starts.
};

/// Runs an updater until it is time to stop, and extensions in between. It keeps alive all that it uses.
class RENSHU_API Trainer {
 public:
  /// A trainer without extensions.
  explicit Trainer(StandardUpdater updater, TrainerOptions options = {});
  /// Takes over another trainer.
  Trainer(Trainer&& other) noexcept;
  /// Takes over another trainer.
  Trainer& operator=(Trainer&& other) noexcept;
  ~Trainer();

  /// Adds an extension, and returns the trainer's own copy of it.
  template <std::derived_from<Extension> Kind>
  Kind& extend(Kind extension, ExtendOptions options = {}) {
    return static_cast<Kind&>(add(std::make_unique<Kind>(std::move(extension)), std::move(options)));
  }
  /// Adds a function as an extension.
  void extend(std::function<void(Trainer&)> function, ExtendOptions options = {});

  /// Continues from a snapshot, once all extensions have been added. Throws InputError if it is damaged, and
  /// MismatchError, listing what differs, if it was made with other data or settings. Either way nothing changes.
  void resume(const std::filesystem::path& snapshot);
  /// Resumes from the newest snapshot in `out()`, and says whether there was one. A damaged one is named in a warning
  /// and the one before it is tried; if all are damaged it throws InputError.
  bool resume_if_possible();
  /// Writes a snapshot: an npz file with all that is needed to go on to the same bits. An extension that calls it
  /// must have `priority::snapshot`, or the file misses what later ones do in that iteration. Of several ranks
  /// only the lead writes.
  void save(const std::filesystem::path& snapshot);

  /// Trains. It can be called once. An exception reaches the caller, after each extension's `on_error` and `finalize`.
  /// After `request_interruption`, or a signal under a `SignalScope`, it saves a snapshot and throws `Interrupted`.
  void run();
  /// Ends the run, as if its limit had been reached, after the current iteration. Safe from any thread,
  /// and enough on one rank.
  void request_stop() noexcept;

  /// The updater.
  StandardUpdater updater() const;
  /// The processes that train together, which are the updater's.
  Communicator ranks() const { return updater().ranks(); }
  /// The number of finished iterations.
  std::int64_t iteration() const { return updater().iteration(); }
  /// The number of finished epochs.
  std::int64_t epoch() const { return updater().epoch(); }
  /// That plus the finished share of the current one.
  double epoch_detail() const { return updater().epoch_detail(); }
  /// The seconds spent in `run`, including those before a resume. Several ranks all have the lead's, as of the last
  /// update, so that their triggers agree.
  double elapsed_time() const;
  /// How far the run has come, from 0 to 1, if its stop trigger can tell.
  std::optional<double> progress() const;
  /// Whether the stop trigger has been reached.
  bool is_finished() const;
  /// Whether the iterations are over, and the extensions that run at the end are running.
  bool is_closing() const;
  /// Whether the run is saving and leaving because it was interrupted.
  bool is_interrupted() const;
  /// The folder where extensions write.
  const std::filesystem::path& out() const;
  /// What has been reported in this iteration.
  const Observation& observation() const;
  /// The same, for an extension that edits it.
  Observation& observation();

  /// The extensions, in the order in which they run.
  std::vector<Extension*> extensions() const;
  /// The first extension of a class, with the given name if there is one; or null.
  template <std::derived_from<Extension> Kind>
  Kind* find(std::string_view name = {}) const {
    for (Extension* extension : extensions()) {
      auto* found = dynamic_cast<Kind*>(extension);
      if (found != nullptr && (name.empty() || found->name() == name)) return found;
    }
    return nullptr;
  }

 private:
  Extension& add(std::unique_ptr<Extension> extension, ExtendOptions options);

  std::unique_ptr<detail::TrainerState> state_;
};

}  // namespace renshu
