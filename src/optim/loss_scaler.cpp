#include <algorithm>
#include <cmath>
#include <utility>

#include <renshu/core/log.hpp>
#include <renshu/io/archive.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/optim/loss_scaler.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "optim/non_finite.hpp"
#include "optim/optimizer_state.hpp"
#include "tensor/observers.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu {
namespace {

// The least is below 1 because a loss may be a sum over millions of pixels.
constexpr double least_loss_scale = 0x1p-16;
constexpr double most_loss_scale = 0x1p32;

bool is_loss_scale(double scale) { return scale >= least_loss_scale && scale <= most_loss_scale; }

/// Divides the gradients by `scale`, and tells whether they and `losses` are all finite, from one read.
bool unscale_and_check(const std::vector<NamedTensor>& parameters, double scale, const Tensor& losses) {
  const NoGrad no_grad;
  const detail::HiddenOps hidden;
  for (const NamedTensor& parameter : parameters) {
    Tensor grad = parameter.tensor.grad();
    grad *= 1 / scale;
  }
  const Tensor norm = detail::gradient_norm(parameters);
  return std::isfinite((losses.defined() ? norm + losses.to(norm.device()) : norm).item());
}

}  // namespace

struct LossScaler::State {
  double scale;
  std::int64_t growth_interval;
  std::int64_t sound_steps = 0;  ///< Since the scale last changed.
  std::int64_t skipped_steps = 0;
  Tensor losses{};  ///< The sum of those since the last step.
};

LossScaler::LossScaler(const LossScalerOptions& options)
    : state_(
          std::make_shared<State>(State{.scale = options.initial_scale, .growth_interval = options.growth_interval})) {
  if (!is_loss_scale(options.initial_scale)) {
    detail::fail<ArgumentError>("initial_scale must be from 2^-16 to 2^32, but is {}", options.initial_scale);
  }
  if (options.growth_interval < 1) {
    detail::fail<ArgumentError>("growth_interval must be at least 1, but is {}", options.growth_interval);
  }
}

void LossScaler::backward(const Tensor& loss, const Tensor& weight) {
  for (const Tensor& number : {loss, weight.defined() ? weight : loss}) {
    if (number.numel() == 1) continue;
    detail::fail<ShapeError>("a scaled loss and its weight must each be one number, but got {}; take its mean or sum",
                             detail::describe(number));
  }
  Tensor seed;
  {
    const NoGrad no_grad;
    const detail::HiddenOps hidden;
    seed = full(loss.shape(), state_->scale, loss.dtype(), loss.device());
    if (weight.defined()) seed = seed * weight.to(loss.device()).reshape(loss.shape());
    const Tensor value = loss.reshape({});
    state_->losses = state_->losses.defined() ? state_->losses + value.to(state_->losses.device()) : value;
  }
  loss.backward({.grad = seed});
}

bool LossScaler::step(Optimizer optimizer) {
  State& state = *state_;
  const Tensor losses = std::exchange(state.losses, {});
  detail::OptimizerAccess::state(optimizer).share_gradients_once();  // so that all ranks reach one verdict
  const std::vector<NamedTensor> parameters = detail::parameters_with_gradients(*optimizer.model());
  // Without gradients, the optimizer says what is wrong.
  if (parameters.empty() || unscale_and_check(parameters, state.scale, losses)) {
    optimizer.step();
    if (++state.sound_steps >= state.growth_interval) {
      state.scale = std::min(2 * state.scale, most_loss_scale);
      state.sound_steps = 0;
    }
    return true;
  }

  const std::int64_t number = optimizer.steps() + state.skipped_steps + 1;
  if (const std::string_view kind = detail::non_finite_kind(losses); !kind.empty()) {
    detail::fail_not_finite(number, detail::format("the loss is {}", kind));
  }
  if (state.scale <= least_loss_scale) {
    const std::string problem = detail::gradient_problem(parameters, detail::gradient_norm(parameters))
                                    .value_or("the gradients' norm is infinite");
    detail::fail_not_finite(number, problem + " even at the least loss scale");
  }
  optimizer.zero_grad();
  state.scale = std::max(state.scale / 2, least_loss_scale);
  state.sound_steps = 0;
  ++state.skipped_steps;
  log_message(LogLevel::debug, "train",
              detail::format("step {} overflowed and was skipped; the loss scale is now {}", number, state.scale));
  return false;
}

double LossScaler::scale() const { return state_->scale; }

std::int64_t LossScaler::skipped_steps() const { return state_->skipped_steps; }

void LossScaler::serialize(Archive archive) {
  if (const Tensor scale = archive.stored("scale"); scale.defined() && scale.rank() == 0) {
    if (!is_loss_scale(scale.item())) archive.mismatch("scale", "is not from 2^-16 to 2^32");
  }
  archive("scale", state_->scale);
  archive("sound_steps", state_->sound_steps);
  archive("skipped_steps", state_->skipped_steps);
  if (archive.loading()) state_->losses = {};
}

}  // namespace renshu
