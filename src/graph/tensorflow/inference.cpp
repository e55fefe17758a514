#include "graph/tensorflow/inference.hpp"

#include <algorithm>

#include "graph/onnx/element_types.hpp"
#include "graph/tensorflow/words.hpp"

namespace renshu::graph::tensorflow {
namespace {

constexpr std::string_view predicates = "And Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual Not Or";
constexpr std::string_view broadcasting_ops =
    "Add And Div Equal Greater GreaterOrEqual Less LessOrEqual Max Min Mod Mul Or Pow Sub Where";
constexpr std::string_view shape_keeping_ops =
    "Abs BatchNormalization Cast Ceil Clip Cos CumSum Elu Erf Exp Floor Identity LRN LeakyRelu Log LogSoftmax Neg Not "
    "Reciprocal Relu Round Selu Sigmoid Sign Sin Softmax Softplus Softsign Sqrt Tanh";
/// Sums of two such sizes cannot overflow.
constexpr std::int64_t largest_size = std::int64_t{1} << 40;

Shape free_shape(std::int64_t rank) {
  Shape shape;
  while (shape.rank() < rank) shape.push_back(free_size);
  return shape;
}

bool is_modest(std::int64_t size) { return size >= 0 && size < largest_size; }

std::int64_t total(std::int64_t first, std::int64_t second) {
  return is_modest(first) && is_modest(second) ? first + second : free_size;
}

/// An axis from the start. Throws IndexError if there is none.
int axis_in(const Shape& shape, std::int64_t axis) {
  const auto narrow = static_cast<int>(std::clamp<std::int64_t>(axis, -max_rank - 1, max_rank));
  static_cast<void>(shape[narrow]);
  return narrow < 0 ? narrow + shape.rank() : narrow;
}

std::optional<Shape> broadcast_shape(const Builder& graph, const Node& node) {
  Shape result;
  for (const ValueId input : node.inputs) {
    const std::optional<Shape> shape = graph.shape(input);
    if (!shape) return {};
    while (result.rank() < shape->rank()) result.insert(0, 1);
    for (int axis = -shape->rank(); axis < 0; ++axis) {
      if (result[axis] == 1 || (*shape)[axis] > 1) result[axis] = (*shape)[axis];
    }
  }
  return result;
}

Shape concatenated_shape(const Builder& graph, const Node& node, Shape shape) {
  const int axis = axis_in(shape, node.integer("axis"));
  shape[axis] = 0;
  for (const ValueId input : node.inputs) shape[axis] = total(shape[axis], graph.size(input, axis));
  return shape;
}

std::optional<Shape> gathered_shape(const Builder& graph, const Node& node, Shape shape) {
  const std::optional<Shape> indices = graph.shape(node.inputs[1]);
  if (!indices) return {};
  int axis = axis_in(shape, node.integer("axis", 0));
  shape.erase(axis);
  for (const std::int64_t size : *indices) shape.insert(axis++, size);
  return shape;
}

Shape padded_shape(Builder& graph, const Node& node, Shape shape) {
  const std::optional<Integers> pads = graph.fixed_integers(node.inputs[1]);
  const auto rank = static_cast<std::size_t>(shape.rank());
  if (!pads || pads->size() != 2 * rank || node.input(3) != no_value) return free_shape(shape.rank());
  for (std::size_t i = 0; i < rank; ++i) {
    std::int64_t& size = shape[static_cast<int>(i)];
    size = total(size, total((*pads)[i], (*pads)[rank + i]));
  }
  return shape;
}

/// For the operators whose input `place` lists the axes that they change.
std::optional<Shape> shape_with_axes(Builder& graph, const Node& node, std::size_t place, Shape shape) {
  std::optional<Integers> axes = node.input(place) == no_value ? std::nullopt : graph.fixed_integers(node.input(place));
  const bool keeps_rank = node.op == "Slice" || node.integer("keepdims", 0) != 0;
  if (!axes) return keeps_rank ? std::optional{free_shape(shape.rank())} : std::nullopt;
  const Shape counted = node.op == "Unsqueeze" ? free_shape(shape.rank() + std::ssize(*axes)) : shape;
  for (std::int64_t& axis : *axes) axis = axis_in(counted, axis);
  std::ranges::sort(*axes);
  axes->erase(std::unique(axes->begin(), axes->end()), axes->end());
  int erased = 0;
  for (const std::int64_t wide : *axes) {
    const auto axis = static_cast<int>(wide);
    if (node.op == "Unsqueeze") {
      shape.insert(axis, 1);
    } else if (keeps_rank) {
      shape[axis] = node.op == "Slice" ? free_size : 1;
    } else {
      shape.erase(axis - erased++);
    }
  }
  return shape;
}

/// For the operators whose result has a known rank whatever their input's is.
std::optional<Shape> shape_of_known_rank(const Builder& graph, const Node& node) {
  const ValueId x = node.input(0);
  if (node.op == "Size") return Shape{};
  if (node.op == "Range") return Shape{free_size};
  if (node.op == "Shape") {
    const std::optional<int> rank = node.attributes.empty() ? graph.rank(x) : std::nullopt;
    return Shape{rank ? *rank : free_size};
  }
  if (node.op == "Conv") return Shape{free_size, graph.size(node.inputs[1], 0), free_size, free_size};
  if (node.op == "ConvTranspose") return Shape{free_size, graph.size(node.inputs[1], 1), free_size, free_size};
  if (has_word("AveragePool MaxPool Resize", node.op)) return Shape{free_size, graph.size(x, 1), free_size, free_size};
  if (node.op == "Transpose") {
    Shape shape;
    for (const std::int64_t axis : node.integers("perm")) shape.push_back(graph.size(x, static_cast<int>(axis)));
    return shape;
  }
  if (node.op == "Reshape" && graph.size(node.inputs[1], 0) != free_size) {
    return free_shape(graph.size(node.inputs[1], 0));
  }
  return {};
}

}  // namespace

std::optional<DType> inferred_dtype(const Model& model, const Node& node, std::size_t output) {
  if (has_word(predicates, node.op)) return DType::boolean;
  if (has_word("ArgMax ArgMin Shape Size", node.op) || (node.op == "TopK" && output == 1)) return DType::i64;
  if (node.op == "Cast") return dtype_of_onnx(node.integer("to"));
  const std::size_t like = node.op == "Where" || node.op == "OneHot" ? 2 : 0;
  return model.values[node.inputs[like]].info.dtype;
}

std::optional<Shape> inferred_shape(Builder& graph, const Node& node) {
  if (has_word(broadcasting_ops, node.op)) return broadcast_shape(graph, node);
  if (const std::optional<Shape> known = shape_of_known_rank(graph, node)) return known;
  std::optional<Shape> shape = graph.shape(node.inputs[0]);
  if (!shape || has_word(shape_keeping_ops, node.op)) return shape;
  if (node.op == "Concat") return concatenated_shape(graph, node, *shape);
  if (node.op == "Gather") return gathered_shape(graph, node, *shape);
  if (node.op == "Pad") return padded_shape(graph, node, *shape);
  if (node.op == "Slice") return shape_with_axes(graph, node, 3, *shape);
  if (node.op == "Squeeze" || node.op == "Unsqueeze" || node.op.starts_with("Reduce")) {
    return shape_with_axes(graph, node, 1, *shape);
  }
  if (has_word("DepthToSpace SpaceToDepth Split Tile TopK", node.op)) return free_shape(shape->rank());
  if (const std::optional<int> other = graph.rank(node.inputs.back()); node.op == "MatMul" && other) {
    shape = free_shape(std::max(shape->rank(), *other));
    (*shape)[-1] = graph.size(node.inputs[1], -1);
    return shape;
  }
  return {};
}

}  // namespace renshu::graph::tensorflow
