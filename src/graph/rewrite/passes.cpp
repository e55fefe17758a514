#include "graph/rewrite/passes.hpp"

#include "graph/rewrite/rules.hpp"

namespace renshu::graph {

// A rule that asks who else reads a value comes in a later pass than those that change the answer.

void simplify(Model& model) {
  Rewriter::apply(model, {skip_idle_node, fold_constants, join_transposes, sink_transposes, skip_repeat});
  Rewriter::apply(model, {fold_padding, fold_channel_map});
}

void drop_checks(Model& model) {
  Rewriter::apply(model, {[](Rewriter& graph, const Node& node) {
                    return node.op == "renshu.Checked" && graph.forward(node, {node.inputs[0]});
                  }});
}

void fuse(Model& model) {
  Rewriter::apply(model, {fuse_activation, fuse_layer_norm, fuse_attention});
  Rewriter::apply(model, {fold_constants, fuse_convolution, fuse_linear, fuse_residual_norm});
}

}  // namespace renshu::graph
