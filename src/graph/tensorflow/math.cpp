// Functions of elements, reductions and products.

#include <array>

#include "graph/tensorflow/rules.hpp"

namespace renshu::graph::tensorflow {
namespace {

ValueId same_name(Builder& graph, Step& step) { return graph.add(std::string{step.def.op}, step.inputs); }

/// A text as a template's argument.
template <std::size_t Size>
struct OperatorName {
  constexpr OperatorName(const char (&text)[Size]) {  // NOLINT(modernize-avoid-c-arrays)
    for (std::size_t i = 0; i < Size; ++i) letters[i] = text[i];
  }
  std::array<char, Size> letters{};
};

template <OperatorName Name>
ValueId renamed(Builder& graph, Step& step) {
  return graph.add(Name.letters.data(), step.inputs);
}

/// A number of the step's dtype.
ValueId own_number(Builder& graph, const Step& step, double value) {
  return graph.number(value, step.dtype("T", DType::f32));
}

ValueId square_of(Builder& graph, ValueId x) { return graph.add("Mul", {x, x}); }

ValueId translate_equality(Builder& graph, Step& step) {
  if (!step.flag("incompatible_shape_error", true)) refuse("is not supported with incompatible_shape_error=False");
  const ValueId equal = graph.add("Equal", step.inputs);
  return step.is("Equal") ? equal : graph.add("Not", {equal});
}

ValueId translate_floor_mod(Builder& graph, Step& step) {
  if (!is_floating(step.dtype())) return graph.add("Mod", step.inputs);
  const ValueId rest = graph.add("Mod", step.inputs, {{"fmod", 1}});
  const ValueId signs = graph.add("Mul", {graph.add("Sign", {rest}), step[1]});
  const ValueId has_other_sign = graph.add("Less", {signs, own_number(graph, step, 0)});
  return graph.add("Where", {has_other_sign, graph.add("Add", {rest, step[1]}), rest});
}

ValueId translate_floor_div(Builder& graph, Step& step) {
  if (is_floating(step.dtype())) return graph.add("Floor", {graph.add("Div", step.inputs)});
  return graph.add("Div", {graph.add("Sub", {step[0], graph.add("Mod", step.inputs)}), step[1]});
}

ValueId translate_div_no_nan(Builder& graph, Step& step) {
  const ValueId zero = own_number(graph, step, 0);
  const ValueId is_zero = graph.add("Equal", {step[1], zero});
  // Dividing by 0 at all would give the gradient a NaN.
  const ValueId divisor = graph.add("Where", {is_zero, own_number(graph, step, 1), step[1]});
  return graph.add("Where", {is_zero, zero, graph.add("Div", {step[0], divisor})});
}

ValueId translate_add_n(Builder& graph, Step& step) {
  ValueId sum = step[0];
  for (std::size_t i = 1; i < step.inputs.size(); ++i) sum = graph.add("Add", {sum, step[i]});
  return sum;
}

ValueId translate_bias_add(Builder& graph, Step& step) {
  if (!step.is_channels_first()) return graph.add("Add", step.inputs);
  ValueId shape = no_value;
  if (const std::optional<int> rank = graph.rank(step[0]); rank >= 2) {
    Integers sizes(static_cast<std::size_t>(rank.value_or(2) - 1), 1);
    sizes[0] = -1;
    shape = graph.list(sizes);
  } else {
    shape = padded_with_ones(graph, graph.list({1, -1}), step[0]);
  }
  return graph.add("Add", {step[0], graph.add("Reshape", {step[1], shape})});
}

ValueId translate_cast(Builder& graph, Step& step) {
  if (step.flag("Truncate")) refuse("is not supported with Truncate=True");
  return graph.cast(step[0], step.dtype("DstT"));
}

ValueId translate_select(Builder& graph, Step& step) {
  ValueId condition = step[0];
  const std::optional<int> rank = graph.rank(condition);
  // The old op lines a list of conditions up with the first axis.
  if (step.is("Select") && rank != 0 && (!rank || rank != graph.rank(step[1]))) {
    condition = graph.reshape(condition, padded_with_ones(graph, graph.add("Shape", {condition}), step[1]));
  }
  return choose(graph, condition, step[1], step[2], step.dtype());
}

ValueId translate_random_uniform(Builder& graph, Step& step) {
  if (step.dtype("dtype") != DType::f32) refuse("is supported only for float");
  const ValueId like = graph.add("Expand", {graph.number(0, DType::f32), graph.as_list(step[0])});
  // Dropout is floor(keep_prob + uniform), where 1 + uniform must not round up to 2.
  const ValueId steps = graph.number(1 << 23, DType::f32);
  const ValueId drawn = graph.add("Mul", {graph.add("RandomUniformLike", {like}), steps});
  return graph.add("Div", {graph.add("Floor", {drawn}), steps});
}

ValueId reduced(Builder& graph, const Step& step, std::string op, ValueId x) {
  return graph.add(std::move(op), {x, graph.as_list(step[1])},
                   {{"keepdims", std::int64_t{step.flag("keep_dims")}}, {"noop_with_empty_axes", 1}});
}

ValueId translate_reduction(Builder& graph, Step& step) {
  return reduced(graph, step, "Reduce" + std::string{step.def.op}, step[0]);
}

/// Counts, since opset 18 reduces no flags.
ValueId translate_all_or_any(Builder& graph, Step& step) {
  const ValueId counted = step.is("Any") ? step[0] : graph.add("Not", {step[0]});
  const ValueId count = reduced(graph, step, "ReduceSum", graph.cast(counted, DType::i64));
  return graph.add(step.is("Any") ? "Greater" : "Equal", {count, graph.number(0)});
}

ValueId translate_arg(Builder& graph, Step& step) {
  const ValueId x = element_size(step.dtype()) == 1 ? graph.cast(step[0], DType::i32) : step[0];
  const ValueId places =
      graph.add(std::string{step.def.op}, {x}, {{"axis", step.constant_integer(1, "axis")}, {"keepdims", 0}});
  return graph.cast(places, step.dtype("output_type", DType::i64));
}

ValueId translate_cumsum(Builder& graph, Step& step) {
  return graph.add(
      "CumSum", step.inputs,
      {{"exclusive", std::int64_t{step.flag("exclusive")}}, {"reverse", std::int64_t{step.flag("reverse")}}});
}

ValueId translate_top_k(Builder& graph, Step& step) {
  const auto outputs = graph.add_with_outputs({.op = "TopK", .inputs = {step[0], graph.as_list(step[1])}}, 2);
  step.later_outputs = {graph.cast(outputs[1], step.dtype("index_type", DType::i32))};
  return outputs[0];
}

ValueId translate_mat_mul(Builder& graph, Step& step) {
  const auto operand = [&](ValueId x, std::string_view flag) {
    return step.flag(flag) ? graph.transpose(x, {1, 0}) : x;
  };
  return graph.add("MatMul", {operand(step[0], "transpose_a"), operand(step[1], "transpose_b")});
}

ValueId last_axes_swapped(Builder& graph, ValueId x) {
  const int rank = graph.rank(x).value_or(0);
  if (rank < 2) return graph.add("Einsum", {x}, {{"equation", "...ij->...ji"}});
  Integers order;
  while (std::ssize(order) < rank - 2) order.push_back(std::ssize(order));
  order.insert(order.end(), {rank - 1, rank - 2});
  return graph.transpose(x, std::move(order));
}

ValueId translate_batch_mat_mul(Builder& graph, Step& step) {
  const auto operand = [&](ValueId x, std::string_view flag) {
    if (step.is("BatchMatMulV3")) x = graph.cast(x, step.dtype("Tout"));
    return step.flag(flag) ? last_axes_swapped(graph, x) : x;
  };
  return graph.add("MatMul", {operand(step[0], "adj_x"), operand(step[1], "adj_y")});
}

ValueId translate_einsum(Builder& graph, Step& step) {
  if (step.inputs.empty() || step.inputs.size() > 2) refuse("takes 1 or 2 inputs, not {}", step.inputs.size());
  return graph.add("Einsum", step.inputs, {{"equation", std::string{step.text("equation")}}});
}

constexpr std::array math_rule_table{
    Rule{"Abs Acos Asin Atan Ceil Cos Cosh Elu Erf Exp Floor Log LogSoftmax Neg Reciprocal Relu Selu Sigmoid Sign Sin "
         "Sinh Softmax Softplus Softsign Sqrt Tan Tanh IsInf",
         same_name},
    Rule{"Add Div Greater Less Mul Pow Sub", same_name, 2},
    Rule{"AddN", translate_add_n, any_inputs},
    Rule{"AddV2", renamed<"Add">, 2},
    Rule{"All Any", translate_all_or_any, 2, "keep_dims"},
    Rule{"ArgMax ArgMin", translate_arg, 2, "output_type"},
    Rule{"BatchMatMul BatchMatMulV2 BatchMatMulV3", translate_batch_mat_mul, 2, "Tout adj_x adj_y grad_x grad_y"},
    Rule{"BiasAdd BiasAddV1", translate_bias_add, 2, "data_format"},
    Rule{"Cast", translate_cast, 1, "DstT SrcT Truncate"},
    Rule{"ClipByValue",
         [](Builder& graph, Step& step) { return graph.add("Max", {graph.add("Min", {step[0], step[2]}), step[1]}); },
         3},
    Rule{"Cumsum", translate_cumsum, 2, "exclusive reverse"},
    Rule{"DivNoNan", translate_div_no_nan, 2},
    Rule{"Einsum", translate_einsum, any_inputs, "equation"},
    Rule{"Equal NotEqual", translate_equality, 2, "incompatible_shape_error"},
    Rule{"Erfc",
         [](Builder& graph, Step& step) {
           return graph.add("Sub", {own_number(graph, step, 1), graph.add("Erf", step.inputs)});
         }},
    Rule{"Expm1",
         [](Builder& graph, Step& step) {
           return graph.add("Sub", {graph.add("Exp", step.inputs), own_number(graph, step, 1)});
         }},
    Rule{"FloorDiv", translate_floor_div, 2},
    Rule{"FloorMod", translate_floor_mod, 2},
    Rule{"GreaterEqual", renamed<"GreaterOrEqual">, 2},
    Rule{"Inv", renamed<"Reciprocal">},
    Rule{"IsNan", renamed<"IsNaN">},
    Rule{"LeakyRelu",
         [](Builder& graph, Step& step) {
           return graph.add("LeakyRelu", step.inputs, {{"alpha", step.real("alpha", 0.2)}});
         },
         1, "alpha"},
    Rule{"LessEqual", renamed<"LessOrEqual">, 2},
    Rule{"Log1p",
         [](Builder& graph, Step& step) {
           return graph.add("Log", {graph.add("Add", {step[0], own_number(graph, step, 1)})});
         }},
    Rule{"LogicalAnd", renamed<"And">, 2},
    Rule{"LogicalNot", renamed<"Not">},
    Rule{"LogicalOr", renamed<"Or">, 2},
    Rule{"MatMul", translate_mat_mul, 2, "grad_a grad_b transpose_a transpose_b"},
    Rule{"Max Mean Min Prod Sum", translate_reduction, 2, "keep_dims"},
    Rule{"Maximum", renamed<"Max">, 2},
    Rule{"Minimum", renamed<"Min">, 2},
    Rule{"Mod TruncateMod", [](Builder& graph, Step& step) { return graph.add("Mod", step.inputs, {{"fmod", 1}}); }, 2},
    Rule{"RandomUniform", translate_random_uniform, 1, "dtype seed seed2"},
    Rule{"RealDiv", renamed<"Div">, 2},
    Rule{"Relu6",
         [](Builder& graph, Step& step) {
           return graph.add("Clip", {step[0], own_number(graph, step, 0), own_number(graph, step, 6)});
         }},
    Rule{"Rint Round",
         [](Builder& graph, Step& step) {
           return is_floating(step.dtype()) ? graph.add("Round", step.inputs) : step[0];
         }},
    Rule{"Rsqrt", [](Builder& graph, Step& step) { return graph.add("Reciprocal", {graph.add("Sqrt", step.inputs)}); }},
    Rule{"Select SelectV2", translate_select, 3},
    Rule{"Square", [](Builder& graph, Step& step) { return square_of(graph, step[0]); }},
    Rule{"SquaredDifference",
         [](Builder& graph, Step& step) { return square_of(graph, graph.add("Sub", step.inputs)); }, 2},
    Rule{"TopKV2", translate_top_k, 2, "index_type sorted"},
};

}  // namespace

ValueId choose(Builder& graph, ValueId condition, ValueId yes, ValueId no, DType dtype) {
  if (dtype != DType::boolean) return graph.add("Where", {condition, yes, no});
  // ONNX Runtime cannot choose between flags.
  return graph.add("Or", {graph.add("And", {condition, yes}), graph.add("And", {graph.add("Not", {condition}), no})});
}

std::span<const Rule> math_rules() { return math_rule_table; }

}  // namespace renshu::graph::tensorflow
