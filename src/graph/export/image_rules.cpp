#include <algorithm>
#include <array>

#include "graph/export/rules.hpp"

namespace renshu::graph::tracing {
namespace {

/// Each is a height and a width.
struct Windows {
  Integers size;
  Integers strides;
  Integers dilations{1, 1};

  std::int64_t span(std::size_t side) const { return (size[side] - 1) * dilations[side] + 1; }
};

bool pads_same(const Translator& t) { return t.holds<std::string>("padding"); }

Windows kernel_windows(const Translator& t) {
  return {{t.fixed(t.size(1, 2), "the kernel's height"), t.fixed(t.size(1, 3), "the kernel's width")},
          t.list("stride"),
          t.list("dilation")};
}

/// Top, left, bottom and right, with an odd unit after.
Integers halves_of(std::int64_t down, std::int64_t across) {
  return {down / 2, across / 2, down - down / 2, across - across / 2};
}

/// The step's padding, unless it depends on the size of the image.
std::optional<Integers> known_pads(const Translator& t, const Windows& windows) {
  if (!pads_same(t)) return t.list("padding");
  for (const std::size_t side : {0, 1}) {
    if (windows.strides[side] > 1 && windows.size[side] > 1) return std::nullopt;
  }
  return halves_of(windows.span(0) - 1, windows.span(1) - 1);
}

/// Runtimes refuse auto_pad with a dilation, and disagree where a window is less than its stride.
bool suits_auto_pad(const Windows& windows) {
  return windows.dilations == Integers{1, 1} && windows.size[0] >= windows.strides[0] &&
         windows.size[1] >= windows.strides[1];
}

/// `x` with SAME padding, as worked out at run time.
ValueId padded_at_run_time(Translator& t, ValueId x, const Windows& windows, const std::string& mode = "constant") {
  const ValueId last = t.add("Sub", {t.sizes_of(x, 2, 4), t.number(1)});
  const ValueId inside = t.add("Mod", {last, t.integers(windows.strides)});
  const ValueId beyond = t.add("Sub", {t.integers({windows.span(0) - 1, windows.span(1) - 1}), inside});
  const ValueId total = t.add("Max", {beyond, t.number(0)});
  const ValueId before = t.add("Div", {total, t.number(2)});
  const ValueId none = t.integers({0, 0});
  const ValueId pads = t.add("Concat", {none, before, none, t.add("Sub", {total, before})}, {{"axis", 0}});
  return t.add("Pad", {x, pads}, {{"mode", mode}});
}

ValueId convolved(Translator& t, ValueId x, ValueId bias) {
  const Windows windows = kernel_windows(t);
  Attributes attributes{{"kernel_shape", windows.size},
                        {"strides", windows.strides},
                        {"dilations", windows.dilations},
                        {"group", t.integer("groups")}};
  if (const std::optional<Integers> pads = known_pads(t, windows)) {
    attributes.emplace_back("pads", *pads);
  } else if (suits_auto_pad(windows)) {
    attributes.emplace_back("auto_pad", "SAME_UPPER");
  } else {
    x = padded_at_run_time(t, x, windows);
  }
  return t.add("Conv", {x, t.input(1), bias}, std::move(attributes));
}

ValueId convolution(Translator& t) {
  const ValueId x = t.input(0);
  const ValueId y = convolved(t, x, t.input(2));
  return activated(t, t.has(3) ? t.add("Add", {y, t.input(3)}) : y);
}

ValueId transposed_convolution(Translator& t) {
  const Windows windows = kernel_windows(t);
  const auto excess = [&](std::size_t side, std::int64_t sign) {
    return std::max<std::int64_t>(sign * (windows.span(side) - windows.strides[side]), 0);
  };
  return t.add("ConvTranspose", {t.input(0), t.input(1), t.input(2)},
               {{"kernel_shape", windows.size},
                {"strides", windows.strides},
                {"dilations", windows.dilations},
                {"group", t.integer("groups")},
                {"pads", pads_same(t) ? halves_of(excess(0, 1), excess(1, 1)) : t.list("padding")},
                {"output_padding", pads_same(t) ? Integers{excess(0, -1), excess(1, -1)} : t.list("output_padding")}});
}

ValueId pooled(Translator& t, bool averages) {
  const std::string_view op = averages ? "AveragePool" : "MaxPool";
  const ValueId x = t.input(0);
  if (!pads_same(t) && t.list("padding") == Integers(4) &&
      t.varying("window") == std::vector{t.size(0, 2), t.size(0, 3)} &&
      std::ranges::any_of(t.varying("window"), varies)) {
    return t.add(averages ? "GlobalAveragePool" : "GlobalMaxPool", {x});
  }
  const Windows windows{t.list("window"), t.list("stride")};
  Attributes attributes{{"kernel_shape", windows.size}, {"strides", windows.strides}};
  if (!pads_same(t) && t.get<bool>("ceil_mode")) attributes.emplace_back("ceil_mode", 1);
  if (!pads_same(t) && averages && t.get<bool>("count_padding")) attributes.emplace_back("count_include_pad", 1);
  if (const std::optional<Integers> pads = known_pads(t, windows)) {
    attributes.emplace_back("pads", *pads);
  } else if (suits_auto_pad(windows)) {
    attributes.emplace_back("auto_pad", "SAME_UPPER");
  } else if (averages) {
    const ValueId ones = t.add("Expand", {t.number(1, t.result().dtype), t.sizes_of(x, 0, 4)});
    return t.add("Div", {t.add(op, {padded_at_run_time(t, x, windows)}, attributes),
                         t.add(op, {padded_at_run_time(t, ones, windows)}, attributes)});
  } else {
    // A window that reaches the padding holds the edge too.
    return t.add(op, {padded_at_run_time(t, x, windows, "edge")}, attributes);
  }
  return t.add(op, {x}, attributes);
}

/// The windows of an adaptive pool along one axis.
struct Cells {
  Cells(Translator& t, int axis)
      : sources(t.integer_value(t.size(0, axis))), count(t.integer_value(t.varying("size")[axis - 2])) {
    const ValueId start = t.add("Mul", {t.unsqueeze(t.range(count), {1}), sources});
    begin = t.add("Div", {start, count});
    last = t.add("Div", {t.add("Add", {start, t.add("Sub", {sources, t.number(1)})}), count});
  }

