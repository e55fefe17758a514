#pragma once

#include <cstdint>

namespace renshu::graph::onnx {

/// Field numbers, by the message that they belong to.
enum Field : std::uint32_t {
  model_ir_version = 1,
  model_producer_name = 2,
  model_producer_version = 3,
  model_graph = 7,
  model_opset_import = 8,
  model_metadata = 14,
  model_function = 25,

  opset_domain = 1,
  opset_version = 2,

  entry_key = 1,
  entry_value = 2,

  function_name = 1,
  function_input = 4,
  function_output = 5,
  function_node = 7,
  function_opset_import = 9,
  function_domain = 10,
  function_default_attribute = 11,
  function_overload = 13,

  graph_node = 1,
  graph_name = 2,
  graph_initializer = 5,
  graph_input = 11,
  graph_output = 12,
  graph_value_info = 13,
  graph_sparse_initializer = 15,

  node_input = 1,
  node_output = 2,
  node_name = 3,
  node_op_type = 4,
  node_attribute = 5,
  node_domain = 7,
  node_overload = 8,
  node_metadata = 9,

  attribute_name = 1,
  attribute_float = 2,
  attribute_int = 3,
  attribute_string = 4,
  attribute_tensor = 5,
  attribute_graph = 6,
  attribute_floats = 7,
  attribute_ints = 8,
  attribute_type = 20,
  attribute_reference = 21,

  value_name = 1,
  value_type = 2,

  type_tensor = 1,
  type_sequence = 4,
  type_map = 5,
  type_opaque = 7,
  type_sparse_tensor = 8,
  type_optional = 9,
  tensor_type_element = 1,
  tensor_type_shape = 2,
  shape_axis = 1,
  axis_size = 1,
  axis_name = 2,

  tensor_dims = 1,
  tensor_data_type = 2,
  tensor_float_data = 4,
  tensor_int32_data = 5,
  tensor_int64_data = 7,
  tensor_name = 8,
  tensor_raw_data = 9,
  tensor_double_data = 10,
  tensor_external_data = 13,
  tensor_data_location = 14,

  sparse_tensor_values = 1,
};

/// The `attribute_type` of an attribute whose value is in `field`, from `attribute_float` to `attribute_ints`.
constexpr std::int64_t attribute_type_of(Field field) noexcept { return std::int64_t{field} - 1; }

/// The `tensor_data_location` of elements that lie in another file.
inline constexpr std::int64_t external_location = 1;

}  // namespace renshu::graph::onnx
