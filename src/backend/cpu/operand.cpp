#include "backend/cpu/operand.hpp"

#include <algorithm>

#include "backend/element_conversion.hpp"

namespace renshu::backend::cpu {
namespace {

// The two common spacings have loops of their own, which the compiler vectorizes.
template <class To, class From>
void convert_run(To* to, std::int64_t to_step, const From* from, std::int64_t from_step, std::int64_t length) {
  if (to_step == 1 && from_step == 1) {
    for (std::int64_t i = 0; i < length; ++i) to[i] = convert<To>(from[i]);
  } else if (to_step == 1 && from_step == 0) {
    std::fill_n(to, length, convert<To>(*from));
  } else {
    for (std::int64_t i = 0; i < length; ++i) to[i * to_step] = convert<To>(from[i * from_step]);
  }
}

}  // namespace

template <class T>
Operand<T>::Operand(const View& view, const Axes& order) : view_{.data = view.data, .dtype = view.dtype} {
  for (const std::int64_t axis : order) {
    const std::int64_t size = view.shape[static_cast<int>(axis)];
    const std::int64_t stride = view.strides[static_cast<int>(axis)];
    const int last = view_.shape.rank() - 1;
    if (size == 1) continue;
    if (last >= 0 && view_.strides[last] == size * stride) {
      view_.shape[last] *= size;
      view_.strides[last] = stride;
    } else {
      view_.shape.push_back(size);
      view_.strides.push_back(stride);
    }
  }
  if (view_.shape.empty()) view_.shape = view_.strides = {1};
}

template <class T>
template <class Body>
void Operand<T>::for_each_run(std::int64_t first, std::int64_t count, const Body& body) const {
  const Shape& shape = view_.shape;
  const int last = shape.rank() - 1;
  Shape index = shape;
  std::int64_t offset = 0;
  for (int axis = last; axis >= 0; --axis) {
    index[axis] = axis == 0 ? first : first % shape[axis];
    if (axis > 0) first /= shape[axis];
    offset += index[axis] * view_.strides[axis];
  }
  for (std::int64_t done = 0; done < count;) {
    const std::int64_t length = std::min(count - done, shape[last] - index[last]);
    body(offset, done, length);
    done += length;
    index[last] += length;
    offset += length * view_.strides[last];
    for (int axis = last; axis > 0 && index[axis] == shape[axis]; --axis) {
      offset += view_.strides[axis - 1] - shape[axis] * view_.strides[axis];
      index[axis] = 0;
      ++index[axis - 1];
    }
  }
}

template <class T>
T* Operand<T>::in_place(std::int64_t first, std::int64_t count) const {
  const int last = view_.shape.rank() - 1;
  if (view_.dtype != dtype_of<T>() || view_.strides[last] != 1) return nullptr;
  if (last == 0) return view_.as<T>() + first;
  if (first % view_.shape[last] + count > view_.shape[last]) return nullptr;
  T* start = view_.as<T>();
  for_each_run(first, count, [&](std::int64_t offset, std::int64_t, std::int64_t) { start += offset; });
  return start;
}

template <class T>
const T* Operand<T>::read(std::int64_t first, std::int64_t count, BlockBuffer<T>& buffer) const {
  if (const T* values = in_place(first, count)) return values;
  const std::int64_t step = view_.strides[view_.shape.rank() - 1];
  with_elements(view_.data, view_.dtype, [&](const auto* elements) {
    for_each_run(first, count, [&](std::int64_t offset, std::int64_t done, std::int64_t length) {
      convert_run(buffer.elements.data() + done, 1, elements + offset, step, length);
    });
  });
  return buffer.elements.data();
}

template <class T>
T* Operand<T>::destination(std::int64_t first, std::int64_t count, BlockBuffer<T>& buffer) const {
  T* values = in_place(first, count);
  return values != nullptr ? values : buffer.elements.data();
}

template <class T>
void Operand<T>::write(std::int64_t first, std::int64_t count, const T* values) const {
  if (values == in_place(first, count)) return;
  const std::int64_t step = view_.strides[view_.shape.rank() - 1];
  with_elements(view_.data, view_.dtype, [&](auto* elements) {
    for_each_run(first, count, [&](std::int64_t offset, std::int64_t done, std::int64_t length) {
      convert_run(elements + offset, step, values + done, 1, length);
    });
  });
}

template class Operand<float>;
template class Operand<double>;
template class Operand<std::int64_t>;

}  // namespace renshu::backend::cpu
