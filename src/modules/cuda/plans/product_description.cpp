#include "modules/cuda/plans/product_description.hpp"

#include <bit>

namespace renshu::backend::cuda {
namespace {

// The stride of an axis of size 1 means nothing, but cuBLASLt still checks it.
MatrixDescription describe_transposes(const View& matrices) {
  const bool row_major = is_row_major(matrices);
  const int along = row_major ? 2 : 1;
  const int across = row_major ? 1 : 2;
  const std::int64_t batch_stride = matrices.shape[0] == 1 ? 0 : matrices.strides[0];
  return {
      .dtype = matrices.dtype,
      .rows = matrices.shape[along],
      .columns = matrices.shape[across],
      .leading = matrices.shape[across] == 1 ? matrices.shape[along] : matrices.strides[across],
      .batch_stride = batch_stride,
      .alignment = alignment_of(matrices.data, batch_stride * static_cast<std::int64_t>(element_size(matrices.dtype))),
      .transposed = !row_major};
}

}  // namespace

int alignment_of(const void* data, std::int64_t stride_bytes) {
  return 1 << std::countr_zero(reinterpret_cast<std::uintptr_t>(data) | static_cast<std::uintptr_t>(stride_bytes) |
                               16U);
}

bool is_row_major(const View& matrices) {
  const std::int64_t columns = matrices.shape[2];
  return (columns == 1 || matrices.strides[2] == 1) && (matrices.shape[1] == 1 || matrices.strides[1] >= columns);
}

ProductDescription describe_product(const View& out, const View& left, const View& right, bool accumulate) {
  const std::int64_t rows = out.shape[1];
  const std::int64_t columns = out.shape[2];
  return {.out = describe_transposes({out.data, out.dtype, out.shape, {rows * columns, columns, 1}}),
          .a = describe_transposes(right),
          .b = describe_transposes(left),
          .batch = out.shape[0],
          .accumulate = accumulate};
}

}  // namespace renshu::backend::cuda
