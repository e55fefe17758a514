#include <renshu/ops/matmul.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/call_context.hpp"
#include "core/format.hpp"
#include "core/geometry.hpp"
#include "ops/checks.hpp"
#include "ops/factors.hpp"
#include "ops/packed_weights.hpp"
#include "tensor/launch.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu {
namespace {

using detail::fail;
using detail::saved_for;
using detail::subshape;

Shape batch_of(const Tensor& matrices) { return subshape(matrices.shape(), 0, matrices.rank() - 2); }

Shape with_matrix(Shape batch, std::int64_t rows, std::int64_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

/// [..., n] as [rows, n].
Tensor as_matrix(const Tensor& x) { return x.reshape({subshape(x.shape(), 0, x.rank() - 1).numel(), x.size(-1)}); }

/// Matrices broadcast to `batch`, as the [count, rows, columns] that the kernel takes. Transposes need no copy.
Tensor kernel_matrices(const Tensor& x, const Shape& batch) {
  const std::int64_t rows = x.size(-2);
  const std::int64_t columns = x.size(-1);
  const Tensor flat = x.to(backend::compute_dtype(x.dtype()))
                          .expand(with_matrix(batch, rows, columns))
                          .reshape({batch.numel(), rows, columns});
  const auto lines_fit = [&](int along, int across) {
    return (flat.size(along) == 1 || flat.strides()[along] == 1) &&
           (flat.size(across) == 1 || flat.strides()[across] >= flat.size(along));
  };
  return lines_fit(2, 1) || lines_fit(1, 2) ? flat : flat.contiguous();
}

/// Writes or adds the product to `out`, which is contiguous and in the dtype that kernels compute in.
void multiply_into(const Tensor& out, const Tensor& a, const Tensor& b, bool accumulate) {
  const Shape batch = batch_of(out);
  if (a.size(-1) > 0) {
    detail::launch(&backend::Backend::matmul, kernel_matrices(out, batch), kernel_matrices(a, batch),
                   kernel_matrices(b, batch), accumulate, detail::factors_for(out.dtype()));
  } else if (!accumulate) {
    detail::launch(&backend::Backend::fill, out, Scalar{0});
  }
}

Tensor multiply(const Tensor& a, const Tensor& b) {
  const Shape shape = with_matrix(broadcast_shapes(batch_of(a), batch_of(b)), a.size(-2), b.size(-1));
  const Tensor out = empty(shape, backend::compute_dtype(a.dtype()), a.device());
  if (b.rank() == 2) {
    multiply_into(as_matrix(out), as_matrix(a), b, false);  // one tall product beats many short ones
  } else {
    multiply_into(out, a, b, false);
  }
  return out.to(a.dtype());
}

/// Gives `a b` as the gradient of a matrix, adding it inside the product where some gradient is there already.
void set_product(Backward& back, std::size_t input, const Tensor& a, const Tensor& b) {
  const Tensor sum = a.dtype() == backend::compute_dtype(a.dtype()) ? back.accumulator(input) : Tensor{};
  if (sum.defined()) {
    multiply_into(sum, a, b, true);
  } else {
    back.set(input, multiply(a, b));
  }
}

/// A linear layer is a pointwise convolution of one column of pixels.
void packed_linear(const Tensor& out, const Tensor& x, const Tensor& weight, const Tensor& bias) {
  const std::int64_t rows = out.numel() / weight.size(0);
  constexpr backend::WindowAxis point{.size = 1, .stride = 1, .dilation = 1, .padding = 0};
  detail::convolve_packed(out.reshape({1, rows, 1, weight.size(0)}),
                          detail::packed_for_compute(x, {1, rows, 1, weight.size(1)}), weight,
                          {.down = point,
                           .across = point,
                           .groups = 1,
                           .in_channels = weight.size(1),
                           .out_channels = weight.size(0),
                           .keeps_size = true},
                          bias);
}

void check_factors(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 || b.rank() == 0) {
    fail<ShapeError>("cannot multiply shapes {} and {}: both need an axis; use * for a number", a.shape(), b.shape());
  }
  const std::int64_t depth = b.size(b.rank() == 1 ? 0 : -2);
  if (a.size(-1) != depth) {
    fail<ShapeError>("cannot multiply shapes {} and {}: the inner sizes {} and {} differ", a.shape(), b.shape(),
                     a.size(-1), depth);
  }
  detail::check_same_dtype(a, "left side", b, "right side");
  if (a.dtype() == DType::boolean) fail<DTypeError>("cannot multiply bool matrices; convert them with to(DType::f32)");
  for (int axis = 3; axis <= std::min(a.rank(), b.rank()); ++axis) {
    if (a.size(-axis) != b.size(-axis) && a.size(-axis) != 1 && b.size(-axis) != 1) {
      fail<ShapeError>("cannot multiply shapes {} and {}: the batch sizes {} and {} do not broadcast", a.shape(),
                       b.shape(), a.size(-axis), b.size(-axis));
    }
  }
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  const detail::CallContextScope scope{"matmul"};
  check_factors(a, b);
  if (b.rank() == 1) return matmul(a, b.unsqueeze(1)).squeeze(-1);
  if (a.rank() == 1) return matmul(a.unsqueeze(0), b).squeeze(-2);

  Op op{"matmul", {a, b}};
  return op.finish(multiply(a, b),
                   [left = saved_for(op, 1, a), right = saved_for(op, 0, b), shared = b.rank() == 2](Backward& back) {
                     if (back.needs(0)) back.set(0, multiply(back.grad(), right->transpose()));
                     if (!back.needs(1)) return;
                     if (shared) {
                       set_product(back, 1, as_matrix(*left).transpose(), as_matrix(back.grad()));
                     } else {
                       back.set(1, multiply(left->transpose(), back.grad()));
                     }
                   });
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  Op op{"linear", {x, weight, bias}};
  if (weight.rank() != 2) fail<ShapeError>("expected a weight of shape [out, in], but got {}", weight.shape());
  if (x.rank() == 0 || x.size(-1) != weight.size(1)) {
    const bool flat_would_fit = x.rank() > 2 && subshape(x.shape(), 1, x.rank()).numel() == weight.size(1);
    fail<ShapeError>(
        "expected {} features in the input's last axis, to fit the weight {}, but the input has shape {}{}",
        weight.size(1), weight.shape(), x.shape(), flat_would_fit ? "; call flatten(1) first" : "");
  }
  detail::check_floating(x, "input");
  detail::check_same_dtype(x, "input", weight, "weight");
  if (bias.defined()) {
    if (bias.shape() != Shape{weight.size(0)}) {
      fail<ShapeError>("expected a bias of shape [{}], but got {}", weight.size(0), bias.shape());
    }
    detail::check_same_dtype(x, "input", bias, "bias");
  }

  Shape shape = x.shape();
  shape[x.rank() - 1] = weight.size(0);
  const Tensor y = empty(shape, backend::compute_dtype(x.dtype()), x.device());
  if (detail::runs_packed(op, weight)) {
    packed_linear(y, x, weight, bias);
    return op.finish(y.to(x.dtype()));
  }

  if (bias.defined()) detail::copy_elements(y, bias);
  multiply_into(as_matrix(y), as_matrix(x), weight.transpose(), bias.defined());

  return op.finish(y.to(x.dtype()), [input = saved_for(op, 1, x), weights = saved_for(op, 0, weight),
                                     input_shape = x.shape()](Backward& back) {
    const Tensor grad = as_matrix(back.grad());
    if (back.needs(0)) back.set(0, multiply(grad, *weights).reshape(input_shape));
    if (back.needs(1)) set_product(back, 1, grad.transpose(), as_matrix(*input));
    back.set(2, grad);
  });
}

}  // namespace renshu
