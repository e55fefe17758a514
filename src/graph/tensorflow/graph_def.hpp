#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/onnx/message.hpp"

// A GraphDef as its file has it, with each name resolved. All of it points into the file's bytes.
namespace renshu::graph::tensorflow {

using onnx::Field;
using onnx::Message;

/// In the file, and again with each call of a function written out.
inline constexpr std::size_t most_nodes = 250'000;
inline constexpr std::size_t most_edges = 2'000'000;
/// Of one node.
inline constexpr std::size_t most_outputs = 65'536;
inline constexpr std::size_t longest_name = 1024;

/// An output of a node.
struct Port {
  std::size_t node = 0;
  std::size_t output = 0;
};

struct NodeDef {
  std::string_view name{};
  std::string_view op{};
  std::vector<std::pair<std::string_view, Message>> attributes{};
  std::vector<Port> inputs{};
  std::vector<std::size_t> controls{};  ///< Nodes that must run first.
  std::size_t outputs_read = 0;         ///< One more than the last output that is read. The file has no other count.
  bool is_needed = false;               ///< Whether a node reads it or waits for it.
};

/// The main graph or a function.
struct Body {
  std::size_t arguments = 0;  ///< They stand first among the nodes.
  std::vector<NodeDef> nodes{};
  std::vector<std::size_t> order{};  ///< Each node follows its inputs, but for the edge that closes a loop.
  std::vector<Port> results{};
  std::vector<std::size_t> controls{};  ///< Nodes that run in each call.
};

struct GraphDef {
  Body main{};
  std::map<std::string_view, Body> functions{};
  std::int64_t producer = 0;  ///< The version of the format.
};

/// Throws InputError if the file is damaged, cyclic or beyond the limits.
GraphDef parse_graph_def(std::string_view bytes);

/// Whether that op's output is what a loop's Merge takes on the next round.
bool closes_loop(std::string_view op);

}  // namespace renshu::graph::tensorflow
