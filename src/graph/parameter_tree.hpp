#pragma once

#include <functional>
#include <memory>
#include <string>

#include "graph/readers.hpp"

namespace renshu::graph {

/// The means to add to a module, which only the module itself has.
struct ModuleParts {
  std::function<Tensor(const std::string& name, const Tensor& tensor, bool is_parameter)> add_tensor;
  std::function<void(const std::string& name, const std::shared_ptr<Module>& child)> add_module;
};

/// Makes a model's weights the state of a module. Dots and slashes in their names become child modules, so that an
/// export of PyTorch's has PyTorch's paths.
void own_weights(Model& model, const NodeModules& modules, const ModuleParts& root);

}  // namespace renshu::graph
