#include <cmath>

#include "modules/cuda/kernels/launch.hpp"

// Softmax and cross-entropy, with a warp for each row.
namespace renshu::backend::cuda {
namespace {

template <class T>
RENSHU_HOST_DEVICE T exp_sum(Warp warp, std::int64_t width, const T* x, T largest) {
  return sum_of<T>(warp, width, [&](std::int64_t i) { return std::exp(x[i] - largest); });
}

template <class T>
struct Softmax {
  T* out;
  const T* in;
  std::int64_t width;
  bool logarithm;

  RENSHU_HOST_DEVICE void operator()(Warp warp, std::int64_t row) const {
    const T* x = in + row * width;
    const T largest = largest_of(warp, width, x);
    const T sum = exp_sum(warp, width, x, largest);
    const T log_sum = std::log(sum);
    warp.each(width, [&](std::int64_t i) {
      out[row * width + i] = logarithm ? x[i] - largest - log_sum : std::exp(x[i] - largest) / sum;
    });
  }
};

template <class T>
struct SoftmaxGradient {
  T* out;
  const T* grad;
  const T* result;
  std::int64_t width;
  bool logarithm;

  RENSHU_HOST_DEVICE void operator()(Warp warp, std::int64_t row) const {
    const T* dy = grad + row * width;
    const T* y = result + row * width;
    const T level = sum_of<T>(warp, width, [&](std::int64_t i) { return logarithm ? dy[i] : dy[i] * y[i]; });
    warp.each(width, [&](std::int64_t i) {
      out[row * width + i] = logarithm ? dy[i] - std::exp(y[i]) * level : (dy[i] - level) * y[i];
    });
  }
};

/// A row is compared with `peak` on its target plus `spread` on every class, each times the class's weight.
template <class T>
struct LossRows {
  const T* logits;
  const std::int64_t* targets;
  const T* class_weights;
  T* row_maxima;
  std::int64_t classes;
  std::int64_t ignore_label;
  T peak;
  T spread;

  explicit LossRows(const CrossEntropy& loss)
      : logits(loss.logits.as<T>()),
        targets(loss.targets.as<std::int64_t>()),
        class_weights(loss.class_weights.as<T>()),
        row_maxima(loss.row_maxima.as<T>()),
        classes(loss.logits.shape[1]),
        ignore_label(loss.ignore_label),
        peak(static_cast<T>(1 - loss.label_smoothing)),
        spread(static_cast<T>(loss.label_smoothing / static_cast<double>(classes))) {}

  constexpr T weight(std::int64_t c) const { return class_weights != nullptr ? class_weights[c] : 1; }
};

template <class T>
struct RowLoss {
  T* out;
  LossRows<T> rows;

  RENSHU_HOST_DEVICE void operator()(Warp warp, std::int64_t row) const {
    const std::int64_t target = rows.targets[row];
    T loss = 0;
    T largest = 0;
    if (target != rows.ignore_label) {
      const T* x = rows.logits + row * rows.classes;
      largest = largest_of(warp, rows.classes, x);
      const T log_sum = std::log(exp_sum(warp, rows.classes, x, largest));
      const auto loss_of = [&](std::int64_t c) { return rows.weight(c) * (log_sum - (x[c] - largest)); };
      loss = rows.peak * loss_of(target);
      if (rows.spread != 0) loss += rows.spread * sum_of<T>(warp, rows.classes, loss_of);
    }
    warp.each(1, [&](std::int64_t) {
      out[row] = loss;
      rows.row_maxima[row] = largest;
    });
  }
};

template <class T>
struct RowLossGradient {
  T* out;
  const T* grad;
  LossRows<T> rows;

  RENSHU_HOST_DEVICE void operator()(Warp warp, std::int64_t row) const {
    T* dx = out + row * rows.classes;
    const std::int64_t target = rows.targets[row];
    if (target == rows.ignore_label) {
      warp.each(rows.classes, [&](std::int64_t c) { dx[c] = 0; });
      return;
    }
    const T* x = rows.logits + row * rows.classes;
    const T largest = rows.row_maxima[row];
    const T peak = rows.peak * rows.weight(target);
    T total = peak;
    if (rows.spread != 0)
      total += rows.spread * sum_of<T>(warp, rows.classes, [&](std::int64_t c) { return rows.weight(c); });
    const T share = total / exp_sum(warp, rows.classes, x, largest);
    warp.each(rows.classes, [&](std::int64_t c) {
      dx[c] = grad[row] * (std::exp(x[c] - largest) * share - rows.spread * rows.weight(c) - (c == target ? peak : 0));
    });
  }
};

}  // namespace

void CardKernels::softmax(const View& out, const View& in, bool logarithm) const {
  with_float_type(out.dtype, [&]<class T>() {
    launch_warps(queue_, out.shape[0], Softmax<T>{out.as<T>(), in.as<T>(), out.shape[1], logarithm});
  });
}

void CardKernels::softmax_backward(const View& out, const View& grad, const View& result, bool logarithm) const {
  with_float_type(out.dtype, [&]<class T>() {
    launch_warps(queue_, out.shape[0],
                 SoftmaxGradient<T>{out.as<T>(), grad.as<T>(), result.as<T>(), out.shape[1], logarithm});
  });
}

void CardKernels::cross_entropy(const View& out, const CrossEntropy& arguments) const {
  with_float_type(out.dtype, [&]<class T>() {
    launch_warps(queue_, arguments.logits.shape[0], RowLoss<T>{out.as<T>(), LossRows<T>{arguments}});
  });
}

void CardKernels::cross_entropy_backward(const View& out, const View& grad, const CrossEntropy& arguments) const {
  with_float_type(out.dtype, [&]<class T>() {
    launch_warps(queue_, out.shape[0], RowLossGradient<T>{out.as<T>(), grad.as<T>(), LossRows<T>{arguments}});
  });
}

}  // namespace renshu::backend::cuda
