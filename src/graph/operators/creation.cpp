// Operators that make a tensor from a few numbers.

#include <algorithm>
#include <array>
#include <cmath>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/tensor/creation.hpp>

#include "graph/operators/arguments.hpp"
#include "graph/operators/axes.hpp"
#include "graph/operators/families.hpp"

namespace renshu::graph {
namespace {

Tensor run_constant_of_shape(Call& call) {
  const AttributeValue* attribute = call.node.find("value");
  const auto* value = std::get_if<Tensor>(attribute);
  if (attribute && !value) detail::fail<ArgumentError>("the attribute 'value' must be a tensor");
  return (value ? value->reshape({}) : zeros({})).to(call.device()).expand(Shape{call.integers(0)});
}

Tensor run_range(Call& call) {
  const DType dtype = call.at(0).dtype();
  if (!is_floating(dtype)) {
    const auto integer = [&](std::size_t input) { return call.at(input).item<std::int64_t>(); };
    return arange(integer(0), integer(1), integer(2), call.device()).to(dtype);
  }
  const auto [start, limit, step] = std::array{call.at(0).item(), call.at(1).item(), call.at(2).item()};
  const double count = std::ceil((limit - start) / step);
  if (step == 0 || !(count <= static_cast<double>(detail::max_elements))) {
    detail::fail<ArgumentError>("cannot count from {} to {} in steps of {}", start, limit, step);
  }
  return (arange(static_cast<std::int64_t>(std::max(count, 0.0)), call.device()).to(DType::f64) * step + start)
      .to(dtype);
}

/// How far each element of the last two axes lies to the right of the main diagonal.
Tensor diagonals_of(const Tensor& x) { return positions(x, x.rank() - 1) - positions(x, x.rank() - 2); }

Tensor run_eye_like(Call& call) {
  const Tensor& x = call.at(0);
  check_rank(x, 2, 2);
  const DType dtype = call.node.find("dtype") ? coded_dtype(call.node.integer("dtype")) : x.dtype();
  return (diagonals_of(x) == call.node.integer("k", 0)).to(dtype);
}

Tensor run_trilu(Call& call) {
  const Tensor x = call[0];
  check_rank(x, 2);
  const Tensor offsets = diagonals_of(x);
  const TensorOrScalar edge = call.has(1) ? TensorOrScalar{call[1].reshape({})} : 0;
  return where(flag(call.node, "upper", true) ? offsets >= edge : offsets <= edge, x, false);
}

Tensor run_one_hot(Call& call) {
  const auto depth = call.at(1).item<std::int64_t>();
  if (depth < 1 || call.at(2).shape() != Shape{2}) {
    detail::fail<ShapeError>("expected a positive depth and two values, but got {} and the shape {}", depth,
                             call.at(2).shape());
  }
  const int rank = call.at(0).rank() + 1;
  const int axis = detail::normalize_axis(call.node.integer("axis", -1), rank, call.at(0).shape());
  const Tensor labels = call[0].to(DType::i64).unsqueeze(axis);
  const Tensor is_hot = where(labels < 0, labels + depth, labels) == along(arange(depth, call.device()), axis, rank);
  return where(is_hot, call[2][1], call[2][0]);
}

Tensor run_random_uniform_like(Call& call) {
  const Tensor& x = call.at(0);
  const DType dtype = call.node.find("dtype") ? coded_dtype(call.node.integer("dtype")) : x.dtype();
  const double low = call.node.real("low", 0);
  return rand(x.shape(), {.dtype = dtype, .device = call.device()}) * (call.node.real("high", 1) - low) + low;
}

constexpr std::array creation_table{
    Operator{"ConstantOfShape", run_constant_of_shape, 1, 1, "value"},
    Operator{"EyeLike", run_eye_like, 1, 1, "dtype k", 1, "",
             [](const Node& node) { return dtype_refusal(node, "dtype"); }},
    Operator{"OneHot", run_one_hot, 3, 3, "axis"},
    Operator{"RandomUniformLike", run_random_uniform_like, 1, 1, "dtype high low", 1, "no `seed`",
             [](const Node& node) { return dtype_refusal(node, "dtype"); }},
    Operator{"Range", run_range, 3, 3, "stash_type"},
    Operator{"Trilu", run_trilu, 1, 2, "upper"},
};

}  // namespace

std::span<const Operator> creation_operators() { return creation_table; }

}  // namespace renshu::graph
