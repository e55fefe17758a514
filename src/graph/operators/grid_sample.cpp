// GridSample, which reads a tensor between its elements at places that another tensor holds.

#include <array>
#include <vector>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/creation.hpp>

#include "graph/operators/arguments.hpp"
#include "graph/operators/families.hpp"
#include "graph/operators/interpolation.hpp"

namespace renshu::graph {
namespace {

struct Sampling {
  std::string_view mode;
  std::string_view padding;
  bool aligns_corners;
};

Sampling sampling_of(const Node& node) {
  return {.mode = choice(node, "mode", {"linear", "nearest", "cubic"}),
          .padding = choice(node, "padding_mode", {"zeros", "border", "reflection"}),
          .aligns_corners = flag(node, "align_corners")};
}

/// Places on an axis of `length` entries, brought inside it unless the padding is of zeros.
Tensor brought_inside(const Tensor& places, double length, const Sampling& sampling) {
  if (sampling.padding == "zeros") return places;
  const double low = sampling.aligns_corners ? 0 : -0.5;
  const double width = length - 1 - 2 * low;
  const bool reflects = sampling.padding == "reflection" && width > 0;
  return clamp(reflects ? low + width - abs((places - low) % (2 * width) - width) : places, 0, length - 1);
}

/// One of the entries that go into each result.
struct Tap {
  Tensor index;
  Tensor weight;
};

/// The taps along one axis, for coordinates from -1 to 1.
std::vector<Tap> taps_along(const Tensor& coordinates, std::int64_t size, const Sampling& sampling) {
  const auto length = static_cast<double>(size);
  Tensor places = (coordinates * (sampling.aligns_corners ? length - 1 : length) + (length - 1)) / 2;
  const bool is_cubic = sampling.mode == "cubic";
  if (!is_cubic) places = brought_inside(places, length, sampling);
  if (sampling.mode == "nearest") places = round(places);
  std::vector<Tap> taps(is_cubic ? 4 : 1 + static_cast<std::size_t>(sampling.mode == "linear"));
  Tensor entry = floor(places).detach() - (is_cubic ? 1 : 0);
  for (Tap& tap : taps) {
    const Tensor source = brought_inside(entry, length, sampling);
    const Tensor weight = interpolation_weights(abs(entry - places), is_cubic);
    tap = {clamp(source.to(DType::i64), 0, size - 1), where((source >= 0) & (source < length), weight, 0)};
    entry = entry + 1;
  }
  return taps;
}

Tensor run_grid_sample(Call& call) {
  const Sampling sampling = sampling_of(call.node);
  const Tensor x = call[0];
  const Tensor grid = call[1].to(promote_types(call.at(1).dtype(), DType::f32));
  check_rank(x, 3, 5);
  if (grid.rank() != x.rank() || grid.size(0) != x.size(0) || grid.size(-1) != x.rank() - 2 || x.numel() == 0) {
    detail::fail<ShapeError>("a grid of shape {} cannot sample the shape {}", grid.shape(), x.shape());
  }
  std::vector<Tap> taps{{zeros({}, DType::i64, x.device()), ones({}, DType::f32, x.device())}};
  for (int axis = 2; axis < x.rank(); ++axis) {
    std::vector<Tap> joint;
    // The grid lists the axes from the last to the first.
    for (const Tap& inner : taps_along(grid.select(-1, 1 - axis).flatten(1).unsqueeze(1), x.size(axis), sampling)) {
      for (const Tap& outer : taps)
        joint.push_back({outer.index * x.size(axis) + inner.index, outer.weight * inner.weight});
    }
    taps = std::move(joint);
  }
  const Tensor planes = x.flatten(2).contiguous();
  Tensor y = zeros({}, grid.dtype(), x.device());
  for (const auto& [index, weight] : taps) {
    y = y + gather(planes, 2, index.expand({x.size(0), x.size(1), index.size(2)})) * weight;
  }
  Shape shape = detail::subshape(grid.shape(), 0, grid.rank() - 1);
  shape.insert(1, x.size(1));
  return y.reshape(shape).to(x.dtype());
}

constexpr std::array grid_sample_table{
    Operator{"GridSample", run_grid_sample, 2, 2, "align_corners mode padding_mode", 1, "1-D, 2-D and 3-D",
             if_malformed<sampling_of>},
};

}  // namespace

std::span<const Operator> grid_sample_operators() { return grid_sample_table; }

}  // namespace renshu::graph
