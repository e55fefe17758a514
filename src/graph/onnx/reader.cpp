// An ONNX file's graphs and functions, as one flat model.

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include <renshu/core/error.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "graph/onnx/attributes.hpp"
#include "graph/onnx/upgrade.hpp"
#include "graph/onnx/value_types.hpp"
#include "graph/operator.hpp"
#include "graph/readers.hpp"
#include "io/file_kind.hpp"
#include "io/readable_text.hpp"

namespace renshu::graph {
namespace onnx {
namespace {

constexpr int deepest_nesting = 32;
constexpr std::size_t most_attributes = 256;

/// Counts something of which a file may have only so much.
struct Allowance {
  std::string_view what;
  std::int64_t most;
  std::int64_t used = 0;

  void take(std::size_t amount = 1) {
    used += static_cast<std::int64_t>(amount);
    if (used > most) detail::fail<InputError>("the graph has more than {} {}", detail::with_commas(most), what);
  }
};

struct Scope;

/// An attribute that is not yet read, with the scope in which it was written.
struct RawAttribute {
  Message proto;
  Scope* scope;
};
using RawAttributes = std::map<std::string_view, RawAttribute>;

/// The names of the main graph, a branch, or one call of a function.
struct Scope {
  std::int64_t opset;
  Scope* outer = nullptr;                    ///< Of a branch.
  const RawAttributes* arguments = nullptr;  ///< Within a function.
  std::unordered_map<std::string_view, ValueId> ids{};
};

bool is_onnx_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

/// 0 if ONNX's own operators are not imported.
std::int64_t imported_opset(const Message& importer, Field field) {
  std::int64_t opset = 0;
  importer.each_child(field, [&](const Message& entry) {
    if (!is_onnx_domain(entry.text(opset_domain))) return;
    opset = entry.integer(opset_version);
    if (opset < 1) entry.fail(detail::format("there is no opset {}", opset));
  });
  return opset;
}

/// Appends to the inputs of an If whatever its branches read and do not make.
void add_captures(Node& node) {
  std::set<ValueId> captures;
  for (const Block& block : node.blocks) {
    captures.insert(block.outputs.begin(), block.outputs.end());
    for (const Node& inner : block.nodes) captures.insert(inner.inputs.begin(), inner.inputs.end());
    for (const Node& inner : block.nodes) {
      for (const ValueId output : inner.outputs) captures.erase(output);
    }
  }
  captures.erase(no_value);
  node.inputs.insert(node.inputs.end(), captures.begin(), captures.end());
}

class ModelReader {
 public:
  explicit ModelReader(std::filesystem::path folder) : folder_(std::move(folder)) {}

  Model read(const Message& file) {
    const std::optional<Message> main = file.child(model_graph);
    if (!main) detail::fail<InputError>("the file is truncated or no ONNX model: it has no graph");
    // Opsets came with the third version of the format.
    const bool is_ancient = file.integer(model_ir_version) < 3;
    if (!is_ancient && !file.has(model_opset_import)) {
      detail::fail<InputError>("the file is truncated or damaged: it names no opset");
    }
    Scope scope{.opset = std::max<std::int64_t>(imported_opset(file, model_opset_import), is_ancient ? 1 : 0)};
    is_from_pytorch_ = file.text(model_producer_name) == "pytorch";
    model_.format = scope.opset > 0 ? detail::format("ONNX opset {}", scope.opset) : "ONNX";
    model_.opset = std::max(base_opset, scope.opset);
    file.each_child(model_metadata, [&](const Message& entry) {
      names_.take();
      model_.metadata.insert_or_assign(std::string{entry.text(entry_key)}, entry.text(entry_value));
    });
    file.each_child(model_function, [&](const Message& body) {
      names_.take();
      functions_.insert_or_assign({body.text(function_domain), body.text(function_name), body.text(function_overload)},
                                  body);
    });
    read_main_graph(*main, scope);
    return std::move(model_);
  }

 private:
  void read_main_graph(const Message& main, Scope& scope) {
    const auto declare = [&](const Message& value_info) {
      const ValueId id = required(own_value(value_info.text(value_name), scope), value_info);
      read_value_type(value_info, model_.values[id]);
      return id;
    };
    main.each_child(graph_value_info, [&](const Message& value_info) {
      if (!value_info.text(value_name).empty()) declare(value_info);
    });
    main.each_child(graph_output, [&](const Message& value_info) { model_.outputs.push_back(declare(value_info)); });
    read_initializers(main, scope);
    main.each_child(graph_input, [&](const Message& value_info) {
      const ValueId id = declare(value_info);
      if (model_.values[id].role == Role::variable) {
        model_.values[id].is_default = true;
      } else {
        model_.inputs.push_back(id);
      }
    });
    read_nodes(main, graph_node, scope, model_.nodes);
  }

