#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <string>

#include <renshu/core/api.hpp>

namespace renshu {

/// A learning rate as a pure function of the step, which counts the updates done so far. Having no state, it resumes
/// exactly. A plain number converts to a constant one.
class RENSHU_API Schedule {
 public:
  /// A constant rate.
  Schedule(double lr);
  /// A schedule of your own. Resuming checks that `description` is unchanged.
  Schedule(std::string description, std::function<double(std::int64_t)> rate_at);

  /// The rate of the update that follows `step` earlier ones.
  double operator()(std::int64_t step) const;
  /// The settings as text. It leaves out the length of a decay, so that a run can be resumed with a raised limit.
  const std::string& description() const noexcept { return description_; }

 private:
  std::string description_;
  std::function<double(std::int64_t)> rate_at_;
};

// In every schedule the rate first rises in a line from 0, to reach `lr` after `warmup` steps.

/// `lr`, after a warm-up.
RENSHU_API Schedule constant_schedule(double lr, std::int64_t warmup = 0);

/// A share such as 0.1 would be cut to no warm-up, so it does not compile.
template <std::floating_point Share>
Schedule constant_schedule(double lr, Share warmup) = delete;

/// Options of `step_schedule`.
struct StepScheduleOptions {
  std::int64_t every = 1;   ///< The steps between drops, counted from step 0. With 1 the decay is exponential.
  double factor = 0.1;      ///< What each drop multiplies by.
  std::int64_t warmup = 0;  ///< The steps of warm-up.
  double end = 0;           ///< The rate never drops below this.
};

/// `lr`, multiplied by a factor at regular steps.
RENSHU_API Schedule step_schedule(double lr, const StepScheduleOptions& options);

/// Options of the schedules that decay over a known length.
struct DecayOptions {
  std::int64_t steps = 0;   ///< The step at which the decay ends, warm-up included. Required.
  std::int64_t warmup = 0;  ///< The steps of warm-up. The decay begins after them.
  double end = 0;           ///< The rate from `steps` on.
};

/// Falls from `lr` in a line.
RENSHU_API Schedule linear_schedule(double lr, const DecayOptions& options);
/// Falls from `lr` as (1 - progress) to the `power`.
RENSHU_API Schedule poly_schedule(double lr, const DecayOptions& options, double power = 0.9);
/// Falls from `lr` along half a cosine.
RENSHU_API Schedule cosine_schedule(double lr, const DecayOptions& options);

/// `lr` for the first `steps`, and then `schedule` from its beginning.
RENSHU_API Schedule with_slow_start(const Schedule& schedule, std::int64_t steps, double lr);

}  // namespace renshu
