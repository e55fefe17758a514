// Operators that read or write at indices.

#include <algorithm>
#include <array>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/ops/joining.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/tensor/creation.hpp>

#include "graph/operators/arguments.hpp"
#include "graph/operators/axes.hpp"
#include "graph/operators/families.hpp"
#include "ops/checks.hpp"

namespace renshu::graph {
namespace {

using detail::fail;
using detail::subshape;

/// Checked indices into `length` entries, with the negative ones counted from the end.
Tensor from_front(const Tensor& indices, std::int64_t length) {
  return detail::checked_indices(where((indices < 0) & (indices >= -length), indices + length, indices), length,
                                 "index");
}

Tensor run_gather(Call& call) {
  const int axis = axis_of(call, call.at(0), 0);
  const Tensor& indices = call.at(1);
  if (const auto index = is_integer(indices.dtype()) && indices.rank() <= 1 ? known_number(indices) : std::nullopt) {
    const Tensor entry = call.at(0).select(axis, index->integer());
    return indices.rank() == 0 ? entry : entry.unsqueeze(axis);
  }
  return index_select(call[0], axis, from_front(call[1], call.at(0).size(axis)));
}

void check_element_indices(const Tensor& x, int axis, const Tensor& indices) {
  check_rank(indices, x.rank(), x.rank());
  for (int other = 0; other < x.rank(); ++other) {
    if (other == axis || indices.size(other) <= x.size(other)) continue;
    fail<ShapeError>("indices of shape {} reach beyond the shape {} along axis {}", indices.shape(), x.shape(), other);
  }
}

Tensor run_gather_elements(Call& call) {
  Tensor x = call[0];
  const Tensor indices = call[1];
  const int axis = axis_of(call, x, 0);
  check_element_indices(x, axis, indices);
  for (int other = 0; other < x.rank(); ++other) {
    if (other != axis) x = x.slice(other, 0, indices.size(other));
  }
  return gather(x, axis, from_front(indices, x.size(axis)));
}

/// A tensor with its leading axes joined, and places along the joined axis.
struct ChosenRows {
  Tensor table;
  Tensor rows;
};

/// The last axis of `indices` holds coordinates for the axes of `x` that follow the `shared` ones.
ChosenRows rows_at_coordinates(const Tensor& x, const Tensor& indices, std::int64_t shared) {
  const bool fits = shared >= 0 && shared < indices.rank() && shared + indices.size(-1) <= x.rank() &&
                    std::equal(x.shape().begin(), x.shape().begin() + shared, indices.shape().begin());
  if (!fits) {
    fail<ShapeError>("indices of shape {} do not fit the shape {} with {} batch axes", indices.shape(), x.shape(),
                     shared);
  }
  const int first = static_cast<int>(shared);
  const int last = first + static_cast<int>(indices.size(-1));
  Tensor rows = zeros(subshape(indices.shape(), 0, indices.rank() - 1), DType::i64, x.device());
  for (int axis = 0; axis < last; ++axis) {
    rows = rows * x.size(axis) +
           (axis < first ? positions(rows, axis) : from_front(indices.select(-1, axis - first), x.size(axis)));
  }
  Shape shape = subshape(x.shape(), last, x.rank());
  shape.insert(0, subshape(x.shape(), 0, last).numel());
  return {x.reshape(shape), rows};
}

Tensor run_gather_nd(Call& call) {
  const auto [table, rows] = rows_at_coordinates(call[0], call[1], call.node.integer("batch_dims", 0));
  return index_select(table, 0, rows);
}

std::string_view scatter_reduction(const Node& node) {
  return choice(node, "reduction", {"none", "add", "mul", "max", "min", "mean"});
}

/// For each of `rows`, how often its value has come so far, itself included.
Tensor occurrences(const Tensor& rows, std::int64_t length) {
  if (rows.device() == Device::meta()) return ones_like(rows);
  Tensor counts = zeros({length}, DType::i64, Device::cpu());
  Tensor result = rows.to(Device::cpu()).clone();
  const std::span seen = counts.mutable_values<std::int64_t>();
  for (std::int64_t& row : result.mutable_values<std::int64_t>()) row = ++seen[static_cast<std::size_t>(row)];
  return result.to(rows.device());
}

/// `table` [length, width] with `updates` [count, width] joined to its `rows` [count].
Tensor scattered(const Tensor& table, const Tensor& rows, const Tensor& updates, std::string_view reduction) {
  const auto spread = [&](const Tensor& places) { return places.unsqueeze(1).expand(updates.shape()); };
  if (updates.numel() == 0) return table;
  if (reduction == "none") return scatter(table, 0, spread(rows), updates);
  if (reduction == "add") return scatter_add(table, 0, spread(rows), updates);
  if (reduction == "mean") {
    const Tensor counts = scatter_add(ones(table.shape(), DType::i64, table.device()), 0, spread(rows), 1);
    const DType wide = is_floating(table.dtype()) ? DType::f64 : DType::i64;
    const Tensor totals = scatter_add(table.to(wide), 0, spread(rows), updates.to(wide));
    return (is_floating(wide) ? totals / counts : floor_divide(totals, counts)).to(table.dtype());
  }
  // Updates of one row go to different layers, which are then reduced.
  const Tensor layer = occurrences(rows, table.size(0));
  const std::int64_t repeats = layer.device() == Device::meta() ? 1 : max(layer).item<std::int64_t>();
  const Tensor idle = (reduction == "mul" ? ones_like(table) : table).expand({repeats, table.size(0), table.size(1)});
  const Tensor layers = scatter(concat({table, idle.flatten(0, 1)}), 0, spread(layer * table.size(0) + rows), updates)
                            .reshape({repeats + 1, table.size(0), table.size(1)});
  if (reduction == "mul") return prod(layers, 0).to(table.dtype());
  return reduction == "max" ? max(layers, 0) : min(layers, 0);
}

void check_updates(const Tensor& updates, const Shape& expected) {
  if (updates.shape() != expected)
    fail<ShapeError>("expected updates of shape {}, but got {}", expected, updates.shape());
}

Tensor run_scatter_elements(Call& call) {
  const Tensor x = call[0];
  const Tensor indices = call[1];
  const int axis = axis_of(call, x, 0);
  check_element_indices(x, axis, indices);
  check_updates(call.at(2), indices.shape());
  Tensor rows = zeros({}, DType::i64, x.device());
  for (int i = 0; i < x.rank(); ++i) {
    rows = rows * x.size(i) + (i == axis ? from_front(indices, x.size(i)) : positions(indices, i));
  }
  const auto column = [](const Tensor& values) { return values.flatten().unsqueeze(1); };
  return scattered(column(x), rows.flatten(), column(call[2]), scatter_reduction(call.node)).reshape(x.shape());
}

Tensor run_scatter_nd(Call& call) {
  const auto [table, rows] = rows_at_coordinates(call[0], call[1], 0);
  const Shape row = subshape(table.shape(), 1, table.rank());
  Shape expected = rows.shape();
  for (const std::int64_t size : row) expected.push_back(size);
  check_updates(call.at(2), expected);
  return scattered(table.reshape({table.size(0), row.numel()}), rows.flatten(),
                   call[2].reshape({rows.numel(), row.numel()}), scatter_reduction(call.node))
      .reshape(call.at(0).shape());
}

Tensor run_reverse_sequence(Call& call) {
  const Tensor x = call[0];
  const int batch = detail::normalize_axis(call.node.integer("batch_axis", 1), x.shape());
  const int time = detail::normalize_axis(call.node.integer("time_axis", 0), x.shape());
  if (batch == time || call.at(1).shape() != Shape{x.size(batch)}) {
    fail<ShapeError>("lengths of shape {} do not fit the axes {} and {} of shape {}", call.at(1).shape(), batch, time,
                     x.shape());
  }
  const Tensor lengths = along(call[1], batch, x.rank());
  const Tensor steps = positions(x, time);
  return gather(x, time, where(steps < lengths, lengths - 1 - steps, steps).expand(x.shape()));
}

constexpr std::array indexing_table{
    Operator{"Gather", run_gather, 2, 2, "axis"},
    Operator{"GatherElements", run_gather_elements, 2, 2, "axis"},
    Operator{"GatherND", run_gather_nd, 2, 2, "batch_dims"},
    Operator{"ReverseSequence", run_reverse_sequence, 2, 2, "batch_axis time_axis"},
    Operator{"ScatterElements", run_scatter_elements, 3, 3, "axis reduction", 1, "", if_malformed<scatter_reduction>},
    Operator{"ScatterND", run_scatter_nd, 3, 3, "reduction", 1, "", if_malformed<scatter_reduction>},
};

}  // namespace

std::span<const Operator> indexing_operators() { return indexing_table; }

}  // namespace renshu::graph
