#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <renshu/core/error.hpp>
#include <renshu/graph/export.hpp>

#include "graph/export/trace.hpp"

namespace renshu::graph::tracing {

/// Inputs, and what the module gives for them.
struct Sample {
  Example inputs;
  Example results;
};

/// What a module does when its inputs change.
struct Probes {
  /// Of the example, of other values in its shapes, and of other sizes of each dynamic axis. All have the same
  /// steps, and slots of the same dtypes and ranks.
  std::vector<Trace> traces;
  /// The example, and other values at sizes that no trace has, smaller ones too.
  std::vector<Sample> samples;
};

/// The inputs as the file will declare them. Throws ArgumentError for axes that do not fit the example.
std::vector<ValueInfo> declare_inputs(const Example& example, const std::vector<std::string>& names,
                                      const std::vector<DynamicAxis>& axes);

/// The axes of one of those.
inline std::vector<Dimension> declared_axes(const ValueInfo& input) {
  return input.shape.value_or(std::vector<Dimension>{});
}

/// How many other sizes of each dynamic axis are traced.
enum class Effort : std::uint8_t {
  usual,     ///< Two.
  thorough,  ///< Also those around a round number, which tell divisors apart.
};

/// Throws ArgumentError if the module fails, or runs other ops, at other sizes.
Probes probe(const Module& module, const Forward& forward, const Example& example,
             const std::vector<ValueInfo>& declared, Effort effort);

/// What `refuse_change` throws for a change with a size. More traces may explain it.
class UnexplainedChange : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;
};

/// Throws the error for a thing, described by `what`, that is another in `trace` than in the example's.
[[noreturn]] void refuse_change(const Trace& trace, const std::string& what);

}  // namespace renshu::graph::tracing
