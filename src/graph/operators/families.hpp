#pragma once

#include <span>

#include "graph/operator.hpp"

namespace renshu::graph {

// A file for each family of ONNX's operators, with its part of the table.

std::span<const Operator> arithmetic_operators();
std::span<const Operator> attention_operators();
std::span<const Operator> control_operators();
std::span<const Operator> convolution_operators();
std::span<const Operator> creation_operators();
std::span<const Operator> function_operators();
std::span<const Operator> grid_sample_operators();
std::span<const Operator> indexing_operators();
std::span<const Operator> normalization_operators();
std::span<const Operator> pooling_operators();
std::span<const Operator> product_operators();
std::span<const Operator> reduction_operators();
std::span<const Operator> resize_operators();
std::span<const Operator> searching_operators();
std::span<const Operator> shape_operators();

/// Not ONNX's, so their names start with "renshu.", which no reader lets a file use.
std::span<const Operator> own_operators();

}  // namespace renshu::graph