  ValueId sources;
  ValueId count;
  ValueId begin;  ///< [count, 1]
  ValueId last;   ///< [count, 1]
};

/// [cells, sources]: the share of each source in each mean.
ValueId mean_weights(Translator& t, int axis) {
  const Cells cells{t, axis};
  const ValueId places = t.range(cells.sources);
  const ValueId is_inside =
      t.add("And", {t.add("GreaterOrEqual", {places, cells.begin}), t.add("LessOrEqual", {places, cells.last})});
  const ValueId inside = t.cast(is_inside, t.result().dtype);
  return t.add("Div", {inside, t.add("ReduceSum", {inside, t.integers({1})})});
}

ValueId cell_maxima(Translator& t, ValueId x, int axis) {
  const Cells cells{t, axis};
  const ValueId longest = t.add("Add", {t.add("Div", {cells.sources, cells.count}), t.number(2)});
  const ValueId places = t.add("Min", {t.add("Add", {cells.begin, t.range(longest)}), cells.last});
  return t.add("ReduceMax", {t.add("Gather", {x, places}, {{"axis", axis}}), t.integers({axis + 1})},
               {{"keepdims", 0}});
}

ValueId adaptively_pooled(Translator& t, bool averages) {
  const ValueId x = t.input(0);
  const std::vector<Series> cells = t.varying("size");
  if (cells == std::vector{t.steady(1), t.steady(1)})
    return t.add(averages ? "GlobalAveragePool" : "GlobalMaxPool", {x});
  Integers window;
  for (const int side : {0, 1}) {
    const Series size = t.size(0, 2 + side);
    if (!varies(size) && !varies(cells[side]) && size[0] % cells[side][0] == 0)
      window.push_back(size[0] / cells[side][0]);
  }
  if (window.size() == 2)
    return t.add(averages ? "AveragePool" : "MaxPool", {x}, {{"kernel_shape", window}, {"strides", window}});
  if (!averages) return cell_maxima(t, cell_maxima(t, x, 2), 3);
  const ValueId narrowed = t.add("MatMul", {x, t.add("Transpose", {mean_weights(t, 3)}, {{"perm", Integers{1, 0}}})});
  return t.add("MatMul", {mean_weights(t, 2), narrowed});
}

constexpr auto image_table = std::to_array<Rule>({
    {"conv2d", convolution},
    {"normalized_conv2d", [](Translator& t) { return convolved(t, activated(t, batch_normalized(t, 2)), no_value); }},
    {"conv_transpose2d", transposed_convolution},
    {"max_pool2d", [](Translator& t) { return pooled(t, false); }},
    {"avg_pool2d", [](Translator& t) { return pooled(t, true); }},
    {"adaptive_max_pool2d", [](Translator& t) { return adaptively_pooled(t, false); }},
    {"adaptive_avg_pool2d", [](Translator& t) { return adaptively_pooled(t, true); }},
    {"resize", [](Translator& t) { return resized(t, t.list_value(t.varying("size"))); }},
    {"resize_like", [](Translator& t) { return resized(t, t.sizes_of(t.input(1), t.rank(1) - 2, t.rank(1))); }},
});

}  // namespace

std::span<const Rule> image_rules() { return image_table; }

ValueId resized(Translator& t, ValueId size) {
  const ValueId x = t.input(0);
  const bool is_nearest = t.get<std::string>("method") == "nearest";
  Attributes attributes{
      {"mode", is_nearest ? "nearest" : "linear"},
      {"coordinate_transformation_mode", t.get<bool>("align_corners") ? "align_corners" : "half_pixel"}};
  if (is_nearest) attributes.emplace_back("nearest_mode", "round_prefer_ceil");
  const ValueId sizes = t.add("Concat", {t.sizes_of(x, 0, 2), size}, {{"axis", 0}});
  return t.add("Resize", {x, no_value, no_value, sizes}, std::move(attributes));
}

}  // namespace renshu::graph::tracing
