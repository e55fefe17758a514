#include "graph/tensorflow/graph_def.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <unordered_map>

#include <renshu/core/error.hpp>

#include "core/format.hpp"
#include "graph/ordering.hpp"
#include "io/readable_text.hpp"

namespace renshu::graph::tensorflow {
namespace {

using detail::fail;

constexpr Field graph_def_node{1};
constexpr Field graph_def_library{2};
constexpr Field graph_def_versions{4};
constexpr Field versions_producer{1};
constexpr Field library_function{1};
constexpr Field function_signature{1};
constexpr Field function_node{3};
constexpr Field function_ret{4};
constexpr Field function_control_ret{6};
constexpr Field signature_name{1};
constexpr Field signature_input{2};
constexpr Field signature_output{3};
constexpr Field argument_name{1};
constexpr Field node_def_name{1};
constexpr Field node_def_op{2};
constexpr Field node_def_input{3};
constexpr Field node_def_attr{5};
constexpr Field map_key{1};
constexpr Field map_value{2};

constexpr std::size_t most_attributes = 256;

/// In a function an output is "node:group:place". These groups are not the first of an op that we translate.
constexpr auto later_groups = std::to_array<std::pair<std::string_view, std::size_t>>({
    {"batch_mean", 1},
    {"batch_variance", 2},
    {"indices", 1},
    {"output_true", 1},
    {"reserve_space_1", 3},
    {"reserve_space_2", 4},
    {"reserve_space_3", 5},
    {"value_index", 1},
});

std::string quoted(std::string_view name) { return detail::format("'{}'", detail::readable(name, 200)); }

/// What a whole file has so far.
struct Tally {
  void add_node() {
    if (++nodes > most_nodes) fail<InputError>("the graph has more than {} nodes", detail::with_commas(most_nodes));
  }
  void add_edge() {
    if (++edges > most_edges) fail<InputError>("the graph has more than {} edges", detail::with_commas(most_edges));
  }

  std::size_t nodes = 0;
  std::size_t edges = 0;
};

class BodyReader {
 public:
  explicit BodyReader(Tally& tally) : tally_(tally) {}

  Body read_main(const Message& graph) && {
    read_nodes(graph, graph_def_node);
    return sorted();
  }

  Body read_function(const Message& function, const Message& signature) && {
    is_function_ = true;
    signature.each_child(signature_input, [&](const Message& argument) {
      add({.name = argument.text(argument_name), .op = "_Arg"}, arguments_);
    });
    body_.arguments = body_.nodes.size();
    read_nodes(function, function_node);
    std::unordered_map<std::string_view, std::string_view> returned;
    function.each_child(function_ret, [&](const Message& entry) {
      tally_.add_edge();
      returned[entry.text(map_key)] = entry.text(map_value);
    });
    signature.each_child(signature_output, [&](const Message& result) {
      body_.results.push_back(port(returned[result.text(argument_name)], "the result of a function"));
    });
    function.each_child(function_control_ret, [&](const Message& entry) {
      body_.controls.push_back(control(entry.text(map_value), "a function"));
    });
    return sorted();
  }

 private:
  using Places = std::unordered_map<std::string_view, std::size_t>;

  void add(NodeDef node, Places& places) {
    tally_.add_node();
    if (node.name.empty() || node.op.empty()) {
      fail<InputError>("the file is damaged: its node number {} lacks a name or an op", tally_.nodes);
    }
    if (std::max(node.name.size(), node.op.size()) > longest_name) {
      fail<InputError>("node {} has a name or an op of more than {} bytes", quoted(node.name), longest_name);
    }
    if (!places.emplace(node.name, body_.nodes.size()).second) {
      fail<InputError>("two nodes are named {}", quoted(node.name));
    }
    body_.nodes.push_back(std::move(node));
  }

