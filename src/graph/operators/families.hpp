#pragma once

#include <span>

#include "graph/operator.hpp"

namespace renshu::graph {

// A file for each family of ONNX's operators, with its part of the table.

std::span<const Operator> control_operators();

/// Not ONNX's, so their names start with "renshu.", which no reader lets a file use.
std::span<const Operator> own_operators();

}  // namespace renshu::graph
