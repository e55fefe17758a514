#include <limits>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/softmax.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/call_context.hpp"
#include "ops/checks.hpp"
#include "tensor/launch.hpp"

namespace renshu {
namespace {

using backend::Backend;

Tensor normalize(std::string_view name, const Tensor& x, int axis, bool logarithm) {
  Op op{name, {x}, {{"axis", axis}}};
  detail::check_floating(x, "input");
  const detail::RowLayout layout{x.shape(), axis};
  const Tensor in = layout.to_rows(x);
  const Tensor out = empty(in.shape(), in.dtype(), in.device());
  detail::launch(&Backend::softmax, out, in, logarithm);
  return op.finish(layout.from_rows(out).to(x.dtype()), [layout, logarithm, result = Saved{out}](Backward& back) {
    const Tensor grad = empty(result->shape(), result->dtype(), result->device());
    detail::launch(&Backend::softmax_backward, grad, layout.to_rows(back.grad()), *result, logarithm);
    back.set(0, layout.from_rows(grad));
  });
}

}  // namespace

Tensor softmax(const Tensor& x, int axis) { return normalize("softmax", x, axis, false); }

Tensor log_softmax(const Tensor& x, int axis) { return normalize("log_softmax", x, axis, true); }

Tensor sample_softmax(const Tensor& x, int axis) {
  const detail::CallContextScope scope{"sample_softmax"};
  detail::check_floating(x, "input");
  // The largest after Gumbel noise is such a draw. A uniform 0 would make that noise infinite.
  const Tensor uniform = maximum(rand(x.shape(), {.device = x.device()}), std::numeric_limits<float>::min());
  const Tensor logits = x.detach();
  return argmax(logits - max(logits, axis, true) - log(-log(uniform)), axis);
}

}  // namespace renshu
