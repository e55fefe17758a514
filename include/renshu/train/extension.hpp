#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <string>

#include <renshu/train/trigger.hpp>

namespace renshu {

/// The order of extensions within an iteration: higher first, and ties in the order of `extend`.
namespace priority {
inline constexpr int writer = 300;     ///< Adds to the observation.
inline constexpr int editor = 200;     ///< Changes the observation.
inline constexpr int reader = 100;     ///< Reads the observation. The default.
inline constexpr int snapshot = -100;  ///< Saves what all others did, so none may be lower.
}  // namespace priority

/// When and how an extension runs. What is left unset comes from the extension's `defaults`.
struct ExtendOptions {
  std::optional<Trigger> trigger{};   ///< By default every iteration.
  std::optional<std::string> name{};  ///< By default the class's name. A name that is taken gets "_1", "_2" and so on.
  std::optional<int> priority{};      ///< By default `priority::reader`.
  std::optional<bool> at_start{};     ///< Also runs before the first iteration.
  /// Also runs when the run ends, unless it has just run. A reader runs again if an extension before it did. As a
  /// default of the extension's own, it holds only under an interval or best-value trigger.
  std::optional<bool> at_end{};
  /// Of several ranks only the lead has it, as befits one that prints or writes. By default all do.
  std::optional<bool> lead_only{};
};

/// Something that a trainer does between iterations. Its random numbers depend on the seed, its name and the
/// iteration alone, so adding one never changes the training.
class RENSHU_API Extension {
 public:
  virtual ~Extension() = default;

  /// Does the work, when the trigger fires. Long work should call `throw_if_interrupted` before it changes any state.
  virtual void run(Trainer& trainer) = 0;
  /// Its own choice of trigger, priority and so on.
  virtual ExtendOptions defaults() const { return {}; }
  /// Called when the run starts, after any resuming.
  virtual void initialize(Trainer& /*trainer*/) {}
  /// Called after every iteration, just before the trigger is asked, to gather what `run` will need.
  virtual void observe(const Trainer& /*trainer*/) {}
  /// Called when an exception ends the run, but not when it is interrupted.
  virtual void on_error(Trainer& /*trainer*/, const std::exception_ptr& /*error*/) {}
  /// Called last, however the run ends.
  virtual void finalize(Trainer& /*trainer*/) {}
  /// Saves or restores its state.
  virtual void serialize(Archive /*archive*/) {}  // NOLINT(performance-unnecessary-value-param): overrides write to it

  /// The name under which it was added to a trainer.
  const std::string& name() const noexcept { return name_; }

 private:
  friend class Trainer;
  std::string name_;
};

/// The functions of a `Callback`. Each may be empty.
struct CallbackFunctions {
  std::function<void(Trainer&)> run{};                                  ///< As `Extension::run`.
  std::function<void(Trainer&)> initialize{};                           ///< As `Extension::initialize`.
  std::function<void(Trainer&, const std::exception_ptr&)> on_error{};  ///< As `Extension::on_error`.
  std::function<void(Trainer&)> finalize{};                             ///< As `Extension::finalize`.
};

/// An extension made of functions. A lone lambda can be given to `Trainer::extend` as it is.
class RENSHU_API Callback : public Extension {
 public:
  /// Calls the given functions.
  explicit Callback(CallbackFunctions functions) : functions_(std::move(functions)) {}

  void run(Trainer& trainer) override;
  void initialize(Trainer& trainer) override;
  void on_error(Trainer& trainer, const std::exception_ptr& error) override;
  void finalize(Trainer& trainer) override;

 private:
  CallbackFunctions functions_;
};

}  // namespace renshu
