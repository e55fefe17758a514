#include "graph/onnx/element_types.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace renshu::graph {
namespace {

struct OnnxType {
  std::string_view name;
  std::optional<DType> dtype{};
};

// A type's code is its place.
constexpr auto onnx_types = std::to_array<OnnxType>({
    {"undefined"},
    {"float", DType::f32},
    {"uint8", DType::u8},
    {"int8"},
    {"uint16"},
    {"int16"},
    {"int32", DType::i32},
    {"int64", DType::i64},
    {"string"},
    {"bool", DType::boolean},
    {"float16", DType::f16},
    {"double", DType::f64},
    {"uint32"},
    {"uint64"},
    {"complex64"},
    {"complex128"},
    {"bfloat16", DType::bf16},
    {"float8e4m3fn"},
    {"float8e4m3fnuz"},
    {"float8e5m2"},
    {"float8e5m2fnuz"},
    {"uint4"},
    {"int4"},
    {"float4e2m1"},
    {"float8e8m0"},
    {"uint2"},
    {"int2"},
    {"float6e2m3"},
    {"float6e3m2"},
});

const OnnxType* find_onnx_type(std::int64_t code) noexcept {
  return code >= 0 && code < std::ssize(onnx_types) ? &onnx_types[static_cast<std::size_t>(code)] : nullptr;
}

}  // namespace

std::optional<DType> dtype_of_onnx(std::int64_t code) noexcept {
  const OnnxType* type = find_onnx_type(code);
  return type ? type->dtype : std::nullopt;
}

std::int64_t onnx_code(DType dtype) noexcept {
  return std::ranges::find(onnx_types, std::optional{dtype}, &OnnxType::dtype) - onnx_types.begin();
}

std::string onnx_type_name(std::int64_t code) {
  const OnnxType* type = find_onnx_type(code);
  return type ? std::string{type->name} : "number " + std::to_string(code);
}

}  // namespace renshu::graph
