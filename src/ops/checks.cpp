#include "ops/checks.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/geometry.hpp"
#include "tensor/launch.hpp"
#include "tensor/observers.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu::detail {
namespace {

Shape position_of(std::int64_t flat_index, const Shape& shape) {
  Shape position = shape;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    position[axis] = flat_index % shape[axis];
    flat_index /= shape[axis];
  }
  return position;
}

}  // namespace

void check_floating(const Tensor& tensor, std::string_view what) {
  if (!is_floating(tensor.dtype())) {
    fail<DTypeError>("expected floating-point {}, but got {}; convert with to(DType::f32)", what, describe(tensor));
  }
}

void check_bool(const Tensor& tensor, std::string_view what) {
  if (tensor.dtype() != DType::boolean) {
    fail<DTypeError>("expected a bool {}, but got {}; compare first, as in x != 0", what, describe(tensor));
  }
}

void check_same_dtype(const Tensor& a, std::string_view a_name, const Tensor& b, std::string_view b_name) {
  if (a.dtype() != b.dtype()) {
    fail<DTypeError>("the {} is {} but the {} is {}; convert one with to()", a_name, describe(a), b_name, describe(b));
  }
}

void check_dropout_rate(double rate) {
  if (!(rate >= 0 && rate <= 1)) fail<ArgumentError>("a dropout rate must be from 0 to 1, but is {}", rate);
}

Tensor checked_offsets(const Tensor& offsets, std::int64_t total) {
  if (!is_integer(offsets.dtype())) fail<DTypeError>("offsets must be integers, but got {}", describe(offsets));
  if (offsets.rank() != 1 || offsets.numel() == 0) {
    fail<ShapeError>("expected offsets of shape [sequences + 1], but got {}", offsets.shape());
  }
  Tensor result = packed(offsets, DType::i64);
  if (result.device() == Device::meta()) return result;
  const auto values = result.values<std::int64_t>();
  if (values.front() != 0 || values.back() != total) {
    fail<IndexError>("offsets must run from 0 to the number of tokens, {}, but run from {} to {}", total,
                     values.front(), values.back());
  }
  if (const auto fall = std::ranges::is_sorted_until(values); fall != values.end()) {
    fail<IndexError>("offsets must not fall, but {} follows {}", *fall, *(fall - 1));
  }
  return result;
}

Tensor checked_indices(const Tensor& indices, std::int64_t bound, std::string_view what,
                       std::optional<std::int64_t> exempt) {
  if (!is_integer(indices.dtype())) {
    fail<DTypeError>("each {} must be an integer, but got {}; convert with to(DType::i64)", what, describe(indices));
  }
  const HiddenOps only_a_check;
  Tensor result = packed(indices, DType::i64);
  if (result.device() == Device::meta()) return result;
  const auto values = result.values<std::int64_t>();
  const auto bad = std::ranges::find_if(
      values, [&](std::int64_t index) { return (index < 0 || index >= bound) && index != exempt; });
  if (bad != values.end()) {
    fail<IndexError>("{} {} at position {} is out of range: it must be at least 0 and below {}{}", what, *bad,
                     position_of(bad - values.begin(), indices.shape()), bound,
                     exempt ? format(", or the ignored {}", *exempt) : "");
  }
  return result;
}

RowLayout::RowLayout(const Shape& shape, int axis) : shape_(shape), order_(all_axes(shape.rank())) {
  const int along = normalize_axis(axis, shape);
  order_.erase(along);
  order_.push_back(along);
  matrix_ = {subshape(permuted(shape, order_), 0, shape.rank() - 1).numel(), shape[along]};
}

Tensor RowLayout::to_rows(const Tensor& tensor) const { return packed_for_compute(tensor.permute(order_), matrix_); }

Tensor RowLayout::from_rows(const Tensor& rows) const {
  return restrided(rows, shape_, strides_in_order(shape_, order_));
}

}  // namespace renshu::detail
