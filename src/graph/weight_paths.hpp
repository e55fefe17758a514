#pragma once

#include <map>
#include <string>

#include "graph/readers.hpp"
#include "graph/weights.hpp"

namespace renshu::graph {

/// A path for each weight, with dots or slashes. It is the weight's name unless that is made up or, from `first_copy`
/// on, another's. Then it tells the layer that the weight belongs to, so that the layer can be frozen whole.
std::map<ValueId, std::string> weight_paths(const Model& model, const Weights& weights, ValueId first_copy,
                                            const NodeModules& modules);

}  // namespace renshu::graph
