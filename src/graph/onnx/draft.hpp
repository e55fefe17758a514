#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <protozero/pbf_writer.hpp>

#include "graph/onnx/fields.hpp"

namespace renshu::graph::onnx {

/// A protobuf message that is being written.
class Draft {
 public:
  Draft& integer(Field field, std::int64_t number) {
    protozero::pbf_writer{bytes_}.add_int64(field, number);
    return *this;
  }
  Draft& real(Field field, double number) {
    protozero::pbf_writer{bytes_}.add_float(field, static_cast<float>(number));
    return *this;
  }
  Draft& text(Field field, std::string_view content) {
    protozero::pbf_writer{bytes_}.add_bytes(field, content.data(), content.size());
    return *this;
  }
  Draft& child(Field field, const Draft& inner) { return text(field, inner.bytes_); }
  Draft& entry(Field field, std::string_view key, std::string_view value) {
    return child(field, Draft{}.text(entry_key, key).text(entry_value, value));
  }

  const std::string& bytes() const noexcept { return bytes_; }

 private:
  std::string bytes_;
};

}  // namespace renshu::graph::onnx
