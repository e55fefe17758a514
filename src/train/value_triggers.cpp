#include <cmath>
#include <limits>

#include <renshu/core/log.hpp>
#include <renshu/train/summary.hpp>
#include <renshu/train/trainer.hpp>
#include <renshu/train/trigger.hpp>

#include "core/format.hpp"

// Triggers that watch a reported value.
namespace renshu {
namespace {

/// Follows the mean of one key from check to check, and remembers the best.
class Monitor {
 public:
  enum class Verdict : std::uint8_t { none, improved, not_improved };

  Monitor(std::string key, IsBetter is_better, Trigger check)
      : key_(std::move(key)), is_better_(std::move(is_better)), check_(std::move(check)) {
    if (!is_better_) detail::fail<ArgumentError>("the comparison for '{}' is empty", key_);
  }

  const std::string& key() const noexcept { return key_; }

  Verdict observe(const Trainer& trainer) {
    add(summary_, trainer);
    return check_->fires(trainer) ? judge(std::exchange(summary_, {}), true) : Verdict::none;
  }

  /// Judges what was measured at the end of a run. The open interval may be a single batch, so it sets no record.
  Verdict observe_end(const Trainer& trainer) {
    Summary closing;
    add(closing, trainer);
    return judge(std::move(closing), false);
  }

  void start_from(const Trainer& trainer) { check_->start_from(trainer); }

  void serialize(Archive& archive) {
    archive.setting("key", key_);
    archive.setting("better", is_better_(1, 0) ? "higher" : "lower");
    archive("best_value", best_);
    check_->serialize(archive.child("interval_trigger"));
    summary_.serialize(archive.child("summary"));
  }

 private:
  void add(Summary& summary, const Trainer& trainer) const {
    if (const auto found = trainer.observation().find(key_); found != trainer.observation().end()) {
      summary.add(key_, found->second);
    }
  }

  Verdict judge(Summary summary, bool expected) {
    const Metrics means = summary.means();
    if (means.empty()) {
      if (expected && !std::exchange(warned_, true)) {
        log_message(
            LogLevel::warn, "train",
            detail::format("a trigger watches '{}', but nothing was reported under that key before it looked", key_));
      }
      return Verdict::none;
    }
    const double value = means.begin()->second;
    if (std::isnan(value) || !(std::isnan(best_) || is_better_(value, best_))) return Verdict::not_improved;
    best_ = value;
    return Verdict::improved;
  }

  std::string key_;
  IsBetter is_better_;
  Trigger check_;
  Summary summary_;
  double best_ = std::numeric_limits<double>::quiet_NaN();
  bool warned_ = false;
};

class BestValue final : public TriggerRule {
 public:
  explicit BestValue(Monitor monitor) : monitor_(std::move(monitor)) {}

  bool fires(const Trainer& trainer) override { return monitor_.observe(trainer) == Monitor::Verdict::improved; }
  void start_from(const Trainer& trainer) override { monitor_.start_from(trainer); }
  std::optional<bool> fires_at_end(const Trainer& trainer) override {
    return monitor_.observe_end(trainer) == Monitor::Verdict::improved;
  }
  void serialize(Archive archive) override { monitor_.serialize(archive); }

 private:
  Monitor monitor_;
};

class OutOfPatience final : public TriggerRule {
 public:
  OutOfPatience(Monitor monitor, std::int64_t patience) : monitor_(std::move(monitor)), patience_(patience) {
    if (patience < 1) detail::fail<ArgumentError>("patience must be at least 1, but is {}", patience);
  }

  bool fires(const Trainer& trainer) override {
    const Monitor::Verdict verdict = monitor_.observe(trainer);
    if (verdict == Monitor::Verdict::none) return false;
    checks_without_gain_ = verdict == Monitor::Verdict::improved ? 0 : checks_without_gain_ + 1;
    if (!is_reached(trainer)) return false;
    log_message(LogLevel::info, "train",
                detail::format("stopping early: '{}' has not improved in {} checks", monitor_.key(), patience_));
    return true;
  }
  bool is_reached(const Trainer& /*trainer*/) const override { return checks_without_gain_ >= patience_; }
  void serialize(Archive archive) override {
    monitor_.serialize(archive);
    archive("count", checks_without_gain_);
  }

 private:
  Monitor monitor_;
  std::int64_t patience_;
  std::int64_t checks_without_gain_ = 0;
};

}  // namespace

Trigger best_value(std::string key, IsBetter is_better, Trigger check) {
  return BestValue{{std::move(key), std::move(is_better), std::move(check)}};
}

Trigger max_value(std::string key, Trigger check) {
  return best_value(std::move(key), std::greater{}, std::move(check));
}

Trigger min_value(std::string key, Trigger check) { return best_value(std::move(key), std::less{}, std::move(check)); }

Trigger early_stopping(EarlyStoppingOptions options) {
  const bool maximize = options.maximize.value_or(options.key.find("accuracy") != std::string::npos);
  Monitor monitor{std::move(options.key), maximize ? IsBetter{std::greater{}} : IsBetter{std::less{}},
                  std::move(options.check)};
  return Trigger{OutOfPatience{std::move(monitor), options.patience}} || std::move(options.limit);
}

}  // namespace renshu
