#include <algorithm>
#include <cmath>
#include <numbers>

#include <renshu/optim/schedule.hpp>

#include "core/format.hpp"

namespace renshu {
namespace {

using detail::fail;
using detail::format;

double checked_rate(double lr) {
  if (!std::isfinite(lr) || lr < 0) {
    fail<ArgumentError>("a learning rate must be finite and not negative, but is {}", lr);
  }
  return lr;
}

Schedule with_warmup(std::string description, double lr, std::int64_t warmup,
                     std::function<double(std::int64_t)> after) {
  checked_rate(lr);
  if (warmup < 0) fail<ArgumentError>("a warm-up cannot take {} steps", warmup);
  if (warmup > 0) description += format(" after {} steps of warm-up", warmup);
  return {std::move(description), [=, after = std::move(after)](std::int64_t step) {
            return step < warmup ? lr * static_cast<double>(step) / static_cast<double>(warmup) : after(step);
          }};
}

/// `shape` maps the progress of the decay, from 0 to 1, to the share of the fall that is left.
template <class Curve>
Schedule decay(std::string_view name, double lr, const DecayOptions& options, Curve shape) {
  if (options.steps <= options.warmup) {
    fail<ArgumentError>("a {} schedule needs more steps ({}) than its warm-up takes ({})", name, options.steps,
                        options.warmup);
  }
  return with_warmup(
      format("{} from {} to {}", name, lr, checked_rate(options.end)), lr, options.warmup, [=](std::int64_t step) {
        const double progress =
            static_cast<double>(step - options.warmup) / static_cast<double>(options.steps - options.warmup);
        return options.end + (lr - options.end) * shape(std::min(progress, 1.0));
      });
}

}  // namespace

Schedule::Schedule(double lr) : Schedule(format("{}", checked_rate(lr)), [lr](std::int64_t) { return lr; }) {}

Schedule::Schedule(std::string description, std::function<double(std::int64_t)> rate_at)
    : description_(std::move(description)), rate_at_(std::move(rate_at)) {
  if (!rate_at_) fail<ArgumentError>("the schedule '{}' has no function", description_);
}

double Schedule::operator()(std::int64_t step) const { return checked_rate(rate_at_(step)); }

Schedule constant_schedule(double lr, std::int64_t warmup) {
  return with_warmup(format("{}", lr), lr, warmup, Schedule{lr});
}

Schedule step_schedule(double lr, const StepScheduleOptions& options) {
  if (options.every < 1 || !(options.factor > 0)) {
    fail<ArgumentError>("a step schedule needs a positive interval and factor, but got {} and {}", options.every,
                        options.factor);
  }
  const std::string description =
      format("{} times {} every {} steps down to {}", lr, options.factor, options.every, checked_rate(options.end));
  return with_warmup(description, lr, options.warmup, [=](std::int64_t step) {
    const std::int64_t drops = step / options.every;
    return std::max(lr * std::pow(options.factor, static_cast<double>(drops)), options.end);
  });
}

Schedule with_slow_start(const Schedule& schedule, std::int64_t steps, double lr) {
  if (steps < 0) fail<ArgumentError>("a slow start cannot take {} steps", steps);
  checked_rate(lr);
  if (steps == 0) return schedule;
  return {format("{} after {} steps at {}", schedule.description(), steps, lr),
          [=](std::int64_t step) { return step < steps ? lr : schedule(step - steps); }};
}

Schedule linear_schedule(double lr, const DecayOptions& options) {
  return decay("linear", lr, options, [](double progress) { return 1 - progress; });
}

Schedule poly_schedule(double lr, const DecayOptions& options, double power) {
  if (!(power > 0)) fail<ArgumentError>("a poly schedule needs a positive power, but got {}", power);
  return decay(format("poly({})", power), lr, options,
               [power](double progress) { return std::pow(1 - progress, power); });
}

Schedule cosine_schedule(double lr, const DecayOptions& options) {
  return decay("cosine", lr, options, [](double progress) { return (1 + std::cos(std::numbers::pi * progress)) / 2; });
}

}  // namespace renshu
