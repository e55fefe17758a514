#include "graph/operators/arguments.hpp"

#include <algorithm>

#include "graph/onnx/element_types.hpp"
#include "io/readable_text.hpp"

namespace renshu::graph {

std::string_view choice(const Node& node, std::string_view attribute, std::initializer_list<std::string_view> choices) {
  const std::string_view chosen = node.text(attribute, *choices.begin());
  if (std::ranges::count(choices, chosen) > 0) return chosen;
  detail::fail<ArgumentError>("the attribute '{}' is '{}', but must be one of {}", attribute, detail::readable(chosen),
                              detail::join(choices));
}

Axes axes_or_all(const std::vector<std::int64_t>& listed, const Tensor& x) {
  return listed.empty() ? detail::all_axes(x.rank()) : detail::normalize_axes(Axes{listed}, x.shape());
}

DType coded_dtype(std::int64_t code) {
  if (const auto dtype = dtype_of_onnx(code)) return *dtype;
  detail::fail<DTypeError>("the element type {} is not supported", onnx_type_name(code));
}

std::string dtype_refusal(const Node& node, std::string_view attribute) {
  const std::int64_t code = node.integer(attribute, 1);
  return dtype_of_onnx(code) ? "" : detail::format("is not supported with the element type {}", onnx_type_name(code));
}

std::optional<Scalar> known_number(const Tensor& x) {
  if (x.numel() != 1 || x.device() != Device::cpu() || x.requires_grad()) return std::nullopt;
  return is_floating(x.dtype()) ? Scalar{x.item()} : Scalar{x.item<std::int64_t>()};
}

void check_rank(const Tensor& x, int least, int most) {
  if (x.rank() >= least && x.rank() <= most) return;
  detail::fail<ShapeError>("expected {} axes, but got the shape {}",
                           least == most ? std::to_string(least) : detail::format("{} to {}", least, most), x.shape());
}

}  // namespace renshu::graph
