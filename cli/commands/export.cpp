#include <iomanip>
#include <memory>
#include <sstream>

#include <renshu/tasks/export_model.hpp>

#include "../command.hpp"
#include "../output.hpp"

namespace renshu::cli {
namespace {

struct ExportArguments {
  std::string model;
  std::filesystem::path file;
  ExportModelOptions options;
};

void write_export(ExportArguments arguments, const CommonSettings& common) {
  arguments.options.hub.show_progress = !common.quiet;
  const ExportedGraph exported = export_model(arguments.model, arguments.file, arguments.options);
  std::ostringstream text;
  text << "wrote " << for_terminal(arguments.file.string()) << ": " << exported.info.format << ", "
       << exported.info.nodes.size() << " nodes\n";
  for (const ValueInfo& input : exported.info.inputs) text << "  input   " << to_string(input) << '\n';
  for (const ValueInfo& output : exported.info.outputs) text << "  output  " << to_string(output) << '\n';
  text << "Loaded again, it differs from the model by at most " << std::setprecision(2) << exported.difference
       << " of the largest logit.\n";
  print(text.str());
}

}  // namespace

Command export_command() {
  const auto arguments = std::make_shared<ExportArguments>();
  std::vector<Flag> all{model_argument(arguments->model),
                        {"--onnx", path(arguments->file), "The file to write", true},
                        {"--output-stride", number<std::int64_t>(arguments->options.output_stride),
                         "Of a DeepLab: 8, 16 or 32 (default: as in training)"}};
  for (const Flag& flag : flags::of(arguments->options.hub)) all.push_back(flag);
  return {.name = "export",
          .summary = "Write a model as an ONNX file",
          .footer =
              "The batch, the image size and the length of texts stay free. The labels and the preprocessing\n"
              "are in the file's metadata. It is traced and checked on the CPU, whatever --device says.",
          .flags = all,
          .run = [arguments](const CommonSettings& common) { write_export(*arguments, common); },
          .uses_device = false};
}

}  // namespace renshu::cli
