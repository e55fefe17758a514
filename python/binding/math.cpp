#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/ops/joining.hpp>
#include <renshu/ops/matmul.hpp>
#include <renshu/ops/softmax.hpp>
#include <renshu/ops/unary.hpp>

#include "binding/binder.hpp"
#include "binding/parts.hpp"
#include "binding/reductions.hpp"

namespace renshu::python {
namespace {

void bind_elementwise(nb::module_& module) {
  for (const auto& [name, function] :
       std::initializer_list<std::pair<const char*, Tensor (*)(const Tensor&)>>{{"abs", abs},
                                                                                {"sign", sign},
                                                                                {"square", square},
                                                                                {"floor", floor},
                                                                                {"ceil", ceil},
                                                                                {"round", round},
                                                                                {"is_nan", is_nan},
                                                                                {"is_finite", is_finite},
                                                                                {"reciprocal", reciprocal},
                                                                                {"sqrt", sqrt},
                                                                                {"rsqrt", rsqrt},
                                                                                {"exp", exp},
                                                                                {"expm1", expm1},
                                                                                {"log", log},
                                                                                {"log1p", log1p},
                                                                                {"sin", sin},
                                                                                {"cos", cos},
                                                                                {"tanh", tanh},
                                                                                {"erf", erf},
                                                                                {"relu", relu},
                                                                                {"relu6", relu6},
                                                                                {"sigmoid", sigmoid},
                                                                                {"log_sigmoid", log_sigmoid},
                                                                                {"softplus", softplus},
                                                                                {"silu", silu},
                                                                                {"gelu", gelu},
                                                                                {"gelu_tanh", gelu_tanh}}) {
    def(module, name, function, "x"_a);
  }
  def(module, "leaky_relu", leaky_relu, "x"_a, "slope"_a = 0.01);
  def(module, "elu", elu, "x"_a, "alpha"_a = 1.0);
  def(module, "floor_divide", floor_divide, "a"_a, "b"_a);
  def(module, "pow", pow, "base"_a, "exponent"_a);
  def(module, "maximum", maximum, "a"_a, "b"_a);
  def(module, "minimum", minimum, "a"_a, "b"_a);
  def(module, "clamp", clamp, "x"_a, "low"_a, "high"_a);
  def(module, "where", where, "condition"_a, "a"_a, "b"_a);
  def(module, "allclose", allclose, "a"_a, "b"_a, "relative"_a = 1e-5, "absolute"_a = 1e-8);
}

void bind_rearranging(nb::module_& module) {
  def(module, "gather", gather, "x"_a, "axis"_a, "indices"_a);
  def(module, "scatter", scatter, "x"_a, "axis"_a, "indices"_a, "values"_a);
  def(module, "scatter_add", scatter_add, "x"_a, "axis"_a, "indices"_a, "values"_a);
  def(module, "index_select", index_select, "x"_a, "axis"_a, "indices"_a);
  def(module, "embedding", embedding, "ids"_a, "weight"_a, "padding_id"_a = nb::none());
  def(module, "one_hot", one_hot, "labels"_a, "classes"_a, "dtype"_a.noconvert() = DType::f32);
  def(module, "flip", flip, "x"_a, "axis"_a);
  def(module, "concat", concat, "tensors"_a, "axis"_a = 0);
  def(module, "stack", stack, "tensors"_a, "axis"_a = 0);
  def(module, "split", split, "x"_a, "sizes"_a, "axis"_a = 0);
  def(module, "chunk", chunk, "x"_a, "count"_a, "axis"_a = 0);
  def(
      module, "pad",
      [](const Tensor& x, const std::vector<std::pair<std::int64_t, std::int64_t>>& padding, Scalar value) {
        std::vector<AxisPadding> ends;
        ends.reserve(padding.size());
        for (const auto& [before, after] : padding) ends.push_back({before, after});
        return pad(x, ends, value);
      },
      "x"_a, "padding"_a, "value"_a = 0,
      "Surrounds `x` with `value`. `padding` is for the last axes, in their order: `[(top, bottom), (left, right)]`.");
}

}  // namespace

void bind_math(nb::module_& module) {
  bind_elementwise(module);
  bind_rearranging(module);
  for_each_reduction(
      [&](const char* name, auto reduce, const auto&... extras) { def(module, name, reduce, "x"_a, extras...); });
  def(module, "cumsum", cumsum, "x"_a, "axis"_a);
  def(module, "matmul", matmul, "a"_a, "b"_a);
  def(module, "softmax", softmax, "x"_a, "axis"_a = -1);
  def(module, "log_softmax", log_softmax, "x"_a, "axis"_a = -1);
  def(module, "sample_softmax", sample_softmax, "x"_a, "axis"_a = -1);
}

}  // namespace renshu::python
