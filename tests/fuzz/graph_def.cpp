#include <renshu/graph/graph.hpp>

#include "fuzz/target.hpp"
#include "graph/load.hpp"

namespace renshu::fuzz {
namespace {

void read_frozen_graph(std::string_view bytes) { graph::load_model(as_file(bytes), {}); }

const Target graph_def{"graph_def", "graph_def/*.pb graph_def/*.meta", read_frozen_graph};

}  // namespace
}  // namespace renshu::fuzz
