// Operators that rearrange a tensor. Most give views.

#include <algorithm>
#include <array>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/ops/joining.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/creation.hpp>

#include "graph/operators/arguments.hpp"
#include "graph/operators/axes.hpp"
#include "graph/operators/families.hpp"

namespace renshu::graph {
namespace {

using detail::fail;

/// A place that may count from the end of `length`, kept from `least` to `most`.
std::int64_t clipped_place(std::int64_t place, std::int64_t length, std::int64_t least, std::int64_t most) {
  return std::min(std::max(place < 0 ? place + length : place, least), most);
}

Tensor run_shape(Call& call) {
  const Shape& shape = call.at(0).shape();
  const std::int64_t start = clipped_place(call.node.integer("start", 0), shape.rank(), 0, shape.rank());
  const std::int64_t end = clipped_place(call.node.integer("end", shape.rank()), shape.rank(), start, shape.rank());
  return tensor(std::span{shape.begin() + start, shape.begin() + end});
}

Tensor run_reshape(Call& call) {
  const Tensor& x = call.at(0);
  Shape shape{call.integers(1)};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 0 && !flag(call.node, "allowzero")) shape[axis] = x.size(axis);
  }
  return x.reshape(shape);
}

Tensor run_flatten(Call& call) {
  const Tensor& x = call.at(0);
  const int axis = call.node.integer("axis", 1) == x.rank() ? x.rank() : axis_of(call, x, 1);
  return x.reshape({detail::subshape(x.shape(), 0, axis).numel(), detail::subshape(x.shape(), axis, x.rank()).numel()});
}

Tensor run_squeeze(Call& call) {
  Tensor x = call.at(0);
  const std::vector<std::int64_t> listed = call.integers(1);
  const Axes axes = axes_or_all(listed, x);
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (listed.empty() ? x.size(axis) == 1 : std::ranges::count(axes, axis) > 0) x = x.squeeze(axis);
  }
  return x;
}

Tensor run_unsqueeze(Call& call) {
  Shape shape = call.at(0).shape();
  const Axes listed{call.integers(1)};
  const Shape larger = detail::all_axes(shape.rank() + listed.rank());
  const Axes axes = detail::normalize_axes(listed, larger);
  for (int axis = 0; axis < larger.rank(); ++axis) {
    if (std::ranges::count(axes, axis) > 0) shape.insert(axis, 1);
  }
  return call.at(0).reshape(shape);
}

Tensor run_transpose(Call& call) {
  Axes reversed;
  for (int axis = 0; axis < call.at(0).rank(); ++axis) reversed.insert(0, axis);
  return call.at(0).permute(call.node.find("perm") ? Axes{call.node.integers("perm")} : reversed);
}

Tensor run_expand(Call& call) {
  return call.at(0).expand(broadcast_shapes(call.at(0).shape(), Shape{call.integers(1)}));
}

Tensor run_tile(Call& call) {
  Tensor x = call.at(0);
  const Shape repeats{call.integers(1)};
  check_rank(x, repeats.rank(), repeats.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (repeats[axis] == 1) continue;
    Shape shape = x.shape();
    shape.insert(axis, repeats[axis]);
    x = x.unsqueeze(axis).expand(shape).flatten(axis, axis + 1);
  }
  return x;
}

Tensor sliced_backwards(const Tensor& x, int axis, std::int64_t start, std::int64_t end, std::int64_t step) {
  const std::int64_t length = x.size(axis);
  const Tensor part =
      x.slice(axis, clipped_place(end, length, -1, length - 1) + 1, clipped_place(start, length, 0, length - 1) + 1);
  return flip(part, axis).slice(axis, 0, Tensor::end, -std::max(step, -Tensor::end));
}

