#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "graph/export/rules.hpp"

namespace renshu::graph::tracing {
namespace {

/// The first input, and a number, in the dtype of the result.
ValueId argument(Translator& t) { return t.input(0, t.result().dtype); }
ValueId like_result(Translator& t, double value) { return t.number(value, t.result().dtype); }

ValueId applied(Translator& t, std::string_view op) { return t.add(op, {argument(t)}); }

ValueId rounded(Translator& t, std::string_view op) {
  return is_floating(t.result().dtype) ? applied(t, op) : t.input(0);
}

ValueId signed_function(Translator& t, std::string_view op) {
  const DType dtype = arithmetic_dtype(t.result().dtype);
  return as_result(t, t.add(op, {t.input(0, dtype)}), dtype);
}

ValueId clipped_at_six(Translator& t, ValueId x) { return t.add("Clip", {x, like_result(t, 0), like_result(t, 6)}); }

// These two keep their accuracy near 0, which exp(x) - 1 and log(1 + x) lose.
ValueId exp_minus_one(Translator& t) {
  const ValueId half = t.add("Tanh", {t.add("Mul", {argument(t), like_result(t, 0.5)})});
  return t.add("Mul", {half, t.add("Add", {applied(t, "Exp"), like_result(t, 1)})});
}

ValueId log_one_plus(Translator& t) {
  const ValueId x = argument(t);
  const ValueId sum = t.add("Add", {x, like_result(t, 1)});
  const ValueId taken = t.add("Sub", {sum, like_result(t, 1)});
  const ValueId logarithm = t.add("Log", {sum});
  const ValueId scaled = t.add("Mul", {logarithm, t.add("Div", {x, taken})});
  const ValueId large = t.add("Where", {t.add("Equal", {taken, x}), logarithm, scaled});
  return t.add("Where", {t.add("Equal", {taken, like_result(t, 0)}), x, large});
}

/// x * (curve + 1) * 0.5, in the order that runtimes fuse.
ValueId gated(Translator& t, ValueId x, ValueId curve) {
  return t.add("Mul", {t.add("Mul", {x, t.add("Add", {curve, like_result(t, 1)})}), like_result(t, 0.5)});
}

ValueId exact_gelu(Translator& t) {
  const ValueId x = argument(t);
  return gated(t, x, t.add("Erf", {t.add("Div", {x, like_result(t, std::numbers::sqrt2)})}));
}

ValueId tanh_gelu(Translator& t) {
  const ValueId x = argument(t);
  const ValueId cubic =
      t.add("Add", {x, t.add("Mul", {t.add("Pow", {x, like_result(t, 3)}), like_result(t, 0.044715)})});
  return gated(t, x, t.add("Tanh", {t.add("Mul", {cubic, like_result(t, std::sqrt(2 / std::numbers::pi))})}));
}

ValueId finiteness(Translator& t) {
  const ValueId size = t.add("Abs", {t.input(0, t.slot(0).dtype == DType::f64 ? DType::f64 : DType::f32)});
  const double infinity = std::numeric_limits<double>::infinity();
  return t.add("Less", {size, t.number(infinity, t.slot(0).dtype == DType::f64 ? DType::f64 : DType::f32)});
}

ValueId arithmetic(Translator& t, std::string_view op) {
  const DType dtype = arithmetic_dtype(t.result().dtype);
  // A write in place has its number as a setting.
  const ValueId right = t.has(1) ? t.input(1, dtype) : t.real_value("value", dtype);
  return as_result(t, t.add(op, {t.input(0, dtype), right}), dtype);
}

/// Both round towards minus infinity, as Mod does for integers and Div does not.
ValueId floored(Translator& t, bool wants_quotient) {
  const DType dtype = arithmetic_dtype(t.result().dtype);
  const ValueId a = t.input(0, dtype);
  const ValueId b = t.input(1, dtype);
  if (!is_floating(dtype)) {
    const ValueId rest = t.add("Mod", {a, b});
    return as_result(t, wants_quotient ? t.add("Div", {t.add("Sub", {a, rest}), b}) : rest, dtype);
  }
  const ValueId zero = t.number(0, dtype);
  const ValueId cut = t.add("Mod", {a, b}, {{"fmod", 1}});
  const ValueId is_opposed = t.add("Less", {t.add("Mul", {t.add("Sign", {cut}), b}), zero});
  const ValueId rest = t.add("Where", {is_opposed, t.add("Add", {cut, b}), cut});
  return wants_quotient ? t.add("Round", {t.add("Div", {t.add("Sub", {a, rest}), b})}) : rest;
}

ValueId clamped(Translator& t) {
  const DType dtype = arithmetic_dtype(t.result().dtype);
  const auto bound = [&](std::string_view name) {
    // An integer cannot hold the bound that stands for none.
    const bool is_open =
        !is_floating(dtype) && std::abs(t.get<double>(name)) >= std::ldexp(1, dtype == DType::i64 ? 63 : 31);
    return is_open ? no_value : t.real_value(name, dtype);
  };
  return as_result(t, t.add("Clip", {t.input(0, dtype), bound("low"), bound("high")}), dtype);
}

ValueId compared(Translator& t, std::string_view op) {
  DType dtype = promote_types(t.slot(0).dtype, t.slot(1).dtype);
  for (const std::size_t side : {0, 1}) {
    // A number is rounded as the tensor's elements were.
    const bool is_number = t.slot(side).source == Source::leaf && t.rank(side) == 0;
    if (is_number && is_floating(t.slot(1 - side).dtype)) dtype = t.slot(1 - side).dtype;
  }
  dtype = arithmetic_dtype(dtype);
  return t.add(op, {t.input(0, dtype), t.input(1, dtype)});
}

ValueId chosen(Translator& t) {
  const DType dtype = arithmetic_dtype(t.result().dtype);
  return as_result(t, t.add("Where", {t.input(0), t.input(1, dtype), t.input(2, dtype)}), dtype);
}

ValueId overwritten(Translator& t, ValueId value) { return t.add("Expand", {value, t.list_value(t.shape(0))}); }

constexpr auto elementwise_table = std::to_array<Rule>({
    {"neg", [](Translator& t) { return signed_function(t, "Neg"); }},
    {"abs", [](Translator& t) { return signed_function(t, "Abs"); }},
    {"sign", [](Translator& t) { return signed_function(t, "Sign"); }},
    {"relu", [](Translator& t) { return signed_function(t, "Relu"); }},
    {"square", [](Translator& t) { return t.add("Mul", {t.input(0), t.input(0)}); }},
    {"floor", [](Translator& t) { return rounded(t, "Floor"); }},
    {"ceil", [](Translator& t) { return rounded(t, "Ceil"); }},
    {"round", [](Translator& t) { return rounded(t, "Round"); }},
    {"is_nan", [](Translator& t) { return t.add("IsNaN", {t.input(0, DType::f32)}); }},
    {"is_finite", finiteness},
    {"reciprocal", [](Translator& t) { return applied(t, "Reciprocal"); }},
    {"sqrt", [](Translator& t) { return applied(t, "Sqrt"); }},
    {"rsqrt", [](Translator& t) { return t.add("Reciprocal", {applied(t, "Sqrt")}); }},
    {"exp", [](Translator& t) { return applied(t, "Exp"); }},
    {"expm1", exp_minus_one},
    {"log", [](Translator& t) { return applied(t, "Log"); }},
    {"log1p", log_one_plus},
    {"sin", [](Translator& t) { return applied(t, "Sin"); }},
    {"cos", [](Translator& t) { return applied(t, "Cos"); }},
    {"tanh", [](Translator& t) { return applied(t, "Tanh"); }},
    {"erf", [](Translator& t) { return applied(t, "Erf"); }},
    {"relu6", [](Translator& t) { return clipped_at_six(t, argument(t)); }},
    {"sigmoid", [](Translator& t) { return applied(t, "Sigmoid"); }},
    {"log_sigmoid", [](Translator& t) { return t.add("Neg", {t.add("Softplus", {applied(t, "Neg")})}); }},
    {"softplus", [](Translator& t) { return applied(t, "Softplus"); }},
    {"silu", [](Translator& t) { return t.add("Mul", {argument(t), applied(t, "Sigmoid")}); }},
    {"gelu", exact_gelu},
    {"gelu_tanh", tanh_gelu},
    {"leaky_relu",
     [](Translator& t) { return t.add("LeakyRelu", {argument(t)}, {{"alpha", t.get<double>("slope")}}); }},
    {"elu", [](Translator& t) { return t.add("Elu", {argument(t)}, {{"alpha", t.get<double>("alpha")}}); }},

    {"add", [](Translator& t) { return arithmetic(t, "Add"); }},
    {"subtract", [](Translator& t) { return arithmetic(t, "Sub"); }},
    {"multiply", [](Translator& t) { return arithmetic(t, "Mul"); }},
    {"divide", [](Translator& t) { return arithmetic(t, "Div"); }},
    {"pow", [](Translator& t) { return arithmetic(t, "Pow"); }},
    {"maximum", [](Translator& t) { return arithmetic(t, "Max"); }},
    {"minimum", [](Translator& t) { return arithmetic(t, "Min"); }},
    {"remainder", [](Translator& t) { return floored(t, false); }},
    {"floor_divide", [](Translator& t) { return floored(t, true); }},
    {"clamp", clamped},

    {"equal", [](Translator& t) { return compared(t, "Equal"); }},
    {"not_equal", [](Translator& t) { return t.add("Not", {compared(t, "Equal")}); }},
    {"less", [](Translator& t) { return compared(t, "Less"); }},
    {"less_equal", [](Translator& t) { return compared(t, "LessOrEqual"); }},
    {"greater", [](Translator& t) { return compared(t, "Greater"); }},
    {"greater_equal", [](Translator& t) { return compared(t, "GreaterOrEqual"); }},
    {"and", [](Translator& t) { return t.add("And", {t.input(0), t.input(1)}); }},
    {"or", [](Translator& t) { return t.add("Or", {t.input(0), t.input(1)}); }},
    {"not", [](Translator& t) { return applied(t, "Not"); }},
    {"where", chosen},

    {"cast", argument},
    {"copy_from", [](Translator& t) { return overwritten(t, t.input(1, t.result().dtype)); }},
    {"fill", [](Translator& t) { return overwritten(t, t.real_value("value", t.result().dtype)); }},
    {"add_in_place", [](Translator& t) { return arithmetic(t, "Add"); }},
    {"subtract_in_place", [](Translator& t) { return arithmetic(t, "Sub"); }},
    {"multiply_in_place", [](Translator& t) { return arithmetic(t, "Mul"); }},
    {"divide_in_place", [](Translator& t) { return arithmetic(t, "Div"); }},
    {"dropout", [](Translator& t) -> ValueId { t.refuse("it is random; pass is_training() to it"); }},
});

}  // namespace

std::span<const Rule> elementwise_rules() { return elementwise_table; }

ValueId activated(Translator& t, ValueId value) {
  const auto& activation = t.get<std::string>("activation");
  if (activation == "none") return value;
  return activation == "relu" ? t.add("Relu", {value}) : clipped_at_six(t, value);
}

}  // namespace renshu::graph::tracing
