#include <renshu/graph/export.hpp>
#include <renshu/graph/session.hpp>

#include "binding/binder.hpp"
#include "binding/callbacks.hpp"
#include "binding/parts.hpp"

namespace renshu::python {
namespace {

using Path = std::filesystem::path;
using Names = std::vector<std::string>;
using Texts = decltype(ExportOnnxOptions::metadata);

template <class Kind>
void load_graph(Kind* self, const Path& file, const Names& outputs, const Names& starts, nb::handle constants,
                std::string_view device) {
  const Example fixed = constants.is_none() ? Example{} : to_example(constants);
  unlocked([&] { new (self) Kind{file, {outputs, starts, fixed, Device{device}}}; });
}

template <class Kind>
Example run_graph(Kind& self, nb::handle feeds, const Names& fetches) {
  const Example given_feeds = to_example(feeds);
  return unlocked([&] { return self.run(given_feeds, fetches); });
}

template <class Kind, class... Bases>
Class<Kind, Bases...> bind_runner(nb::module_& module, const char* name) {
  return Class<Kind, Bases...>{module, name, nb::is_final{}}
      .template def<KeepGil>("__init__", load_graph<Kind>, "file"_a, nb::kw_only{}, "outputs"_a = nb::tuple(),
                             "starts"_a = nb::tuple(), "constants"_a = nb::none(), "device"_a = "cpu")
      .template def<KeepGil>("run", run_graph<Kind>, "feeds"_a, "fetches"_a = nb::tuple())
      .property("info", &Kind::info);
}

ExportedGraph export_module(const std::shared_ptr<Module>& model, nb::handle example, const Path& file,
                            const Names& input_names, const Names& output_names,
                            const std::map<int, std::string>& dynamic_axes, const Texts& metadata, double tolerance) {
  ExportOnnxOptions options{input_names, output_names, {}, metadata, tolerance};
  for (const auto& [axis, name] : dynamic_axes) options.dynamic_axes.push_back({axis, name});
  const Example inputs = to_example(example);
  const auto forward = [&](const Example& fields) {
    return in_python([&] { return to_example(nb::cast(model)(*nb::tuple{to_python(fields)})); });
  };
  return unlocked([&] { return export_onnx(model, forward, inputs, file, options); });
}

}  // namespace

void bind_graphs(nb::module_& module) {
  using Size = std::optional<std::int64_t>;
  Class<ValueInfo>{module, "ValueInfo"}
      .field("name", &ValueInfo::name)
      .field("dtype", &ValueInfo::dtype)
      .property(
          "shape",
          [](const ValueInfo& value) -> std::optional<std::vector<Size>> {
            if (!value.shape) return {};
            std::vector<Size> sizes;
            for (const Dimension& dimension : *value.shape) sizes.push_back(dimension.size);
            return sizes;
          },
          "The size of each axis, or None for a free one. None if not even the rank is known.")
      .def("__repr__", [](const ValueInfo& value) { return to_string(value); });
  Class<NodeInfo>{module, "NodeInfo"}
      .field("name", &NodeInfo::name)
      .field("op", &NodeInfo::op)
      .field("outputs", &NodeInfo::outputs);
  Class<GraphInfo>{module, "GraphInfo"}
      .field("format", &GraphInfo::format)
      .field("inputs", &GraphInfo::inputs)
      .field("outputs", &GraphInfo::outputs)
      .field("nodes", &GraphInfo::nodes)
      .field("metadata", &GraphInfo::metadata);
  Class<ExportedGraph>{module, "ExportedGraph"}
      .field("info", &ExportedGraph::info)
      .field("difference", &ExportedGraph::difference);

  bind_runner<Graph, Layer>(module, "Graph").def("freeze_up_to", &Graph::freeze_up_to, "value"_a);
  bind_runner<Session>(module, "Session")
      .def(
          "__init__", [](Session* self, const Graph& graph) { new (self) Session{graph}; }, "graph"_a,
          "Takes a copy of a graph's weights as they are now.");
  def<KeepGil>(module, "export_onnx", export_module, "model"_a, "example"_a, "file"_a, nb::kw_only{},
               "input_names"_a = nb::tuple(), "output_names"_a = nb::tuple(),
               "dynamic_axes"_a = std::map<int, std::string>{{0, "batch"}}, "metadata"_a = nb::dict(),
               "tolerance"_a = 1e-3);
}

}  // namespace renshu::python
