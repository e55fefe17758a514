#include <algorithm>
#include <cmath>

#include "modules/cuda/kernels/fold.hpp"

namespace renshu::backend::cuda {
namespace {

detail::AxisSplit split_of(const View& view) { return {view.shape[0], view.shape[1], view.shape[2]}; }

template <class T>
struct Reduction {
  using Value = T;

  T* out;
  const T* in;
  detail::AxisSplit split;
  ReduceKind kind;

  constexpr T identity() const {
    using Limits = std::numeric_limits<T>;
    if (kind == ReduceKind::max) return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
    if (kind == ReduceKind::min) return Limits::has_infinity ? Limits::infinity() : Limits::max();
    return kind == ReduceKind::prod ? 1 : 0;
  }
  RENSHU_HOST_DEVICE T load(std::int64_t outer, std::int64_t row, std::int64_t column) const {
    const T x = in[(outer * split.length + row) * split.inner + column];
    return kind == ReduceKind::sum_of_squares ? wrapping_multiply(x, x) : x;
  }
  RENSHU_HOST_DEVICE T join(T a, T b) const {
    if (kind == ReduceKind::max) return binary_element(BinaryKind::maximum, a, b);
    if (kind == ReduceKind::min) return binary_element(BinaryKind::minimum, a, b);
    return kind == ReduceKind::prod ? wrapping_multiply(a, b) : wrapping_add(a, b);
  }
  constexpr void store(std::int64_t outer, std::int64_t column, T total) const {
    out[outer * split.inner + column] = total;
  }
};

template <class T>
struct ArgReduction {
  struct Value {
    T element;
    std::int64_t row;  ///< Negative for no element.
  };

  std::int64_t* out;
  const T* in;
  detail::AxisSplit split;
  bool largest;

  constexpr Value identity() const { return {0, -1}; }
  constexpr Value load(std::int64_t outer, std::int64_t row, std::int64_t column) const {
    return {in[(outer * split.length + row) * split.inner + column], row};
  }
  RENSHU_HOST_DEVICE bool beats(T a, T b) const {
    return (largest ? a > b : a < b) || (is_nan_element(a) && !is_nan_element(b));
  }
  RENSHU_HOST_DEVICE Value join(Value a, Value b) const {
    if (a.row < 0 || b.row < 0) return a.row < 0 ? b : a;
    const bool first_wins = a.row < b.row ? !beats(b.element, a.element) : beats(a.element, b.element);
    return first_wins ? a : b;
  }
  constexpr void store(std::int64_t outer, std::int64_t column, Value best) const {
    out[outer * split.inner + column] = best.row;
  }
};

/// A thread for each piece of each column, in two passes: the pieces' totals, and then the running sums. CUB's scan
/// would add floats in an order that changes from run to run.
template <class T>
struct RunningSum {
  using Total = std::conditional_t<std::is_integral_v<T>, T, double>;

  T* out;  ///< Null in the first pass.
  const T* in;
  Total* totals;  ///< [outer, pieces, inner]
  Divider inner;
  Divider pieces;
  std::int64_t length;
  std::int64_t piece_length;
  bool reverse;

  RENSHU_HOST_DEVICE void operator()(std::int64_t index) const {
    const auto [line, column] = inner.divide(index);
    const auto [outer, piece] = pieces.divide(line);
    Total total = 0;
    for (std::int64_t back = out != nullptr ? piece : 0; back > 0; --back) {
      total = wrapping_add(total, totals[index - back * inner.divisor()]);
    }
    for (std::int64_t step = piece * piece_length; step < (piece + 1) * piece_length && step < length; ++step) {
      const std::int64_t at = (outer * length + (reverse ? length - 1 - step : step)) * inner.divisor() + column;
      total = wrapping_add<Total>(total, in[at]);
      if (out != nullptr) out[at] = static_cast<T>(total);
    }
    if (out == nullptr) totals[index] = total;
  }
};

}  // namespace

void CardKernels::reduce(const View& out, const View& in, ReduceKind kind) const {
  with_compute_type(in.dtype, [&]<class T>() {
    launch_fold(queue_, split_of(in), Reduction<T>{out.as<T>(), in.as<T>(), split_of(in), kind});
  });
}

void CardKernels::arg_reduce(const View& out, const View& in, ReduceKind kind) const {
  with_compute_type(in.dtype, [&]<class T>() {
    launch_fold(queue_, split_of(in),
                ArgReduction<T>{out.as<std::int64_t>(), in.as<T>(), split_of(in), kind == ReduceKind::max});
  });
}

void CardKernels::cumsum(const View& out, const View& in, bool reverse) const {
  const detail::AxisSplit split = split_of(in);
  const auto piece_length = static_cast<std::int64_t>(std::max(std::sqrt(static_cast<double>(split.length)), 64.0));
  const std::int64_t pieces = ceil_div(split.length, piece_length);
  const std::int64_t threads = split.outer * pieces * split.inner;
  with_compute_type(in.dtype, [&]<class T>() {
    using Total = typename RunningSum<T>::Total;
    const Scratch totals{queue_, pieces > 1 ? threads : 0, sizeof(Total)};
    RunningSum<T> pass{nullptr,         in.as<T>(),   totals.as<Total>(), Divider{split.inner},
                       Divider{pieces}, split.length, piece_length,       reverse};
    if (pieces > 1) launch_threads(queue_, threads, pass);
    pass.out = out.as<T>();
    launch_threads(queue_, threads, pass);
  });
}

}  // namespace renshu::backend::cuda
