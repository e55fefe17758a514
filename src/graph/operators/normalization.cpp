// Norms, softmax, and the losses that build on it.

#include <array>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/batch_norm.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/ops/normalization.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/softmax.hpp>
#include <renshu/ops/unary.hpp>

#include "graph/operators/arguments.hpp"
#include "graph/operators/axes.hpp"
#include "graph/operators/families.hpp"
#include "graph/operators/windows.hpp"
#include "ops/images.hpp"

namespace renshu::graph {
namespace {

double epsilon_of(const Call& call) { return call.node.real("epsilon", 1e-5); }

DType stash_dtype(const Call& call) { return coded_dtype(call.node.integer("stash_type", 1)); }

/// The first input, at least as precise as statistics are to be.
Tensor stashed_input(const Call& call) { return call[0].to(promote_types(call.at(0).dtype(), stash_dtype(call))); }

/// The attribute "axis" and all axes after it.
Axes trailing_axes(const Call& call) {
  Axes axes;
  for (int axis = axis_of(call, call.at(0), -1); axis < call.at(0).rank(); ++axis) axes.push_back(axis);
  return axes;
}

Tensor run_batch_norm(Call& call) {
  const Tensor x = call[0].to(promote_types(call.at(0).dtype(), call.at(3).dtype()));
  const auto input = [&](std::size_t index) { return call[index].to(x.dtype()); };
  const bool is_training = flag(call.node, "training_mode");
  BatchNormTensors tensors{.weight = input(1), .bias = input(2)};
  if (!is_training) std::tie(tensors.running_mean, tensors.running_var) = std::pair{input(3), input(4)};
  const Tensor y = batch_norm(x, tensors, {.training = is_training, .eps = epsilon_of(call)});
  Axes others = detail::all_axes(x.rank());
  others.erase(1);
  const auto set_running = [&](std::size_t output, const Tensor& now) {
    const Tensor old = call[output + 2].reshape(now.shape());
    const double kept = is_training ? call.node.real("momentum", 0.9) : 1;
    call.set(output, (old * kept + now * (1 - kept)).to(old.dtype()));
  };
  if (call.wants(1)) set_running(1, mean(x, others));
  if (call.wants(2)) set_running(2, variance(x, others, false, 0));
  return y.to(call.at(0).dtype());
}

Tensor run_layer_norm(Call& call) {
  const Tensor x = stashed_input(call);
  const Axes axes = trailing_axes(call);
  const Shape features = detail::subshape(x.shape(), static_cast<int>(axes[0]), x.rank());
  const Tensor scale = call[1].to(x.dtype());
  const Tensor bias = call.has(2) ? call[2].to(x.dtype()) : Tensor{};
  if (scale.shape() == features && (!call.has(2) || bias.shape() == features) && !call.wants(1) && !call.wants(2)) {
    return layer_norm(x, scale, bias, epsilon_of(call)).to(call.at(0).dtype());
  }
  const Tensor centre = mean(x, axes, true);
  const Tensor inverse_stddev = rsqrt(variance(x, axes, true, 0) + epsilon_of(call));
  call.set(1, centre.to(stash_dtype(call)));
  call.set(2, inverse_stddev.to(stash_dtype(call)));
  const Tensor scaled = (x - centre) * inverse_stddev * scale.expand(x.shape());
  return (call.has(2) ? scaled + bias.expand(x.shape()) : scaled).to(call.at(0).dtype());
}

Tensor run_rms_norm(Call& call) {
  const Tensor x = stashed_input(call);
  const Tensor normalized = x * rsqrt(mean(square(x), trailing_axes(call), true) + epsilon_of(call));
  return (normalized * call[1].expand(x.shape())).to(call.at(1).dtype());
}

Tensor run_group_norm(Call& call) {
  const Tensor x = stashed_input(call);
  return group_norm(x, call.node.integer("num_groups"), call[1].to(x.dtype()), call[2].to(x.dtype()), epsilon_of(call))
      .to(call.at(0).dtype());
}

Tensor run_instance_norm(Call& call) {
  return group_norm(call[0], call.at(0).size(1), call[1], call[2], epsilon_of(call));
}

Tensor run_mean_variance_norm(Call& call) {
  const Tensor x = stashed_input(call);
  const Axes axes = axes_or_all(call.node.integers("axes", {0, 2, 3}), x);
  return ((x - mean(x, axes, true)) / (stddev(x, axes, true, 0) + call.node.real("epsilon", 1e-9)))
      .to(call.at(0).dtype());
}

Tensor run_lp_norm(Call& call) {
  const Tensor x = at_least_f32(call[0]);
  const int axis = axis_of(call, x, -1);
  const std::int64_t power = call.node.integer("p", 2);
  if (power != 1 && power != 2) detail::fail<ArgumentError>("the attribute 'p' must be 1 or 2, but is {}", power);
  const Tensor length = power == 1 ? sum(abs(x), axis, true) : norm(x, axis, true);
  return (x / where(length == 0, 1, length)).to(call.at(0).dtype());
}

Tensor run_lrn(Call& call) {
  const Tensor x = at_least_f32(call[0]);
  const std::int64_t size = call.node.integer("size");
  detail::check_sides(size, "size");
  const Tensor energy = mean(unfolded(square(x), 1, {.size = size, .before = (size - 1) / 2, .after = size / 2}), 2);
  const Tensor base = call.node.real("bias", 1) + call.node.real("alpha", 1e-4) * energy;
  return (x * pow(base, -call.node.real("beta", 0.75))).to(call.at(0).dtype());
}

template <Tensor (*function)(const Tensor&, int)>
Tensor run_softmax(Call& call) {
  return function(call[0], axis_of(call, call.at(0), -1));
}

std::string_view loss_reduction(const Node& node) { return choice(node, "reduction", {"mean", "sum", "none"}); }

Tensor likelihood_loss(const Call& call, const Tensor& log_probabilities) {
  const Tensor given = call[1];
  const Tensor counts = call.node.find("ignore_index") ? given != call.node.integer("ignore_index") : given == given;
  const Tensor labels = where(counts, given, 0);
  const Tensor weights = call.has(2)
                             ? where(counts, index_select(call[2].reshape({log_probabilities.size(1)}), 0, labels), 0)
                             : counts.to(log_probabilities.dtype());
  Tensor losses = where(counts, -gather(log_probabilities, 1, labels.unsqueeze(1)).squeeze(1), 0) * weights;
  const std::string_view reduction = loss_reduction(call.node);
  if (reduction == "none") return losses;
  return reduction == "sum" ? sum(losses) : (sum(at_least_f32(losses)) / sum(at_least_f32(weights))).to(losses.dtype());
}

Tensor run_cross_entropy(Call& call) {
  const Tensor log_probabilities = log_softmax(call[0], 1);
  call.set(1, log_probabilities);
  return likelihood_loss(call, log_probabilities);
}

constexpr std::array normalization_table{
    Operator{"BatchNormalization", run_batch_norm, 5, 5, "epsilon momentum training_mode", 3},
    Operator{"GroupNormalization", run_group_norm, 3, 3, "epsilon num_groups stash_type"},
    Operator{"InstanceNormalization", run_instance_norm, 3, 3, "epsilon"},
    Operator{"LRN", run_lrn, 1, 1, "alpha beta bias size"},
    Operator{"LayerNormalization", run_layer_norm, 2, 3, "axis epsilon stash_type", 3},
    Operator{"LogSoftmax", run_softmax<log_softmax>, 1, 1, "axis"},
    Operator{"LpNormalization", run_lp_norm, 1, 1, "axis p"},
    Operator{"MeanVarianceNormalization", run_mean_variance_norm, 1, 1, "axes epsilon"},
    Operator{"NegativeLogLikelihoodLoss", [](Call& call) { return likelihood_loss(call, call[0]); }, 2, 3,
             "ignore_index reduction", 1, "", if_malformed<loss_reduction>},
    Operator{"RMSNormalization", run_rms_norm, 2, 2, "axis epsilon stash_type"},
    Operator{"Softmax", run_softmax<softmax>, 1, 1, "axis"},
    Operator{"SoftmaxCrossEntropyLoss", run_cross_entropy, 2, 3, "ignore_index reduction", 2, "",
             if_malformed<loss_reduction>},
};

}  // namespace

std::span<const Operator> normalization_operators() { return normalization_table; }

}  // namespace renshu::graph
