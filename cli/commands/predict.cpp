#include <memory>

#include "../command.hpp"
#include "../tasks.hpp"

namespace renshu::cli {
namespace {

struct Arguments {
  Tasks tasks;
  PredictRequest request;
};

}  // namespace

Command predict_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {.name = "predict",
          .summary = "Label new inputs",
          .footer =
              "Prints a tab-separated line per input, in order: its file, an image's index or a text's line,\n"
              "the label and its probability or else the score, and the text. A segmentation writes a palette\n"
              "mask and an overlay of each image, and prints the names of all three.",
          .flags = arguments->tasks.with_own_flags(
              {model_argument(arguments->request.model),
               {"INPUT", list(arguments->request.inputs),
                "Image files, folders of them, IDX or .npy arrays; or tables or lines of text, with - for stdin", true},
               {"--out", path(arguments->request.out),
                "Write to this file instead of stdout; for masks, a folder (default: predictions)"},
               {"--json", toggle(arguments->request.json), "Print a JSON object per input, with all probabilities"}},
              Use::predict),
          .run = [arguments](const CommonSettings& common) {
            arguments->tasks.of_model(arguments->request.model).predict(arguments->request, common);
          }};
}

}  // namespace renshu::cli
