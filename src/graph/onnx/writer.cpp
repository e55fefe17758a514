#include "graph/onnx/writer.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <unordered_map>

#include <renshu/core/error.hpp>
#include <renshu/core/version.hpp>

#include "core/atomic_file.hpp"
#include "core/format.hpp"
#include "graph/onnx/draft.hpp"
#include "graph/onnx/element_types.hpp"
#include "graph/onnx/inference.hpp"
#include "graph/weights.hpp"
#include "io/stored_array.hpp"

namespace renshu::graph {
namespace onnx {
namespace {

/// Smaller tensors stay in the model, where shape inference needs them.
constexpr std::int64_t least_external_bytes = 1024;
/// A page, so that a runtime can map the data.
constexpr std::int64_t external_alignment = 4096;

class UniqueNames {
 public:
  /// `wish` if it is free, and otherwise that with a number.
  std::string take(const std::string& wish) {
    std::string name = wish;
    while (!next_numbers_.try_emplace(name, 1).second) name = detail::format("{}_{}", wish, next_numbers_[wish]++);
    return name;
  }

 private:
  std::unordered_map<std::string, std::size_t> next_numbers_;
};

std::int64_t lowest_ir_version(std::int64_t opset) {
  constexpr std::array first_opsets{19, 21, 23, 24, 25, 28};  // of version 9 and each later one
  return 8 + std::ranges::count_if(first_opsets, [&](std::int64_t first) { return opset >= first; });
}

/// The literals that a reader would take for weights if they were initializers.
std::set<ValueId> weight_like_literals(const Model& model) {
  Model as_read = model;
  for (Value& value : as_read.values) value.role = Role::variable;
  const std::vector<ValueId> parameters = find_weights(as_read).parameters;
  std::set<ValueId> literals{parameters.begin(), parameters.end()};
  std::erase_if(literals, [&](ValueId id) { return model.values[id].role != Role::literal; });
  return literals;
}

class ModelWriter {
 public:
  ModelWriter(const Model& model, std::filesystem::path file)
      : model_(model), file_(std::move(file)), inference_(model), names_(model.values.size()) {
    survey();
  }

  void write(std::int64_t most_inner_bytes) {
    std::int64_t tensor_bytes = 0;
    for (const ValueId id : stored_) tensor_bytes += detail::stored_bytes(model_.values[id].stored);
    if (tensor_bytes > most_inner_bytes) data_.emplace(file_.string() + ".data");

    Draft whole;
    whole.integer(model_ir_version, lowest_ir_version(model_.opset))
        .text(model_producer_name, "renshu")
        .text(model_producer_version, version())
        .child(model_graph, main_graph())
        .child(model_opset_import, Draft{}.text(opset_domain, "").integer(opset_version, model_.opset));
    for (const auto& [key, text] : model_.metadata) whole.entry(model_metadata, key, text);
    detail::AtomicFile out{file_};
    out.write(whole.bytes());
    if (data_) data_->commit();
    out.commit();
  }

 private:
  /// Finds what is in use and names it. Of two with the same name, an input or an output keeps it.
  void survey() {
    std::vector<std::pair<ValueId, std::string_view>> used;  // with the stem of a name to make up
    const auto use = [&](const std::vector<ValueId>& ids, std::string_view stem) {
      for (const ValueId id : ids) {
        if (id != no_value) used.emplace_back(id, stem);
      }
    };
    use(model_.inputs, "input");
    use(model_.outputs, "output");
    for_each_node(model_.nodes, [&](const Node& node) {
      if (!node.refusal.empty() || node.op.find('.') != std::string::npos) {
        detail::fail<ArgumentError>("ONNX has no operator for {}", describe(model_, node));
      }
      inference_.follow(node);
      use(node.outputs, node.op);
    });
    for_each_node(model_.nodes, [&](const Node& node) {
      use(node.inputs, "constant");
      for (const Block& block : node.blocks) use(block.outputs, "constant");
    });
    for (const bool is_made_up : {false, true}) {
      for (const auto& [id, stem] : used) {
        const Value& value = model_.values[id];
        if (!names_[id].empty() || value.info.name.empty() != is_made_up) continue;
        names_[id] = value_names_.take(is_made_up ? std::string{stem} : value.info.name);
        if (value.stored.defined()) stored_.push_back(id);
      }
    }
  }

  Draft main_graph() {
    for (const ValueId id : stored_) detail::require_data(model_.values[id].stored, names_[id]);
    const std::set<ValueId> constants = weight_like_literals(model_);
    Draft body;
    for (const ValueId id : constants) {
      add_node({.op = "Constant", .outputs = {id}, .attributes = {{"value", model_.values[id].stored}}}, body);
    }
    for (const Node& node : model_.nodes) add_node(node, body);
    std::set<ValueId> eligible{model_.outputs.begin(), model_.outputs.end()};
    add_outputs(model_.outputs, eligible, body);
    body.text(graph_name, "main");
    for (const ValueId id : model_.inputs) {
      if (!inference_[id].dtype) detail::fail<ArgumentError>("ONNX needs the dtype of the input '{}'", names_[id]);
      body.child(graph_input, declaration(id, names_[id]));
    }
    for (const ValueId id : stored_) {
      if (constants.contains(id)) continue;
      body.child(graph_initializer, tensor_draft(model_.values[id].stored).text(tensor_name, names_[id]));
      if (model_.values[id].is_default) body.child(graph_input, declaration(id, names_[id]));
    }
    return body;
  }

