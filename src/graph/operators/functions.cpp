// Functions of each element of one tensor.

#include <array>
#include <limits>
#include <numbers>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/dropout.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/creation.hpp>

#include "graph/operators/arguments.hpp"
#include "graph/operators/families.hpp"

namespace renshu::graph {
namespace {

template <Tensor (*function)(const Tensor&)>
Tensor run_unary(Call& call) {
  return function(call[0]).to(call.at(0).dtype());
}

/// For formulas that would lose digits or overflow in the input's own dtype.
template <Tensor (*function)(const Tensor&)>
Tensor run_in_f64(Call& call) {
  return function(call[0].to(DType::f64)).to(call.at(0).dtype());
}

/// atan(rise / run) for a run that is not negative. The guess is off by 0.07 at most, and each step cubes the error.
Tensor slope_angle(const Tensor& rise, const TensorOrScalar& run) {
  Tensor angle = (std::numbers::pi / 2 * rise / (abs(rise) + run)).detach();
  for (int step = 0; step < 3; ++step) {
    const Tensor sine = sin(angle);
    const Tensor cosine = cos(angle);
    angle = angle + (rise * cosine - run * sine) / (run * cosine + rise * sine);
  }
  return angle;
}

Tensor tan_of(const Tensor& x) { return sin(x) / cos(x); }
Tensor asin_of(const Tensor& x) { return slope_angle(x, sqrt((1 - x) * (1 + x))); }
Tensor acos_of(const Tensor& x) { return 2 * slope_angle(sqrt(1 - x), sqrt(1 + x)); }
Tensor atan_of(const Tensor& x) { return slope_angle(clamp(x, -1e20, 1e20), 1); }
Tensor sinh_of(const Tensor& x) { return (expm1(x) - expm1(-x)) / 2; }
Tensor cosh_of(const Tensor& x) { return (exp(x) + exp(-x)) / 2; }
Tensor acosh_of(const Tensor& x) { return log(x + sqrt(x - 1) * sqrt(x + 1)); }
Tensor atanh_of(const Tensor& x) { return (log1p(x) - log1p(-x)) / 2; }

Tensor asinh_of(const Tensor& x) {
  const Tensor side = where(x < 0, -1, 1);
  const Tensor size = x * side;
  const Tensor capped = minimum(size, 1e20);
  return side * log1p(size * (1 + capped / (1 + sqrt(1 + square(capped)))));
}

Tensor hard_sigmoid(const Tensor& x, double alpha, double beta) { return clamp(x * alpha + beta, 0, 1); }
Tensor hard_swish(const Tensor& x) { return x * (relu6(x + 3) / 6); }
Tensor mish(const Tensor& x) { return x * tanh(softplus(x)); }
Tensor softsign(const Tensor& x) { return x / (1 + abs(x)); }

Tensor run_celu(Call& call) {
  const double alpha = call.node.real("alpha", 1);
  const Tensor x = call[0];
  return where(x > 0, x, alpha * expm1(minimum(x, 0) / alpha));
}

Tensor run_selu(Call& call) {
  return call.node.real("gamma", 1.05070102214813232421875) *
         elu(call[0], call.node.real("alpha", 1.67326319217681884765625));
}

bool is_tanh_gelu(const Node& node) { return choice(node, "approximate", {"none", "tanh"}) == "tanh"; }

Tensor run_swish(Call& call) {
  const double alpha = call.node.real("alpha", 1);
  return alpha == 1 ? silu(call[0]) : call[0] * sigmoid(call[0] * alpha);
}

Tensor run_shrink(Call& call) {
  const Tensor x = call[0];
  return where(abs(x) > call.node.real("lambd", 0.5), x - sign(x) * call.node.real("bias", 0), 0).to(x.dtype());
}

Tensor run_is_inf(Call& call) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  Tensor found = zeros(call.at(0).shape(), DType::boolean, call.device());
  if (flag(call.node, "detect_positive", true)) found = found | (call[0] == infinity);
  return flag(call.node, "detect_negative", true) ? found | (call[0] == -infinity) : found;
}

Tensor run_dropout(Call& call) {
  Tensor x = call[0];
  const bool is_training = call.has(2) && call.at(2).item<bool>();
  const double rate = is_training && call.has(1) ? call.at(1).item() : 0.5;
  if (!is_training || rate == 0) {
    if (call.wants(1)) call.set(1, ones({}, DType::boolean, x.device()).expand(x.shape()));
    return x;
  }
  if (call.node.find("seed")) detail::fail<ArgumentError>("it is not supported with a seed in training mode");
  const Tensor factors = dropout(ones_like(x), rate, true);
  if (call.wants(1)) call.set(1, factors != 0);
  return x * factors;
}

constexpr std::array function_table{
    Operator{"Abs", run_unary<abs>},
    Operator{"Acos", run_in_f64<acos_of>},
    Operator{"Acosh", run_in_f64<acosh_of>},
    Operator{"Asin", run_in_f64<asin_of>},
    Operator{"Asinh", run_in_f64<asinh_of>},
    Operator{"Atan", run_in_f64<atan_of>},
    Operator{"Atanh", run_in_f64<atanh_of>},
    Operator{"Ceil", run_unary<ceil>},
    Operator{"Celu", run_celu, 1, 1, "alpha"},
    Operator{"Cos", run_unary<cos>},
    Operator{"Cosh", run_in_f64<cosh_of>},
    Operator{"Dropout", run_dropout, 1, 3, "seed", 2, "no `seed` in training mode"},
    Operator{"Elu", [](Call& call) { return elu(call[0], call.node.real("alpha", 1)); }, 1, 1, "alpha"},
    Operator{"Erf", run_unary<erf>},
    Operator{"Exp", run_unary<exp>},
    Operator{"Expm1", run_unary<expm1>},
    Operator{"Floor", run_unary<floor>},
    Operator{.name = "Gelu",
             .run = [](Call& call) { return is_tanh_gelu(call.node) ? gelu_tanh(call[0]) : gelu(call[0]); },
             .attributes = "approximate",
             .refusal = if_malformed<is_tanh_gelu>},
    Operator{
        "HardSigmoid",
        [](Call& call) { return hard_sigmoid(call[0], call.node.real("alpha", 0.2), call.node.real("beta", 0.5)); }, 1,
        1, "alpha beta"},
    Operator{"HardSwish", run_unary<hard_swish>},
    Operator{"IsInf", run_is_inf, 1, 1, "detect_negative detect_positive"},
    Operator{"IsNaN", [](Call& call) { return is_nan(call[0]); }},
    Operator{"LeakyRelu", [](Call& call) { return leaky_relu(call[0], call.node.real("alpha", 0.01)); }, 1, 1, "alpha"},
    Operator{"Log", run_unary<log>},
    Operator{"Log1p", run_unary<log1p>},
    Operator{"Mish", run_unary<mish>},
    Operator{"Neg", [](Call& call) { return -call[0]; }},
    Operator{"Reciprocal", run_unary<reciprocal>},
    Operator{"Relu", run_unary<relu>},
    Operator{"Round", run_unary<round>},
    Operator{"Selu", run_selu, 1, 1, "alpha gamma"},
    Operator{"Shrink", run_shrink, 1, 1, "bias lambd"},
    Operator{"Sigmoid", run_unary<sigmoid>},
    Operator{"Sign", run_unary<sign>},
    Operator{"Sin", run_unary<sin>},
    Operator{"Sinh", run_in_f64<sinh_of>},
    Operator{"Softplus", run_unary<softplus>},
    Operator{"Softsign", run_unary<softsign>},
    Operator{"Sqrt", run_unary<sqrt>},
    Operator{"Swish", run_swish, 1, 1, "alpha"},
    Operator{"Tan", run_in_f64<tan_of>},
    Operator{"Tanh", run_unary<tanh>},
    Operator{"ThresholdedRelu", [](Call& call) { return where(call[0] > call.node.real("alpha", 1), call[0], 0); }, 1,
             1, "alpha"},
};

}  // namespace

std::span<const Operator> function_operators() { return function_table; }

}  // namespace renshu::graph
