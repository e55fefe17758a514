#include "graph/rewrite/passes.hpp"

#include "graph/ordering.hpp"

namespace renshu::graph {

void simplify(Model& model) { prune(model); }

void drop_checks(Model& model) {
  for (Node& node : model.nodes) {
    if (node.op == "renshu.Checked") node = {.op = "Identity", .inputs = {node.inputs[0]}, .outputs = node.outputs};
  }
  prune(model);
}

void fuse(Model& model) { prune(model); }

}  // namespace renshu::graph
