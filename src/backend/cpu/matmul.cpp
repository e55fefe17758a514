

#include "backend/cpu/cpu_backend.hpp"
#include "backend/cpu/dispatch.hpp"
#include "backend/cpu/dnnl/gemm.hpp"
#include "backend/cpu/parallel.hpp"
#include "backend/cpu/routines.hpp"
#include "backend/cpu/serial_product.hpp"

namespace renshu::backend::cpu {
namespace {

template <class T>
void plain_matmul(const View& out, const View& a, const View& b, bool accumulate) {
  const std::int64_t rows = out.shape[1];
  const std::int64_t columns = out.shape[2];
  const std::int64_t depth = a.shape[2];
  parallel_each({.count = out.shape[0] * rows, .item_size = columns * depth}, [&](std::int64_t task) {
    const T* left = a.as<T>() + task / rows * a.strides[0] + task % rows * a.strides[1];
    const T* right = b.as<T>() + task / rows * b.strides[0];
    plain_product<T>({out.as<T>() + task * columns, columns, left, 0, a.strides[2], right, b.strides[1], 1, columns,
                      depth, accumulate},
                     b.strides[2]);
  });
}

}  // namespace

template <>
void SerialProducts::multiply(const Product<double>& product) noexcept {
  const auto& [out, out_stride, a, b, rows, columns, depth, accumulate] = product;
  plain_product<double>(
      {out, out_stride, a.data, a.row_step(), a.column_step(), b.data, b.row_step(), rows, columns, depth, accumulate},
      b.column_step());
}

void CpuBackend::matmul(const View& out, const View& a, const View& b, bool accumulate, DType factors) const {
  if (out.dtype == DType::f32) {
    dnnl_matmul(out, a, b, accumulate, factors);
  } else if (out.dtype == DType::f64) {
    plain_matmul<double>(out, a, b, accumulate);
  } else {
    plain_matmul<std::int64_t>(out, a, b, accumulate);
  }
}

}  // namespace renshu::backend::cpu
