// Normalizing, resizing and rearranging images.

#include <array>

#include "graph/tensorflow/rules.hpp"

namespace renshu::graph::tensorflow {
namespace {

ValueId normalized(Builder& graph, const Step& step, std::vector<ValueId> inputs, double epsilon) {
  inputs[0] = to_channels_first(graph, step, inputs[0]);
  return from_channels_first(graph, step, graph.add("BatchNormalization", std::move(inputs), {{"epsilon", epsilon}}));
}

/// With the statistics of the batch itself.
ValueId normalized_as_in_training(Builder& graph, const Step& step, double epsilon) {
  const bool is_first = step.is_channels_first();
  const DType dtype = step.dtype("U", step.dtype());
  const ValueId axes = graph.list(is_first ? Integers{0, 2, 3} : Integers{0, 1, 2});
  const auto per_channel = [&](ValueId list) { return is_first ? graph.reshape(list, graph.list({-1, 1, 1})) : list; };
  const ValueId x = graph.cast(step[0], dtype);
  const ValueId centred = graph.add("Sub", {x, graph.add("ReduceMean", {x, axes})});
  const ValueId variance = graph.add("ReduceMean", {graph.add("Mul", {centred, centred}), axes});
  const ValueId deviation = graph.add("Sqrt", {graph.add("Add", {variance, graph.number(epsilon, dtype)})});
  const ValueId scaled = graph.add("Mul", {graph.add("Div", {centred, deviation}), per_channel(step[1])});
  return graph.cast(graph.add("Add", {scaled, per_channel(step[2])}), step.dtype());
}

ValueId translate_fused_batch_norm(Builder& graph, Step& step) {
  const double epsilon = step.real("epsilon", 1e-4);
  return step.flag("is_training", true) ? normalized_as_in_training(graph, step, epsilon)
                                        : normalized(graph, step, step.inputs, epsilon);
}

ValueId translate_global_batch_norm(Builder& graph, Step& step) {
  const ValueId scale = step.flag("scale_after_normalization")
                            ? step[4]
                            : graph.add("Expand", {graph.number(1, step.dtype()), graph.add("Shape", {step[3]})});
  return normalized(graph, step, {step[0], scale, step[3], step[1], step[2]}, step.real("variance_epsilon"));
}

ValueId translate_lrn(Builder& graph, Step& step) {
  const std::int64_t radius = step.integer("depth_radius", 5);
  if (radius < 0 || radius != static_cast<std::int32_t>(radius)) refuse("has the depth_radius {}", radius);
  const std::int64_t size = 2 * radius + 1;
  // ONNX's alpha multiplies the mean of the squares, and TensorFlow's their sum.
  const ValueId y = graph.add("LRN", {to_channels_first(graph, step, step[0])},
                              {{"alpha", step.real("alpha", 1) * static_cast<double>(size)},
                               {"beta", step.real("beta", 0.5)},
                               {"bias", step.real("bias", 1)},
                               {"size", size}});
  return from_channels_first(graph, step, y);
}

/// In ONNX's words.
std::string_view resize_convention(const Step& step) {
  const bool has_half_pixels = step.flag("half_pixel_centers");
  if (!step.flag("align_corners")) return has_half_pixels ? "half_pixel" : "asymmetric";
  if (has_half_pixels) refuse("has both align_corners and half_pixel_centers");
  return "align_corners";
}

ValueId translate_bilinear(Builder& graph, Step& step) {
  const ValueId x = to_channels_first(graph, step, graph.cast(step[0], DType::f32));
  // Not all runtimes take a Resize with `axes`.
  const ValueId sizes = graph.join({graph.add("Shape", {x}, {{"end", 2}}), graph.as_list(step[1])});
  const ValueId y =
      graph.add("Resize", {x, no_value, no_value, sizes},
                {{"coordinate_transformation_mode", std::string{resize_convention(step)}}, {"mode", "linear"}});
  return from_channels_first(graph, step, y);
}

/// Which of `length` pixels each of `size` comes from. The rounding of f32 decides that wherever a centre falls on a
/// border, so this repeats TensorFlow's arithmetic rather than leave it to a Resize.
ValueId nearest_sources(Builder& graph, std::string_view convention, ValueId length, ValueId size) {
  const auto real = [&](ValueId integers) { return graph.cast(integers, DType::f32); };
  const ValueId one = graph.number(1);
  const ValueId half = graph.number(0.5, DType::f32);
  const ValueId last = graph.add("Sub", {length, one});
  ValueId places = real(graph.add("Range", {graph.number(0), size, one}));
  if (convention == "half_pixel") places = graph.add("Add", {places, half});
  if (convention == "align_corners") {
    const ValueId gaps = graph.add("Max", {graph.add("Sub", {size, one}), one});
    places = graph.add("Mul", {places, graph.add("Div", {real(last), real(gaps)})});
    // In f32 the sum could round up to a whole number.
    places = graph.add("Add", {graph.cast(places, DType::f64), graph.number(0.5, DType::f64)});
  } else {
    places = graph.add("Mul", {places, graph.add("Div", {real(length), real(size)})});
  }
  return graph.add("Min", {graph.cast(places, DType::i64), last});
}

ValueId translate_nearest(Builder& graph, Step& step) {
  const ValueId shape = graph.add("Shape", {step[0]});
  const ValueId sizes = graph.as_list(step[1]);
  ValueId x = step[0];
  // Across first, so that the larger pass copies whole rows.
  for (const std::int64_t axis : {2, 1}) {
    const ValueId length = graph.select(shape, 0, graph.number(axis));
    const ValueId size = graph.select(sizes, 0, graph.number(axis - 1));
    x = graph.select(x, axis, nearest_sources(graph, resize_convention(step), length, size));
  }
  return x;
}

ValueId translate_depth_and_space(Builder& graph, Step& step) {
  const ValueId x = to_channels_first(graph, step, step[0]);
  const ValueId y = graph.add(std::string{step.def.op}, {x}, {{"blocksize", step.integer("block_size")}});
  return from_channels_first(graph, step, y);
}

constexpr std::array image_rule_table{
    Rule{"BatchNormWithGlobalNormalization", translate_global_batch_norm, 5,
         "scale_after_normalization variance_epsilon"},
    Rule{"DepthToSpace SpaceToDepth", translate_depth_and_space, 1, "block_size data_format"},
    // The factor concerns only the later outputs, which are refused.
    Rule{"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", translate_fused_batch_norm, 5,
         "data_format epsilon exponential_avg_factor is_training"},
    Rule{"LRN", translate_lrn, 1, "alpha beta bias depth_radius"},
    Rule{"ResizeBilinear", translate_bilinear, 2, "align_corners half_pixel_centers"},
    Rule{"ResizeNearestNeighbor", translate_nearest, 2, "align_corners half_pixel_centers"},
};

}  // namespace

ValueId to_channels_first(Builder& graph, const Step& step, ValueId images) {
  return step.is_channels_first() ? images : graph.transpose(images, {0, 3, 1, 2});
}

ValueId from_channels_first(Builder& graph, const Step& step, ValueId images) {
  return step.is_channels_first() ? images : graph.transpose(images, {0, 2, 3, 1});
}

std::span<const Rule> image_rules() { return image_rule_table; }

}  // namespace renshu::graph::tensorflow
