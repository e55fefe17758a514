#include "graph/onnx/value_types.hpp"

#include "graph/onnx/element_types.hpp"
#include "graph/onnx/tensor_proto.hpp"

namespace renshu::graph::onnx {
namespace {

void read_declared_shape(const Message& shape, Value& value) {
  std::vector<Dimension> axes;
  std::size_t rank = 0;
  shape.each_child(shape_axis, [&](const Message& axis) {
    if (++rank > max_rank) return;
    // Some writers mark a free axis with -1.
    const bool is_fixed = axis.has(axis_size) && axis.integer(axis_size) >= 0;
    axes.push_back(is_fixed ? Dimension{.size = axis.integer(axis_size)}
                            : Dimension{.name = std::string{axis.text(axis_name)}});
  });
  if (rank > max_rank) {
    value.refusal = rank_refusal(rank);
  } else {
    value.info.shape = std::move(axes);
  }
}

}  // namespace

void read_value_type(const Message& value_info, Value& value) {
  const std::optional<Message> type = value_info.child(value_type);
  if (!type) return;
  if (type->has(type_sequence)) value.refusal = "is a sequence";
  if (type->has(type_map)) value.refusal = "is a map";
  if (type->has(type_opaque)) value.refusal = "is of an opaque type";
  if (type->has(type_sparse_tensor)) value.refusal = "is a sparse tensor";
  if (type->has(type_optional)) value.refusal = "is an optional";
  const std::optional<Message> tensor_type = type->child(type_tensor);
  if (!tensor_type) return;
  if (const std::int64_t code = tensor_type->integer(tensor_type_element); code != 0) {
    value.info.dtype = dtype_of_onnx(code);
    if (!value.info.dtype) value.refusal = element_refusal(code);
  }
  if (const std::optional<Message> shape = tensor_type->child(tensor_type_shape)) read_declared_shape(*shape, value);
}

}  // namespace renshu::graph::onnx
