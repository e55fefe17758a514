// Pools. Those that the ops on images cannot do are done one axis at a time.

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
#include "graph/operators/windows.hpp"
#include "ops/checks.hpp"
#include "ops/images.hpp"

namespace renshu::graph {
namespace {

/// A pool's input and its windows.
struct Pool {
  explicit Pool(const Call& call)
      : x(call[0]),
        windows(windows_of(call.node, x.shape(), Shape{call.node.integers("kernel_shape")})),
        ceil_mode(flag(call.node, "ceil_mode")) {}

  const Window& window(int axis) const { return windows[static_cast<std::size_t>(axis) - 2]; }

  bool suits_image_ops() const {
    const auto suits = [&](int axis) {
      const auto [size, stride, dilation, before, after] = window(axis);
      // They tabulate each entry of each window on the host.
      return dilation == 1 && std::max(before, after) < size && size <= before + x.size(axis) + after &&
             x.size(axis) <= detail::max_window_step &&
             window(axis).count(x.size(axis)) * size <= detail::max_window_step;
    };
    return x.rank() <= 4 && is_floating(x.dtype()) && x.numel() > 0 && suits(2) && suits(x.rank() - 1);
  }

  Tensor as_images(Tensor (*pool)(const Tensor&, Size2d, const PoolOptions&), bool count_padding = false) const {
    const PlaneWindows plane{windows};
    const PoolOptions options{plane.stride, plane.padding, ceil_mode, count_padding};
    return x.rank() == 4 ? pool(x, plane.size, options) : pool(x.unsqueeze(2), plane.size, options).squeeze(2);
  }

  /// The sum in each window of a tensor shaped like the input.
  Tensor sums(Tensor values) const {
    detail::check_floating(values, "input");
    for (int axis = 2; axis < x.rank(); ++axis)
      values = sum(unfolded(values, axis, window(axis), 0, ceil_mode), axis + 1);
    return values;
  }

  Tensor x;
  std::vector<Window> windows;
  bool ceil_mode;
};

Tensor run_average_pool(Call& call) {
  const Pool pool{call};
  const bool counts_padding = flag(call.node, "count_include_pad");
  if (pool.suits_image_ops()) return pool.as_images(avg_pool2d, counts_padding);
  Tensor means = pool.sums(at_least_f32(pool.x));
  for (int axis = 2; axis < means.rank(); ++axis) {
    const Window& window = pool.window(axis);
    const Tensor places = window.places(means.size(axis), call.device());
    const Tensor counted =
        clamp(places, counts_padding ? -window.before : 0, pool.x.size(axis) - 1 + (counts_padding ? window.after : 0));
    means = means / along(sum(counted == places, 1), axis, means.rank());
  }
  return means.to(pool.x.dtype());
}

Tensor run_lp_pool(Call& call) {
  const Pool pool{call};
  const auto power = static_cast<double>(call.node.integer("p", 2));
  return pow(pool.sums(pow(abs(at_least_f32(pool.x)), power)), 1 / power).to(pool.x.dtype());
}

/// The index of each element in the flattened `x`, whose axes after the second may count as reversed.
Tensor flat_indices(const Tensor& x, bool column_major) {
  Axes order{0, 1};
  for (int axis = 2; axis < x.rank(); ++axis) order.insert(column_major ? 2 : axis, axis);
  return arange(x.numel(), x.device()).reshape(detail::permuted(x.shape(), order)).permute(order);
}

Tensor run_max_pool(Call& call) {
  const Pool pool{call};
  if (pool.suits_image_ops() && !call.wants(1)) return pool.as_images(max_pool2d);
  Tensor best = is_floating(pool.x.dtype()) ? pool.x : pool.x.to(DType::f64);
  Tensor indices = call.wants(1) ? flat_indices(best, flag(call.node, "storage_order")) : Tensor{};
  // From the last axis to the first, so that the first of equal elements wins.
  for (int axis = best.rank() - 1; axis >= 2; --axis) {
    const Tensor candidates =
        unfolded(best, axis, pool.window(axis), -std::numeric_limits<double>::infinity(), pool.ceil_mode);
    const Tensor winners = argmax(candidates, axis + 1, true);
    const auto won = [&](const Tensor& all) { return gather(all, axis + 1, winners).squeeze(axis + 1); };
    best = won(candidates);
    if (indices.defined()) indices = won(unfolded(indices, axis, pool.window(axis), -1, pool.ceil_mode));
  }
  call.set(1, indices);
  return best.to(pool.x.dtype());
}

constexpr std::array pooling_table{
    Operator{"AveragePool", run_average_pool, 1, 1,
             "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides", 1, "",
             if_malformed<auto_pad_of>},
    Operator{"LpPool", run_lp_pool, 1, 1, "auto_pad ceil_mode dilations kernel_shape p pads strides", 1, "",
             if_malformed<auto_pad_of>},
    Operator{"MaxPool", run_max_pool, 1, 1, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides", 2,
             "", if_malformed<auto_pad_of>},
};

}  // namespace

std::span<const Operator> pooling_operators() { return pooling_table; }

}  // namespace renshu::graph
