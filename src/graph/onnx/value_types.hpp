#pragma once

#include "graph/model.hpp"
#include "graph/onnx/message.hpp"

namespace renshu::graph::onnx {

/// Gives `value` the dtype and shape that a ValueInfoProto declares, or a refusal if that is no tensor that we can
/// hold.
void read_value_type(const Message& value_info, Value& value);

}  // namespace renshu::graph::onnx
