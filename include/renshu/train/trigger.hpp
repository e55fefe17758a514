#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <renshu/io/archive.hpp>

namespace renshu {

class Trainer;

/// The logic of a trigger. Derive from it, copyably, for one that has state to save; otherwise a lambda will do.
class RENSHU_API TriggerRule {
 public:
  virtual ~TriggerRule() = default;
  /// Whether it fires now. It is asked once after every iteration.
  virtual bool fires(const Trainer& trainer) = 0;
  /// Whether a run that it is to stop has gone far enough, as may be so right after resuming.
  virtual bool is_reached(const Trainer& /*trainer*/) const { return false; }
  /// Whether an extension that runs at the end of a run should do so. With no answer it does only if `extend` was told
  /// `at_end`: what waits for a condition must not be done, or overwritten, merely because the run ends.
  virtual std::optional<bool> fires_at_end(const Trainer& /*trainer*/) { return std::nullopt; }
  /// Called in place of `serialize` if it is new to a resumed run, so that it does not fire for what is past.
  virtual void start_from(const Trainer& /*trainer*/) {}
  /// How far a run that it is to stop has come, from 0 to 1, if that is known.
  virtual std::optional<double> progress(const Trainer& /*trainer*/) const { return std::nullopt; }
  /// Saves or restores its state.
  virtual void serialize(Archive /*archive*/) {}  // NOLINT(performance-unnecessary-value-param): overrides write to it
};

/// Says when to run an extension or to stop. It is a value: each copy keeps its own state.
class RENSHU_API Trigger {
 public:
  /// Follows a rule of your own.
  template <std::derived_from<TriggerRule> Rule>
  Trigger(Rule rule)
      : rule_(std::make_unique<Rule>(std::move(rule))),
        clone_([](const TriggerRule& original) -> std::unique_ptr<TriggerRule> {
          return std::make_unique<Rule>(static_cast<const Rule&>(original));
        }) {}

  /// Fires whenever `predicate(trainer)` is true.
  template <std::predicate<const Trainer&> Predicate>
  Trigger(Predicate predicate) : Trigger(from_predicate(std::move(predicate))) {}

  /// Copies the rule and its state.
  Trigger(const Trigger& other) : rule_(other.clone_(*other.rule_)), clone_(other.clone_) {}
  /// Takes over the rule.
  Trigger(Trigger&& other) noexcept = default;
  /// Replaces the rule.
  Trigger& operator=(Trigger other) noexcept {
    rule_ = std::move(other.rule_);
    clone_ = other.clone_;
    return *this;
  }
  ~Trigger() = default;

  /// The rule.
  TriggerRule* operator->() noexcept { return rule_.get(); }
  /// The rule.
  const TriggerRule* operator->() const noexcept { return rule_.get(); }

 private:
  static Trigger from_predicate(std::function<bool(const Trainer&)> predicate);

  std::unique_ptr<TriggerRule> rule_;
  std::unique_ptr<TriggerRule> (*clone_)(const TriggerRule&);
};

/// Fires every `period` epochs, which may be a fraction. As a stop, it ends the run at or beyond that many.
RENSHU_API Trigger epochs(double period);
/// Fires every `period` iterations. As a stop, it ends the run at or beyond that many.
RENSHU_API Trigger iterations(std::int64_t period);
/// Fires every `period` seconds of the trainer's elapsed time. As a stop, it ends the run after that long.
RENSHU_API Trigger seconds(double period);

/// Fires on reaching each of these epochs.
RENSHU_API Trigger at_epochs(std::vector<double> points);
/// Fires on reaching each of these iterations.
RENSHU_API Trigger at_iterations(const std::vector<std::int64_t>& points);
/// Fires after the first iteration; and, if `again_on_resume`, after the first of each resumed run.
RENSHU_API Trigger once(bool again_on_resume = false);

/// Fires when either does.
RENSHU_API Trigger operator||(Trigger first, Trigger second);

/// Says whether its first argument is strictly better than its second.
using IsBetter = std::function<bool(double, double)>;

/// Fires when, at a `check`, the mean of `key` since the last check is the first or the best so far. NaN never is.
RENSHU_API Trigger best_value(std::string key, IsBetter is_better, Trigger check = epochs(1));
/// `best_value` where higher is better.
RENSHU_API Trigger max_value(std::string key, Trigger check = epochs(1));
/// `best_value` where lower is better.
RENSHU_API Trigger min_value(std::string key, Trigger check = epochs(1));

/// Options of `early_stopping`.
struct EarlyStoppingOptions {
  std::string key = "main/loss";   ///< What to watch.
  std::int64_t patience = 3;       ///< The checks in a row without improvement that end the run.
  std::optional<bool> maximize{};  ///< Whether higher is better. By default, only if the key contains "accuracy".
  Trigger check = epochs(1);       ///< When to look.
  Trigger limit = epochs(100);     ///< When to stop in any case.
};

/// A stop trigger that ends a run once a value no longer improves.
RENSHU_API Trigger early_stopping(EarlyStoppingOptions options = {});

}  // namespace renshu