  void read_initializers(const Message& body, Scope& scope) {
    const auto initialize = [&](const Message& proto, TensorOrRefusal content) {
      store(required(own_value(proto.text(tensor_name), scope), proto), std::move(content), Role::variable);
    };
    body.each_child(graph_initializer, [&](const Message& proto) { initialize(proto, read_tensor(proto, folder_)); });
    body.each_child(graph_sparse_initializer, [&](const Message& sparse) {
      sparse.each_child(sparse_tensor_values,
                        [&](const Message& proto) { initialize(proto, {.refusal = "is a sparse tensor"}); });
    });
  }

  void store(ValueId id, TensorOrRefusal content, Role role) {
    Value& value = model_.values[id];
    if (value.stored.defined()) {
      detail::fail<InputError>("the value '{}' is made twice", detail::excerpt(value.info.name));
    }
    value.stored = std::move(content.tensor);
    value.refusal = std::move(content.refusal);
    value.role = role;
    if (value.stored.defined()) value.info.dtype = value.stored.dtype();
  }

  void read_nodes(const Message& body, Field field, Scope& scope, std::vector<Node>& nodes) {
    if (depth_++ > deepest_nesting) {
      detail::fail<InputError>(
          "at byte {}, branches and functions are nested more than {} deep, or a function calls itself", body.offset(),
          deepest_nesting);
    }
    // Counted first, so that too many are refused before any is made.
    body.each_child(field, [&](const Message&) { nodes_.take(); });
    body.each_child(field, [&](const Message& proto) { read_node(proto, scope, nodes); });
    --depth_;
  }

  void read_node(const Message& proto, Scope& scope, std::vector<Node>& nodes) {
    const std::string_view op = proto.text(node_op_type);
    const std::string_view domain = proto.text(node_domain);
    if (op.empty()) proto.fail("a node has no operator");
    Node node{.op = std::string{op}, .name = std::string{proto.text(node_name)}};
    proto.each_text(node_input, [&](std::string_view name) { node.inputs.push_back(visible_value(name, scope)); });
    proto.each_text(node_output, [&](std::string_view name) { node.outputs.push_back(own_value(name, scope)); });

    if (const auto body = functions_.find({domain, op, proto.text(node_overload)}); body != functions_.end()) {
      inline_call(node, body->second, attributes_of(proto, node_attribute, scope), scope.opset, nodes);
    } else if (!is_onnx_domain(domain) || op.find('.') != std::string_view::npos) {
      // It keeps no `op`, which could be taken for one of ONNX's or of our own.
      node.origin = (domain.empty() ? "" : detail::excerpt(domain) + '.') + std::exchange(node.op, "");
      node.refusal = "is not supported";
      nodes.push_back(std::move(node));
    } else if (scope.opset == 0) {
      detail::fail<InputError>("the file is truncated or damaged: it names no opset for {}", describe(model_, node));
    } else {
      read_onnx_node(std::move(node), proto, scope, nodes);
    }
  }

  void read_onnx_node(Node node, const Message& proto, Scope& scope, std::vector<Node>& nodes) {
    RawAttributes attributes = attributes_of(proto, node_attribute, scope);
    if (node.op == "Constant") {
      if (attributes.size() != 1 || node.outputs.size() != 1) proto.fail("a Constant needs one value and one output");
      const auto& [name, attribute] = *attributes.begin();
      store(required(node.outputs[0], proto), read_constant(attribute.proto, name, folder_), Role::literal);
      return;
    }
    if (node.op == "If") {
      if (node.inputs.size() != 1) proto.fail("an If needs one condition");
      for (const std::string_view name : {"then_branch", "else_branch"}) {
        if (const auto branch = attributes.extract(name)) node.blocks.push_back(read_branch(branch.mapped()));
      }
      add_captures(node);
    }
    for (const auto& [name, attribute] : attributes) read_attribute(attribute.proto, name, folder_, node);
    if (!node.refusal.empty() && find_operator(node.op) == nullptr) node.refusal = "is not supported";
    model_.opset = std::max(model_.opset, scope.opset);
    if (is_from_pytorch_ && node.op == "Resize") round_down_resized_lengths(node, model_, inference_, nodes);
    append_upgraded(std::move(node), scope.opset, model_, inference_, nodes);
  }