  void read_nodes(const Message& holder, Field field) {
    holder.each_child(field, [&](const Message& proto) {
      NodeDef node{.name = proto.text(node_def_name), .op = proto.text(node_def_op)};
      proto.each_child(node_def_attr, [&](const Message& entry) {
        if (node.attributes.size() == most_attributes) entry.fail("a node has too many attributes");
        node.attributes.emplace_back(entry.text(map_key), entry.child(map_value).value_or(Message{""}));
      });
      add(std::move(node), nodes_);
    });
    std::size_t place = body_.arguments;
    holder.each_child(field, [&](const Message& proto) {
      NodeDef& node = body_.nodes[place++];
      const std::string reader = "node " + quoted(node.name);
      proto.each_text(node_def_input, [&](std::string_view input) {
        if (input.starts_with('^')) {
          node.controls.push_back(control(input.substr(1), reader));
        } else {
          node.inputs.push_back(port(input, reader));
        }
      });
    });
  }

  std::size_t needed(const Places& places, std::string_view name, std::string_view reader) {
    tally_.add_edge();
    const auto found = places.find(name);
    if (found == places.end()) {
      fail<InputError>("{} needs {}, which the graph lacks; the file may be truncated", reader, quoted(name));
    }
    body_.nodes[found->second].is_needed = true;
    return found->second;
  }

  std::size_t control(std::string_view name, std::string_view reader) {
    return needed(nodes_.contains(name) ? nodes_ : arguments_, name, reader);
  }

  Port port(std::string_view text, std::string_view reader) {
    const std::size_t first_colon = text.find(':');
    const bool is_bare = first_colon == std::string_view::npos;
    Port found{.node = needed(is_function_ && is_bare ? arguments_ : nodes_, text.substr(0, first_colon), reader)};
    if (!is_bare) {
      const std::size_t last_colon = text.rfind(':');
      const char* end = text.data() + text.size();
      const auto [stop, error] = std::from_chars(text.data() + last_colon + 1, end, found.output);
      if (error != std::errc{} || stop != end || found.output >= most_outputs) {
        fail<InputError>("{} needs {}, which is no output of a node", reader, quoted(text));
      }
      const std::string_view group = text.substr(first_colon + 1, last_colon - first_colon - 1);
      for (const auto& [name, start] : later_groups) found.output += name == group ? start : 0;
    }
    std::size_t& read = body_.nodes[found.node].outputs_read;
    read = std::max(read, found.output + 1);
    return found;
  }

  Body sorted() {
    std::vector<std::vector<std::size_t>> needs;
    needs.reserve(body_.nodes.size());
    for (const NodeDef& node : body_.nodes) {
      std::vector<std::size_t>& earlier = needs.emplace_back(node.controls);
      for (const Port& input : node.inputs) {
        if (node.op.ends_with("Merge") && closes_loop(body_.nodes[input.node].op)) continue;
        earlier.push_back(input.node);
      }
    }
    body_.order = dependency_order(needs, [&](std::size_t i) { return "node " + quoted(body_.nodes[i].name); });
    return std::move(body_);
  }

  Tally& tally_;
  Body body_;
  bool is_function_ = false;
  Places arguments_;
  Places nodes_;
};

}  // namespace

bool closes_loop(std::string_view op) { return op == "NextIteration" || op == "RefNextIteration"; }

GraphDef parse_graph_def(std::string_view bytes) {
  const Message file{bytes};
  Tally tally;
  GraphDef graph{.main = BodyReader{tally}.read_main(file)};
  if (graph.main.nodes.empty()) fail<InputError>("the graph has no nodes");
  if (const auto versions = file.child(graph_def_versions)) graph.producer = versions->integer(versions_producer);
  file.each_child(graph_def_library, [&](const Message& library) {
    library.each_child(library_function, [&](const Message& function) {
      tally.add_node();
      const std::optional<Message> signature = function.child(function_signature);
      if (!signature) function.fail("a function lacks its signature");
      graph.functions[signature->text(signature_name)] = BodyReader{tally}.read_function(function, *signature);
    });
  });
  return graph;
}

}  // namespace renshu::graph::tensorflow
