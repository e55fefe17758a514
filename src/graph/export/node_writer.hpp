#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graph/model.hpp"

namespace renshu::graph::tracing {

using Integers = std::vector<std::int64_t>;

/// Appends nodes and literals to a model.
class NodeWriter {
 public:
  /// A node with one output, named after `scope` and its operator.
  ValueId add(std::string_view op, std::vector<ValueId> inputs, Attributes attributes = {});
  ValueId cast(ValueId value, DType dtype);
  ValueId unsqueeze(ValueId value, const Integers& axes);
  /// The i64 from 0 up to `stop`, which has no axes.
  ValueId range(ValueId stop);
  /// The sizes of the axes from `start` up to `end` at run time, as a list.
  ValueId sizes_of(ValueId value, std::int64_t start, std::int64_t end);

  /// A literal without axes.
  ValueId number(Scalar value, DType dtype = DType::i64);
  /// A literal list of i64.
  ValueId integers(const Integers& values);

  Model model;
  std::string scope;  ///< The path of the module whose work the next nodes do.
};

}  // namespace renshu::graph::tracing
