#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "graph/export/trace.hpp"

// A module computes sizes in plain C++, which a trace cannot see. What it computed is worked out from the results.
namespace renshu::graph::tracing {

/// One integer as each trace has it.
using Series = std::vector<std::int64_t>;

bool varies(const Series& series);

/// The size of an axis of a tensor.
struct Extent {
  SlotId slot;
  int axis;
  Series sizes;
};

/// (terms joined * factor + offset) / divisor, rounded down.
struct Formula {
  std::vector<Extent> terms;
  std::string_view join = "Mul";  ///< The operator between the terms.
  std::int64_t factor = 1;
  std::int64_t offset = 0;
  std::int64_t divisor = 1;
};

/// The simplest formula that gives `wanted` in every trace, from the earliest of `extents` that serve.
std::optional<Formula> find_formula(const Series& wanted, std::span<const Extent> extents);

}  // namespace renshu::graph::tracing
