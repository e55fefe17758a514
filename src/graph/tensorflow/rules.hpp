#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "graph/tensorflow/refusal.hpp"
#include "graph/tensorflow/step.hpp"

namespace renshu::graph::tensorflow {

/// For `Rule::inputs`.
inline constexpr std::size_t any_inputs = static_cast<std::size_t>(-1);

/// How some of TensorFlow's ops are said with ONNX's operators.
struct Rule {
  std::string_view ops;  ///< With spaces between them.
  /// Returns the first output, or `no_value` if there is none.
  ValueId (*translate)(Builder& graph, Step& step);
  std::size_t inputs = 1;
  /// All that it understands, besides the dtypes of inputs and those with a leading underscore. Any other is refused.
  std::string_view attributes{};
};

/// Null for an op that has none.
const Rule* find_rule(std::string_view op);

/// Every op that has a rule, sorted.
std::vector<std::string_view> translated_ops();

/// What a user can do about an op that has none.
std::string_view refusal_of_op(std::string_view op);

std::span<const Rule> array_rules();
std::span<const Rule> control_rules();
std::span<const Rule> convolution_rules();
std::span<const Rule> image_rules();
std::span<const Rule> index_rules();
std::span<const Rule> math_rules();
std::span<const Rule> space_to_batch_rules();

// What the families share.

/// Elements of `yes` where `condition` holds, and of `no` elsewhere.
ValueId choose(Builder& graph, ValueId condition, ValueId yes, ValueId no, DType dtype);

/// `leading`, and then ones, until it is as long as `x` has axes.
ValueId padded_with_ones(Builder& graph, ValueId leading, ValueId x);

/// TensorFlow's paddings, a row for each axis, in ONNX's order.
ValueId onnx_pads(Builder& graph, ValueId paddings);

/// A step's batch of images, to NCHW and back.
ValueId to_channels_first(Builder& graph, const Step& step, ValueId images);
ValueId from_channels_first(Builder& graph, const Step& step, ValueId images);

/// A Conv2D or a DepthwiseConv2dNative at stride 1, with other dilations and pads than its own.
ValueId dilated_convolution(Builder& graph, const Step& step, const Integers& dilations, const Integers& pads);

}  // namespace renshu::graph::tensorflow
