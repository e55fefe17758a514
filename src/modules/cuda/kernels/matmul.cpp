#include <algorithm>
#include <array>

#include "modules/cuda/kernels/launch.hpp"

namespace renshu::backend::cuda {
namespace {

/// The product by its definition, for integers and for whatever cuBLASLt declines.
template <class T>
struct PlainProduct {
  T* out;
  const T* a;
  const T* b;
  std::array<std::int64_t, 3> a_strides;
  std::array<std::int64_t, 3> b_strides;
  Divider rows;
  Divider columns;
  std::int64_t depth;
  bool accumulate;

  RENSHU_HOST_DEVICE void operator()(std::int64_t index) const {
    const auto [line, column] = columns.divide(index);
    const auto [matrix, row] = rows.divide(line);
    const T* left = a + matrix * a_strides[0] + row * a_strides[1];
    const T* right = b + matrix * b_strides[0] + column * b_strides[2];
    T total = accumulate ? out[index] : 0;
    for (std::int64_t k = 0; k < depth; ++k) {
      total = wrapping_add(total, wrapping_multiply(left[k * a_strides[2]], right[k * b_strides[1]]));
    }
    out[index] = total;
  }
};

void multiply_plainly(const Queue& queue, const View& out, const View& a, const View& b, bool accumulate) {
  const auto strides = [](const View& view) { return std::array{view.strides[0], view.strides[1], view.strides[2]}; };
  with_compute_type(out.dtype, [&]<class T>() {
    launch_threads(queue, out.numel(),
                   PlainProduct<T>{out.as<T>(), a.as<T>(), b.as<T>(), strides(a), strides(b), Divider{out.shape[1]},
                                   Divider{out.shape[2]}, a.shape[2], accumulate});
  });
}

bool multiply_by_library(const Queue& queue, const View& out, const View& a, const View& b, bool accumulate) {
  const ProductDescription product = describe_product(out, a, b, accumulate);
  const auto fits = [](const MatrixDescription& matrix) {
    return std::max(matrix.columns, matrix.leading) <= std::numeric_limits<std::int32_t>::max();
  };
  return fits(product.out) && fits(product.a) && fits(product.b) && queue.multiply(product, out.data, b.data, a.data);
}

/// Matrices rounded to `precision` and held as `dtype`, in their own order, with lines aligned for tensor cores.
class RoundedMatrices {
 public:
  RoundedMatrices(const CardKernels& kernels, const View& source, DType precision, DType dtype)
      : view_(layout_for(source, dtype)),
        memory_(kernels.queue(), view_.shape[0] * view_.strides[0], element_size(dtype)) {
    view_.data = memory_.data();
    kernels.round_to(view_, {source.data, source.dtype, view_.shape, source.strides}, precision);
    if (view_.shape[0] == 1) view_.strides[0] = 0;
    view_.shape = source.shape;
  }

  const View& view() const { return view_; }

 private:
  // A matrix that the batch repeats is rounded once.
  static View layout_for(const View& source, DType dtype) {
    const int along = is_row_major(source) ? 2 : 1;
    const int across = 3 - along;
    View view{nullptr, dtype, source.shape, {1, 1, 1}};
    if (source.strides[0] == 0) view.shape[0] = 1;
    view.strides[across] = ceil_div(source.shape[along], 8) * 8;
    view.strides[0] = view.strides[across] * source.shape[across];
    return view;
  }

  View view_;
  Scratch memory_;
};

void multiply(const CardKernels& kernels, const View& out, const View& a, const View& b, bool accumulate,
              DType factors) {
  const Queue& queue = kernels.queue();
  if (out.dtype != DType::f32 || element_size(factors) != 2) {
    if (is_floating(out.dtype) && multiply_by_library(queue, out, a, b, accumulate)) return;
    multiply_plainly(queue, out, a, b, accumulate);
    return;
  }
  {
    const RoundedMatrices left{kernels, a, factors, factors};
    const RoundedMatrices right{kernels, b, factors, factors};
    if (multiply_by_library(queue, out, left.view(), right.view(), accumulate)) return;
  }
  // Cards before compute capability 8.0 have no bf16.
  const RoundedMatrices left{kernels, a, factors, DType::f32};
  const RoundedMatrices right{kernels, b, factors, DType::f32};
  multiply(kernels, out, left.view(), right.view(), accumulate, DType::f32);
}

}  // namespace

void CardKernels::matmul(const View& out, const View& a, const View& b, bool accumulate, DType factors) const {
  // The most blocks that a grid can have along the axis where cuBLASLt puts the batch.
  constexpr std::int64_t longest_batch = 65535;
  for (std::int64_t first = 0; first < out.shape[0]; first += longest_batch) {
    const auto part = [&](View view) {
      view.data = view.as<std::byte>() + first * view.strides[0] * static_cast<std::int64_t>(element_size(view.dtype));
      view.shape[0] = std::min(longest_batch, view.shape[0] - first);
      return view;
    };
    multiply(*this, part(out), part(a), part(b), accumulate, factors);
  }
}

}  // namespace renshu::backend::cuda
