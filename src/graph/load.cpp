#include "graph/load.hpp"

#include <algorithm>

#include <renshu/core/error.hpp>
#include <renshu/graph/graph_file.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "graph/operator.hpp"
#include "graph/ordering.hpp"
#include "graph/readers.hpp"
#include "graph/runner.hpp"
#include "io/readable_text.hpp"

namespace renshu::graph {
namespace {

ValueId chosen_value(const ValueNames& names, std::string_view name) {
  const ValueId id = names.find(name);
  if (id != no_value) return id;
  detail::fail<ArgumentError>("the graph has no value '{}'; `renshu inspect --nodes` lists them",
                              detail::readable(name));
}

void cut_as_asked(Model& model, const GraphOptions& options) {
  const ValueNames names{model};
  const std::vector<ValueId> own_inputs = model.inputs;
  if (!options.outputs.empty()) model.outputs.clear();
  for (const std::string& name : options.outputs) model.outputs.push_back(chosen_value(names, name));
  if (model.outputs.empty()) detail::fail<InputError>("the graph has no output");

  model.inputs.clear();
  const auto feed = [&](std::string_view name) {
    const ValueId id = chosen_value(names, name);
    if (std::ranges::count(model.inputs, id) > 0) {
      detail::fail<ArgumentError>("'{}' is named twice as an input or a constant", detail::readable(name));
    }
    model.inputs.push_back(id);
  };
  std::ranges::for_each(options.starts, feed);
  for (const Field& constant : options.constants.fields()) feed(constant.name);
  const std::vector<ValueId> chosen = model.inputs;
  prune(model);

  model.inputs.resize(options.starts.size());
  ValueId place = options.starts.size();
  for (const Field& constant : options.constants.fields()) {
    Value& value = model.values[chosen[place++]];
    // A number in braces cannot say its dtype.
    const bool is_number = constant.value.rank() == 0 && value.info.dtype &&
                           (!is_floating(constant.value.dtype()) || is_floating(*value.info.dtype));
    value.stored = constant.value.detach().to(Device::cpu()).clone();
    if (is_number) value.stored = value.stored.to(*value.info.dtype);
    check_feed(value.info, value.stored);
    value.role = Role::literal;
    value.is_default = false;
  }
  // A whole graph keeps the inputs that it declares, even idle ones, since its users feed them.
  const bool is_whole = options.outputs.empty() && options.starts.empty();
  for (const ValueId input : is_whole ? own_inputs : inputs_in_use(model, own_inputs)) {
    if (std::ranges::count(chosen, input) == 0) model.inputs.push_back(input);
  }
}

/// Reads a file, and names it in the errors of `prepare`.
Model read_prepared(const std::filesystem::path& file, const GraphOptions& options,
                    void (*prepare)(Model&, const GraphOptions&)) {
  const DefaultDevice literals_on{Device::cpu()};
  Model model = read_model(file, options.constants);
  try {
    prepare(model, options);
  } catch (const InputError& error) {
    detail::fail<InputError>("{}: {}", file, error.what());
  }
  return model;
}

void sort_and_cut(Model& model, const GraphOptions& options) {
  sort_nodes(model);
  cut_as_asked(model, options);
}

}  // namespace

void prepare_model(Model& model, const GraphOptions& options) {
  sort_and_cut(model, options);
  check_supported(model);
}

Model load_model(const std::filesystem::path& file, const GraphOptions& options) {
  return read_prepared(file, options, prepare_model);
}

}  // namespace renshu::graph

renshu::GraphInfo renshu::read_graph_info(const std::filesystem::path& file, const GraphOptions& options) {
  return graph::info_of(graph::read_prepared(file, options, graph::sort_and_cut));
}
