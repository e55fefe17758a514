#include "graph/tensorflow/tensors.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include <renshu/tensor/creation.hpp>

#include "graph/tensorflow/refusal.hpp"

namespace renshu::graph::tensorflow {
namespace {

constexpr Field shape_proto_dim{2};
constexpr Field shape_proto_unknown_rank{3};
constexpr Field dim_proto_size{1};
constexpr Field tensor_proto_dtype{1};
constexpr Field tensor_proto_shape{2};
constexpr Field tensor_proto_content{4};

struct DataType {
  std::string_view name;
  std::optional<DType> dtype{};
  Field list{};  // of a TensorProto, which has the elements one by one
};

// A type's code is its place.
constexpr auto data_types = std::to_array<DataType>({
    {"invalid"},
    {"float", DType::f32, Field{5}},
    {"double", DType::f64, Field{6}},
    {"int32", DType::i32, Field{7}},
    {"uint8", DType::u8, Field{7}},
    {"int16"},
    {"int8"},
    {"string"},
    {"complex64"},
    {"int64", DType::i64, Field{10}},
    {"bool", DType::boolean, Field{11}},
    {"qint8"},
    {"quint8"},
    {"qint32"},
    {"bfloat16", DType::bf16, Field{13}},
    {"qint16"},
    {"quint16"},
    {"uint16"},
    {"complex128"},
    {"half", DType::f16, Field{13}},
    {"resource"},
    {"variant"},
    {"uint32"},
    {"uint64"},
});

/// Copies the listed elements, and repeats the last of them to the end.
void fill_from_list(Tensor& tensor, const Message& proto, Field list) {
  const std::span<std::byte> bytes = tensor.mutable_bytes();
  const std::size_t width = element_size(tensor.dtype());
  std::size_t filled = 0;
  const auto append = [&](const void* source, std::size_t count) {
    if (count > bytes.size() - filled) proto.fail("a tensor has more elements than its shape holds");
    std::copy_n(static_cast<const std::byte*>(source), count, bytes.data() + filled);
    filled += count;
  };
  if (is_floating(tensor.dtype()) && width > 2) {
    proto.each_run(list, width, [&](std::string_view run) { append(run.data(), run.size()); });
  } else {
    proto.each_integer(list, [&](std::int64_t number) { append(&number, width); });
  }
  if (filled == 0) {
    std::ranges::fill(bytes, std::byte{0});
    return;
  }
  const std::size_t last = filled - width;
  while (filled < bytes.size()) append(&bytes[last], std::min(filled - last, bytes.size() - filled));
}

}  // namespace

DType parse_dtype(std::int64_t code) {
  if (code < 0 || code >= std::ssize(data_types)) refuse("is not supported with the element type number {}", code);
  const DataType& type = data_types[static_cast<std::size_t>(code)];
  if (type.name == "resource") refuse("{}", not_frozen);
  if (!type.dtype) refuse("is not supported with the element type {}", type.name);
  return *type.dtype;
}

std::optional<Shape> parse_shape(const Message& proto) {
  if (proto.integer(shape_proto_unknown_rank) != 0) return {};
  Shape shape;
  proto.each_child(shape_proto_dim, [&](const Message& dim) {
    if (shape.rank() == max_rank) refuse("is not supported with more than {} axes", max_rank);
    shape.push_back(std::max(dim.integer(dim_proto_size), free_size));
  });
  return shape;
}

Tensor parse_tensor(const Message& proto, detail::FunctionRef<void(double)> reserve) {
  const std::int64_t code = proto.integer(tensor_proto_dtype);
  const DType dtype = parse_dtype(code);
  const std::optional<Shape> shape = parse_shape(proto.child(tensor_proto_shape).value_or(Message{""}));
  if (!shape || std::ranges::count(*shape, free_size) > 0) proto.fail("a tensor's shape is not known");
  auto size = static_cast<double>(element_size(dtype));
  for (const std::int64_t length : *shape) size *= static_cast<double>(length);

  const std::string_view content = proto.text(tensor_proto_content);
  if (!content.empty() && static_cast<double>(content.size()) != size) {
    proto.fail(detail::format("a tensor of {} {} has {} bytes", dtype, *shape, content.size()));
  }
  reserve(size);
  Tensor tensor = empty(*shape, dtype);
  if (content.empty()) {
    fill_from_list(tensor, proto, data_types[static_cast<std::size_t>(code)].list);
  } else {
    std::memcpy(tensor.mutable_bytes().data(), content.data(), content.size());
  }
  if (dtype == DType::boolean) {
    for (std::byte& flag : tensor.mutable_bytes()) flag = std::byte{flag != std::byte{0}};
  }
  return tensor;
}

}  // namespace renshu::graph::tensorflow
