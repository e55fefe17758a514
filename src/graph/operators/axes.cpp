#include "graph/operators/axes.hpp"

#include <algorithm>
#include <vector>

#include <renshu/ops/indexing.hpp>
#include <renshu/ops/joining.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/geometry.hpp"

namespace renshu::graph {

Tensor along(const Tensor& values, int axis, int rank) {
  Shape shape;
  for (int i = 0; i < rank; ++i) shape.push_back(i == axis ? values.numel() : 1);
  return values.reshape(shape);
}

Tensor positions(const Tensor& x, int axis) { return along(arange(x.size(axis), x.device()), axis, x.rank()); }

Tensor picked(const Tensor& x, int axis, const Tensor& indices) {
  const Axes order = detail::memory_order(detail::dense_strides_like(x.shape(), x.strides()));
  Axes inverse = order;
  for (int i = 0; i < x.rank(); ++i) inverse[static_cast<int>(order[i])] = i;
  const int place = static_cast<int>(inverse[axis]);
  Shape shape = x.shape();
  shape.erase(axis);
  for (int i = 0; i < indices.rank(); ++i) shape.insert(axis + i, indices.size(i));
  return index_select(x.permute(order), place, indices.flatten()).permute(inverse).reshape(shape);
}

Tensor padded(const Tensor& x, int axis, std::int64_t before, std::int64_t after, Scalar value) {
  Tensor kept = x.slice(axis, std::max<std::int64_t>(-before, 0), after < 0 ? after : Tensor::end);
  if (before <= 0 && after <= 0) return kept;
  std::vector<AxisPadding> ends(static_cast<std::size_t>(x.rank() - axis));
  ends.front() = {std::max<std::int64_t>(before, 0), std::max<std::int64_t>(after, 0)};
  return pad(kept, ends, value);
}

}  // namespace renshu::graph