  Draft branch(const Block& block, std::string_view name) {
    Draft body;
    std::set<ValueId> made;
    for (const Node& node : block.nodes) {
      add_node(node, body);
      made.insert(node.outputs.begin(), node.outputs.end());
    }
    add_outputs(block.outputs, made, body);
    body.text(graph_name, name);
    return body;
  }

  /// An output that is repeated, or is not `eligible`, passes through an Identity.
  void add_outputs(const std::vector<ValueId>& outputs, std::set<ValueId>& eligible, Draft& body) {
    for (const ValueId id : outputs) {
      std::string name = names_[id];
      if (eligible.erase(id) == 0) {
        name = value_names_.take(name);
        body.child(graph_node, Draft{}
                                   .text(node_input, names_[id])
                                   .text(node_output, name)
                                   .text(node_name, node_names_.take("Identity"))
                                   .text(node_op_type, "Identity"));
      }
      body.child(graph_output, declaration(id, name));
    }
  }

  void add_node(const Node& node, Draft& body) {
    const auto name_or_gap = [&](ValueId id) { return id == no_value ? "" : std::string_view{names_[id]}; };
    Draft proto;
    // ONNX does not list what branches capture.
    for (const ValueId id : std::span{node.inputs}.first(node.blocks.empty() ? node.inputs.size() : 1)) {
      proto.text(node_input, name_or_gap(id));
    }
    for (const ValueId id : node.outputs) proto.text(node_output, name_or_gap(id));
    proto.text(node_name, node_names_.take(node.name.empty() ? node.op : node.name)).text(node_op_type, node.op);
    for (const auto& [name, value] : node.attributes) proto.child(node_attribute, attribute_draft(name, value));
    for (const Block& block : node.blocks) {
      const std::string_view name = &block == node.blocks.data() ? "then_branch" : "else_branch";
      proto.child(node_attribute, typed(name, attribute_graph).child(attribute_graph, branch(block, name)));
    }
    body.child(graph_node, proto);
  }

  static Draft typed(std::string_view name, Field field) {
    return Draft{}.text(attribute_name, name).integer(attribute_type, attribute_type_of(field));
  }

  Draft attribute_draft(std::string_view name, const AttributeValue& value) {
    if (const auto* number = std::get_if<std::int64_t>(&value)) {
      return typed(name, attribute_int).integer(attribute_int, *number);
    }
    if (const auto* number = std::get_if<double>(&value)) {
      return typed(name, attribute_float).real(attribute_float, *number);
    }
    if (const auto* text = std::get_if<std::string>(&value)) {
      return typed(name, attribute_string).text(attribute_string, *text);
    }
    if (const auto* stored = std::get_if<Tensor>(&value)) {
      return typed(name, attribute_tensor).child(attribute_tensor, tensor_draft(*stored));
    }
    if (const auto* numbers = std::get_if<std::vector<std::int64_t>>(&value)) {
      Draft proto = typed(name, attribute_ints);
      for (const std::int64_t number : *numbers) proto.integer(attribute_ints, number);
      return proto;
    }
    Draft proto = typed(name, attribute_floats);
    for (const double number : std::get<std::vector<double>>(value)) proto.real(attribute_floats, number);
    return proto;
  }

  Draft tensor_draft(const Tensor& source) {
    const Tensor stored = detail::storable(source);
    const std::span<const std::byte> bytes = stored.bytes();
    Draft proto;
    for (const std::int64_t size : stored.shape()) proto.integer(tensor_dims, size);
    proto.integer(tensor_data_type, onnx_code(stored.dtype()));
    if (!data_ || std::ssize(bytes) < least_external_bytes) {
      proto.text(tensor_raw_data, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
      return proto;
    }
    const std::int64_t padding = (external_alignment - data_->position() % external_alignment) % external_alignment;
    data_->write(std::string(static_cast<std::size_t>(padding), '\0'));
    proto.entry(tensor_external_data, "location", file_.filename().string() + ".data")
        .entry(tensor_external_data, "offset", std::to_string(data_->position()))
        .entry(tensor_external_data, "length", std::to_string(bytes.size()))
        .integer(tensor_data_location, external_location);
    data_->write(bytes);
    return proto;
  }

  /// A ValueInfoProto with what the model says of a value, or else what can be inferred.
  Draft declaration(ValueId id, std::string_view name) const {
    const Facts facts = inference_[id];
    Draft proto;
    proto.text(value_name, name);
    if (!facts.dtype) return proto;
    Draft type;
    type.integer(tensor_type_element, onnx_code(*facts.dtype));
    if (facts.rank) {
      Draft shape;
      const std::vector<Dimension> free_axes(static_cast<std::size_t>(*facts.rank));
      for (const Dimension& dimension : model_.values[id].info.shape.value_or(free_axes)) {
        Draft axis;
        if (dimension.size) axis.integer(axis_size, *dimension.size);
        if (!dimension.size && !dimension.name.empty()) axis.text(axis_name, dimension.name);
        shape.child(shape_axis, axis);
      }
      type.child(tensor_type_shape, shape);
    }
    proto.child(value_type, Draft{}.child(type_tensor, type));
    return proto;
  }

  const Model& model_;
  std::filesystem::path file_;
  Inference inference_;
  std::vector<std::string> names_;  // of the values in use
  std::vector<ValueId> stored_;
  UniqueNames value_names_;
  UniqueNames node_names_;
  std::optional<detail::AtomicFile> data_;
};

}  // namespace
}  // namespace onnx

void write_onnx(const Model& model, const std::filesystem::path& file, std::int64_t most_inner_bytes) {
  onnx::ModelWriter{model, file}.write(most_inner_bytes);
}

}  // namespace renshu::graph
