#include "ops/checks.hpp"

#include <algorithm>

#include <renshu/ops/comparison.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "core/geometry.hpp"
#include "tensor/deferred_checks.hpp"
#include "tensor/launch.hpp"
#include "tensor/observers.hpp"
#include "tensor/tensor_impl.hpp"
#include "tensor/transfer.hpp"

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

/// What indices must be.
struct IndexRule {
  std::int64_t bound;
  std::string what;
  std::optional<std::int64_t> exempt;

  [[noreturn]] void refuse(std::string_view place, std::int64_t index, const Shape& position) const {
    fail<IndexError>("{}{} {} at position {} is out of range: it must be at least 0 and below {}{}", place, what, index,
                     position, bound, exempt ? format(", or the ignored {}", *exempt) : "");
  }

  /// `indices` is contiguous i64 on the CPU.
  void check(const Tensor& indices) const {
    const auto values = indices.values<std::int64_t>();
    const auto bad = std::ranges::find_if(
        values, [&](std::int64_t index) { return (index < 0 || index >= bound) && index != exempt; });
    if (bad != values.end()) refuse("", *bad, position_of(bad - values.begin(), indices.shape()));
  }

  /// Leaves the check to a card, and returns the indices with 0 in place of any that is out of range.
  Tensor defer(const Tensor& indices) const {
    const Tensor all = packed(indices, indices.dtype()).reshape({1, -1, 1});
    Tensor is_bad = (all < 0) | (all >= bound);
    if (exempt) is_bad = is_bad & (all != *exempt);
    const Tensor first = argmax(is_bad).reshape({1, 1, 1});
    const auto at_first = [&](const Tensor& values) {
      const Tensor picked = empty({1, 1, 1}, values.dtype(), values.device());
      launch(&Backend::gather, picked, values, first);
      return picked.reshape({});
    };
    defer_check(at_first(is_bad),
                [rule = *this, first, index = at_first(all), shape = indices.shape()](const std::string& place) {
                  rule.refuse(place, index.item<std::int64_t>(), position_of(first.item<std::int64_t>(), shape));
                });
    return packed(where(is_bad, 0, all), DType::i64).reshape(indices.shape());
  }
};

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
  if (offsets.device() == Device::meta()) return packed(offsets, DType::i64);
  const Tensor host = packed(on_host_to_read(offsets), DType::i64);
  const auto values = host.values<std::int64_t>();
  if (values.front() != 0 || values.back() != total) {
    fail<IndexError>("offsets must run from 0 to the number of tokens, {}, but run from {} to {}", total,
                     values.front(), values.back());
  }
  if (const auto fall = std::ranges::is_sorted_until(values); fall != values.end()) {
    fail<IndexError>("offsets must not fall, but {} follows {}", *fall, *(fall - 1));
  }
  if (offsets.dtype() == DType::i64 && offsets.is_contiguous()) return offsets;
  return offsets.device() == Device::cpu() ? host : copied_to(host, offsets.device());
}

Tensor checked_indices(const Tensor& indices, std::int64_t bound, std::string_view what,
                       std::optional<std::int64_t> exempt) {
  if (!is_integer(indices.dtype())) {
    fail<DTypeError>("each {} must be an integer, but got {}; convert with to(DType::i64)", what, describe(indices));
  }
  const HiddenOps only_a_check;
  const IndexRule rule{.bound = bound, .what = std::string{what}, .exempt = exempt};
  // Without a bound, no index is harmless.
  if (defers_checks(indices.device()) && bound > 0 && indices.numel() > 0 && !known_on_host(indices).defined()) {
    return rule.defer(indices);
  }
  Tensor result = packed(indices, DType::i64);
  if (result.device() == Device::meta()) return result;
  rule.check(result.device() == Device::cpu() ? result : packed(on_host_to_read(indices), DType::i64));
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
