#pragma once

#include <cstddef>
#include <optional>

#include "graph/tensorflow/builder.hpp"

// What is plain to see of a new node's outputs. A GraphDef leaves ranks and channel counts unsaid, and some of ONNX's
// attributes need them: the groups of a convolution, for one.
namespace renshu::graph::tensorflow {

std::optional<DType> inferred_dtype(const Model& model, const Node& node, std::size_t output);

/// It holds for each of the outputs.
std::optional<Shape> inferred_shape(Builder& graph, const Node& node);

}  // namespace renshu::graph::tensorflow
