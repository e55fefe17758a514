#pragma once

#include <cstdint>
#include <vector>

#include "graph/model.hpp"
#include "graph/onnx/inference.hpp"

namespace renshu::graph::onnx {

/// Appends to `nodes` what `node` means in `opset`, spelled as in the newest opset. What has no such spelling gets a
/// refusal. `model` gains the values that this takes, and `inference` follows the nodes.
void append_upgraded(Node node, std::int64_t opset, Model& model, Inference& inference, std::vector<Node>& nodes);

/// Gives a Resize with `align_corners` sizes in place of its scales. Where a scale gives no whole length, ONNX's
/// releases disagree on the result, but PyTorch's files mean the length rounded down.
void round_down_resized_lengths(Node& node, Model& model, Inference& inference, std::vector<Node>& nodes);

}  // namespace renshu::graph::onnx
