// Operators that join the elements along axes.

#include <algorithm>
#include <array>
#include <limits>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/ops/pooling.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/creation.hpp>

#include "graph/operators/arguments.hpp"
#include "graph/operators/axes.hpp"
#include "graph/operators/families.hpp"
#include "ops/images.hpp"

namespace renshu::graph {
namespace {

using Reducer = Tensor (*)(const Tensor& x, const Axes& axes, bool keep);

/// Integers as f64, which holds more of them than the f32 that ops would choose.
Tensor as_reals(const Tensor& x) { return is_floating(x.dtype()) ? x : x.to(DType::f64); }

Tensor absolute_sum(const Tensor& x, const Axes& axes, bool keep) { return sum(abs(x), axes, keep); }
Tensor square_sum(const Tensor& x, const Axes& axes, bool keep) { return sum(square(x), axes, keep); }
Tensor log_sum(const Tensor& x, const Axes& axes, bool keep) { return log(sum(at_least_f32(as_reals(x)), axes, keep)); }
Tensor log_sum_exp(const Tensor& x, const Axes& axes, bool keep) { return logsumexp(as_reals(x), axes, keep); }
Tensor euclidean_length(const Tensor& x, const Axes& axes, bool keep) { return norm(as_reals(x), axes, keep); }

Tensor mean_over(const Tensor& x, const Axes& axes, bool keep) {
  const bool is_pooling = x.rank() == 4 && axes == Axes{2, 3} && x.strides()[1] == 1 && is_floating(x.dtype()) &&
                          x.numel() > 0 && std::max(x.size(2), x.size(3)) <= detail::max_window_step;
  if (!is_pooling) return mean(as_reals(x), axes, keep);
  return keep ? adaptive_avg_pool2d(x, 1) : adaptive_avg_pool2d(x, 1).flatten(1);
}

/// What a maximum or a minimum of nothing is.
Scalar extreme_of(DType dtype, bool highest) {
  const auto of = [=](auto low, auto high) { return highest ? Scalar{high} : Scalar{low}; };
  if (dtype == DType::boolean) return highest;
  if (dtype == DType::u8) return of(0, UINT8_MAX);
  if (dtype == DType::i32) return of(INT32_MIN, INT32_MAX);
  if (dtype == DType::i64) return of(INT64_MIN, INT64_MAX);
  return of(-std::numeric_limits<double>::infinity(), std::numeric_limits<double>::infinity());
}

template <Reducer best>
Tensor best_or_extreme(const Tensor& x, const Axes& axes, bool keep) {
  if (x.numel() > 0) return best(x, axes, keep);
  return full(sum(x, axes, keep).shape(), extreme_of(x.dtype(), best == Reducer{min}), x.dtype(), x.device());
}

template <Reducer reduce>
Tensor run_reduce(Call& call) {
  const Tensor& x = call.at(0);
  const std::vector<std::int64_t> listed = call.integers(1);
  // Even with no axis to join, the elements are squared or whatever else comes with the reduction.
  if (listed.empty() && flag(call.node, "noop_with_empty_axes")) return reduce(x.unsqueeze(0), 0, false).to(x.dtype());
  return reduce(x, axes_or_all(listed, x), flag(call.node, "keepdims", true)).to(x.dtype());
}

template <Reducer reduce>
constexpr Operator reduction_named(std::string_view name) {
  return {name, run_reduce<reduce>, 1, 2, "keepdims noop_with_empty_axes"};
}

template <Reducer reduce>
Tensor run_global_pool(Call& call) {
  check_rank(call.at(0), 3);
  Axes axes;
  for (int axis = 2; axis < call.at(0).rank(); ++axis) axes.push_back(axis);
  return reduce(call[0], axes, true);
}

template <Tensor (*find)(const Tensor&, std::optional<int>, bool)>
Tensor run_arg(Call& call) {
  const Tensor x = call[0];
  const int axis = axis_of(call, x, 0);
  const bool keep = flag(call.node, "keepdims", true);
  if (!flag(call.node, "select_last_index")) return find(x, axis, keep);
  return x.size(axis) - 1 - find(flip(x, axis), axis, keep);
}

Tensor run_hardmax(Call& call) {
  const Tensor x = call[0];
  const int axis = axis_of(call, x, -1);
  return (positions(x, axis) == argmax(x, axis, true)).to(x.dtype());
}

Tensor run_cum_sum(Call& call) {
  Tensor x = call.at(0);
  const int axis = detail::normalize_axis(call.at(1).item<std::int64_t>(), x.shape());
  const bool is_reversed = flag(call.node, "reverse");
  if (is_reversed) x = flip(x, axis);
  if (flag(call.node, "exclusive") && x.size(axis) > 0) x = padded(x, axis, 1, -1);
  const Tensor sums = cumsum(x, axis).to(x.dtype());
  return is_reversed ? flip(sums, axis) : sums;
}

constexpr std::array reduction_table{
    Operator{"ArgMax", run_arg<argmax>, 1, 1, "axis keepdims select_last_index"},
    Operator{"ArgMin", run_arg<argmin>, 1, 1, "axis keepdims select_last_index"},
    Operator{"CumSum", run_cum_sum, 2, 2, "exclusive reverse"},
    Operator{"GlobalAveragePool", run_global_pool<mean_over>},
    Operator{"GlobalMaxPool", run_global_pool<max>},
    Operator{"Hardmax", run_hardmax, 1, 1, "axis"},
    reduction_named<absolute_sum>("ReduceL1"),
    reduction_named<euclidean_length>("ReduceL2"),
    reduction_named<log_sum>("ReduceLogSum"),
    reduction_named<log_sum_exp>("ReduceLogSumExp"),
    reduction_named<best_or_extreme<max>>("ReduceMax"),
    reduction_named<mean_over>("ReduceMean"),
    reduction_named<best_or_extreme<min>>("ReduceMin"),
    reduction_named<prod>("ReduceProd"),
    reduction_named<sum>("ReduceSum"),
    reduction_named<square_sum>("ReduceSumSquare"),
};

}  // namespace

std::span<const Operator> reduction_operators() { return reduction_table; }

}  // namespace renshu::graph
