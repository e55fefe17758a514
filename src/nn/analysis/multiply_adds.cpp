#include "nn/analysis/multiply_adds.hpp"

#include <algorithm>
#include <array>

namespace renshu::detail {
namespace {

/// A product of the first two inputs, with `terms` in each result. Either factor's gradient is one of the same size.
MultiplyAdds product(const OpEvent& event, std::int64_t terms) {
  const double count = static_cast<double>(event.outputs[0].numel()) * static_cast<double>(terms);
  const auto gradients =
      std::ranges::count_if(event.inputs.first(2), [](const Tensor& x) { return x.requires_grad(); });
  return {.forward = count, .backward = count * static_cast<double>(gradients)};
}

MultiplyAdds matrix_product(const OpEvent& event) { return product(event, event.inputs[0].size(-1)); }

/// Two products, and four for their gradients. Packed sequences count as equally long, so that shapes alone decide.
MultiplyAdds attention_products(const OpEvent& event) {
  const Tensor& query = event.inputs[0];
  const Tensor& offsets = event.inputs[3];
  const auto sequences = static_cast<double>(offsets.defined() ? std::max<std::int64_t>(offsets.numel() - 1, 1) : 1);
  const double count =
      2 * static_cast<double>(query.numel()) * static_cast<double>(event.inputs[1].size(-2)) / sequences;
  const bool has_gradient =
      std::ranges::any_of(event.inputs.first(3), [](const Tensor& x) { return x.requires_grad(); });
  return {.forward = count, .backward = has_gradient ? 2 * count : 0};
}

/// The weight's first axis is the result's channels, and all the rest goes into each result.
MultiplyAdds convolution(const OpEvent& event) {
  return product(event, event.inputs[1].numel() / event.inputs[1].size(0));
}

/// The same with input and result swapped.
MultiplyAdds transposed_convolution(const OpEvent& event) {
  OpEvent swapped = event;
  swapped.outputs = event.inputs;
  return convolution(swapped);
}

struct Rule {
  std::string_view op;
  std::size_t inputs;  ///< So that a user's op of the same name is not misread.
  MultiplyAdds (*count)(const OpEvent&);
};

constexpr std::array rules{
    Rule{"attention", 6, attention_products},
    Rule{"conv2d", 4, convolution},
    Rule{"conv_transpose2d", 3, transposed_convolution},
    Rule{"linear", 3, matrix_product},
    Rule{"matmul", 2, matrix_product},
    Rule{"normalized_conv2d", 6, convolution},
};

}  // namespace

MultiplyAdds multiply_adds(const OpEvent& event) {
  const auto rule = std::ranges::find(rules, event.op, &Rule::op);
  return rule != rules.end() && rule->inputs == event.inputs.size() ? rule->count(event) : MultiplyAdds{};
}

}  // namespace renshu::detail