  /// Those that refer to a function's attribute are replaced by that, or left out with it.
  RawAttributes attributes_of(const Message& owner, Field field, Scope& scope) {
    RawAttributes attributes;
    std::size_t count = 0;
    owner.each_child(field, [&](const Message& proto) {
      if (++count > most_attributes) owner.fail(detail::format("a node has more than {} attributes", most_attributes));
      names_.take();
      RawAttribute attribute{proto, &scope};
      if (const std::string_view reference = proto.text(attribute_reference); !reference.empty()) {
        if (scope.arguments == nullptr) proto.fail("an attribute refers to another outside a function");
        const auto argument = scope.arguments->find(reference);
        if (argument == scope.arguments->end()) return;
        attribute = argument->second;
        inlined_bytes_.take(attribute.proto.size());
      }
      if (!attributes.emplace(proto.text(attribute_name), attribute).second) proto.fail("an attribute is given twice");
    });
    return attributes;
  }

  Block read_branch(const RawAttribute& attribute) {
    const std::optional<Message> body = attribute.proto.child(attribute_graph);
    if (!body || body->has(graph_input)) attribute.proto.fail("a branch must be a graph without inputs");
    Scope scope{.opset = attribute.scope->opset, .outer = attribute.scope, .arguments = attribute.scope->arguments};
    Block block;
    read_initializers(*body, scope);
    read_nodes(*body, graph_node, scope, block.nodes);
    body->each_child(graph_output, [&](const Message& value_info) {
      block.outputs.push_back(required(visible_value(value_info.text(value_name), scope), value_info));
    });
    return block;
  }

  void inline_call(const Node& call, const Message& body, RawAttributes arguments, std::int64_t caller_opset,
                   std::vector<Node>& nodes) {
    inlined_bytes_.take(body.size());
    const std::int64_t opset = imported_opset(body, function_opset_import);
    Scope scope{.opset = opset > 0 ? opset : caller_opset};
    arguments.merge(attributes_of(body, function_default_attribute, scope));
    scope.arguments = &arguments;
    std::size_t inputs = 0;
    body.each_text(function_input, [&](std::string_view name) {
      names_.take();
      scope.ids[name] = call.input(inputs++);
    });

    const std::size_t first = nodes.size();
    read_nodes(body, function_node, scope, nodes);
    std::size_t outputs = 0;
    body.each_text(function_output, [&](std::string_view name) {
      const ValueId result = visible_value(name, scope);
      if (outputs++ >= call.outputs.size()) return;
      nodes_.take();
      append_upgraded({.op = "Identity", .inputs = {result}, .outputs = {call.outputs[outputs - 1]}}, base_opset,
                      model_, inference_, nodes);
    });
    if (call.inputs.size() > inputs || call.outputs.size() > outputs) {
      detail::fail<InputError>("{} has more inputs or outputs than its function", describe(model_, call));
    }
    const std::string name = call.name.empty() ? detail::excerpt(call.op) : detail::excerpt(call.name);
    for (Node& node : std::span{nodes}.subspan(first)) {
      if (node.name.empty()) node.name = name;
    }
  }

  /// The value that `scope` itself has by this name. It is made at its first mention, since nodes come in any order.
  ValueId own_value(std::string_view name, Scope& scope) {
    names_.take();
    if (name.empty()) return no_value;
    const auto [place, is_new] = scope.ids.try_emplace(name, model_.values.size());
    // Each call of a function has the same names, so they cannot be fed or fetched.
    if (is_new) model_.add_value({.info = {.name = std::string{scope.arguments ? "" : name}}});
    return place->second;
  }

  ValueId visible_value(std::string_view name, Scope& scope) {
    Scope* owner = &scope;
    while (owner->outer != nullptr && !owner->ids.contains(name)) owner = owner->outer;
    return own_value(name, *owner);
  }

  static ValueId required(ValueId id, const Message& proto) {
    if (id == no_value) proto.fail("a value has no name");
    return id;
  }

  std::filesystem::path folder_;
  Model model_;
  Inference inference_{model_};
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, Message> functions_;
  bool is_from_pytorch_ = false;
  int depth_ = 0;
  Allowance nodes_{.what = "nodes", .most = 500'000};
  Allowance names_{.what = "mentions of values and attributes", .most = 4'000'000};
  Allowance inlined_bytes_{.what = "bytes of functions, counted for each call", .most = 256'000'000};
};

}  // namespace
}  // namespace onnx

Model read_onnx(std::string_view bytes, const std::filesystem::path& folder) {
  const DefaultDevice literals_on{Device::cpu()};
  return onnx::ModelReader{folder}.read(onnx::Message{bytes});
}

}  // namespace renshu::graph
