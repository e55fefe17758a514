// Resize. What the op on images cannot do is done one axis at a time.

#include <algorithm>
#include <array>
#include <cmath>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/resize.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/creation.hpp>

#include "graph/operators/arguments.hpp"
#include "graph/operators/axes.hpp"
#include "graph/operators/families.hpp"
#include "graph/operators/interpolation.hpp"
#include "ops/images.hpp"

namespace renshu::graph {
namespace {

using detail::fail;

struct ResizeMethod {
  std::string_view mode;
  std::string_view transform;
  std::string_view rounding;
  std::string_view aspect_policy;
  bool antialias;
  bool excludes_outside;
  double cubic_slope;

  bool crops() const { return transform == "tf_crop_and_resize"; }
};

ResizeMethod resize_method(const Node& node) {
  return {.mode = choice(node, "mode", {"nearest", "linear", "cubic"}),
          .transform = choice(node, "coordinate_transformation_mode",
                              {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                               "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}),
          .rounding = choice(node, "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
          .aspect_policy = choice(node, "keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}),
          .antialias = flag(node, "antialias"),
          .excludes_outside = flag(node, "exclude_outside"),
          .cubic_slope = node.real("cubic_coeff_a", usual_cubic_slope)};
}

/// What becomes of one axis.
struct Stretch {
  int axis;
  double from;
  double exact = from;  ///< The new length before it is rounded. With `from` it gives the scale.
  double to = from;
  double crop_start = 0;
  double crop_end = 1;

  std::int64_t length() const { return static_cast<std::int64_t>(std::min(to, 0x1p62)); }
  bool changes_nothing() const { return exact == from && crop_start == 0 && crop_end == 1; }
};

void keep_aspect(std::vector<Stretch>& stretches, std::string_view policy) {
  if (policy == "stretch" || stretches.empty()) return;
  const auto [least, most] =
      std::ranges::minmax(stretches, {}, [](const Stretch& stretch) { return stretch.exact / stretch.from; });
  const Stretch& ruling = policy == "not_larger" ? least : most;
  for (Stretch& stretch : stretches) {
    stretch.exact = stretch.from * ruling.exact / ruling.from;
    stretch.to = std::round(stretch.exact);
  }
}

/// The axes that change.
std::vector<Stretch> stretches_of(const Call& call, const ResizeMethod& method) {
  const Tensor& x = call.at(0);
  const Axes axes = axes_or_all(call.node.integers("axes"), x);
  const auto count = static_cast<std::size_t>(axes.rank());
  const std::vector<double> crop = method.crops() ? call.reals(1) : std::vector<double>{};
  const std::vector<double> scales = call.reals(2);
  const std::vector<std::int64_t> sizes = call.integers(3);
  if (scales.empty() == sizes.empty() || scales.size() + sizes.size() != count ||
      (!crop.empty() && crop.size() != 2 * count)) {
    fail<ShapeError>("the axes {} need a scale each or a size each, but got {} scales, {} sizes and {} ends of a crop",
                     axes, scales.size(), sizes.size(), crop.size());
  }
  std::vector<Stretch> stretches;
  for (const std::int64_t axis : axes) {
    const std::size_t i = stretches.size();
    Stretch stretch{static_cast<int>(axis), static_cast<double>(x.size(static_cast<int>(axis)))};
    stretch.exact = sizes.empty() ? stretch.from * scales[i] : static_cast<double>(sizes[i]);
    if (!(stretch.exact >= 0 && stretch.exact <= static_cast<double>(stretch.from > 0 ? detail::max_elements : 0))) {
      fail<ShapeError>("cannot give axis {} of shape {} the length {}", axis, x.shape(), stretch.exact);
    }
    // A scale is an f32, and 10 times 0.7 is meant to be 7.
    if (sizes.empty() && scales[i] != 1) stretch.exact = static_cast<float>(stretch.exact);
    stretch.to = std::floor(stretch.exact);
    if (method.transform == "align_corners" && stretch.to != stretch.exact) {
      fail<ArgumentError>(
          "it is not supported with align_corners and a scale that gives the length {}, on which "
          "ONNX's releases disagree; give sizes instead",
          stretch.exact);
    }
    if (!crop.empty()) std::tie(stretch.crop_start, stretch.crop_end) = std::pair{crop[i], crop[i + count]};
    stretches.push_back(stretch);
  }
  if (!sizes.empty() && x.numel() > 0) keep_aspect(stretches, method.aspect_policy);
  std::erase_if(stretches, [](const Stretch& stretch) { return stretch.changes_nothing(); });
  return stretches;
}

/// Where each result lies among the entries of the input, as f64.
Tensor source_places(const Stretch& stretch, std::string_view transform, Device device) {
  const auto [axis, from, exact, to, crop_start, crop_end] = stretch;
  Tensor i = arange(stretch.length(), device).to(DType::f64);
  if (transform == "asymmetric") return i * from / exact;
  if (transform == "tf_half_pixel_for_nn") return (i + 0.5) * from / exact;
  if (transform == "align_corners") return i * (from - 1) / std::max(to - 1, 1.0);
  if (transform == "tf_crop_and_resize") {
    const double width = (crop_end - crop_start) * (from - 1);
    return crop_start * (from - 1) + (to > 1 ? i * width / (to - 1) : i + width / 2);
  }
  if (transform == "pytorch_half_pixel" && to == 1) return i;
  const double shift = transform == "half_pixel_symmetric" ? from / 2 * (1 - to / exact) : 0;
  return (i + 0.5) * from / exact + (shift - 0.5);
}

Tensor rounded_places(const Tensor& places, std::string_view rounding) {
  if (rounding == "round_prefer_floor") return ceil(places - 0.5);
  if (rounding == "round_prefer_ceil") return floor(places + 0.5);
  return rounding == "floor" ? floor(places) : ceil(places);
}

Tensor resampled_axis(const Tensor& x, const Stretch& stretch, const Tensor& places, const ResizeMethod& method) {
  const int axis = stretch.axis;
  const auto entries = [&](const Tensor& at) { return picked(x, axis, clamp(at.to(DType::i64), 0, x.size(axis) - 1)); };
  if (method.mode == "nearest" || stretch.to == 0) return entries(rounded_places(places, method.rounding));
  const double narrowing = method.antialias ? std::min(stretch.exact / stretch.from, 1.0) : 1;
  const auto reach = static_cast<std::int64_t>(std::ceil((method.mode == "cubic" ? 2 : 1) / narrowing));
  const Tensor taps = floor(places) + arange(1 - reach, reach + 1, 1, x.device()).unsqueeze(1);
  const Tensor distance = abs(taps - places) * narrowing;
  Tensor weights = interpolation_weights(distance, method.mode == "cubic", method.cubic_slope);
  if (method.excludes_outside) weights = where((taps >= 0) & (taps < stretch.from), weights, 0);
  const Tensor totals = sum(weights, 0);
  weights = (weights / where(totals == 0, 1, totals)).to(x.dtype());
  while (weights.rank() < x.rank() + 1 - axis) weights = weights.unsqueeze(-1);
  return sum(entries(taps) * weights, axis);
}

bool suits_bilinear_op(const Tensor& x, const std::vector<Stretch>& stretches, const ResizeMethod& method) {
  const auto suits = [&](const Stretch& stretch) {
    return stretch.axis >= 2 && stretch.exact == stretch.to && stretch.to > 1 &&
           stretch.to <= detail::max_window_step && !(method.antialias && stretch.to < stretch.from);
  };
  return x.rank() == 4 && x.numel() > 0 && std::max(x.size(2), x.size(3)) <= detail::max_window_step &&
         method.mode == "linear" && std::ranges::all_of(stretches, suits) &&
         (method.transform == "align_corners" || method.transform.ends_with("half_pixel"));
}

Tensor run_resize(Call& call) {
  const ResizeMethod method = resize_method(call.node);
  const std::vector<Stretch> stretches = stretches_of(call, method);
  const DType dtype = call.at(0).dtype();
  const bool blends_integers = !is_floating(dtype) && method.mode != "nearest";
  Tensor x = blends_integers ? call[0].to(DType::f64) : call[0];
  if (suits_bilinear_op(x, stretches, method)) {
    Shape shape = x.shape();
    for (const Stretch& stretch : stretches) shape[stretch.axis] = stretch.length();
    x = resize(x, {shape[2], shape[3]}, {.align_corners = method.transform == "align_corners"});
  } else {
    Tensor is_outside = zeros({}, DType::boolean, x.device());
    for (const Stretch& stretch : stretches) {
      const Tensor places = source_places(stretch, method.transform, x.device());
      x = resampled_axis(x, stretch, places, method);
      if (method.crops())
        is_outside = is_outside | along((places < 0) | (places > stretch.from - 1), stretch.axis, x.rank());
    }
    if (method.crops()) x = where(is_outside, call.node.real("extrapolation_value", 0), x);
  }
  if (blends_integers) x = round(dtype == DType::u8 ? clamp(x, 0, 255) : x);
  return x.to(dtype);
}

constexpr std::array resize_table{
    Operator{"Resize", run_resize, 1, 4,
             "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
             "keep_aspect_ratio_policy mode nearest_mode",
             1, "with `align_corners`, scales must give whole lengths, unless PyTorch wrote the file",
             if_malformed<resize_method>},
};

}  // namespace

std::span<const Operator> resize_operators() { return resize_table; }

}  // namespace renshu::graph
