#pragma once

#include "graph/model.hpp"

namespace renshu::graph {

// Each takes a sorted, supported model and leaves it so. Its inputs and outputs keep their ids and meanings.

/// Stays within ONNX's operators. It drops identities, repeats and dead nodes, computes constants, cancels
/// transpositions, and folds paddings, batch norms, scales and shifts into convolutions.
void simplify(Model& model);

/// Drops the graph's assertions, which ONNX cannot express, and what only they need.
void drop_checks(Model& model);

/// Replaces patterns by fused operators of our own, which have gradients too.
void fuse(Model& model);

}  // namespace renshu::graph
