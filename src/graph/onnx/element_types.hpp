#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <renshu/core/dtype.hpp>

// ONNX's numbers for the types of elements.
namespace renshu::graph {

/// Absent for a type that tensors cannot hold.
std::optional<DType> dtype_of_onnx(std::int64_t code) noexcept;

std::int64_t onnx_code(DType dtype) noexcept;

/// For messages, such as "int8".
std::string onnx_type_name(std::int64_t code);

}  // namespace renshu::graph
