#include <cmath>

#include "modules/cuda/kernels/dropout_mask.hpp"
#include "modules/cuda/kernels/fold.hpp"

namespace renshu::backend::cuda {
namespace {

template <class T>
struct NormalizedRows {
  T* input;
  const T* weight;
  T* statistics;
  std::int64_t width;

  explicit NormalizedRows(const LayerNorm& norm)
      : input(norm.input.as<T>()),
        weight(norm.weight.as<T>()),
        statistics(norm.statistics.as<T>()),
        width(norm.input.shape[1]) {}

  constexpr T at(std::int64_t row, std::int64_t i) const {
    return (input[row * width + i] - statistics[2 * row]) * statistics[2 * row + 1];
  }
};

template <class T>
struct NormalizeRow {
  T* out;
  NormalizedRows<T> rows;
  const T* bias;
  T eps;
  const T* residual;
  const T* branch;
  const T* branch_bias;
  DropoutMask<T> mask;

  RENSHU_HOST_DEVICE void operator()(Warp warp, std::int64_t row) const {
    const std::int64_t width = rows.width;
    const std::int64_t first = row * width;
    T* x = rows.input + first;
    if (branch != nullptr) {
      warp.each(width, [&](std::int64_t i) {
        const T value = branch[first + i] + (branch_bias != nullptr ? branch_bias[i] : 0);
        x[i] = value * mask[first + i] + residual[first + i];
      });
    }
    const auto count = static_cast<T>(width);
    const T mean = sum_of<T>(warp, width, [&](std::int64_t i) { return x[i]; }) / count;
    const T squares = sum_of<T>(warp, width, [&](std::int64_t i) { return (x[i] - mean) * (x[i] - mean); });
    const T inverse_stddev = 1 / std::sqrt(squares / count + eps);
    warp.each(width,
              [&](std::int64_t i) { out[first + i] = (x[i] - mean) * inverse_stddev * rows.weight[i] + bias[i]; });
    warp.each(2, [&](std::int64_t i) { rows.statistics[2 * row + i] = i == 0 ? mean : inverse_stddev; });
  }
};

template <class T>
struct RowNormGradient {
  T* out;
  T* branch_grad;
  const T* grad;
  NormalizedRows<T> rows;
  DropoutMask<T> mask;

  RENSHU_HOST_DEVICE void operator()(Warp warp, std::int64_t row) const {
    const std::int64_t width = rows.width;
    const std::int64_t first = row * width;
    const auto count = static_cast<T>(width);
    const auto weighted = [&](std::int64_t i) { return grad[first + i] * rows.weight[i]; };
    const T level = sum_of<T>(warp, width, weighted) / count;
    const T tilt = sum_of<T>(warp, width, [&](std::int64_t i) { return weighted(i) * rows.at(row, i); }) / count;
    warp.each(width, [&](std::int64_t i) {
      const T dx = (weighted(i) - level - tilt * rows.at(row, i)) * rows.statistics[2 * row + 1];
      out[first + i] = dx;
      if (branch_grad != nullptr) branch_grad[first + i] = dx * mask[first + i];
    });
  }
};

/// The gradients of the weight, the bias and the branch's bias, from each group of rows.
template <class T>
struct ParameterSums : Sums<T, 3> {
  T* out;
  const T* grad;
  const T* branch_grad;
  NormalizedRows<T> rows;
  std::int64_t row_count;
  std::int64_t group_length;

  constexpr std::array<T, 3> load(std::int64_t group, std::int64_t member, std::int64_t i) const {
    const std::int64_t row = group * group_length + member;
    if (row >= row_count) return {};
    const std::int64_t at = row * rows.width + i;
    return {grad[at] * rows.at(row, i), grad[at], branch_grad != nullptr ? branch_grad[at] : 0};
  }
  constexpr void store(std::int64_t group, std::int64_t i, const std::array<T, 3>& sums) const {
    T* column = out + group * (branch_grad != nullptr ? 3 : 2) * rows.width + i;
    column[0] = sums[0];
    column[rows.width] = sums[1];
    if (branch_grad != nullptr) column[2 * rows.width] = sums[2];
  }
};

}  // namespace

void CardKernels::layer_norm(const View& out, const LayerNorm& arguments, const ResidualSum& sum, const View& bias,
                             double eps) const {
  with_float_type(out.dtype, [&]<class T>() {
    launch_warps(queue_, out.shape[0],
                 NormalizeRow<T>{out.as<T>(), NormalizedRows<T>{arguments}, bias.as<T>(), static_cast<T>(eps),
                                 sum.residual.as<T>(), sum.branch.as<T>(), sum.branch_bias.as<T>(),
                                 DropoutMask<T>{sum.dropout, sum.key}});
  });
}

void CardKernels::layer_norm_backward(const View& out, const View& parameter_grads, const View& grad,
                                      const LayerNorm& arguments, const ResidualSum& sum) const {
  const std::int64_t row_count = out.shape[0];
  const std::int64_t groups = parameter_grads.shape[0];
  const std::int64_t group_length = ceil_div(row_count, groups);
  with_float_type(out.dtype, [&]<class T>() {
    const NormalizedRows<T> rows{arguments};
    launch_warps(queue_, row_count,
                 RowNormGradient<T>{out.as<T>(), sum.branch.as<T>(), grad.as<T>(), rows, {sum.dropout, sum.key}});
    launch_fold(
        queue_, {groups, group_length, rows.width},
        ParameterSums<T>{{}, parameter_grads.as<T>(), grad.as<T>(), sum.branch.as<T>(), rows, row_count, group_length});
  });
}

}  // namespace renshu::backend::cuda
