#include <algorithm>
#include <cmath>

#include <renshu/io/archive.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/optim/optimizer.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/tensor/op.hpp>

#include "core/format.hpp"
#include "optim/non_finite.hpp"
#include "optim/optimizer_state.hpp"
#include "optim/step_checks.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu {

using detail::fail;
using detail::format;

namespace {

bool matches(std::string_view pattern, std::string_view name) {
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == name;
  if (!name.starts_with(pattern.substr(0, star))) return false;
  for (std::size_t rest = star; rest <= name.size(); ++rest) {
    if (matches(pattern.substr(star + 1), name.substr(rest))) return true;
  }
  return false;
}

void check_not_negative(double value, std::string_view what) {
  if (!std::isfinite(value) || value < 0) {
    fail<ArgumentError>("{} must be finite and not negative, but is {}", what, value);
  }
}

void check_group(const ParameterGroup& group, const std::vector<NamedTensor>& parameters) {
  check_not_negative(group.lr_scale, "a group's lr_scale");
  check_not_negative(group.weight_decay.value_or(0), "a group's weight_decay");
  if (group.match.empty()) fail<ArgumentError>("a parameter group needs at least one pattern to match");
  for (const std::string& pattern : group.match) {
    if (std::ranges::none_of(parameters,
                             [&](const NamedTensor& parameter) { return matches(pattern, parameter.name); })) {
      fail<ArgumentError>("the pattern '{}' matches no parameter; their names run from '{}' to '{}'", pattern,
                          parameters.front().name, parameters.back().name);
    }
  }
}

std::string describe(const std::vector<ParameterGroup>& groups) {
  std::vector<std::string> texts;
  texts.reserve(groups.size());
  for (const ParameterGroup& group : groups) {
    texts.push_back(format("({}: lr x {}{})", detail::join(group.match), group.lr_scale,
                           group.weight_decay ? format(", decay {}", *group.weight_decay) : ""));
  }
  return texts.empty() ? "none" : detail::join(texts);
}

/// The parameters that have a gradient, after checking that all of them can be updated.
std::vector<NamedTensor> parameters_to_update(const Module& model) {
  std::vector<NamedTensor> parameters = detail::parameters_with_gradients(model);
  if (parameters.empty()) {
    fail<GradientError>(
        "the optimizer found no gradient on any parameter; call backward() on the loss before each step()");
  }
  for (const auto& [name, tensor] : parameters) {
    if (tensor.dtype() != DType::f32 && tensor.dtype() != DType::f64) {
      fail<DTypeError>("cannot train '{}' as {}, which would lose small updates; keep it f32", name, tensor.dtype());
    }
  }
  return parameters;
}

/// Makes running averages exist and lie like their parameter, which may have been moved, converted or loaded.
void prepare_slots(std::vector<Tensor>& slots, std::size_t count, const Tensor& weight) {
  const backend::MemoryUseScope use{backend::MemoryUse::optimizer};
  slots.resize(count);
  for (Tensor& slot : slots) {
    if (!slot.defined()) {
      slot = zeros_like(weight);
    } else if (slot.device() != weight.device() || slot.dtype() != weight.dtype() ||
               !detail::same_layout(weight, slot)) {
      slot = empty_like(weight).copy_from(slot);
    }
  }
}

void check_stored_slot(Archive& archive, const std::string& name, const Tensor& weight, bool must_exist) {
  const Tensor stored = archive.stored(name);
  if (must_exist && !stored.defined()) archive.mismatch(name, "is missing from the snapshot");
  if (stored.defined() && weight.numel() > 0 && stored.shape() != weight.shape()) {
    archive.mismatch(name, format("has shape {}, but its parameter has {}", stored.shape(), weight.shape()));
  }
}

}  // namespace

std::shared_ptr<detail::OptimizerState> detail::make_optimizer_state(std::shared_ptr<Module> model, UpdateRule rule,
                                                                     CommonOptions options) {
  if (!model) fail<ArgumentError>("the optimizer's model is null");
  const std::vector<NamedTensor> parameters = model->named_parameters();
  if (parameters.empty()) {
    fail<ArgumentError>("the optimizer's model has no parameters; make its layers with add<>() or add_parameter()");
  }
  check_not_negative(options.weight_decay, "weight_decay");
  if (options.clip_norm && !(*options.clip_norm > 0)) {
    fail<ArgumentError>("clip_norm must be positive, but is {}", *options.clip_norm);
  }
  for (const ParameterGroup& group : options.groups) check_group(group, parameters);
  return std::make_shared<OptimizerState>(
      OptimizerState{.model = std::move(model), .rule = std::move(rule), .options = std::move(options)});
}