Tensor run_slice(Call& call) {
  Tensor x = call.at(0);
  const Shape starts{call.integers(1)};
  const Shape ends{call.integers(2)};
  const Axes axes =
      detail::normalize_axes(call.has(3) ? Axes{call.integers(3)} : detail::all_axes(starts.rank()), x.shape());
  const Shape steps{call.integers(4)};
  if (ends.rank() != starts.rank() || axes.rank() != starts.rank() || (call.has(4) && steps.rank() != starts.rank())) {
    fail<ShapeError>("the starts {}, ends {}, axes {} and steps {} must be equally many", starts, ends, axes, steps);
  }
  for (int i = 0; i < axes.rank(); ++i) {
    const int axis = static_cast<int>(axes[i]);
    const std::int64_t step = steps.empty() ? 1 : steps[i];
    x = step < 0 ? sliced_backwards(x, axis, starts[i], ends[i], step) : x.slice(axis, starts[i], ends[i], step);
  }
  return x;
}

Tensor run_concat(Call& call) {
  std::vector<Tensor> parts(call.count());
  for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = call[i];
  return concat(parts, detail::normalize_axis(call.node.integer("axis"), parts.front().shape()));
}

Tensor run_split(Call& call) {
  const Tensor& x = call.at(0);
  const int axis = axis_of(call, x, 0);
  const std::int64_t count = std::ssize(call.node.outputs);
  std::vector<std::int64_t> sizes = call.integers(1);
  const std::int64_t asked = sizes.empty() ? call.node.integer("num_outputs", count) : std::ssize(sizes);
  if (asked != count || count == 0) fail<ShapeError>("it has {} outputs for {} parts", count, asked);
  for (std::int64_t left = x.size(axis); std::ssize(sizes) < count; left -= sizes.back()) {
    sizes.push_back(std::min(left, detail::ceil_div(x.size(axis), count)));
  }
  std::vector<Tensor> parts = split(x, sizes, axis);
  for (std::size_t i = 1; i < parts.size(); ++i) call.set(i, parts[i]);
  return parts.front();
}

std::string_view pad_mode(const Node& node) { return choice(node, "mode", {"constant", "reflect", "edge", "wrap"}); }

/// Pads an axis with its own entries.
Tensor padded_from_within(const Tensor& x, int axis, AxisPadding ends, std::string_view mode) {
  if (ends.before == 0 && ends.after == 0) return x;
  const std::int64_t length = x.size(axis);
  if (length == 0) fail<ShapeError>("axis {} of shape {} has nothing to pad it with", axis, x.shape());
  const Tensor places = arange(-ends.before, length + ends.after, 1, x.device());
  if (mode == "wrap") return picked(x, axis, places % length);
  if (mode == "edge" || length == 1) return picked(x, axis, clamp(places, 0, length - 1));
  const std::int64_t period = 2 * (length - 1);
  return picked(x, axis, minimum(places % period, -places % period));
}

Tensor run_pad(Call& call) {
  Tensor x = call[0];
  const std::vector<std::int64_t> pads = call.integers(1);
  const Axes axes = axes_or_all(call.integers(3), x);
  if (pads.size() != 2 * static_cast<std::size_t>(axes.rank())) {
    fail<ShapeError>("got {} pads for the axes {}, which need two each", pads.size(), axes);
  }
  std::vector<AxisPadding> ends(static_cast<std::size_t>(x.rank()));
  for (int i = 0; i < axes.rank(); ++i) {
    const int axis = static_cast<int>(axes[i]);
    const auto [before, after] = AxisPadding{pads[i], pads[i + axes.rank()]};
    const bool is_sane =
        std::max(before, after) <= detail::max_elements && std::min(before, after) >= -detail::max_elements;
    const std::int64_t length = is_sane ? before + x.size(axis) + after : -1;
    if (length < 0) fail<ShapeError>("cannot pad axis {} of shape {} by {} and {}", axis, x.shape(), before, after);
    // A cut may reach into the padding of the other end.
    if (before < 0 || after < 0)
      x = padded(x, axis, std::min<std::int64_t>(before, 0), std::min<std::int64_t>(after, 0));
    const std::int64_t leading = std::clamp<std::int64_t>(before, 0, length);
    ends[axis] = {leading, length - leading - x.size(axis)};
  }
  if (const std::string_view mode = pad_mode(call.node); mode != "constant") {
    for (int axis = 0; axis < x.rank(); ++axis) x = padded_from_within(x, axis, ends[axis], mode);
    return x;
  }
  const bool has_value = call.has(2) && call.at(2).numel() > 0;
  if (const auto value = has_value ? known_number(call.at(2)) : Scalar{0}) return pad(x, ends, *value);
  return where(pad(ones(x.shape(), DType::boolean, x.device()), ends), pad(x, ends), call[2].reshape({}));
}

