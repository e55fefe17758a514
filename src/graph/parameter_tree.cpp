#include "graph/parameter_tree.hpp"

#include <map>
#include <set>

#include <renshu/core/error.hpp>

#include "core/format.hpp"
#include "graph/untying.hpp"
#include "graph/weight_paths.hpp"
#include "io/readable_text.hpp"

namespace renshu::graph {
namespace {

/// Further separators in a name become underscores.
constexpr std::size_t deepest_path = 16;
/// Adding to a module takes time in proportion to what it has.
constexpr std::size_t most_weights = 20'000;

class WeightGroup : public Module {
 public:
  ModuleParts parts() {
    return {[this](const std::string& name, const Tensor& tensor, bool is_parameter) {
              return is_parameter ? add_parameter(name, tensor) : add_buffer(name, tensor);
            },
            [this](const std::string& name, const std::shared_ptr<Module>& child) { add_child(name, child); }};
  }
};

std::vector<std::string> path_of(std::string_view name) {
  if (name.ends_with(":0")) name.remove_suffix(2);
  std::vector<std::string> path(1);
  for (const char letter : detail::readable(name)) {
    if (letter != '.' && letter != '/') {
      path.back() += letter;
    } else if (path.size() == deepest_path) {
      path.back() += '_';
    } else if (!path.back().empty()) {
      path.emplace_back();
    }
  }
  if (path.back().empty()) path.back() = "weight";
  return path;
}

class Folder {
 public:
  explicit Folder(ModuleParts parts) : parts_(std::move(parts)) {}

  Tensor add(std::span<const std::string> path, const Tensor& tensor, bool is_parameter) {
    if (path.size() == 1) return parts_.add_tensor(unused(path[0]), tensor, is_parameter);
    std::unique_ptr<Folder>& below = folders_[path[0]];
    if (!below) {
      const auto group = make<WeightGroup>();
      parts_.add_module(unused(path[0]), group);
      below = std::make_unique<Folder>(group->parts());
    }
    return below->add(path.subspan(1), tensor, is_parameter);
  }

 private:
  std::string unused(const std::string& wanted) {
    std::string name = wanted;
    while (!names_.insert(name).second) name = detail::format("{}_{}", wanted, ++renamed_);
    return name;
  }

  ModuleParts parts_;
  std::set<std::string> names_;
  std::size_t renamed_ = 0;
  std::map<std::string, std::unique_ptr<Folder>> folders_;
};

}  // namespace

void own_weights(Model& model, const NodeModules& modules, const ModuleParts& root) {
  const ValueId first_copy = model.values.size();
  untie_copies(model);
  const Weights weights = find_weights(model);
  if (const std::size_t count = weights.parameters.size() + weights.buffers.size(); count > most_weights) {
    detail::fail<InputError>("the graph has {} tensors of weights, and a module takes {}", count, most_weights);
  }
  const std::map<ValueId, std::string> paths = weight_paths(model, weights, first_copy, modules);
  Folder top{root};
  for (const bool is_parameter : {true, false}) {
    for (const ValueId id : is_parameter ? weights.parameters : weights.buffers) {
      Value& value = model.values[id];
      value.stored = top.add(path_of(paths.at(id)), value.stored, is_parameter);
      value.role = Role::state;
    }
  }
}

}  // namespace renshu::graph
