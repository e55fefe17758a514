#pragma once

#include <cstdint>
#include <vector>

#include "graph/model.hpp"
#include "graph/onnx/inference.hpp"

namespace renshu::graph::onnx {

/// Appends to `nodes` what `node` means in `opset`, spelled as in the newest opset. What has no such spelling gets a
/// refusal. `model` gains the values that this takes, and `inference` follows the nodes.
void append_upgraded(Node node, std::int64_t opset, Model& model, Inference& inference, std::vector<Node>& nodes);

}  // namespace renshu::graph::onnx
