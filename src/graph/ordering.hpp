#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/function_ref.hpp"
#include "graph/model.hpp"

namespace renshu::graph {

/// The items in an order in which each follows all that it `needs`, and otherwise as they are. Throws InputError for a
/// cycle, with `name_of` one of its items.
std::vector<std::size_t> dependency_order(const std::vector<std::vector<std::size_t>>& needs,
                                          detail::FunctionRef<std::string(std::size_t)> name_of);

/// Puts the nodes in an order in which they can run. Throws InputError for a cycle, and unless each value that is read
/// has exactly one source.
void sort_nodes(Model& model);

/// Drops the nodes and stored tensors that the outputs do not need. What is an input is not computed.
void prune(Model& model);

}  // namespace renshu::graph
