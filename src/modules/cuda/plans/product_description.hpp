#pragma once

#include <compare>
#include <cstdint>

#include "backend/kernel_types.hpp"

namespace renshu::backend::cuda {

/// A batch of column-major matrices, as they are stored.
struct MatrixDescription {
  DType dtype;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t leading;  ///< From one column to the next.
  std::int64_t batch_stride;
  int alignment;  ///< Of each matrix, in bytes.
  bool transposed;

  bool operator==(const MatrixDescription&) const = default;
  auto operator<=>(const MatrixDescription&) const = default;
};

/// out = op(a) op(b), or += if `accumulate`, in the terms of cuBLASLt. It sums in the dtype of `out`.
struct ProductDescription {
  MatrixDescription out;
  MatrixDescription a;
  MatrixDescription b;
  std::int64_t batch;
  bool accumulate;

  bool operator==(const ProductDescription&) const = default;
  auto operator<=>(const ProductDescription&) const = default;
};

/// The power of two that divides an address, up to 16. No more counts, since it changes from run to run, and the choice
/// of an algorithm must not.
int alignment_of(const void* data, std::int64_t stride_bytes = 0);

/// Whether the matrices of a [batch, rows, columns] view have contiguous rows. Otherwise their columns are.
bool is_row_major(const View& matrices);

/// The arguments of `Backend::matmul` as column-major transposes, so that `right` becomes `a` and `left` becomes `b`.
ProductDescription describe_product(const View& out, const View& left, const View& right, bool accumulate);

}  // namespace renshu::backend::cuda
