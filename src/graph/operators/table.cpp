#include <algorithm>

#include "core/immortal.hpp"
#include "graph/operators/families.hpp"

namespace renshu::graph {
namespace {

struct OnnxTable {
  OnnxTable() {
    for (const auto family :
         {arithmetic_operators, attention_operators, control_operators, convolution_operators, creation_operators,
          function_operators, grid_sample_operators, indexing_operators, normalization_operators, pooling_operators,
          product_operators, reduction_operators, resize_operators, searching_operators, shape_operators}) {
      for (const Operator& member : family()) sorted.push_back(&member);
    }
    std::ranges::sort(sorted, {}, &Operator::name);
  }

  std::vector<const Operator*> sorted;
};

}  // namespace

std::span<const Operator* const> onnx_operators() { return detail::immortal<OnnxTable>().sorted; }

const Operator* find_operator(std::string_view name) {
  const auto table = onnx_operators();
  const auto found = std::ranges::lower_bound(table, name, {}, &Operator::name);
  if (found != table.end() && (*found)->name == name) return *found;
  const auto own = own_operators();
  const auto ours = std::ranges::find(own, name, &Operator::name);
  return ours == own.end() ? nullptr : &*ours;
}

}  // namespace renshu::graph
