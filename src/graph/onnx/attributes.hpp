#pragma once

#include <filesystem>
#include <string_view>

#include "graph/model.hpp"
#include "graph/onnx/message.hpp"
#include "graph/onnx/tensor_proto.hpp"

namespace renshu::graph::onnx {

/// Gives `node` an AttributeProto's value under `name`, or a refusal if we cannot hold it or the type that it names.
void read_attribute(const Message& attribute, std::string_view name, const std::filesystem::path& folder, Node& node);

/// The value of a Constant node whose one attribute this is.
TensorOrRefusal read_constant(const Message& attribute, std::string_view name, const std::filesystem::path& folder);

}  // namespace renshu::graph::onnx
