#include "binding/indexing.hpp"

#include <variant>

#include <renshu/core/error.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/tensor/creation.hpp>

#include "binding/casters.hpp"
#include "binding/exchange.hpp"

namespace renshu::python {
namespace {

struct NewAxis {};
struct Ellipsis {};
struct Range {
  Py_ssize_t start = 0;
  Py_ssize_t stop = 0;
  Py_ssize_t step = 1;
};
using IndexPart = std::variant<std::int64_t, Range, NewAxis, Ellipsis, Tensor>;

IndexPart read_part(nb::handle part) {
  if (part.is_none()) return NewAxis{};
  if (part.ptr() == Py_Ellipsis) return Ellipsis{};
  if (PySlice_Check(part.ptr())) {
    Range range;
    if (PySlice_Unpack(part.ptr(), &range.start, &range.stop, &range.step) != 0) throw nb::python_error{};
    return range;
  }
  if (const auto number = read_number(part); number && number->dtype() == DType::i64) return number->integer();
  Tensor indices = to_tensor(part);
  if (is_floating(indices.dtype()) && indices.numel() > 0) throw IndexError{"an index cannot be a real number"};
  return indices;
}

std::vector<IndexPart> read_index(nb::handle index) {
  if (!nb::isinstance<nb::tuple>(index)) return {read_part(index)};
  std::vector<IndexPart> parts;
  for (const nb::handle part : index) parts.push_back(read_part(part));
  return parts;
}

int axes_taken_by(const IndexPart& part) {
  if (const auto* indices = std::get_if<Tensor>(&part)) return indices->dtype() == DType::boolean ? indices->rank() : 1;
  return std::holds_alternative<std::int64_t>(part) || std::holds_alternative<Range>(part) ? 1 : 0;
}

/// What an index selects: a view, and the positions to pick among some of its axes, counted as if those were one.
class Selection {
 public:
  Selection(const Tensor& x, const std::vector<IndexPart>& parts) : view_(x) {
    int taken = 0;
    for (const IndexPart& part : parts) taken += axes_taken_by(part);
    if (taken > x.rank()) {
      throw IndexError{"an index for " + std::to_string(taken) + " axes does not fit the shape " +
                       to_string(x.shape())};
    }
    spare_axes_ = x.rank() - taken;
    for (const IndexPart& part : parts) std::visit([this](const auto& one) { apply(one); }, part);
  }

  Tensor read() const {
    Tensor result = view_;
    for (const int axis : reversed_) result = flip(result, axis);
    return picks_.defined() ? index_select(result.flatten(first_, last_), first_, picks_) : result;
  }

  void write(const Tensor& value) {
    if (!picks_.defined() && reversed_.empty()) {
      view_.copy_from(value);
      return;
    }
    // No view has these elements, so they are written into a copy, by their places in it.
    Selection places = *this;
    places.view_ = arange(view_.numel(), view_.device()).reshape(view_.shape());
    const Tensor chosen = places.read();
    const Tensor values = value.to(view_.dtype()).to(view_.device()).expand(chosen.shape());
    view_.copy_from(scatter(view_.reshape({-1}), 0, chosen.reshape({-1}), values.reshape({-1})).reshape(view_.shape()));
  }

 private:
  void apply(std::int64_t position) { view_ = view_.select(axis_, position); }
  void apply(NewAxis /*part*/) { view_ = view_.unsqueeze(axis_++); }

  void apply(Ellipsis /*part*/) {
    if (std::exchange(has_ellipsis_, true)) throw IndexError{"an index can have only one '...'"};
    axis_ += spare_axes_;
  }

  void apply(Range range) {
    const Py_ssize_t count = PySlice_AdjustIndices(view_.size(axis_), &range.start, &range.stop, range.step);
    if (count == 0) {
      view_ = view_.slice(axis_, 0, 0);
    } else {
      const Py_ssize_t last = range.start + (count - 1) * range.step;
      view_ = view_.slice(axis_, std::min(range.start, last), std::max(range.start, last) + 1,
                          count == 1 ? 1 : std::abs(range.step));
      if (range.step < 0) reversed_.push_back(axis_);
    }
    ++axis_;
  }

  void apply(const Tensor& indices) {
    if (indices.dtype() == DType::boolean) {
      pick_where(indices);
      return;
    }
    const std::int64_t size = view_.size(axis_);
    const Tensor given = indices.to(DType::i64).to(view_.device());
    // Selecting from a count checks the range.
    pick(index_select(arange(size, view_.device()), 0, where((given < 0) & (given >= -size), given + size, given)),
         size, 1);
  }

  void pick_where(const Tensor& mask) {
    const std::span covered{view_.shape().begin() + axis_, static_cast<std::size_t>(mask.rank())};
    if (mask.rank() == 0 || mask.shape() != Shape{covered}) {
      throw IndexError{"a mask of shape " + to_string(mask.shape()) + " does not fit the shape " +
                       to_string(view_.shape())};
    }
    const auto flags = mask.to_vector<std::uint8_t>();
    std::vector<std::int64_t> positions;
    for (std::size_t i = 0; i < flags.size(); ++i) {
      if (flags[i] != 0) positions.push_back(static_cast<std::int64_t>(i));
    }
    pick(tensor(positions).to(view_.device()), mask.numel(), mask.rank());
  }

  void pick(const Tensor& positions, std::int64_t among, int axes) {
    if (!picks_.defined()) {
      first_ = axis_;
      picks_ = positions;
    } else if (axis_ == last_ + 1) {
      picks_ = picks_ * among + positions;
    } else {
      throw IndexError{"index tensors must stand side by side; permute the axes first"};
    }
    axis_ += axes;
    last_ = axis_ - 1;
  }

  Tensor view_;
  std::vector<int> reversed_;
  Tensor picks_;
  int first_ = 0;
  int last_ = 0;
  int axis_ = 0;
  int spare_axes_ = 0;
  bool has_ellipsis_ = false;
};

}  // namespace

Tensor get_item(const Tensor& x, nb::handle index) {
  const std::vector<IndexPart> parts = read_index(index);
  return unlocked([&] { return Selection{x, parts}.read(); });
}

void set_item(const Tensor& x, nb::handle index, nb::handle value) {
  const std::vector<IndexPart> parts = read_index(index);
  const Tensor values = to_tensor(value, x.dtype());
  unlocked([&] { Selection{x, parts}.write(values); });
}

}  // namespace renshu::python
