#include "graph/onnx/tensor_proto.hpp"

#include <algorithm>
#include <charconv>

#include <renshu/core/error.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "core/geometry.hpp"
#include "graph/onnx/element_types.hpp"
#include "graph/onnx/external_data.hpp"
#include "io/file_kind.hpp"
#include "io/stored_array.hpp"

namespace renshu::graph {
namespace onnx {
namespace {

std::int64_t byte_count(const Shape& shape, DType dtype) {
  return shape.numel() * static_cast<std::int64_t>(element_size(dtype));
}

/// The elements of the field that is meant for `dtype`, as they lie in memory.
std::string typed_elements(const Message& proto, DType dtype) {
  const std::size_t width = element_size(dtype);
  std::string elements;
  if (dtype == DType::f32 || dtype == DType::f64) {
    proto.each_run(dtype == DType::f32 ? tensor_float_data : tensor_double_data, width,
                   [&](std::string_view run) { elements += run; });
  } else {
    proto.each_integer(dtype == DType::i64 ? tensor_int64_data : tensor_int32_data, [&](std::int64_t number) {
      elements += detail::to_little_endian(static_cast<std::uint64_t>(number), width);
    });
  }
  return elements;
}

Tensor inner_tensor(const Message& proto, const Shape& shape, DType dtype) {
  std::string_view elements = proto.text(tensor_raw_data);
  const std::string typed = elements.empty() ? typed_elements(proto, dtype) : "";
  if (elements.empty()) elements = typed;
  if (std::ssize(elements) != byte_count(shape, dtype)) {
    proto.fail(detail::format("there are {} bytes for {} {}, which takes {}", elements.size(), dtype, shape,
                              byte_count(shape, dtype)));
  }
  Tensor result = empty(shape, dtype, Device::cpu());
  const std::span<std::byte> bytes = result.mutable_bytes();
  std::ranges::copy(std::as_bytes(std::span{elements}), bytes.begin());
  if (dtype == DType::boolean) {
    for (std::byte& flag : bytes) flag = std::min(flag, std::byte{1});  // C++ allows a bool no other value
  }
  return result;
}

std::int64_t count_in(const Message& entry) {
  const std::string_view digits = entry.text(entry_value);
  std::int64_t count = -1;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), count).ptr != digits.data() + digits.size() ||
      count < 0) {
    entry.fail(detail::format("the {} '{}' is no count of bytes", entry.text(entry_key), detail::excerpt(digits)));
  }
  return count;
}

Tensor external_tensor(const Message& proto, const Shape& shape, DType dtype, const std::filesystem::path& folder) {
  const std::int64_t length = byte_count(shape, dtype);
  std::string_view location;
  std::int64_t offset = 0;
  proto.each_child(tensor_external_data, [&](const Message& entry) {
    const std::string_view key = entry.text(entry_key);
    if (key == "location") location = entry.text(entry_value);
    if (key == "offset") offset = count_in(entry);
    if (key == "length" && count_in(entry) != length) {
      entry.fail(detail::format("the length is {}, but {} {} takes {} bytes", count_in(entry), dtype, shape, length));
    }
  });
  const detail::InputFile file{external_file(folder, location)};
  const std::string name = detail::format("'{}'", detail::excerpt(location));
  if (offset > file.size() - length) {
    detail::fail<InputError>("{} is truncated: it has {} bytes, but {} are needed from byte {}", name, file.size(),
                             length, offset);
  }
  detail::FileStream stream{file, offset, offset + length, name};
  return detail::read_array(stream, {.type = detail::stored_type(dtype), .sizes = {shape.begin(), shape.end()}});
}

TensorOrRefusal unnamed_tensor(const Message& proto, const std::optional<std::filesystem::path>& folder) {
  const std::int64_t code = proto.integer(tensor_data_type);
  const std::optional<DType> dtype = dtype_of_onnx(code);
  if (!dtype) return {.refusal = element_refusal(code)};
  Shape shape;
  std::size_t rank = 0;
  proto.each_integer(tensor_dims, [&](std::int64_t size) {
    if (++rank <= max_rank) shape.push_back(size);
  });
  if (rank > max_rank) return {.refusal = rank_refusal(rank)};
  if (!detail::try_numel(shape)) proto.fail(detail::format("the shape {} is impossible", shape));
  if (proto.integer(tensor_data_location) != external_location) return {.tensor = inner_tensor(proto, shape, *dtype)};
  if (!folder) detail::fail<InputError>("its data is in another file");
  return {.tensor = external_tensor(proto, shape, *dtype, *folder)};
}

}  // namespace

TensorOrRefusal read_tensor(const Message& proto, const std::optional<std::filesystem::path>& folder) {
  const std::string_view name = proto.text(tensor_name);
  try {
    return unnamed_tensor(proto, folder);
  } catch (const InputError& error) {
    detail::fail<InputError>("tensor '{}': {}", detail::excerpt(name), error.what());
  }
}

std::string element_refusal(std::int64_t code) {
  return dtype_of_onnx(code) ? "" : "has the element type " + onnx_type_name(code);
}

std::string rank_refusal(std::size_t rank) {
  return rank <= max_rank ? "" : detail::format("has {} axes, where {} are the most", rank, max_rank);
}

}  // namespace onnx

Tensor read_onnx_tensor(std::string_view bytes) {
  auto [stored, refusal] = onnx::read_tensor(onnx::Message{bytes}, std::nullopt);
  if (!refusal.empty()) detail::fail<InputError>("the tensor {}", refusal);
  return std::move(stored);
}

}  // namespace renshu::graph
