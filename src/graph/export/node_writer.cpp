#include "graph/export/node_writer.hpp"

#include <renshu/tensor/creation.hpp>

#include "graph/onnx/element_types.hpp"

namespace renshu::graph::tracing {

ValueId NodeWriter::add(std::string_view op, std::vector<ValueId> inputs, Attributes attributes) {
  while (!inputs.empty() && inputs.back() == no_value) inputs.pop_back();
  const ValueId output = model.add_node(std::string{op}, std::move(inputs), std::move(attributes));
  model.nodes.back().name = scope + '/' + std::string{op};
  return output;
}

ValueId NodeWriter::cast(ValueId value, DType dtype) { return add("Cast", {value}, {{"to", onnx_code(dtype)}}); }

ValueId NodeWriter::unsqueeze(ValueId value, const Integers& axes) { return add("Unsqueeze", {value, integers(axes)}); }

ValueId NodeWriter::range(ValueId stop) { return add("Range", {number(0), stop, number(1)}); }

ValueId NodeWriter::sizes_of(ValueId value, std::int64_t start, std::int64_t end) {
  return add("Shape", {value}, {{"start", start}, {"end", end}});
}

ValueId NodeWriter::number(Scalar value, DType dtype) {
  return model.add_literal(full({}, value, dtype, Device::cpu()));
}

ValueId NodeWriter::integers(const Integers& values) { return model.add_literal(tensor(values)); }

}  // namespace renshu::graph::tracing
