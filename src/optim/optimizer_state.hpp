#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <renshu/optim/optimizer.hpp>

namespace renshu::detail {

/// One parameter's part in one step.
struct ParameterUpdate {
  Tensor weight;
  Tensor grad;
  Tensor grad_scale;              ///< From clipping; may be undefined.
  std::span<const Tensor> slots;  ///< Its running averages.
  std::int64_t count;             ///< How often it has been updated, this time included.
  double lr;
  double weight_decay;
};

/// What sets one optimizer apart from the others.
struct UpdateRule {
  std::vector<std::pair<std::string, std::string>> settings;  ///< Names and values that a resumed run must share.
  std::vector<std::string> slot_names;                        ///< Running averages, which start as zeros.
  std::function<void(const ParameterUpdate&)> apply;
};

/// What all optimizers are told.
struct CommonOptions {
  Schedule lr;
  double weight_decay;
  std::optional<double> clip_norm;
  std::vector<ParameterGroup> groups;
};

struct OptimizerState {
  struct PerParameter {
    std::int64_t count = 0;
    std::vector<Tensor> slots;
  };

  std::shared_ptr<Module> model;
  UpdateRule rule;
  CommonOptions options;
  std::map<std::string, PerParameter> parameters{};
  std::int64_t steps = 0;
  double fixed_lr = -1;  ///< From set_lr; negative while the schedule rules.
  Tensor grad_norm{};
  std::vector<std::function<void(Module&)>> before_hooks{};
  std::vector<std::function<void(Module&)>> after_hooks{};
  /// Joins the gradients with those of other ranks, if that is the optimizer's job. It does so once for each step.
  std::function<void(Module&)> share_gradients{};
  bool are_gradients_shared = false;

  void share_gradients_once() {
    if (share_gradients && !std::exchange(are_gradients_shared, true)) share_gradients(*model);
  }
};

struct OptimizerAccess {
  static OptimizerState& state(const Optimizer& optimizer) noexcept { return *optimizer.state_; }
};

/// Checks the options and makes the shared state.
std::shared_ptr<OptimizerState> make_optimizer_state(std::shared_ptr<Module> model, UpdateRule rule,
                                                     CommonOptions options);

}  // namespace renshu::detail
