// What a convolution can take over from its neighbours.

#include <algorithm>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/creation.hpp>

#include "graph/rewrite/rules.hpp"

namespace renshu::graph {
namespace {

/// x * scale + shift, each f64 [channels].
struct ChannelMap {
  Tensor scale;
  Tensor shift;
};

std::optional<ChannelMap> batch_norm_map(const Rewriter& graph, const Node& node, const Tensor& weight) {
  if (node.outputs.size() != 1 || node.integer("training_mode", 0) != 0) return {};
  std::vector<Tensor> parts;
  for (std::size_t i = 1; i <= 4; ++i) {
    const Tensor part = graph.constant(node.input(i));
    if (!part.defined() || part.shape() != Shape{weight.size(0)}) return {};
    parts.push_back(part.to(DType::f64));
  }
  const Tensor scale = parts[0] * rsqrt(parts[3] + node.real("epsilon", 1e-5));
  return ChannelMap{.scale = scale, .shift = parts[1] - parts[2] * scale};
}

/// What `node` does to each channel of its input `place`, which a convolution by `weight` has made.
std::optional<ChannelMap> channel_map(const Rewriter& graph, const Node& node, std::size_t place,
                                      const Tensor& weight) {
  if (node.op == "BatchNormalization") return place == 0 ? batch_norm_map(graph, node, weight) : std::nullopt;
  const bool commutes = node.op == "Add" || node.op == "Mul";
  if (!commutes && (place != 0 || (node.op != "Sub" && node.op != "Div"))) return {};
  const Tensor operand = graph.constant(node.input(1 - place));
  if (!operand.defined() || operand.dtype() != weight.dtype() || operand.rank() > weight.rank()) return {};
  const std::int64_t channels = weight.size(0);
  const int axis = operand.rank() - weight.rank() + 1;
  if (operand.numel() != 1 && (axis < 0 || operand.size(axis) != channels || operand.numel() != channels)) return {};
  const Tensor each = operand.to(DType::f64).flatten().expand({channels});
  if (node.op == "Add" || node.op == "Sub") return ChannelMap{ones_like(each), node.op == "Add" ? each : -each};
  return ChannelMap{node.op == "Mul" ? each : reciprocal(each), zeros_like(each)};
}

bool fold_into(Rewriter& graph, const Node& node, std::size_t place) {
  const Node* conv = graph.sole_maker(node.input(place), "Conv");
  const Tensor weight = conv ? graph.constant(conv->inputs[1]) : Tensor{};
  if (conv == nullptr || !weight.defined() || weight.rank() < 3 || !is_floating(weight.dtype())) return false;
  const Tensor bias = conv->input(2) == no_value ? zeros({weight.size(0)}) : graph.constant(conv->input(2));
  const std::optional<ChannelMap> map = channel_map(graph, node, place, weight);
  if (!map || !bias.defined() || bias.shape() != map->shift.shape() || !graph.may_compute(weight.numel())) return false;

  Shape per_filter = weight.shape();
  for (int axis = 1; axis < weight.rank(); ++axis) per_filter[axis] = 1;
  const bool only_shifts = node.op == "Add" || node.op == "Sub";
  const DType exact = promote_types(weight.dtype(), DType::f32);
  const Tensor scaled = only_shifts ? weight : (weight * map->scale.to(exact).reshape(per_filter)).to(weight.dtype());
  const Tensor shifted = (bias * map->scale + map->shift).to(weight.dtype());
  if (!all(is_finite(scaled)).item<bool>() || !all(is_finite(shifted)).item<bool>()) return false;
  const ValueId bias_source = node.op == "BatchNormalization" ? node.input(2) : node.input(1 - place);
  Node folded = *conv;
  folded.inputs = {conv->inputs[0], graph.add_constant(scaled, conv->inputs[1]),
                   graph.add_constant(shifted, conv->input(2) == no_value ? bias_source : conv->input(2))};
  return graph.replace(node, std::move(folded));
}

/// The convolution that alone makes `id`, in its fused form, if it has no activation yet.
std::optional<Node> open_convolution(const Rewriter& graph, ValueId id) {
  const Node* conv = graph.sole_maker(id, "Conv");
  if (conv == nullptr) conv = graph.sole_maker(id, "renshu.Conv");
  if (conv == nullptr || conv->find("activation")) return {};
  Node fused = *conv;
  fused.origin = conv->shown_op();
  fused.op = "renshu.Conv";
  fused.inputs.resize(4, no_value);
  return fused;
}

}  // namespace

bool fold_padding(Rewriter& graph, const Node& node) {
  const Node* pad = node.op == "Conv" ? graph.maker(node.inputs[0], "Pad") : nullptr;
  if (pad == nullptr || pad->text("mode", "constant") != "constant" || pad->input(3) != no_value) return false;
  if (pad->input(2) != no_value && graph.number(pad->input(2)) != 0) return false;
  const std::string_view mode = node.text("auto_pad", "NOTSET");
  const std::vector<std::int64_t> added = graph.list(pad->input(1)).value_or(std::vector<std::int64_t>{});
  std::vector<std::int64_t> pads = node.integers("pads", {0, 0, 0, 0});
  const auto is_plain = [](std::int64_t amount) { return amount >= 0 && amount < 1024; };
  if ((mode != "NOTSET" && mode != "VALID") || added.size() != 8 || pads.size() != 4 ||
      !std::ranges::all_of(added, is_plain) || !std::ranges::all_of(pads, is_plain) ||
      added[0] + added[1] + added[4] + added[5] != 0) {
    return false;
  }
  pads = {pads[0] + added[2], pads[1] + added[3], pads[2] + added[6], pads[3] + added[7]};
  Node padded = node;
  padded.inputs[0] = pad->inputs[0];
  padded.erase("auto_pad");
  padded.set("pads", pads);
  return graph.replace(node, std::move(padded));
}

bool fold_channel_map(Rewriter& graph, const Node& node) {
  return fold_into(graph, node, 0) || fold_into(graph, node, 1);
}

bool fuse_convolution(Rewriter& graph, const Node& node) {
  if (node.op == "Add") {
    for (const std::size_t place : {1, 0}) {
      std::optional<Node> conv = open_convolution(graph, node.inputs[place]);
      if (!conv || conv->inputs[3] != no_value) continue;
      conv->inputs[3] = node.inputs[1 - place];
      return graph.replace(node, std::move(*conv));
    }
  }
  const bool is_relu6 = node.op == "Clip" && graph.number(node.input(1)) == 0 && graph.number(node.input(2)) == 6;
  std::optional<Node> conv = is_relu6 || node.op == "Relu" ? open_convolution(graph, node.inputs[0]) : std::nullopt;
  if (!conv) return false;
  conv->set("activation", is_relu6 ? "relu6" : "relu");
  return graph.replace(node, std::move(*conv));
}

}  // namespace renshu::graph
