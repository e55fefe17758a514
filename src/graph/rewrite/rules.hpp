#pragma once

#include "graph/rewrite/rewriter.hpp"

namespace renshu::graph {

// constants.cpp

/// Passes over identities, and takes the branch that a constant chooses.
bool skip_idle_node(Rewriter& graph, const Node& node);
/// Runs a node whose inputs are all constant.
bool fold_constants(Rewriter& graph, const Node& node);
/// Reuses an earlier node that does the same.
bool skip_repeat(Rewriter& graph, const Node& node);

// layouts.cpp

/// Joins two transpositions, and drops one that changes nothing.
bool join_transposes(Rewriter& graph, const Node& node);
/// Moves a transposition to channels-last past an operator that does not care, towards the one that undoes it.
bool sink_transposes(Rewriter& graph, const Node& node);

// convolutions.cpp

/// Gives a convolution the zeros that a Pad before it adds.
bool fold_padding(Rewriter& graph, const Node& node);
/// Works a constant batch norm, scale or shift into the weights of the convolution before it.
bool fold_channel_map(Rewriter& graph, const Node& node);
/// Gives a convolution the sum and the ReLU after it.
bool fuse_convolution(Rewriter& graph, const Node& node);

// dense.cpp

/// Makes a linear layer of a product with a stored matrix, and of the bias after it.
bool fuse_linear(Rewriter& graph, const Node& node);
/// Recognises softmax(query key^T * scale + mask) value.
bool fuse_attention(Rewriter& graph, const Node& node);

// formulas.cpp

/// Recognises GELU, in both its forms, and SiLU.
bool fuse_activation(Rewriter& graph, const Node& node);
/// Recognises layer norm as PyTorch and TensorFlow spell it out.
bool fuse_layer_norm(Rewriter& graph, const Node& node);
/// Gives a layer norm the sum before it.
bool fuse_residual_norm(Rewriter& graph, const Node& node);

/// Values that are multiplied, with all the numbers among them gathered.
struct Product {
  std::vector<ValueId> factors{};
  double coefficient = 1;
};

/// `id` as a product, looking through the multiplications that nothing else reads.
Product product_of(const Rewriter& graph, ValueId id);

}  // namespace renshu::graph
