#include <array>

#include <renshu/core/error.hpp>
#include <renshu/ops/reduction.hpp>

#include "core/format.hpp"
#include "graph/operators/families.hpp"
#include "io/readable_text.hpp"

namespace renshu::graph {
namespace {

/// The first input, provided that the second is true throughout: TensorFlow's Assert.
Tensor checked_value(Call& call) {
  const Tensor& condition = call.at(1);
  if (condition.device() != Device::meta() && !all(condition).item<bool>()) {
    detail::fail<ArgumentError>("an assertion of the graph fails: {}",
                                detail::readable(call.node.text("message", ""), 500));
  }
  return call.at(0);
}

constexpr std::array own_table{
    Operator{"renshu.Checked", checked_value, 2, 2, "message"},
};

}  // namespace

std::span<const Operator> own_operators() { return own_table; }

}  // namespace renshu::graph
