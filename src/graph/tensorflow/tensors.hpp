#pragma once

#include <cstdint>
#include <optional>

#include <renshu/tensor/tensor.hpp>

#include "core/function_ref.hpp"
#include "graph/tensorflow/graph_def.hpp"

// TensorFlow's messages for types, shapes and tensors. What tensors cannot hold is a Refusal.
namespace renshu::graph::tensorflow {

/// A size that is not known until the graph runs.
inline constexpr std::int64_t free_size = -1;

/// From a DataType.
DType parse_dtype(std::int64_t code);

/// From a TensorShapeProto. Nothing if the rank is not known.
std::optional<Shape> parse_shape(const Message& proto);

/// From a TensorProto. `reserve` is told the bytes first, since a few in the file can stand for any number.
Tensor parse_tensor(const Message& proto, detail::FunctionRef<void(double)> reserve);

}  // namespace renshu::graph::tensorflow
