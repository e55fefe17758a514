#include "graph/runner.hpp"

#include <algorithm>
#include <set>

#include <renshu/core/error.hpp>

#include "core/call_context.hpp"
#include "core/format.hpp"
#include "graph/ordering.hpp"
#include "io/readable_text.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu::graph {
namespace {

using detail::fail;

/// Each may hold folded weights of its own.
constexpr std::size_t most_programs = 16;

bool has_shape(const Tensor& tensor, const std::vector<Dimension>& axes) {
  return std::ranges::equal(tensor.shape(), axes,
                            [](std::int64_t size, const Dimension& axis) { return axis.size.value_or(size) == size; });
}

std::string listed_values(const std::vector<ValueInfo>& values) {
  return values.empty() ? " none" : "\n  " + detail::join(values, "\n  ");
}

}  // namespace

GraphInfo info_of(const Model& model) {
  GraphInfo info{.format = model.format, .metadata = model.metadata};
  for (const ValueId input : model.inputs) info.inputs.push_back(model.values[input].info);
  for (const ValueId output : model.outputs) info.outputs.push_back(model.values[output].info);
  for (const Node& node : model.nodes) {
    NodeInfo listed{.name = node.name, .op = std::string{node.shown_op()}};
    for (const ValueId output : node.outputs) {
      if (output == no_value || model.values[output].info.name.empty()) continue;
      listed.outputs.push_back(model.values[output].info.name);
    }
    if (!listed.outputs.empty()) info.nodes.push_back(std::move(listed));
  }
  return info;
}

ValueNames::ValueNames(const Model& model) {
  const auto add = [&](ValueId id) {
    if (id != no_value && !model.values[id].info.name.empty()) ids_.emplace(model.values[id].info.name, id);
  };
  std::ranges::for_each(model.inputs, add);
  std::ranges::for_each(model.outputs, add);
  for (const Node& node : model.nodes) {
    std::ranges::for_each(node.outputs, add);
    std::ranges::for_each(node.inputs, add);
  }
}

ValueId ValueNames::find(std::string_view name) const {
  auto found = ids_.find(std::string{name});
  if (found == ids_.end()) {
    found = ids_.find(name.ends_with(":0") ? std::string{name.substr(0, name.size() - 2)} : std::string{name} + ":0");
  }
  return found == ids_.end() ? no_value : found->second;
}

std::vector<ValueId> inputs_in_use(const Model& model, const std::vector<ValueId>& candidates) {
  std::set<ValueId> read{model.outputs.begin(), model.outputs.end()};
  for (const Node& node : model.nodes) read.insert(node.inputs.begin(), node.inputs.end());
  std::vector<ValueId> used = candidates;
  std::erase_if(used, [&](ValueId id) { return !read.contains(id); });
  return used;
}

void check_feed(const ValueInfo& expected, const Tensor& tensor) {
  if (!tensor.defined()) fail<ArgumentError>("the graph expects {}, but got an undefined tensor", expected);
  if (expected.dtype.value_or(tensor.dtype()) != tensor.dtype()) {
    fail<DTypeError>("the graph expects {}, but got {}", expected, detail::describe(tensor));
  }
  if (expected.shape && !has_shape(tensor, *expected.shape)) {
    fail<ShapeError>("the graph expects {}, but got {}", expected, detail::describe(tensor));
  }
}

Example Runner::Request::named(std::vector<Tensor> results) const {
  std::vector<Field> fields;
  for (std::size_t i = 0; i < results.size(); ++i) {
    // A value that is listed twice keeps its name the first time.
    const bool is_repeat = std::ranges::count(fields, output_names[i], &Field::name) > 0;
    fields.emplace_back(is_repeat ? "" : output_names[i], std::move(results[i]));
  }
  return Example{std::move(fields)};
}

Runner::Runner(Model model, Optimizer optimize)
    : model_(std::move(model)), names_(model_), info_(info_of(model_)), optimize_(std::move(optimize)) {
  Request usual{.inputs = model_.inputs, .feeds = {}, .outputs = model_.outputs, .output_names = {}};
  std::ranges::sort(usual.inputs);
  program(usual);
}

std::string Runner::expected_inputs() const { return "its inputs are:" + listed_values(info_.inputs); }

