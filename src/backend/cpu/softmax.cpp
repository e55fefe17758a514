#include <cmath>

#include "backend/cpu/cpu_backend.hpp"
#include "backend/cpu/dispatch.hpp"
#include "backend/cpu/operand.hpp"
#include "backend/cpu/parallel.hpp"
#include "backend/cpu/routines.hpp"

// Softmax and cross-entropy. A row stays in cache between the few passes over it.
namespace renshu::backend::cpu {
namespace {

// An exponential costs about this many cheap elements.
constexpr std::int64_t exp_cost = 4;

/// Calls `body.operator()<T>(row, offset)` for each row of `matrix`.
template <class Body>
void for_each_row(const View& matrix, const Body& body) {
  const std::int64_t width = matrix.shape[1];
  with_float_type(matrix.dtype, [&]<class T>() {
    parallel_each(arithmetic_loop(matrix.dtype, matrix.shape[0], width * exp_cost),
                  [&](std::int64_t row) { body.template operator()<T>(row, row * width); });
  });
}

/// The distribution that a row is compared with: `peak` on its target, plus `spread` times each class's weight.
template <class T>
struct TargetMass {
  T peak;
  T spread;
  T total;
};

template <class T>
TargetMass<T> target_mass(const CrossEntropy& arguments, std::int64_t target) {
  const std::int64_t classes = arguments.logits.shape[1];
  const T* weights = arguments.class_weights.as<T>();
  const auto peak = static_cast<T>((1 - arguments.label_smoothing) * (weights != nullptr ? weights[target] : 1));
  const auto spread = static_cast<T>(arguments.label_smoothing / static_cast<double>(classes));
  const bool weighted = weights != nullptr && spread != 0;
  const T weight_sum = weighted ? Routines<T>::reduce(ReduceKind::sum, weights, classes) : static_cast<T>(classes);
  return {.peak = peak, .spread = spread, .total = peak + spread * weight_sum};
}

/// The sum of each class's loss, times its weight if there are any. Shifting each logit first keeps large ones from
/// cancelling.
template <class T>
T sum_of_losses(const T* logits, T largest, T log_sum, const T* weights, std::int64_t classes) {
  BlockBuffer<T> buffer;
  T* losses = buffer.elements.data();
  T sum = 0;
  for (std::int64_t first = 0; first < classes; first += block_size) {
    const std::int64_t count = std::min(block_size, classes - first);
    FloatRoutines<T>::affine(losses, logits + first, largest, -1, log_sum, count);
    sum += weights != nullptr ? FloatRoutines<T>::dot(losses, weights + first, count)
                              : Routines<T>::reduce(ReduceKind::sum, losses, count);
  }
  return sum;
}

}  // namespace

void CpuBackend::softmax(const View& out, const View& in, bool logarithm) const {
  const std::int64_t width = in.shape[1];
  for_each_row(in, [&]<class T>(std::int64_t /*row*/, std::int64_t offset) {
    const T* x = in.as<T>() + offset;
    T* y = out.as<T>() + offset;
    const T largest = Routines<T>::reduce(ReduceKind::max, x, width);
    const T sum = FloatRoutines<T>::exp_sum(logarithm ? nullptr : y, x, largest, width);
    if (logarithm) {
      FloatRoutines<T>::affine(y, x, largest, 1, -std::log(sum), width);
    } else {
      FloatRoutines<T>::affine(y, y, 0, 1 / sum, 0, width);
    }
  });
}

void CpuBackend::softmax_backward(const View& out, const View& grad, const View& result, bool logarithm) const {
  const std::int64_t width = out.shape[1];
  for_each_row(out, [&]<class T>(std::int64_t /*row*/, std::int64_t offset) {
    const T* dy = grad.as<T>() + offset;
    const T* y = result.as<T>() + offset;
    T* dx = out.as<T>() + offset;
    if (logarithm) {
      Routines<T>::unary({UnaryKind::exp}, dx, y, width);
      FloatRoutines<T>::blend(dx, dy, 1, dx, -Routines<T>::reduce(ReduceKind::sum, dy, width), width);
    } else {
      FloatRoutines<T>::affine(dx, dy, FloatRoutines<T>::dot(dy, y, width), 1, 0, width);
      Routines<T>::binary(BinaryKind::multiply, dx, dx, y, width);
    }
  });
}

void CpuBackend::cross_entropy(const View& out, const CrossEntropy& arguments) const {
  const std::int64_t classes = arguments.logits.shape[1];
  for_each_row(arguments.logits, [&]<class T>(std::int64_t row, std::int64_t offset) {
    T& loss = out.as<T>()[row];
    loss = 0;
    const std::int64_t target = arguments.targets.as<std::int64_t>()[row];
    if (target == arguments.ignore_label) return;

    const T* x = arguments.logits.as<T>() + offset;
    const T largest = Routines<T>::reduce(ReduceKind::max, x, classes);
    const T log_sum = std::log(FloatRoutines<T>::exp_sum(nullptr, x, largest, classes));
    arguments.row_maxima.as<T>()[row] = largest;

    const TargetMass<T> mass = target_mass<T>(arguments, target);
    loss = mass.peak * (log_sum - (x[target] - largest));
    if (mass.spread != 0) {
      loss += mass.spread * sum_of_losses(x, largest, log_sum, arguments.class_weights.as<const T>(), classes);
    }
  });
}

void CpuBackend::cross_entropy_backward(const View& out, const View& grad, const CrossEntropy& arguments) const {
  const std::int64_t classes = out.shape[1];
  for_each_row(out, [&]<class T>(std::int64_t row, std::int64_t offset) {
    T* dx = out.as<T>() + offset;
    const std::int64_t target = arguments.targets.as<std::int64_t>()[row];
    if (target == arguments.ignore_label) {
      std::fill_n(dx, classes, T{0});
      return;
    }
    const T scale = grad.as<T>()[row];
    const TargetMass<T> mass = target_mass<T>(arguments, target);
    const T largest = arguments.row_maxima.as<T>()[row];
    const T sum = FloatRoutines<T>::exp_sum(dx, arguments.logits.as<T>() + offset, largest, classes);
    if (const T* weights = arguments.class_weights.as<T>()) {
      FloatRoutines<T>::blend(dx, dx, scale * mass.total / sum, weights, -scale * mass.spread, classes);
    } else {
      FloatRoutines<T>::affine(dx, dx, 0, scale * mass.total / sum, -scale * mass.spread, classes);
    }
    dx[target] -= scale * mass.peak;
  });
}

}  // namespace renshu::backend::cpu
