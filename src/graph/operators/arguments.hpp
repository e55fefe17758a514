#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include <renshu/core/error.hpp>

#include "core/format.hpp"
#include "core/geometry.hpp"
#include "graph/operator.hpp"

// How operators read their attributes and small inputs.
namespace renshu::graph {

/// Whether an integer attribute is not 0.
inline bool flag(const Node& node, std::string_view attribute, bool fallback = false) {
  return node.integer(attribute, fallback ? 1 : 0) != 0;
}

/// A text attribute that must be one of `choices`, of which the first is the default.
std::string_view choice(const Node& node, std::string_view attribute, std::initializer_list<std::string_view> choices);

/// The attribute "axis" as an axis of `x`, counted from the front.
inline int axis_of(const Call& call, const Tensor& x, std::int64_t fallback) {
  return detail::normalize_axis(call.node.integer("axis", fallback), x.shape());
}

/// The listed axes of `x` counted from the front, or all of them if none is listed.
Axes axes_or_all(const std::vector<std::int64_t>& listed, const Tensor& x);

/// The dtype that ONNX numbers so. Throws ArgumentError if we lack it.
DType coded_dtype(std::int64_t code);

/// For `Operator::refusal`: refuses a node whose attribute numbers a dtype that we lack.
std::string dtype_refusal(const Node& node, std::string_view attribute);

/// For `Operator::refusal`: refuses a node whose attributes `read` throws on.
template <auto read>
std::string if_malformed(const Node& node) {
  read(node);
  return {};
}

/// The only element, if it can be read and wants no gradient. It serves to choose a faster op.
std::optional<Scalar> known_number(const Tensor& x);

/// 16-bit reals as f32, for steps that could overflow where their result does not. Other dtypes stay.
inline Tensor at_least_f32(const Tensor& x) { return element_size(x.dtype()) == 2 ? x.to(DType::f32) : x; }

/// Throws ShapeError unless `x` has from `least` to `most` axes.
void check_rank(const Tensor& x, int least, int most = max_rank);

}  // namespace renshu::graph
