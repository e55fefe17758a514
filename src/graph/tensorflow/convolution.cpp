// The ops that slide a window over images.

#include <algorithm>
#include <array>

#include "graph/tensorflow/rules.hpp"
#include "io/readable_text.hpp"

namespace renshu::graph::tensorflow {
namespace {

/// Products of two such numbers cannot overflow.
constexpr std::int64_t widest_window = std::int64_t{1} << 24;

/// In ONNX's terms, with a number for the height and one for the width.
struct Sliding {
  Integers kernel;
  Integers strides;
  Integers dilations{1, 1};
  Integers pads{0, 0, 0, 0};
  bool is_same = false;  // whether the pads are yet to be found

  /// How much smaller the image gets at stride 1.
  std::int64_t reach(std::size_t axis) const { return (kernel[axis] - 1) * dilations[axis]; }
  Integers reaches() const { return {reach(0), reach(1)}; }

  Attributes attributes() const {
    Attributes all{{"kernel_shape", kernel}, {"strides", strides}};
    if (dilations != Integers{1, 1}) all.emplace_back("dilations", dilations);
    all.push_back(is_same ? Attributes::value_type{"auto_pad", "SAME_UPPER"} : Attributes::value_type{"pads", pads});
    return all;
  }
};

/// Of an attribute with `each` numbers for each of the four axes, those for the height and the width.
Integers spatial_part(const Step& step, std::string_view attribute, Integers all, std::int64_t idle,
                      std::ptrdiff_t each = 1) {
  if (std::ssize(all) != 4 * each) refuse("needs {} numbers as the attribute '{}'", 4 * each, attribute);
  const auto first = all.begin() + (step.is_channels_first() ? 2 : 1) * each;
  Integers spatial{first, first + 2 * each};
  all.erase(first, first + 2 * each);
  if (std::ranges::count(all, idle) != 2 * each)
    refuse("is not supported with {} across images or channels", attribute);
  for (const std::int64_t number : spatial) {
    if (number < idle || number > widest_window) refuse("has {} among its {}", number, attribute);
  }
  return spatial;
}

Sliding sliding_of(const Step& step, Integers kernel, Integers strides) {
  Sliding sliding{.kernel = std::move(kernel),
                  .strides = spatial_part(step, "strides", std::move(strides), 1),
                  .dilations = spatial_part(step, "dilations", step.integers("dilations", {1, 1, 1, 1}), 1)};
  const std::string_view padding = step.text("padding");
  if (padding == "EXPLICIT") {
    const Integers pads = spatial_part(step, "explicit_paddings", step.integers("explicit_paddings"), 0, 2);
    sliding.pads = {pads[0], pads[2], pads[1], pads[3]};
  } else if (padding == "SAME") {
    for (const std::size_t axis : {0U, 1U}) {
      const std::int64_t reach = sliding.reach(axis);
      // Otherwise these pads give the same windows, whatever the size.
      sliding.is_same |= sliding.strides[axis] > 1 && (reach > 1 || reach + 1 == sliding.strides[axis]);
      sliding.pads[axis] = reach / 2;
      sliding.pads[axis + 2] = reach - reach / 2;
    }
  } else if (padding != "VALID") {
    refuse("is not supported with the padding {}", detail::readable(padding, 20));
  }
  return sliding;
}

/// Its height, width, inputs and outputs.
Shape filter_shape(Builder& graph, ValueId filter) {
  std::optional<Shape> shape = graph.shape(filter);
  if (!shape || std::ranges::count(*shape, free_size) > 0) {
    const Tensor value = graph.constant(filter);
    if (!value.defined()) refuse("needs a filter whose shape is known before a run");
    shape = value.shape();
  }
  const auto is_sound = [](std::int64_t size) { return size > 0 && size <= widest_window; };
  if (shape->rank() != 4 || !std::ranges::all_of(*shape, is_sound)) refuse("has a filter of the shape {}", *shape);
  return *shape;
}

/// ONNX Runtime does not take SAME with a dilation, or with gaps between windows, so the graph computes the padding.
ValueId padded_as_same(Builder& graph, ValueId x, const Sliding& sliding) {
  const ValueId last = graph.add("Sub", {graph.add("Shape", {x}, {{"start", 2}}), graph.number(1)});
  const ValueId unused = graph.add("Mod", {last, graph.list(sliding.strides)});
  const ValueId total = graph.add("Max", {graph.add("Sub", {graph.list(sliding.reaches()), unused}), graph.number(0)});
  const ValueId before = graph.add("Div", {total, graph.number(2)});
  return graph.add("Pad", {x, graph.join({before, graph.add("Sub", {total, before})}), no_value, graph.list({2, 3})});
}

ValueId convolved(Builder& graph, const Step& step, const Shape& shape, Sliding sliding) {
  ValueId x = to_channels_first(graph, step, step[0]);
  ValueId filter = step[1];
  // Where the channels cannot be told, a grouped filter fails in the run.
  std::int64_t groups = std::max<std::int64_t>(graph.size(x, 1) / shape[2], 1);
  if (step.is("DepthwiseConv2dNative")) {
    groups = shape[2];
    const Shape merged{shape[0], shape[1], 1, shape[2] * shape[3]};
    filter = graph.reshape(filter, graph.list({merged.begin(), merged.end()}));
    graph.note_shape(filter, merged);
  }
  const bool has_gaps = sliding.kernel[0] < sliding.strides[0] || sliding.kernel[1] < sliding.strides[1];
  if (sliding.is_same && (has_gaps || sliding.dilations != Integers{1, 1})) {
    x = padded_as_same(graph, x, sliding);
    sliding.pads = {0, 0, 0, 0};
    sliding.is_same = false;
  }
  Attributes attributes = sliding.attributes();
  attributes.emplace_back("group", groups);
  const ValueId y = graph.add("Conv", {x, graph.transpose(filter, {3, 2, 0, 1})}, std::move(attributes));
  return from_channels_first(graph, step, y);
}

ValueId translate_convolution(Builder& graph, Step& step) {
  const Shape shape = filter_shape(graph, step[1]);
  return convolved(graph, step, shape, sliding_of(step, {shape[0], shape[1]}, step.integers("strides")));
}

/// Computes every pixel that the input can reach, and keeps the part of the size that is asked for.
ValueId translate_transposed(Builder& graph, Step& step) {
  const Shape shape = filter_shape(graph, step[1]);
  Sliding sliding = sliding_of(step, {shape[0], shape[1]}, step.integers("strides"));
  const ValueId x = to_channels_first(graph, step, step[2]);
  const ValueId given = graph.as_list(step[0]);
  const bool is_spatial = graph.size(given, 0) == 2;
  const std::int64_t height_axis = step.is_channels_first() ? 2 : 1;
  const ValueId size = is_spatial ? given : graph.pick(given, {height_axis, height_axis + 1});
  const ValueId strides = graph.list(sliding.strides);

  // The padding and the windows of the convolution that this is the gradient of.
  ValueId before = graph.list({sliding.pads[0], sliding.pads[1]});
  const ValueId last = graph.add("Sub", {size, graph.number(1)});
  const ValueId last_start =
      graph.add("Add", {last, graph.list({sliding.pads[0] + sliding.pads[2] - sliding.reach(0),
                                          sliding.pads[1] + sliding.pads[3] - sliding.reach(1)})});
  if (sliding.is_same) {
    const ValueId total = graph.add("Sub", {graph.list(sliding.reaches()), graph.add("Mod", {last, strides})});
    before = graph.add("Div", {graph.add("Max", {total, graph.number(0)}), graph.number(2)});
  }
  ValueId fits = graph.add("Equal", {graph.add("Add", {graph.add("Div", {last_start, strides}), graph.number(1)}),
                                     graph.add("Shape", {x}, {{"start", 2}})});
  if (!is_spatial) {
    const ValueId channels = graph.pick(given, {step.is_channels_first() ? 1 : 3});
    fits = graph.add("And", {fits, graph.add("Equal", {channels, graph.number(shape[2])})});
  }
  const ValueId end = graph.checked(graph.add("Add", {before, size}), fits,
                                    "the size of the result does not fit the input, or the filter has groups");

  sliding.pads = {0, 0, 0, 0};
  sliding.is_same = false;
  Attributes attributes = sliding.attributes();
  attributes.emplace_back("output_padding", Integers{sliding.strides[0] - 1, sliding.strides[1] - 1});
  const ValueId whole = graph.add("ConvTranspose", {x, graph.transpose(step[1], {3, 2, 0, 1})}, std::move(attributes));
  return from_channels_first(graph, step, graph.add("Slice", {whole, before, end, graph.list({2, 3})}));
}

ValueId translate_pool(Builder& graph, Step& step) {
  const bool has_inputs = step.is("MaxPoolV2");
  const Integers kernel = has_inputs ? step.constant_list(1, "window") : step.integers("ksize");
  const Sliding sliding = sliding_of(step, spatial_part(step, "ksize", kernel, 1),
                                     has_inputs ? step.constant_list(2, "strides") : step.integers("strides"));
  const ValueId x = to_channels_first(graph, step, step[0]);
  const ValueId y = graph.add(step.is("AvgPool") ? "AveragePool" : "MaxPool", {x}, sliding.attributes());
  return from_channels_first(graph, step, y);
}

constexpr std::string_view convolution_attributes =
    "data_format dilations explicit_paddings padding strides use_cudnn_on_gpu";

constexpr std::array convolution_rule_table{
    Rule{"AvgPool MaxPool", translate_pool, 1, "data_format explicit_paddings ksize padding strides"},
    Rule{"Conv2D DepthwiseConv2dNative", translate_convolution, 2, convolution_attributes},
    Rule{"Conv2DBackpropInput", translate_transposed, 3, convolution_attributes},
    Rule{"MaxPoolV2", translate_pool, 3, "data_format padding"},
};

}  // namespace

ValueId dilated_convolution(Builder& graph, const Step& step, const Integers& dilations, const Integers& pads) {
  const Shape shape = filter_shape(graph, step[1]);
  return convolved(graph, step, shape,
                   {.kernel = {shape[0], shape[1]}, .strides = {1, 1}, .dilations = dilations, .pads = pads});
}

std::span<const Rule> convolution_rules() { return convolution_rule_table; }

}  // namespace renshu::graph::tensorflow
