#include "graph_inspection.hpp"

#include <algorithm>
#include <sstream>

#include <renshu/core/log.hpp>
#include <renshu/graph/graph_file.hpp>
#include <renshu/graph/session.hpp>

#include "output.hpp"
#include "trial_inputs.hpp"

namespace renshu::cli {
namespace {

constexpr std::size_t longest_metadata = 80;
constexpr std::size_t widest_line = 100;

Value input_shapes(std::map<std::string, Shape>& target) {
  const auto read = [&target](const std::string& typed) {
    const std::size_t equals = typed.rfind('=');
    if (equals == std::string::npos) throw ArgumentError{"needs NAME=1,3,224,224 or the like, but got '" + typed + "'"};
    Shape shape;
    std::istringstream sizes{typed.substr(equals + 1)};
    for (std::string part; std::getline(sizes, part, ',');) {
      std::uint32_t size = 0;
      number<std::uint32_t>(size).read(part);
      shape.push_back(size);
    }
    if (!target.emplace(typed.substr(0, equals), shape).second) {
      throw ArgumentError{"names '" + typed.substr(0, equals) + "' twice"};
    }
  };
  return {"NAME=N,N,...", read, Value::Count::repeated};
}

/// The commonest first.
std::vector<std::pair<std::string, int>> operator_counts(const GraphInfo& info) {
  std::map<std::string, int> counts;
  for (const NodeInfo& node : info.nodes) ++counts[node.op];
  std::vector<std::pair<std::string, int>> sorted{counts.begin(), counts.end()};
  std::ranges::stable_sort(sorted, std::greater{}, &std::pair<std::string, int>::second);
  return sorted;
}

std::string values_text(const std::string& heading, const std::vector<ValueInfo>& values) {
  std::string text = heading + (values.empty() ? " none\n" : "\n");
  for (const ValueInfo& value : values) text += "  " + for_terminal(to_string(value), "\\") + '\n';
  return text;
}

std::string summary_text(const GraphInfo& info) {
  std::string text = for_terminal(info.format) + '\n' + values_text("inputs:", info.inputs) +
                     values_text("outputs:", info.outputs) + (info.metadata.empty() ? "" : "metadata:\n");
  for (const auto& [key, value] : info.metadata) {
    text += "  " + for_terminal(key) + ": " + for_terminal(start_of(value, longest_metadata), "\\") +
            (value.size() > longest_metadata ? "...\n" : "\n");
  }
  text += std::to_string(info.nodes.size()) + (info.nodes.size() == 1 ? " node:" : " nodes:");
  std::size_t width = widest_line;
  for (const auto& [op, count] : operator_counts(info)) {
    const std::string entry = ' ' + for_terminal(op) + ' ' + std::to_string(count) + ',';
    if (width + entry.size() > widest_line) {
      text += "\n ";
      width = 1;
    }
    text += entry;
    width += entry.size();
  }
  text.back() = '\n';
  return text;
}

std::string nodes_text(const GraphInfo& info) {
  std::string text;
  for (const NodeInfo& node : info.nodes) {
    for (const std::string& value : node.outputs) text += for_terminal(value) + '\t' + for_terminal(node.op) + '\n';
  }
  return text;
}

Json values_json(const std::vector<ValueInfo>& values) {
  Json all = Json::array();
  for (const ValueInfo& value : values) {
    Json shape = value.shape ? Json::array() : Json();
    for (const Dimension& axis : value.shape.value_or(std::vector<Dimension>{})) {
      const Json name = axis.name.empty() ? Json() : Json(axis.name);
      shape.push_back(axis.size ? Json(*axis.size) : name);
    }
    all.push_back(
        {{"name", value.name}, {"dtype", value.dtype ? Json(to_string(*value.dtype)) : Json()}, {"shape", shape}});
  }
  return all;
}

Json summary_json(const GraphInfo& info, bool with_nodes) {
  Json object{{"format", info.format},
              {"inputs", values_json(info.inputs)},
              {"outputs", values_json(info.outputs)},
              {"metadata", info.metadata},
              {"operators", Json::object()}};
  for (const auto& [op, count] : operator_counts(info)) object["operators"][op] = count;
  if (!with_nodes) return object;
  Json& nodes = object["nodes"] = Json::array();
  for (const NodeInfo& node : info.nodes)
    nodes.push_back({{"name", node.name}, {"op", node.op}, {"outputs", node.outputs}});
  return object;
}

/// A graph's parameters, and the quickest way to run it that the analysis allows.
class MeasuredGraph final : public Module {
 public:
  MeasuredGraph(const std::string& file, GraphOptions options, Device device, bool needs_gradients) {
    options.device = needs_gradients ? device : Device::meta();
    graph_ = &add<Graph>("graph", file, options);
    options.device = device;
    if (!needs_gradients) session_.emplace(file, options);
  }

