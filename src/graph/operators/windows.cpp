#include "graph/operators/windows.hpp"

#include <algorithm>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/tensor/creation.hpp>

#include "graph/operators/arguments.hpp"
#include "graph/operators/axes.hpp"
#include "ops/images.hpp"

namespace renshu::graph {

std::int64_t Window::count(std::int64_t length, bool ceil_mode) const {
  const std::int64_t room = before + length + after - span() + (ceil_mode ? stride - 1 : 0);
  if (room < 0 || length == 0) {
    detail::fail<ShapeError>("a window of {} does not fit on {} entries with padding of {} and {}", span(), length,
                             before, after);
  }
  const std::int64_t last = room / stride;
  return ceil_mode && last * stride >= before + length ? last : last + 1;
}

Tensor Window::places(std::int64_t count, Device device) const {
  return arange(count, device).unsqueeze(1) * stride + (arange(size, device) * dilation - before);
}

void Window::share_padding(std::int64_t total, std::string_view auto_pad) {
  before = (std::max<std::int64_t>(total, 0) + (auto_pad == "SAME_UPPER" ? 0 : 1)) / 2;
  after = total - before;
}

std::string_view auto_pad_of(const Node& node) {
  return choice(node, "auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

std::vector<std::int64_t> window_attribute(const Node& node, std::string_view attribute, int count,
                                           std::int64_t least) {
  std::vector<std::int64_t> values = node.integers(attribute);
  if (values.empty()) values.assign(static_cast<std::size_t>(count), least);
  const auto fits = [=](std::int64_t value) { return value >= least && value <= detail::max_window_step; };
  if (std::ssize(values) == count && std::ranges::all_of(values, fits)) return values;
  detail::fail<ArgumentError>("the attribute '{}' must have {} numbers from {} to {}", attribute, count, least,
                              detail::max_window_step);
}

std::vector<Window> windows_of(const Node& node, const Shape& input, const Shape& kernel) {
  const int rank = kernel.rank();
  const auto fits = [](std::int64_t size) { return size >= 1 && size <= detail::max_window_step; };
  if (rank == 0 || input.rank() != rank + 2 || !std::ranges::all_of(kernel, fits)) {
    detail::fail<ShapeError>("a kernel of {} cannot slide over the shape {}", kernel, input);
  }
  const auto strides = window_attribute(node, "strides", rank, 1);
  const auto dilations = window_attribute(node, "dilations", rank, 1);
  const auto pads = window_attribute(node, "pads", 2 * rank, 0);
  const std::string_view auto_pad = auto_pad_of(node);
  if (auto_pad != "NOTSET" && std::ranges::max(pads) > 0) {
    detail::fail<ArgumentError>("it has both 'pads' and 'auto_pad'");
  }
  std::vector<Window> windows(static_cast<std::size_t>(rank));
  for (int i = 0; i < rank; ++i) {
    Window& window = windows[i] = {kernel[i], strides[i], dilations[i], pads[i], pads[i + rank]};
    if (!auto_pad.starts_with("SAME")) continue;
    const std::int64_t covered = (detail::ceil_div(input[i + 2], window.stride) - 1) * window.stride + window.span();
    window.share_padding(std::max<std::int64_t>(covered - input[i + 2], 0), auto_pad);
  }
  return windows;
}

PlaneWindows::PlaneWindows(const std::vector<Window>& windows) {
  const Window down = windows.size() > 1 ? windows[windows.size() - 2] : Window{};
  const Window& across = windows.back();
  size = {down.size, across.size};
  stride = {down.stride, across.stride};
  dilation = {down.dilation, across.dilation};
  padding = {down.before, across.before, down.after, across.after};
}

Tensor unfolded(const Tensor& x, int axis, const Window& window, Scalar fill, bool ceil_mode) {
  const std::int64_t count = window.count(x.size(axis), ceil_mode);
  // One entry at each end stands for all the padding there.
  return picked(padded(x, axis, 1, 1, fill), axis, clamp(window.places(count, x.device()) + 1, 0, x.size(axis) + 1));
}

}  // namespace renshu::graph
