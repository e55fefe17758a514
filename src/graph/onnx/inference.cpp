#include "graph/onnx/inference.hpp"

#include <algorithm>
#include <array>

#include <renshu/core/error.hpp>

#include "graph/onnx/element_types.hpp"

namespace renshu::graph::onnx {
namespace {

using Count = std::optional<std::int64_t>;

constexpr auto rank_keeping_ops = std::to_array<std::string_view>({"Abs",
                                                                   "AveragePool",
                                                                   "BatchNormalization",
                                                                   "Clip",
                                                                   "Conv",
                                                                   "ConvTranspose",
                                                                   "DepthToSpace",
                                                                   "Dropout",
                                                                   "Elu",
                                                                   "Erf",
                                                                   "Exp",
                                                                   "Floor",
                                                                   "Gelu",
                                                                   "GlobalAveragePool",
                                                                   "GlobalMaxPool",
                                                                   "GroupNormalization",
                                                                   "HardSigmoid",
                                                                   "HardSwish",
                                                                   "InstanceNormalization",
                                                                   "LRN",
                                                                   "LayerNormalization",
                                                                   "LeakyRelu",
                                                                   "Log",
                                                                   "LogSoftmax",
                                                                   "MaxPool",
                                                                   "Neg",
                                                                   "Not",
                                                                   "PRelu",
                                                                   "Pad",
                                                                   "Reciprocal",
                                                                   "Relu",
                                                                   "Resize",
                                                                   "Sigmoid",
                                                                   "Slice",
                                                                   "Softmax",
                                                                   "Softplus",
                                                                   "SpaceToDepth",
                                                                   "Split",
                                                                   "Sqrt",
                                                                   "Tanh",
                                                                   "Tile"});
constexpr auto arithmetic_ops =
    std::to_array<std::string_view>({"Add", "Div", "Max", "Mean", "Min", "Mul", "Pow", "Sub", "Sum", "Where"});
constexpr auto logical_ops =
    std::to_array<std::string_view>({"And", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Or", "Xor"});
constexpr auto rank_changing_ops = std::to_array<std::string_view>(
    {"Expand", "Flatten", "Gather", "Gemm", "MatMul", "Reshape", "Squeeze", "Transpose", "Unsqueeze"});

bool is_among(std::span<const std::string_view> ops, const Node& node) { return std::ranges::count(ops, node.op) > 0; }

Count if_small(Count count) { return count >= 0 && count <= max_rank ? count : std::nullopt; }
Count larger(Count a, Count b) { return a && b ? std::max(a, b) : std::nullopt; }
Count added(Count a, Count b) { return a && b ? Count{*a + *b} : std::nullopt; }
Count less_by(Count a, Count b) { return a && b ? Count{*a - *b} : std::nullopt; }

}  // namespace

void Inference::follow(const Node& node) {
  if (node.outputs.empty() || node.outputs[0] == no_value) return;
  learned_.resize(model_.values.size());
  Facts& facts = learned_[node.outputs[0]];
  try {
    facts = result_of(node);
  } catch (const ArgumentError&) {
    facts = {};  // the operator will say what is wrong with its attributes
  }
  facts.rank = if_small(facts.rank);
  facts.length = facts.rank == 1 ? if_small(facts.length) : std::nullopt;
}

Facts Inference::operator[](ValueId id) const {
  if (id == no_value) return {};
  const Value& value = model_.values[id];
  if (const Tensor& stored = value.stored; stored.defined() && !value.is_default) {
    return {stored.dtype(), stored.rank(), stored.rank() == 1 ? if_small(stored.numel()) : std::nullopt};
  }
  Facts facts = id < learned_.size() ? learned_[id] : Facts{};
  if (!facts.dtype) facts.dtype = value.info.dtype;
  if (const auto& shape = value.info.shape) {
    if (!facts.rank) facts.rank = std::ssize(*shape);
    if (!facts.length && shape->size() == 1) facts.length = if_small(shape->front().size);
  }
  return facts;
}

Facts Inference::result_of(const Node& node) const {
  const Facts first = (*this)[node.input(0)];
  if (node.op == "Identity") return first;
  if (node.op == "Cast") return {dtype_of_onnx(node.integer("to")), first.rank, first.length};
  if (is_among(rank_keeping_ops, node)) return {first.dtype, first.rank};
  if (is_among(arithmetic_ops, node) || is_among(logical_ops, node)) return of_broadcast(node);
  if (is_among(rank_changing_ops, node) || node.op.starts_with("Reduce")) {
    const Count length = node.op == "Reshape" ? first.length : std::nullopt;
    return {first.dtype, changed_rank(node), node.op == "Unsqueeze" ? 1 : length};
  }
  return of_shape_arithmetic(node);
}

Facts Inference::of_broadcast(const Node& node) const {
  Facts result{.dtype = (*this)[node.input(node.op == "Where" ? 1 : 0)].dtype, .rank = 0, .length = 1};
  if (is_among(logical_ops, node)) result.dtype = DType::boolean;
  for (const ValueId input : node.inputs) {
    const Facts part = (*this)[input];
    result.rank = larger(result.rank, part.rank);
    const bool is_settled = result.length > 1;
    if (!is_settled && part.rank != 0 && part.length != 1) result.length = part.length;
  }
  return result;
}

Facts Inference::of_shape_arithmetic(const Node& node) const {
  const Facts first = (*this)[node.input(0)];
  if (node.op == "Shape") return {DType::i64, 1, node.attributes.empty() ? first.rank : std::nullopt};
  if (node.op == "Range") return {first.dtype, 1};
  if (node.op == "ConstantOfShape") return {.rank = first.length};
  if (node.op != "Concat") return {};
  Facts joined{first.dtype, first.rank, 0};
  for (const ValueId input : node.inputs) joined.length = added(joined.length, (*this)[input].length);
  return joined;
}

Count Inference::changed_rank(const Node& node) const {
  const Count rank = (*this)[node.input(0)].rank;
  const Facts second = (*this)[node.input(1)];
  if (node.op == "Expand") return larger(rank, second.length);
  if (node.op == "Flatten") return 2;
  if (node.op == "Gather") return less_by(added(rank, second.rank), 1);
  if (node.op == "Gemm") return model_.opset < 29 ? 2 : rank;
  if (node.op == "MatMul") return rank > 1 && second.rank > 1 ? larger(rank, second.rank) : std::nullopt;
  if (node.op == "Reshape") return second.length;
  if (node.op == "Transpose") return node.find("perm") ? std::ssize(node.integers("perm")) : rank;
  if (node.op == "Unsqueeze") return added(rank, second.length);
  if (node.op != "Squeeze" && node.integer("keepdims", 1) != 0) return rank;
  return second.length > 0 ? less_by(rank, second.length) : std::nullopt;
}

}  // namespace renshu::graph::onnx