  /// The first output that has a gradient, if any does.
  Tensor run(const Example& feeds) {
    const CallScope scope{*this};
    const Example results = session_ ? session_->run(feeds) : graph_->run(feeds);
    const auto found =
        std::ranges::find_if(results.fields(), [](const Field& field) { return field.value.requires_grad(); });
    if (found == results.fields().end() && !session_) throw GradientError{"--backward: no output has a gradient"};
    return session_ ? results[0] : found->value;
  }

 private:
  Graph* graph_;
  std::optional<Session> session_;
};

/// What has been found so far, in both forms.
struct Findings {
  std::string text;
  Json object;
};

void add_parameters(Findings& findings, const Module& graph) {
  std::int64_t count = 0;
  for (const Tensor& parameter : graph.parameters()) count += parameter.numel();
  findings.text += std::to_string(count) + " parameters\n";
  findings.object.update({{"parameters", count}, {"multiply_adds", Json()}});
}

void add_costs(Findings& findings, const Analysis& analysis, const Example& feeds, Device device) {
  findings.text += '\n' + to_string(analysis) + "A step runs on " + to_string(device) + ", with:\n";
  Json shapes = Json::object();
  for (const auto& [name, feed] : feeds.fields()) {
    findings.text += "  " + for_terminal(name) + ": " + to_string(feed.shape()) + '\n';
    shapes[name] = std::vector<std::int64_t>{feed.shape().begin(), feed.shape().end()};
  }
  const ModuleAnalysis& whole = analysis.modules.front();
  findings.object.update({{"parameters", whole.parameters},
                          {"multiply_adds", whole.forward.multiply_adds},
                          {"shapes", shapes},
                          {"device", to_string(device)}});
  findings.object.update(Json::parse(to_json(analysis)));
}

}  // namespace

std::vector<Flag> GraphInspection::flags() {
  std::vector<Flag> all = flags::of(options_);
  all.insert(all.begin(),
             {{"--shape", input_shapes(shapes_), "An input's (default for free axes: 224 in an image, else 128)"},
              {"--nodes", toggle(lists_nodes_), "List each value and its operator, and measure nothing"}});
  for (Flag& flag : all) flag.group = "For ONNX and TensorFlow graphs";
  return all;
}

void GraphInspection::refuse_flags(const std::string& model) const {
  if (lists_nodes_ || !shapes_.empty() || !options_.outputs.empty() || !options_.starts.empty() ||
      !options_.constants.fields().empty()) {
    throw ArgumentError{"--shape, --nodes, --output, --start and --constant are for graphs, and " + model + " is none"};
  }
}

void GraphInspection::run(const InspectRequest& request, Device device) const {
  AnalysisOptions analysis = request.options;
  if (analysis.depth.value_or(0) != 0) throw ArgumentError{"--depth does not apply to a graph, which has no modules"};
  if (request.batch_size < 1) throw ArgumentError{"--batch-size must be positive"};
  if (lists_nodes_ && (!shapes_.empty() || request.batch_size != 1 || analysis.backward || !analysis.trace.empty())) {
    throw ArgumentError{"--nodes measures nothing, so --shape, --batch-size, --backward and --trace do not apply"};
  }
  analysis.depth = 0;

  const GraphInfo info = read_graph_info(request.model, options_);
  Findings findings{lists_nodes_ ? nodes_text(info) : summary_text(info), summary_json(info, lists_nodes_)};
  const auto show = [&] { print(request.json ? json_line(findings.object) : findings.text); };
  std::shared_ptr<MeasuredGraph> graph;
  Example feeds;
  try {
    if (!lists_nodes_) {
      graph = std::make_shared<MeasuredGraph>(request.model, options_, device, analysis.backward);
      feeds = trial_inputs(info.inputs, shapes_, request.batch_size, device);
      add_costs(findings, analyze(graph, [&] { return graph->run(feeds); }, analysis), feeds, device);
    }
  } catch (const InputError&) {
    show();  // what it is made of helps most when some of that is unsupported
    throw;
  } catch (const ArgumentError& error) {
    const bool is_our_guess = graph && shapes_.empty() && (request.batch_size == 1 || !feeds.fields().empty());
    if (!is_our_guess) throw;
    add_parameters(findings, *graph);
    log_message(LogLevel::warn, "cli",
                std::string{"not measured: "} + error.what() + "; --shape and --constant can say what to feed it");
  }
  show();
}

}  // namespace renshu::cli
