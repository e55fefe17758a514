#include <algorithm>
#include <set>

#include <renshu/graph/export.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/tensor/precision.hpp>

#include "core/format.hpp"
#include "graph/export/checked_file.hpp"
#include "graph/export/translator.hpp"
#include "graph/ordering.hpp"
#include "graph/rewrite/passes.hpp"
#include "io/readable_text.hpp"

namespace renshu {
namespace graph::tracing {
namespace {

using detail::fail;

/// `kind` is "input" or "output". `taken` gathers the names.
std::vector<std::string> names_for(const Example& values, std::vector<std::string> given, const std::string& kind,
                                   std::set<std::string>& taken) {
  const std::vector<Field>& fields = values.fields();
  if (fields.empty()) fail<ArgumentError>("cannot export a graph without an {}", kind);
  if (!given.empty() && given.size() != fields.size()) {
    fail<ArgumentError>("{}_names has {} names, for {} tensors", kind, given.size(), fields.size());
  }
  given.resize(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (given[i].empty()) given[i] = fields[i].name;
    if (given[i].empty()) given[i] = fields.size() == 1 ? kind : detail::format("{}_{}", kind, i);
    if (!taken.insert(given[i]).second) {
      fail<ArgumentError>("two of the inputs and outputs are named '{}'", detail::readable(given[i]));
    }
  }
  return given;
}

/// Gives each name out once, and then with a number.
class NamePool {
 public:
  std::string take(const std::string& wanted) {
    std::string name = wanted;
    for (int& count = counts_[wanted]; !taken_.insert(name).second;) name = detail::format("{}_{}", wanted, ++count);
    return name;
  }

 private:
  std::set<std::string> taken_;
  std::map<std::string, int> counts_;
};

/// A computed value is named like its node, so that a graph can be cut at the end of a module.
void settle_names(Model& model) {
  NamePool nodes;
  for (Node& node : model.nodes) node.name = nodes.take(node.name.empty() ? '/' + node.op : node.name);
  NamePool values;
  std::vector<bool> is_named(model.values.size());
  const auto settle = [&](const std::vector<ValueId>& ids, const std::string& fallback) {
    for (const ValueId id : ids) {
      if (id == no_value || is_named[id]) continue;
      std::string& name = model.values[id].info.name;
      name = values.take(name.empty() ? fallback : name);
      is_named[id] = true;
    }
  };
  settle(model.inputs, {});
  settle(model.outputs, {});
  for_each_node(model.nodes, [&](const Node& node) { settle(node.outputs, node.name.empty() ? node.op : node.name); });
  for_each_node(model.nodes, [&](const Node& node) { settle(node.inputs, node.name + "/constant"); });
}

Model model_of(std::span<const Trace> traces, const std::vector<ValueInfo>& inputs,
               const std::vector<std::string>& output_names) {
  const DefaultDevice literals_on{Device::cpu()};
  Model model = Translator::translate(traces, inputs, output_names);
  prune(model);
  drop_checks(model);
  simplify(model);
  settle_names(model);
  return model;
}

/// A layer may draw its weights at its first call.
void prepare(const Module& module, const Forward& forward, const Example& example) {
  bool has_placeholder = false;
  for (const auto& [name, tensor] : module.named_tensors()) {
    if (tensor.device() == Device::meta()) {
      fail<ArgumentError>("cannot export '{}', which is on the meta device and has no values", detail::readable(name));
    }
    has_placeholder |= tensor.numel() == 0;
  }
  if (!has_placeholder) return;
  Example copies = example;
  for (int i = 0; i < std::ssize(example.fields()); ++i) copies[i] = example[i].clone();
  forward(copies);
}

}  // namespace
}  // namespace graph::tracing

ExportedGraph export_onnx(const std::shared_ptr<Module>& module, const std::function<Example(const Example&)>& forward,
                          const Example& example, const std::filesystem::path& file, const ExportOnnxOptions& options) {
  namespace tracing = graph::tracing;
  if (!module || !forward) detail::fail<ArgumentError>("cannot export a null module or an empty function");
  if (!(options.tolerance >= 0)) {
    detail::fail<ArgumentError>("an export's tolerance must not be negative, but is {}", options.tolerance);
  }
  std::set<std::string> names;
  const std::vector<ValueInfo> inputs = tracing::declare_inputs(
      example, tracing::names_for(example, options.input_names, "input", names), options.dynamic_axes);

  const NoGrad no_grad;
  const PrecisionScope as_the_file_will_run{Precision::f32};
  const EvalMode evaluating{*module};
  tracing::prepare(*module, forward, example);
  tracing::Probes probes = tracing::probe(*module, forward, example, inputs, tracing::Effort::usual);
  const std::vector<std::string> outputs =
      tracing::names_for(probes.traces[0].results, options.output_names, "output", names);
  graph::Model model;
  try {
    model = tracing::model_of(probes.traces, inputs, outputs);
  } catch (const tracing::UnexplainedChange&) {
    probes = tracing::probe(*module, forward, example, inputs, tracing::Effort::thorough);
    model = tracing::model_of(probes.traces, inputs, outputs);
  }

  const DefaultDevice literals_on{Device::cpu()};
  model.metadata = options.metadata;
  probes.traces.clear();
  return tracing::write_checked(std::move(model), file, probes.samples, options.tolerance);
}

ExportedGraph export_onnx(const std::shared_ptr<Layer>& layer, const Tensor& example, const std::filesystem::path& file,
                          const ExportOnnxOptions& options) {
  return export_onnx(layer, [&](const Example& inputs) { return (*layer)(inputs[0]); }, example, file, options);
}

}  // namespace renshu
