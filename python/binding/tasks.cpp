#include <algorithm>

#include <renshu/core/log.hpp>
#include <renshu/tasks/export_model.hpp>

#include "binding/binder.hpp"
#include "binding/callbacks.hpp"
#include "binding/interruptible.hpp"
#include "binding/parts.hpp"
#include "tasks/front/any_task.hpp"

// The results of the ready jobs, and what renshu/_tasks.py and renshu/_trained.py build on.

namespace renshu::python {
namespace {

using Path = std::filesystem::path;
using Texts = std::vector<std::string>;
/// Values are paths so that a file's name need not be UTF-8.
using Options = std::vector<std::pair<std::string, Path>>;

flags::Values values_of(const Options& options) {
  flags::Values values;
  for (const auto& [name, value] : options) values.emplace_back(name, value.string());
  return values;
}

Evaluation train(std::string_view task, const Options& options, bool print,
                 const std::optional<std::function<bool(const Metrics&)>>& on_step) {
  Evaluation evaluation = train_task(parse_task(task), values_of(options),
                                     {.device = Device::cpu(), .print = print, .on_step = on_step.value_or(nullptr)});
  flush_log();
  return evaluation;
}

nb::str evaluation_as_html(const Evaluation& self) {
  const std::string page = unlocked([&] {
    return to_html({.title = "Evaluation",
                    .metrics = self.metrics,
                    .labels = self.labels,
                    .confusion = self.confusion,
                    .mistakes = self.mistakes,
                    .images = self.images,
                    .colors = self.colors});
  });
  return nb::str{helper("renshu._display", "framed")(lenient_text(page))};
}

void bind_results(nb::module_& module) {
  Class<ClassScores>{module, "ClassScores"}
      .field("precision", &ClassScores::precision)
      .field("recall", &ClassScores::recall)
      .field("f1", &ClassScores::f1)
      .field("iou", &ClassScores::iou)
      .field("support", &ClassScores::support)
      .field("predicted", &ClassScores::predicted);
  Class<ConfusionMatrix>{module, "ConfusionMatrix", nb::is_final{}}
      .def(
          "__init__",
          [](ConfusionMatrix* self, std::int64_t classes, std::optional<std::int64_t> ignore_label) {
            new (self) ConfusionMatrix{classes, ignore_label};
          },
          "classes"_a, "ignore_label"_a = nb::none(), "An empty one. A label of `ignore_label` is not counted.")
      .def("add", &ConfusionMatrix::add, "predictions"_a, "labels"_a)
      .def("clear", &ConfusionMatrix::clear)
      .def("count", &ConfusionMatrix::count, "label"_a, "prediction"_a)
      .def("scores", &ConfusionMatrix::scores)
      .def("mean_scores", &ConfusionMatrix::mean_scores)
      .property("classes", &ConfusionMatrix::classes)
      .property("total", &ConfusionMatrix::total);
  Class<Evaluation>{module, "Evaluation"}
      .field("metrics", &Evaluation::metrics)
      .field("samples", &Evaluation::samples)
      .field("labels", &Evaluation::labels)
      .field("confusion", &Evaluation::confusion)
      .def<KeepGil>("__repr__", [](const Evaluation& self) { return lenient_text(to_string(self)); })
      .def<KeepGil>("_repr_html_", evaluation_as_html);
  Class<Prediction>{module, "Prediction"}
      .field("label", &Prediction::label)
      .field("probability", &Prediction::probability)
      .field("probabilities", &Prediction::probabilities)
      .field("score", &Prediction::score)
      .def<KeepGil>("__repr__", [](const Prediction& self) {
        if (self.probabilities.empty()) return nb::str{"Prediction(score={:.6g})"}.format(self.score);
        return nb::str{"Prediction(label={!r}, probability={:.4f})"}.format(self.label, self.probability);
      });
  Class<DataProblem>{module, "DataProblem"}
      .field("file", &DataProblem::file)
      .field("line", &DataProblem::line)
      .field("is_error", &DataProblem::is_error)
      .property(
          "cause", [](const DataProblem& self) { return lenient_text(self.cause); }, "What, and how to mend it.")
      .def<KeepGil>("__repr__", [](const DataProblem& self) { return lenient_text(to_string(self)); });
  Class<DataCheck>{module, "DataCheck"}
      .field("summary", &DataCheck::summary)
      .field("train_samples", &DataCheck::train_samples)
      .field("validation_samples", &DataCheck::validation_samples)
      .field("labels", &DataCheck::labels)
      .field("problems", &DataCheck::problems)
      .property(
          "ok", [](const DataCheck& self) { return std::ranges::none_of(self.problems, &DataProblem::is_error); },
          "Whether a training could start.")
      .def<KeepGil>("__repr__", [](const DataCheck& self) {
        std::string text;
        for (const DataProblem& problem : self.problems) text += to_string(problem) + '\n';
        return lenient_text(text + self.summary);
      });
}

Evaluation evaluate(const TrainedModel& self, const Path& data, const std::string& split, const Options& options) {
  return evaluate_trained_model(self, data, split, values_of(options));
}

void bind_trained_model(nb::module_& module) {
  Class<TrainedModel>{module, "_TrainedModel"}
      .def<Interruptible>("__init__",
                          [](TrainedModel* self, const Path& name, const Options& options) {
                            new (self) TrainedModel{load_trained_model(name.string(), values_of(options))};
                          })
      .property("task", [](const TrainedModel& self) { return to_string(self.task); })
      .property("labels",
                [](const TrainedModel& self) {
                  return std::visit([](const auto& predictor) { return predictor.labels(); }, self.predictor);
                })
      .property("colors",
                [](const TrainedModel& self) {
                  std::vector<std::vector<int>> colors;
                  for (const Color color : std::get<Segmenter>(self.predictor).colors())
                    colors.push_back({color.red, color.green, color.blue});
                  return colors;
                })
      .def<Interruptible>("evaluate", evaluate)
      .def("classify_image",
           [](const TrainedModel& self, const Tensor& image) {
             return std::get<ImageClassifier>(self.predictor).predict(image);
           })
      .def("classify_file",
           [](const TrainedModel& self, const Path& file) {
             return std::get<ImageClassifier>(self.predictor).predict_all(file);
           })
      .def("segment", [](const TrainedModel& self,
                         const Tensor& image) { return std::get<Segmenter>(self.predictor).predict(image); })
      .def<Interruptible>("classify_texts",
                          [](const TrainedModel& self, const Texts& texts, const Texts& pairs) {
                            return std::get<TextClassifier>(self.predictor).predict_all(texts, pairs);
                          })
      .def("read_texts", [](const TrainedModel& self, const Path& file) {
        TextRows rows = std::get<TextClassifier>(self.predictor).read_texts(file, self.table);
        return std::pair{std::move(rows.texts), std::move(rows.pairs)};
      });
}

}  // namespace

void bind_tasks(nb::module_& module) {
  bind_results(module);
  def<Interruptible>(
      module, "export_model",
      [](const Path& model, const Path& file, std::optional<std::int64_t> output_stride, const std::string& revision) {
        return export_model(model.string(), file, {.hub = {.revision = revision}, .output_stride = output_stride});
      },
      "model"_a, "file"_a, nb::kw_only{}, "output_stride"_a = nb::none(), "revision"_a = "main");

  def(module, "_task_name", [](std::string_view task) { return to_string(parse_task(task)); });
  def<Interruptible>(module, "_train", train, "task"_a, "options"_a, "print"_a, "on_step"_a.none());
  def<Interruptible>(module, "_check", [](std::string_view task, const Options& options) {
    return check_task(parse_task(task), values_of(options));
  });
  bind_trained_model(module);
}

}  // namespace renshu::python
