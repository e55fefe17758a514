#pragma once

#include "graph/model.hpp"

namespace renshu::graph {

/// Exporters store equal tensors once, such as the biases of an untrained network. This gives each use its own again.
/// Copies for which the file has no name are appended to the values, under that of their original.
void untie_copies(Model& model);

}  // namespace renshu::graph
