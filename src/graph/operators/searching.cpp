// Operators that choose elements by their values, which they read on the host.

#include <algorithm>
#include <array>
#include <cmath>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/ops/joining.hpp>
#include <renshu/tensor/creation.hpp>

#include "graph/operators/arguments.hpp"
#include "graph/operators/families.hpp"

namespace renshu::graph {
namespace {

/// Where the flattened `x` is not zero.
Tensor nonzero_places(const Tensor& x) {
  if (x.device() == Device::meta()) {
    detail::fail<ArgumentError>("the shape of its result depends on elements, and the meta device has none");
  }
  const Tensor marks = x.to(DType::boolean).to(Device::cpu()).contiguous();
  const std::span is_set = marks.values<bool>();
  Tensor places = empty({std::ranges::count(is_set, true)}, DType::i64, Device::cpu());
  auto next = places.mutable_values<std::int64_t>().begin();
  for (std::size_t i = 0; i < is_set.size(); ++i) {
    if (is_set[i]) *next++ = static_cast<std::int64_t>(i);
  }
  return places;
}

Tensor run_non_zero(Call& call) {
  const Tensor& x = call.at(0);
  const Tensor places = nonzero_places(x);
  const auto column = [](const Shape& sizes) { return tensor(std::span{sizes.begin(), sizes.end()}).unsqueeze(1); };
  return (floor_divide(places, column(detail::contiguous_strides(x.shape()))) % column(x.shape())).to(call.device());
}

Tensor run_compress(Call& call) {
  check_rank(call.at(1), 1, 1);
  const Tensor x = call.node.find("axis") ? call[0] : call[0].flatten();
  return index_select(x, axis_of(call, x, 0), nonzero_places(call.at(1)).to(x.device()));
}

/// The places of the first `count` elements of each sorted row. NaN counts as largest, and ties keep their order.
template <class T>
Tensor leading_places(const Tensor& rows, std::int64_t count, bool largest) {
  const Tensor keys = rows.detach().to(dtype_of<T>()).to(Device::cpu()).contiguous();
  Tensor order = arange(rows.size(-1), Device::cpu()).expand(rows.shape()).clone();
  const auto is_below = [](T a, T b) { return a < b || (std::isnan(b) && !std::isnan(a)); };
  const auto width = static_cast<std::size_t>(rows.size(-1));
  for (std::size_t start = 0; start < keys.values<T>().size(); start += width) {
    const std::span row = keys.values<T>().subspan(start, width);
    const std::span places = order.mutable_values<std::int64_t>().subspan(start, width);
    std::ranges::partial_sort(places, places.begin() + count, [&](std::int64_t a, std::int64_t b) {
      if (is_below(row[a], row[b])) return !largest;
      return is_below(row[b], row[a]) ? largest : a < b;
    });
  }
  return order.slice(-1, 0, count).to(rows.device());
}

Tensor run_top_k(Call& call) {
  const int axis = axis_of(call, call.at(0), -1);
  const Tensor rows = call[0].transpose(axis, -1);
  const auto count = call.at(1).item<std::int64_t>();
  if (count < 0 || count > rows.size(-1)) {
    detail::fail<ShapeError>("cannot take {} along axis {} of shape {}", count, axis, call.at(0).shape());
  }
  const auto sort = is_floating(rows.dtype()) ? leading_places<double> : leading_places<std::int64_t>;
  const Tensor places = rows.device() == Device::meta()
                            ? empty(rows.slice(-1, 0, count).shape(), DType::i64, Device::meta())
                            : sort(rows, count, flag(call.node, "largest", true));
  call.set(1, places.transpose(axis, -1));
  return gather(rows, -1, places).transpose(axis, -1);
}

constexpr std::string_view not_on_meta = "not on the meta device";

constexpr std::array searching_table{
    Operator{"Compress", run_compress, 2, 2, "axis", 1, not_on_meta},
    Operator{.name = "NonZero", .run = run_non_zero, .limits = not_on_meta},
    Operator{"TopK", run_top_k, 2, 2, "axis largest sorted", 2},
};

}  // namespace

std::span<const Operator> searching_operators() { return searching_table; }

}  // namespace renshu::graph