Tensor run_center_crop_pad(Call& call) {
  Tensor x = call.at(0);
  const Shape sizes{call.integers(1)};
  const Axes axes = axes_or_all(call.node.integers("axes"), x);
  detail::checked_numel(sizes);
  if (sizes.rank() != axes.rank()) fail<ShapeError>("got the sizes {} for the axes {}", sizes, axes);
  for (int i = 0; i < axes.rank(); ++i) {
    const int axis = static_cast<int>(axes[i]);
    const std::int64_t growth = sizes[i] - x.size(axis);
    x = padded(x, axis, growth / 2, growth - growth / 2);
  }
  return x;
}

/// Whether the channels hold the places in a block outermost.
bool is_block_major(const Node& node) { return choice(node, "mode", {"DCR", "CRD"}) == "DCR"; }

std::int64_t block_size(const Call& call) {
  check_rank(call.at(0), 4, 4);
  const std::int64_t size = call.node.integer("blocksize");
  if (size < 1 || !detail::try_numel({size, size})) fail<ArgumentError>("the block size cannot be {}", size);
  return size;
}

Tensor run_depth_to_space(Call& call) {
  const std::int64_t block = block_size(call);
  const Tensor& x = call.at(0);
  const std::int64_t depth = x.size(1) / (block * block);
  const Tensor blocks =
      is_block_major(call.node)
          ? x.reshape({x.size(0), block, block, depth, x.size(2), x.size(3)}).permute({0, 3, 4, 1, 5, 2})
          : x.reshape({x.size(0), depth, block, block, x.size(2), x.size(3)}).permute({0, 1, 4, 2, 5, 3});
  return blocks.reshape({x.size(0), depth, x.size(2) * block, x.size(3) * block});
}

Tensor run_space_to_depth(Call& call) {
  const std::int64_t block = block_size(call);
  const Tensor& x = call.at(0);
  return x.reshape({x.size(0), x.size(1), x.size(2) / block, block, x.size(3) / block, block})
      .permute(is_block_major(call.node) ? Axes{0, 3, 5, 1, 2, 4} : Axes{0, 1, 3, 5, 2, 4})
      .flatten(1, 3);
}

constexpr std::array shape_table{
    Operator{"CenterCropPad", run_center_crop_pad, 2, 2, "axes"},
    Operator{"Concat", run_concat, 1, any_number, "axis"},
    Operator{"DepthToSpace", run_depth_to_space, 1, 1, "blocksize mode", 1, "", if_malformed<is_block_major>},
    Operator{"Expand", run_expand, 2, 2},
    Operator{"Flatten", run_flatten, 1, 1, "axis"},
    Operator{"Pad", run_pad, 2, 4, "mode", 1, "", if_malformed<pad_mode>},
    Operator{"Reshape", run_reshape, 2, 2, "allowzero"},
    Operator{"Shape", run_shape, 1, 1, "start end"},
    Operator{"Size", [](Call& call) { return full({}, call.at(0).numel(), DType::i64); }},
    Operator{"Slice", run_slice, 3, 5},
    Operator{"SpaceToDepth", run_space_to_depth, 1, 1, "blocksize mode", 1, "", if_malformed<is_block_major>},
    Operator{"Split", run_split, 1, 2, "axis num_outputs", any_number},
    Operator{"Squeeze", run_squeeze, 1, 2},
    Operator{"Tile", run_tile, 2, 2},
    Operator{"Transpose", run_transpose, 1, 1, "perm"},
    Operator{"Unsqueeze", run_unsqueeze, 2, 2},
};

}  // namespace

std::span<const Operator> shape_operators() { return shape_table; }

}  // namespace renshu::graph
