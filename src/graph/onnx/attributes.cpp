#include "graph/onnx/attributes.hpp"

#include <cstring>

#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "graph/onnx/element_types.hpp"
#include "io/file_kind.hpp"

namespace renshu::graph::onnx {
namespace {

constexpr std::size_t longest_attribute = std::size_t{1} << 24;

template <class T>
void append_to_list(const Message& attribute, std::vector<T>& list, T number) {
  if (list.size() == longest_attribute) {
    attribute.fail(detail::format("an attribute has more than {} numbers", longest_attribute));
  }
  list.push_back(number);
}

std::vector<std::int64_t> integers_in(const Message& attribute) {
  std::vector<std::int64_t> list;
  attribute.each_integer(attribute_ints, [&](std::int64_t number) { append_to_list(attribute, list, number); });
  return list;
}

std::vector<double> reals_in(const Message& attribute, Field field) {
  std::vector<double> list;
  attribute.each_run(field, sizeof(float), [&](std::string_view run) {
    for (; !run.empty(); run.remove_prefix(sizeof(float))) {
      float number = 0;
      std::memcpy(&number, run.data(), sizeof number);
      append_to_list<double>(attribute, list, number);
    }
  });
  return list;
}

double real_in(const Message& attribute) {
  const std::vector<double> list = reals_in(attribute, attribute_float);
  return list.empty() ? 0 : list.back();
}

TensorOrRefusal tensor_in(const Message& attribute, const std::filesystem::path& folder) {
  const std::optional<Message> proto = attribute.child(attribute_tensor);
  if (!proto) attribute.fail("an attribute lacks its tensor");
  return read_tensor(*proto, folder);
}

}  // namespace

void read_attribute(const Message& attribute, std::string_view name, const std::filesystem::path& folder, Node& node) {
  // The oldest files do not state the type.
  const std::int64_t type = attribute.integer(attribute_type);
  const auto holds = [&](Field field) { return type == 0 ? attribute.has(field) : type == attribute_type_of(field); };
  if (holds(attribute_int)) {
    const std::int64_t number = attribute.integer(attribute_int);
    node.set(name, number);
    if ((name == "to" || name == "dtype") && !dtype_of_onnx(number)) {
      node.refusal = "is not supported with the element type " + onnx_type_name(number);
    }
  } else if (holds(attribute_ints)) {
    node.set(name, integers_in(attribute));
  } else if (holds(attribute_float)) {
    node.set(name, real_in(attribute));
  } else if (holds(attribute_floats)) {
    node.set(name, reals_in(attribute, attribute_floats));
  } else if (holds(attribute_string)) {
    node.set(name, std::string{attribute.text(attribute_string)});
  } else if (!holds(attribute_tensor)) {
    node.refusal = detail::format("is not supported with the attribute '{}'", detail::excerpt(name));
  } else if (auto [stored, refusal] = tensor_in(attribute, folder); refusal.empty()) {
    node.set(name, std::move(stored));
  } else {
    node.refusal = "is not supported with a tensor that " + refusal;
  }
}

TensorOrRefusal read_constant(const Message& attribute, std::string_view name, const std::filesystem::path& folder) {
  if (name == "value") return tensor_in(attribute, folder);
  if (name == "value_int") return {.tensor = full({}, attribute.integer(attribute_int), DType::i64)};
  if (name == "value_ints") return {.tensor = tensor(integers_in(attribute))};
  if (name == "value_float") return {.tensor = full({}, real_in(attribute))};
  if (name == "value_floats") return {.tensor = tensor(reals_in(attribute, attribute_floats)).to(DType::f32)};
  if (name == "sparse_value") return {.refusal = "is a sparse tensor"};
  if (name == "value_string" || name == "value_strings") return {.refusal = "has the element type string"};
  return {.refusal = detail::format("is a Constant with the attribute '{}'", detail::excerpt(name))};
}

}  // namespace renshu::graph::onnx
