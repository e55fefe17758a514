#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include <renshu/tensor/tensor.hpp>

#include "graph/onnx/message.hpp"

namespace renshu::graph {

/// The CPU tensor in a TensorProto, such as a file of ONNX's test data. Throws InputError if it is damaged, has
/// external data, or is of a kind that tensors cannot hold.
Tensor read_onnx_tensor(std::string_view bytes);

namespace onnx {

/// One of the two is set.
struct TensorOrRefusal {
  Tensor tensor{};
  std::string refusal{};  ///< As in `Value`.
};

/// Without a folder, external data is an error.
TensorOrRefusal read_tensor(const Message& proto, const std::optional<std::filesystem::path>& folder);

/// The refusal of a value with such elements or so many axes, or nothing.
std::string element_refusal(std::int64_t code);
std::string rank_refusal(std::size_t rank);

}  // namespace onnx
}  // namespace renshu::graph
