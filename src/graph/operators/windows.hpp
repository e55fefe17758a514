#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <renshu/ops/window.hpp>

#include "graph/model.hpp"

// What convolutions and pools share.
namespace renshu::graph {

/// How windows slide along one axis. By default they change nothing.
struct Window {
  std::int64_t size = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t before = 0;
  std::int64_t after = 0;

  std::int64_t span() const noexcept { return (size - 1) * dilation + 1; }
  /// How many fit on `length` entries. With `ceil_mode` the last may hang over. Throws ShapeError if none does.
  std::int64_t count(std::int64_t length, bool ceil_mode = false) const;
  /// [count, size]: the entries in each window. Those of the padding lie below 0 or beyond the last.
  Tensor places(std::int64_t count, Device device) const;
  /// Shares `total` padding between the ends. An odd unit goes after only for "SAME_UPPER".
  void share_padding(std::int64_t total, std::string_view auto_pad);
};

/// The attribute "auto_pad".
std::string_view auto_pad_of(const Node& node);

/// A list attribute with `count` entries from `least` up to what a window may have. By default all are `least`.
std::vector<std::int64_t> window_attribute(const Node& node, std::string_view attribute, int count, std::int64_t least);

/// The windows of size `kernel` that a node slides over the axes of `input` after the first two.
std::vector<Window> windows_of(const Node& node, const Shape& input, const Shape& kernel);

/// The last two windows of a list, as the ops on images take them. One alone slides across an image of one row.
struct PlaneWindows {
  explicit PlaneWindows(const std::vector<Window>& windows);

  Size2d size;
  Size2d stride;
  Size2d dilation;
  Padding padding;
};

/// `x` with `axis` replaced by two: the windows, and the entries in each. The padding holds `fill`.
Tensor unfolded(const Tensor& x, int axis, const Window& window, Scalar fill = 0, bool ceil_mode = false);

}  // namespace renshu::graph
