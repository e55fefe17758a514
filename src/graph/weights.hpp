#pragma once

#include <vector>

#include "graph/model.hpp"

namespace renshu::graph {

/// The stored values of a model that a module should own.
struct Weights {
  std::vector<ValueId> parameters;
  std::vector<ValueId> buffers;
};

/// Files do not say what was trained, so the operators that read a variable decide. Scales and shifts before the first
/// layer are preprocessing, and stay as they are.
Weights find_weights(const Model& model);

/// Exporters store equal vectors once, such as the biases of an untrained network. This gives each its own again.
void untie_copies(Model& model);

}  // namespace renshu::graph
