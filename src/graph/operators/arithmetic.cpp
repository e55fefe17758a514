// Elementwise operators of several tensors, and casts.

#include <array>
#include <functional>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/unary.hpp>

#include "graph/operators/arguments.hpp"
#include "graph/operators/families.hpp"

namespace renshu::graph {
namespace {

template <class Function>
Tensor run_binary(Call& call) {
  return Function{}(call[0], call[1]);
}

template <Tensor (*join)(const TensorOrScalar&, const TensorOrScalar&)>
Tensor run_joined(Call& call) {
  Tensor result = call[0];
  for (std::size_t i = 1; i < call.count(); ++i) result = join(result, call[i]);
  return result;
}

Tensor run_mean(Call& call) {
  Tensor total = at_least_f32(call[0]);
  for (std::size_t i = 1; i < call.count(); ++i) total = total + call[i];
  return (total / call.count()).to(call.at(0).dtype());
}

Tensor run_div(Call& call) {
  const Tensor a = call[0];
  const Tensor b = call[1];
  if (is_floating(a.dtype())) return a / b;
  const Tensor floored = floor_divide(a, b);
  return floored + ((floored < 0) & (floored * b != a));
}

Tensor run_mod(Call& call) {
  const Tensor a = call[0];
  if (!flag(call.node, "fmod")) return a % call[1];
  const Tensor rest = abs(a) % abs(call[1]);
  return where(a < 0, -rest, rest);
}

Tensor run_pow(Call& call) {
  const Tensor base = call[0];
  const auto exponent = known_number(call.at(1));
  if (exponent && is_floating(base.dtype()) && call.at(1).rank() <= base.rank()) return pow(base, *exponent);
  const bool is_mixed = is_floating(base.dtype()) != is_floating(call.at(1).dtype());
  return pow(is_mixed ? base.to(DType::f64) : base, call[1]).to(base.dtype());
}

Tensor run_prelu(Call& call) {
  const Tensor x = call[0];
  return where(x < 0, x * call[1].expand(x.shape()), x);
}

Tensor run_clip(Call& call) {
  const auto has_bound = [&](std::size_t input, double value) {
    const auto bound = call.has(input) ? known_number(call.at(input)) : std::nullopt;
    return bound && bound->real() == value;
  };
  Tensor x = call[0];
  if (is_floating(x.dtype()) && has_bound(1, 0) && has_bound(2, 6)) return relu6(x);
  if (call.has(1)) x = maximum(x, call[1].reshape({}));
  return call.has(2) ? minimum(x, call[2].reshape({})) : x;
}

// A cast's "saturate" and "round_mode" concern only 8-bit reals.
constexpr std::array arithmetic_table{
    Operator{"Add", run_binary<std::plus<>>, 2, 2},
    Operator{"And", run_binary<std::bit_and<>>, 2, 2},
    Operator{.name = "Cast",
             .run = [](Call& call) { return call[0].to(coded_dtype(call.node.integer("to"))); },
             .attributes = "to saturate round_mode",
             .refusal = [](const Node& node) { return dtype_refusal(node, "to"); }},
    Operator{"CastLike", [](Call& call) { return call.at(0).to(call.at(1).dtype()); }, 2, 2, "saturate round_mode"},
    Operator{"Clip", run_clip, 1, 3},
    Operator{"Div", run_div, 2, 2},
    Operator{"Equal", run_binary<std::equal_to<>>, 2, 2},
    Operator{"Greater", run_binary<std::greater<>>, 2, 2},
    Operator{"GreaterOrEqual", run_binary<std::greater_equal<>>, 2, 2},
    Operator{"Less", run_binary<std::less<>>, 2, 2},
    Operator{"LessOrEqual", run_binary<std::less_equal<>>, 2, 2},
    Operator{"Max", run_joined<maximum>, 1, any_number},
    Operator{"Mean", run_mean, 1, any_number},
    Operator{"Min", run_joined<minimum>, 1, any_number},
    Operator{"Mod", run_mod, 2, 2, "fmod"},
    Operator{"Mul", run_binary<std::multiplies<>>, 2, 2},
    Operator{"Not", [](Call& call) { return ~call[0]; }},
    Operator{"Or", run_binary<std::bit_or<>>, 2, 2},
    Operator{"PRelu", run_prelu, 2, 2},
    Operator{"Pow", run_pow, 2, 2},
    Operator{"Sub", run_binary<std::minus<>>, 2, 2},
    Operator{"Sum", run_joined<(&renshu::operator+)>, 1, any_number},
    Operator{"Where", [](Call& call) { return where(call[0], call[1], call[2]); }, 3, 3},
    Operator{"Xor", run_binary<std::not_equal_to<>>, 2, 2},
};

}  // namespace

std::span<const Operator> arithmetic_operators() { return arithmetic_table; }

}  // namespace renshu::graph
