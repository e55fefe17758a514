// Convolutions in one, two and three dimensions, all made of those on images.

#include "graph/operators/convolution.hpp"

#include <algorithm>
#include <array>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/convolution.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/creation.hpp>

#include "graph/operators/arguments.hpp"
#include "graph/operators/axes.hpp"
#include "graph/operators/families.hpp"
#include "graph/operators/windows.hpp"
#include "ops/images.hpp"

namespace renshu::graph {
namespace {

using detail::fail;

std::vector<Window> kernel_windows(const Call& call) {
  const Tensor& weight = call.at(1);
  check_rank(weight, 3, 5);
  const Shape kernel = detail::subshape(weight.shape(), 2, weight.rank());
  if (const Shape stated{call.node.integers("kernel_shape")}; !stated.empty() && stated != kernel) {
    fail<ShapeError>("the kernel shape is {}, but the weight has the shape {}", stated, weight.shape());
  }
  return windows_of(call.node, call.at(0).shape(), kernel);
}

/// [batch, channels, depth, ...] as [batch * depth, channels, ...].
Tensor depth_into_batch(const Tensor& x) { return x.transpose(1, 2).flatten(0, 1); }

/// The inverse.
Tensor depth_from_batch(const Tensor& x, std::int64_t batch, std::int64_t depth) {
  Shape shape = x.shape();
  shape[0] = depth;
  shape.insert(0, batch);
  return x.reshape(shape).transpose(1, 2);
}

/// A window's layers become channels, so that one convolution of images does it all.
Tensor convolved_volumes(const Tensor& x, const Tensor& weight, const Tensor& bias, const Window& deep,
                         const Conv2dOpOptions& options) {
  const Tensor layers = unfolded(x, 2, deep);
  return depth_from_batch(conv2d(depth_into_batch(layers).flatten(1, 2), weight.flatten(1, 2), bias, options),
                          x.size(0), layers.size(2));
}

Tensor spread_volumes(const Tensor& x, const Tensor& weight, Window deep, const ConvTranspose2dOpOptions& options) {
  const Tensor images = conv_transpose2d(depth_into_batch(x), weight.flatten(1, 2), {}, options);
  Shape shape{x.size(0), x.size(2), images.size(1) / deep.size, deep.size, images.size(2), images.size(3)};
  const Tensor layers = images.reshape(shape).transpose(1, 2).flatten(2, 3);
  shape = layers.shape();
  shape[2] = (x.size(2) - 1) * deep.stride + deep.span();
  const Tensor places = along(deep.places(x.size(2), x.device()) + deep.before, 2, 5).expand(layers.shape());
  return padded(scatter_add(zeros(shape, x.dtype(), x.device()), 2, places, layers), 2, -deep.before, -deep.after);
}

/// The windows of a ConvTranspose. Their padding is cut from the result, which grows where it is negative.
std::vector<Window> transposed_windows(const Call& call) {
  std::vector<Window> windows = kernel_windows(call);
  const int rank = static_cast<int>(windows.size());
  const auto extra = window_attribute(call.node, "output_padding", rank, 0);
  const auto wanted = window_attribute(call.node, "output_shape", rank, 1);
  const bool has_shape = !call.node.integers("output_shape").empty();
  const std::string_view auto_pad = auto_pad_of(call.node);
  for (int i = 0; i < rank; ++i) {
    Window& window = windows[i];
    const std::int64_t length = call.at(0).size(i + 2);
    detail::check_sides(length, "input's size");
    const std::int64_t whole = (length - 1) * window.stride + window.span() + extra[i];
    if (has_shape || auto_pad.starts_with("SAME")) {
      window.share_padding(whole - (has_shape ? wanted[i] : length * window.stride), auto_pad);
    }
    window.after -= extra[i];
    if (std::max(window.before, window.before + window.after) >= whole - extra[i]) {
      fail<ShapeError>("the padding leaves nothing of axis {} of the result", i + 2);
    }
  }
  return windows;
}

Tensor run_conv_transpose(Call& call) {
  const std::vector<Window> windows = transposed_windows(call);
  const PlaneWindows plane{windows};
  const auto [below, right] = plane.padding.after;
  ConvTranspose2dOpOptions options{plane.stride, plane.padding, plane.dilation, call.node.integer("group", 1)};
  options.padding.after = {std::max<std::int64_t>(below, 0), std::max<std::int64_t>(right, 0)};
  Tensor y;
  if (windows.size() == 1) y = conv_transpose2d(call[0].unsqueeze(2), call[1].unsqueeze(2), {}, options).squeeze(2);
  if (windows.size() == 2) y = conv_transpose2d(call[0], call[1], {}, options);
  if (windows.size() == 3) y = spread_volumes(call[0], call[1], windows.front(), options);
  if (below < 0) y = padded(y, y.rank() - 2, 0, -below);
  if (right < 0) y = padded(y, y.rank() - 1, 0, -right);
  return call.has(2) ? y + along(call[2].reshape({y.size(1)}), 1, y.rank()) : y;
}

/// Adds the entries of each window, given as [batch, channels * entries, windows], at their places in an image.
Tensor run_col2im(Call& call) {
  const Tensor columns = call[0];
  check_rank(columns, 3, 3);
  const Shape kernel{call.integers(2)};
  Shape image{1, 1};
  for (const std::int64_t side : call.integers(1)) {
    detail::check_sides(side, "image's size");
    image.push_back(side);
  }
  const std::vector<Window> windows = windows_of(call.node, image, kernel);
  const std::int64_t entries = detail::checked_numel(kernel);
  Shape canvas{columns.size(0), columns.size(1) / entries};
  Shape counts;
  for (int axis = 2; const Window& window : windows) {
    canvas.push_back(window.before + image[axis] + window.after);
    counts.push_back(window.count(image[axis++]));
  }
  if (columns.size(1) % entries != 0 || columns.size(2) != detail::checked_numel(counts)) {
    fail<ShapeError>("columns of {} do not hold {} windows of {}", columns.shape(), counts, kernel);
  }
  const Tensor blank = zeros(canvas, columns.dtype(), call.device()).flatten(2);
  Tensor places = zeros({1, 1}, DType::i64, call.device());  // [entries, windows]
  for (int i = 0; i < kernel.rank(); ++i) {
    const Tensor own = (windows[i].places(counts[i], call.device()) + windows[i].before).permute({1, 0});
    places = (places.unsqueeze(1).unsqueeze(3) * canvas[i + 2] + own.unsqueeze(1)).flatten(2).flatten(0, 1);
  }
  const Shape flat{canvas[0], canvas[1], places.numel()};
  Tensor y = scatter_add(blank, 2, places.flatten().expand(flat), columns.reshape(flat)).reshape(canvas);
  for (int i = 0; i < kernel.rank(); ++i) y = y.slice(i + 2, windows[i].before, windows[i].before + image[i + 2]);
  return y;
}

constexpr std::string_view up_to_volumes = "1-D, 2-D and 3-D";

constexpr std::array convolution_table{
    Operator{"Col2Im", run_col2im, 3, 3, "dilations pads strides"},
    Operator{"Conv", [](Call& call) { return convolve(call, Activation::none, {}); }, 2, 3, conv_attributes, 1,
             up_to_volumes, if_malformed<auto_pad_of>},
    Operator{"ConvTranspose", run_conv_transpose, 2, 3,
             "auto_pad dilations group kernel_shape output_padding output_shape pads strides", 1, up_to_volumes,
             if_malformed<auto_pad_of>},
};

}  // namespace

Tensor convolve(Call& call, Activation activation, const Tensor& residual) {
  const std::vector<Window> windows = kernel_windows(call);
  const PlaneWindows plane{windows};
  const Conv2dOpOptions options{plane.stride, plane.padding, plane.dilation, call.node.integer("group", 1)};
  const Tensor x = call[0];
  const Tensor weight = call[1];
  const Tensor bias = call.optional(2);
  Tensor y;
  if (windows.size() == 2) {
    const Shape shape{x.size(0), weight.size(0), windows[0].count(x.size(2)), windows[1].count(x.size(3))};
    if (!residual.defined() || (residual.shape() == shape && residual.dtype() == x.dtype())) {
      return activated_conv2d(x, weight, bias, options, activation, residual);
    }
    y = conv2d(x, weight, bias, options);
  }
  if (windows.size() == 1) y = conv2d(x.unsqueeze(2), weight.unsqueeze(2), bias, options).squeeze(2);
  if (windows.size() == 3) y = convolved_volumes(x, weight, bias, windows.front(), options);
  if (residual.defined()) y = y + residual;
  if (activation == Activation::none) return y;
  return activation == Activation::relu ? relu(y) : relu6(y);
}

std::span<const Operator> convolution_operators() { return convolution_table; }

}  // namespace renshu::graph