ValueId Runner::value_named(std::string_view name) const {
  const ValueId id = names_.find(name);
  if (id != no_value) return id;
  fail<ArgumentError>("the graph has no value '{}'; its outputs are:{}", detail::readable(name),
                      listed_values(info_.outputs));
}

ValueId Runner::named_input(const std::string& name) const {
  const ValueId id = names_.find(name);
  if (id == no_value || (model_.values[id].stored.defined() && !model_.values[id].is_default)) {
    fail<ArgumentError>("the graph has no input '{}'; {}", detail::readable(name), expected_inputs());
  }
  return id;
}

Runner::Request Runner::request(const Example& feeds, const std::vector<std::string>& fetches) const {
  std::vector<ValueId> unnamed = model_.inputs;
  for (const Field& feed : feeds.fields()) {
    if (!feed.name.empty()) std::erase(unnamed, named_input(feed.name));
  }
  std::map<ValueId, Tensor> fed;
  for (auto next = unnamed.begin(); const Field& feed : feeds.fields()) {
    if (feed.name.empty() && next == unnamed.end()) {
      fail<ArgumentError>("the graph is fed too many tensors; {}", expected_inputs());
    }
    const ValueId id = feed.name.empty() ? *next++ : named_input(feed.name);
    const ValueInfo& expected = model_.values[id].info;
    check_feed(expected, feed.value);
    if (!fed.emplace(id, feed.value).second) fail<ArgumentError>("'{}' is fed twice", detail::readable(expected.name));
  }
  Request made{.inputs = {}, .feeds = {}, .outputs = {}, .output_names = fetches};
  for (const auto& [id, tensor] : fed) {
    made.inputs.push_back(id);
    made.feeds.push_back(tensor);
  }
  for (const std::string& name : fetches) made.outputs.push_back(value_named(name));
  if (fetches.empty()) {
    made.outputs = model_.outputs;
    for (const ValueInfo& output : info_.outputs) made.output_names.push_back(output.name);
  }
  return made;
}

/// Files name axes loosely, so this is no error in itself.
std::string Runner::unequal_axes(const Request& request) const {
  std::map<std::string, std::pair<std::int64_t, std::string>> first;  // size and input
  for (std::size_t i = 0; i < request.inputs.size(); ++i) {
    const ValueInfo& input = model_.values[request.inputs[i]].info;
    for (int axis = 0; const Dimension& declared : input.shape.value_or(std::vector<Dimension>{})) {
      const std::int64_t size = request.feeds[i].size(axis++);
      const auto& [known, owner] = first.try_emplace(declared.name, size, input.name).first->second;
      if (declared.name.empty() || known == size) continue;
      return detail::format("the axis '{}' is {} in '{}', but {} in '{}'", detail::readable(declared.name), known,
                            detail::readable(owner), size, detail::readable(input.name));
    }
  }
  return {};
}

std::vector<Tensor> Runner::run(const Program& prepared, const Request& request) const {
  try {
    return prepared.run(request.feeds);
  } catch (const ShapeError& error) {
    const std::string cause = unequal_axes(request);
    if (cause.empty()) throw;
    const detail::CallContextScope scope;  // the message has the module's path already
    detail::call_context() = {};
    fail<ShapeError>("{}; {}", error.what(), cause);
  }
}

Model Runner::part(const std::vector<ValueId>& inputs, const std::vector<ValueId>& outputs) const {
  Model cut = model_;
  cut.inputs = inputs;
  cut.outputs = outputs;
  prune(cut);
  return cut;
}

std::shared_ptr<const Program> Runner::program(const Request& request) const {
  const std::scoped_lock lock{mutex_};
  auto key = std::pair{request.inputs, request.outputs};
  if (const auto known = programs_.find(key); known != programs_.end()) return known->second;
  Model cut = part(request.inputs, request.outputs);
  for (const ValueId needed : inputs_in_use(cut, model_.inputs)) {
    if (std::ranges::binary_search(request.inputs, needed)) continue;
    fail<ArgumentError>("the graph needs '{}' to be fed; {}", detail::readable(model_.values[needed].info.name),
                        expected_inputs());
  }
  check_supported(cut);
  optimize_(cut);
  if (programs_.size() == most_programs) programs_.clear();
  return programs_.emplace(std::move(key), std::make_shared<const Program>(std::move(cut))).first->second;
}

}  // namespace renshu::graph