void Optimizer::step() {
  detail::OptimizerState& state = *state_;
  const NoGrad no_grad;
  state.share_gradients_once();
  for (const auto& hook : state.before_hooks) hook(*state.model);

  // All that can fail comes before the first weight changes.
  const std::vector<NamedTensor> parameters = parameters_to_update(*state.model);
  const double rate = lr();
  const Tensor norm = detail::checked_gradient_norm(state.steps + 1, parameters);
  const Tensor clipping = state.options.clip_norm ? minimum(*state.options.clip_norm / (norm + 1e-6), 1) : Tensor{};
  const Tensor grad_scale = detail::scale_unless_failed(state.steps + 1, clipping, norm);
  std::vector<detail::ParameterUpdate> updates;
  updates.reserve(parameters.size());
  for (const auto& [name, weight] : parameters) {
    auto& own = state.parameters[name];
    prepare_slots(own.slots, state.rule.slot_names.size(), weight);
    detail::ParameterUpdate update{
        .weight = weight,
        .grad = weight.grad(),
        .grad_scale = grad_scale.defined() ? grad_scale.to(weight.dtype()).to(weight.device()) : grad_scale,
        .slots = own.slots,
        .count = own.count + 1,
        .lr = rate,
        .weight_decay = state.options.weight_decay};
    for (const ParameterGroup& group : state.options.groups) {
      if (std::ranges::none_of(group.match,
                               [&key = name](const std::string& pattern) { return matches(pattern, key); })) {
        continue;
      }
      update.lr *= group.lr_scale;
      update.weight_decay = group.weight_decay.value_or(update.weight_decay);
    }
    updates.push_back(std::move(update));
  }

  Op op{"optimizer_step", {}};
  // Last first: those gradients were written longest ago, and the first layer's weights are needed soonest.
  for (std::size_t i = updates.size(); i-- > 0;) {
    state.rule.apply(updates[i]);
    detail::mark_written(updates[i].weight);
    ++state.parameters[parameters[i].name].count;
  }
  ++state.steps;
  if (state.options.clip_norm) state.grad_norm = norm;
  zero_grad();
  op.finish_all({});
  for (const auto& hook : state.after_hooks) hook(*state.model);
}

void Optimizer::zero_grad() {
  state_->model->zero_grad();
  state_->are_gradients_shared = false;
}

const std::shared_ptr<Module>& Optimizer::model() const { return state_->model; }

std::int64_t Optimizer::steps() const { return state_->steps; }

double Optimizer::lr() const { return state_->fixed_lr >= 0 ? state_->fixed_lr : state_->options.lr(state_->steps); }

void Optimizer::set_lr(double rate) {
  check_not_negative(rate, "a learning rate");
  state_->fixed_lr = rate;
}

Tensor Optimizer::grad_norm() const { return state_->grad_norm; }

void Optimizer::before_step(std::function<void(Module&)> hook) { state_->before_hooks.push_back(std::move(hook)); }

void Optimizer::after_step(std::function<void(Module&)> hook) { state_->after_hooks.push_back(std::move(hook)); }

void Optimizer::serialize(Archive archive) {
  detail::OptimizerState& state = *state_;
  for (const auto& [name, value] : state.rule.settings) archive.setting(name, value);
  archive.setting("lr", state.options.lr.description());
  archive.setting("weight_decay", format("{}", state.options.weight_decay));
  archive.setting("clip_norm", state.options.clip_norm ? format("{}", *state.options.clip_norm) : "none");
  archive.setting("groups", describe(state.options.groups));
  archive("t", state.steps);
  archive("fixed_lr", state.fixed_lr);

  for (const auto& [name, weight] : state.model->named_parameters()) {
    Archive part = archive.child(name);
    auto& own = state.parameters[name];
    own.slots.resize(state.rule.slot_names.size());
    part("t", own.count);
    const Tensor count = part.stored("t");
    const bool was_updated = count.defined() && count.rank() == 0 && count.item() > 0;
    for (std::size_t i = 0; i < own.slots.size(); ++i) {
      const std::string& slot_name = state.rule.slot_names[i];
      check_stored_slot(part, slot_name, weight, was_updated);
      part(slot_name, own.slots[i]);
      if (archive.loading() && own.slots[i].defined())
        detail::elements_of(own.slots[i]).storage->reassign(backend::MemoryUse::optimizer);
    }
    // Usually there is none, but another model's backward pass may have left one for the next step.
    Tensor grad = weight.grad();
    part("grad", grad);
    if (archive.loading()) Tensor{weight}.set_grad(grad);
  }
}

}  // namespace renshu
