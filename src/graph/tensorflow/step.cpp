#include "graph/tensorflow/step.hpp"

#include <bit>

#include "graph/tensorflow/refusal.hpp"
#include "graph/tensorflow/translator.hpp"
#include "io/byte_stream.hpp"
#include "io/readable_text.hpp"

namespace renshu::graph::tensorflow {
namespace {

// Of an AttrValue, and of the list in one.
constexpr Field attr_list{1};
constexpr Field attr_text{2};
constexpr Field attr_integer{3};
constexpr Field attr_real{4};
constexpr Field attr_flag{5};
constexpr Field attr_type{6};
constexpr Field attr_shape{7};
constexpr Field attr_tensor{8};
constexpr Field attr_function{10};
constexpr Field attr_function_name{1};

constexpr std::size_t longest_attribute_list = 64;

/// Null if the attribute is absent and may be.
const Message* holder_of(const Step& step, std::string_view attribute, Field kind, bool is_optional) {
  const Message* value = step.find(attribute);
  if (value == nullptr && !is_optional) refuse("lacks the attribute '{}'", attribute);
  if (value != nullptr && !value->has(kind)) refuse("has the attribute '{}' with a wrong type", attribute);
  return value;
}

Message child_of(const Message& holder, Field field) { return holder.child(field).value_or(Message{""}); }

}  // namespace

ValueId Step::operator[](std::size_t input) const {
  if (input >= inputs.size()) refuse("lacks its input {}", input);
  return inputs[input];
}

const Message* Step::find(std::string_view attribute) const noexcept {
  const Message* last = nullptr;
  for (const auto& [key, value] : def.attributes) {
    if (key == attribute) last = &value;
  }
  return last;
}

std::int64_t Step::integer(std::string_view attribute, std::optional<std::int64_t> fallback) const {
  const Message* value = holder_of(*this, attribute, attr_integer, fallback.has_value());
  return value ? value->integer(attr_integer) : fallback.value_or(0);
}

bool Step::flag(std::string_view attribute, bool fallback) const {
  const Message* value = holder_of(*this, attribute, attr_flag, true);
  return value ? value->integer(attr_flag) != 0 : fallback;
}

double Step::real(std::string_view attribute, std::optional<double> fallback) const {
  double number = fallback.value_or(0);
  if (const Message* value = holder_of(*this, attribute, attr_real, fallback.has_value())) {
    value->each_run(attr_real, sizeof(float), [&](std::string_view bytes) {
      number = std::bit_cast<float>(static_cast<std::uint32_t>(detail::from_little_endian(bytes.substr(0, 4))));
    });
  }
  return number;
}

std::string_view Step::text(std::string_view attribute, std::optional<std::string_view> fallback) const {
  const Message* value = holder_of(*this, attribute, attr_text, fallback.has_value());
  return value ? value->text(attr_text) : fallback.value_or("");
}

Integers Step::integers(std::string_view attribute, Integers fallback) const {
  const Message* value = holder_of(*this, attribute, attr_list, true);
  if (value == nullptr) return fallback;
  Integers numbers;
  child_of(*value, attr_list).each_integer(attr_integer, [&](std::int64_t number) {
    if (numbers.size() == longest_attribute_list) refuse("has too long a list as the attribute '{}'", attribute);
    numbers.push_back(number);
  });
  return numbers;
}

DType Step::dtype(std::string_view attribute, std::optional<DType> fallback) const {
  const Message* value = holder_of(*this, attribute, attr_type, fallback.has_value());
  return value ? parse_dtype(value->integer(attr_type)) : fallback.value_or(DType::f32);
}

std::optional<Shape> Step::shape(std::string_view attribute) const {
  const Message* value = holder_of(*this, attribute, attr_shape, true);
  return value ? parse_shape(child_of(*value, attr_shape)) : std::nullopt;
}

Message Step::tensor(std::string_view attribute) const {
  return child_of(*holder_of(*this, attribute, attr_tensor, false), attr_tensor);
}

std::string_view Step::function(std::string_view attribute) const {
  return child_of(*holder_of(*this, attribute, attr_function, false), attr_function).text(attr_function_name);
}

bool Step::is_channels_first() const {
  const std::string_view layout = text("data_format", "NHWC");
  if (layout != "NHWC" && layout != "NCHW") refuse("is not supported in the format {}", detail::readable(layout, 20));
  return layout == "NCHW";
}

Integers Step::constant_list(std::size_t input, std::string_view what) const {
  const Tensor values = translator.graph().constant((*this)[input]);
  if (!values.defined()) refuse("needs a constant as its {}", what);
  if (!is_integer(values.dtype()) || values.numel() > std::int64_t{longest_attribute_list}) {
    refuse("needs a few integers as its {}", what);
  }
  return values.to_vector<std::int64_t>();
}

std::int64_t Step::constant_integer(std::size_t input, std::string_view what) const {
  const Integers values = constant_list(input, what);
  if (values.size() != 1) refuse("needs one integer as its {}", what);
  return values[0];
}

}  // namespace renshu::graph::tensorflow
