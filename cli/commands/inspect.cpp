#include <fstream>
#include <iomanip>
#include <memory>

#include <renshu/graph/graph_file.hpp>

#include "../command.hpp"
#include "../graph_inspection.hpp"
#include "../output.hpp"
#include "../tasks.hpp"
#include "graph/front/is_graph_file.hpp"

namespace renshu::cli {
namespace {

struct Arguments : InspectRequest {
  Tasks tasks;
  GraphInspection graph;
  bool dry_run = false;
};

/// One slip in the order of the arguments must not cost a model.
void check_trace(const std::filesystem::path& trace) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(trace, ignored)) return;
  std::string start;
  std::ifstream{trace} >> std::setw(32) >> start;
  if (!start.empty() && !start.starts_with(R"({"traceEvents")")) {
    throw ArgumentError{"--trace would overwrite " + trace.string() + ", which is not a trace; choose another name"};
  }
}

void inspect(const Arguments& arguments, CommonSettings common) {
  if (arguments.dry_run) common.device = Device::meta();
  const Device device = common.device;
  check_trace(arguments.options.trace);
  if (is_graph_file(arguments.model)) {
    arguments.tasks.refuse_flags("a graph");
    arguments.graph.run(arguments, device);
    return;
  }
  arguments.graph.refuse_flags(arguments.model);
  const Analysis analysis = arguments.tasks.of_model(arguments.model)
                                .analyze(arguments.model, common, arguments.batch_size, arguments.options);
  if (arguments.json) {
    const ModuleAnalysis& model = analysis.modules.front();
    Json object{{"parameters", model.parameters},
                {"multiply_adds", model.forward.multiply_adds},
                {"batch_size", arguments.batch_size},
                {"device", to_string(device)}};
    object.update(Json::parse(to_json(analysis)));
    print(json_line(object));
  } else {
    print(to_string(analysis) + "A step is a batch of " + std::to_string(arguments.batch_size) + " on " +
          to_string(device) + ".\n");
  }
}

}  // namespace

Command inspect_command() {
  const auto arguments = std::make_shared<Arguments>();
  AnalysisOptions& options = arguments->options;
  std::vector<Flag> all = arguments->tasks.with_own_flags(
      {model_argument(arguments->model),
       {"--depth", number<int>(options.depth), "Count deeper modules with their parents (default: show all)"},
       {"--batch-size", number<std::int64_t>(arguments->batch_size), "Inputs per step (default: 1)"},
       {"--backward", toggle(options.backward), "Measure the backward pass too"},
       {"--dry-run", toggle(arguments->dry_run), "Count without computing or timing, for a batch too large to run"},
       {"--trace", text(options.trace, "FILE"), "Write a trace that Perfetto opens"},
       {"--json", toggle(arguments->json), "Print one JSON object"}},
      Use::inspect);
  std::ranges::copy(arguments->graph.flags(), std::back_inserter(all));
  return {.name = "inspect",
          .summary = "Count and measure a model",
          .footer =
              "Shows parameters, multiply-adds, time and memory per module. MODEL may also be the name of\n"
              "a built-in model, such as resnet18 or deeplab-mobilenetv2, or an ONNX or frozen TensorFlow graph.",
          .flags = std::move(all),
          .run = [arguments](const CommonSettings& common) { inspect(*arguments, common); }};
}

}  // namespace renshu::cli
