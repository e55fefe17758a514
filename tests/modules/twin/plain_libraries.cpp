#include "modules/twin/plain_libraries.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "backend/element_conversion.hpp"
#include "core/format.hpp"

namespace renshu::backend::cuda::twin {
namespace {

void require(bool condition, const char* rule) {
  if (!condition) detail::fail<Error>("a description breaks this rule: {}", rule);
}

void require_aligned(const void* data, std::int64_t stride_bytes, int alignment) {
  require(reinterpret_cast<std::uintptr_t>(data) % alignment == 0 && stride_bytes % alignment == 0,
          "an array is as aligned as it claims");
}

/// op(matrix) in column-major order.
std::vector<double> elements_of(const MatrixDescription& matrix, const void* data, std::int64_t index) {
  require(matrix.rows > 0 && matrix.columns > 0 && matrix.leading >= matrix.rows, "columns do not overlap");
  require_aligned(data, matrix.batch_stride * static_cast<std::int64_t>(element_size(matrix.dtype)), matrix.alignment);
  std::vector<double> result(matrix.rows * matrix.columns);
  with_elements(const_cast<void*>(data), matrix.dtype, [&](const auto* elements) {
    for (std::int64_t column = 0; column < matrix.columns; ++column) {
      for (std::int64_t row = 0; row < matrix.rows; ++row) {
        result[matrix.transposed ? row * matrix.columns + column : column * matrix.rows + row] =
            convert<double>(elements[index * matrix.batch_stride + column * matrix.leading + row]);
      }
    }
  });
  return result;
}

std::int64_t offset_in(const TensorDescription& tensor, const std::array<std::int64_t, 4>& place) {
  return std::inner_product(place.begin(), place.end(), tensor.strides.begin(), std::int64_t{0});
}

std::int64_t count_of(const TensorDescription& tensor) {
  return tensor.sizes[0] * tensor.sizes[1] * tensor.sizes[2] * tensor.sizes[3];
}

/// Calls `term(x, w, y)` with the offsets of each product in one element of y.
template <class Term>
void for_each_term(const ConvolutionDescription& d, const std::array<std::int64_t, 4>& place, const Term& term) {
  const auto [n, k, p, q] = place;
  const std::int64_t groups = d.x.sizes[1] / d.w.sizes[1];
  const std::int64_t first = k / (d.y.sizes[1] / groups) * d.w.sizes[1];
  const std::int64_t y = offset_in(d.y, place);
  for (std::int64_t r = 0; r < d.w.sizes[2]; ++r) {
    for (std::int64_t s = 0; s < d.w.sizes[3]; ++s) {
      const std::int64_t row = p * d.strides[0] + r * d.dilations[0] - d.padding[0];
      const std::int64_t column = q * d.strides[1] + s * d.dilations[1] - d.padding[1];
      if (row < 0 || row >= d.x.sizes[2] || column < 0 || column >= d.x.sizes[3]) continue;
      const std::int64_t x = offset_in(d.x, {n, first, row, column});
      const std::int64_t w = offset_in(d.w, {k, 0, r, s});
      for (std::int64_t c = 0; c < d.w.sizes[1]; ++c) term(x + c * d.x.strides[1], w + c * d.w.strides[1], y);
    }
  }
}

/// Calls `term` for each product in all of y.
template <class Term>
void for_each_term(const ConvolutionDescription& d, const Term& term) {
  const auto [batch, channels, height, width] = d.y.sizes;
  for (std::int64_t i = 0; i < count_of(d.y); ++i) {
    const std::int64_t pixel = i / channels;
    for_each_term(d, {pixel / width / height, i % channels, pixel / width % height, pixel % width}, term);
  }
}

}  // namespace

void sort_plainly(const SortArrays& arrays) {
  require(arrays.key_bits > 0 && arrays.key_bits < 64, "a sort has some bits");
  const auto key = [&](std::int64_t i) { return arrays.keys[i] & ((std::uint64_t{1} << arrays.key_bits) - 1); };
  std::vector<std::int64_t> order(arrays.count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, key);
  for (std::int64_t i = 0; i < arrays.count; ++i) {
    arrays.sorted_keys[i] = arrays.keys[order[i]];
    arrays.sorted_values[i] = arrays.values[order[i]];
  }
}

void multiply_plainly(const ProductDescription& product, void* out, const void* a, const void* b) {
  const MatrixDescription& d = product.out;
  const auto height = [](const MatrixDescription& matrix) { return matrix.transposed ? matrix.columns : matrix.rows; };
  const auto width = [](const MatrixDescription& matrix) { return matrix.transposed ? matrix.rows : matrix.columns; };
  const std::int64_t depth = width(product.a);
  require(!d.transposed && height(product.a) == d.rows && width(product.b) == d.columns && height(product.b) == depth,
          "the sizes agree");
  require(product.a.dtype == product.b.dtype && d.dtype == compute_dtype(product.a.dtype) && is_floating(d.dtype),
          "the types are among those of cublasLtMatmul");
  require(product.batch == 1 || d.batch_stride >= d.leading * d.columns, "the results do not overlap");

  for (std::int64_t index = 0; index < product.batch; ++index) {
    const std::vector<double> left = elements_of(product.a, a, index);
    const std::vector<double> right = elements_of(product.b, b, index);
    std::vector<double> sums = elements_of(d, out, index);
    if (!product.accumulate) std::ranges::fill(sums, 0);
    for (std::int64_t j = 0; j < d.columns; ++j) {
      for (std::int64_t k = 0; k < depth; ++k) {
        for (std::int64_t i = 0; i < d.rows; ++i) sums[j * d.rows + i] += left[k * d.rows + i] * right[j * depth + k];
      }
    }
    with_elements(out, d.dtype, [&]<class T>(T* elements) {
      for (std::int64_t i = 0; i < std::ssize(sums); ++i) {
        elements[index * d.batch_stride + i / d.rows * d.leading + i % d.rows] = convert<T>(sums[i]);
      }
    });
  }
}

void convolve_plainly(const ConvolutionDescription& convolution, float* x, float* w, float* y) {
  const ConvolutionDescription& d = convolution;
  require(count_of(d.x) > 0 && count_of(d.w) > 0 && count_of(d.y) > 0, "no array is empty");
  require(d.x.sizes[0] == d.y.sizes[0] && d.w.sizes[0] == d.y.sizes[1], "batches and filters agree");
  require(d.x.sizes[1] % d.w.sizes[1] == 0 && d.y.sizes[1] % (d.x.sizes[1] / d.w.sizes[1]) == 0, "groups are whole");
  for (int axis = 0; axis < 2; ++axis) {
    const std::int64_t room =
        d.x.sizes[2 + axis] + 2 * d.padding[axis] - (d.w.sizes[2 + axis] - 1) * d.dilations[axis] - 1;
    require(room >= 0 && d.y.sizes[2 + axis] == 1 + room / d.strides[axis], "the output's size follows from the rest");
  }
  require_aligned(x, 0, d.x.alignment);
  require_aligned(w, 0, d.w.alignment);
  require_aligned(y, 0, d.y.alignment);

  const auto read = [&](float value) -> double {
    return d.allows_tf32 ? std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & ~0x1fffU) : value;
  };
  const auto write = [&](float* out, const TensorDescription& tensor, const auto& add) {
    std::vector<double> sums(count_of(tensor));
    for_each_term(d, [&](std::int64_t i, std::int64_t j, std::int64_t k) { add(sums.data(), i, j, k); });
    std::ranges::transform(sums, out, [](double sum) { return static_cast<float>(sum); });
  };
  if (d.pass == ConvolutionPass::forward) {
    write(y, d.y, [&](double* sums, auto i, auto j, auto k) { sums[k] += read(x[i]) * read(w[j]); });
  } else if (d.pass == ConvolutionPass::input_grad) {
    write(x, d.x, [&](double* sums, auto i, auto j, auto k) { sums[i] += read(y[k]) * read(w[j]); });
  } else {
    write(w, d.w, [&](double* sums, auto i, auto j, auto k) { sums[j] += read(x[i]) * read(y[k]); });
  }
}

}  // namespace renshu::backend::cuda::twin
