#include "tasks/job_results.hpp"

#include <algorithm>
#include <cmath>

#include <renshu/core/error.hpp>
#include <renshu/train/extensions/log_report.hpp>
#include <renshu/train/run_report.hpp>

#include "tasks/best_model.hpp"
#include "tasks/format.hpp"
#include "tasks/messages.hpp"
#include "tasks/run_folder.hpp"
#include "train/front/one_class_warning.hpp"

namespace renshu {
namespace tasks {
namespace {

namespace fs = std::filesystem;

/// Those of the run's settings file, so that the page and the file cannot differ.
std::vector<std::pair<std::string, std::string>> settings_shown(const TrainSettings& settings, const TrainingJob& job) {
  std::vector<std::pair<std::string, std::string>> shown{{"task", to_string(job.task)}};
  const SettingsFile file{settings, job.own_settings};
  for (const SettingsFile::Entry& entry : file.entries()) {
    if (entry.flag != "out") shown.emplace_back(entry.flag, entry.value);
  }
  shown.emplace_back("device", to_string(settings.device));
  return shown;
}

RunReport report_of(const TrainSettings& settings, const TrainingJob& job, const Trainer& trainer,
                    const Evaluation& evaluation) {
  const fs::path folder = (fs::absolute(settings.out) / "").lexically_normal().parent_path();
  RunReport report{.title = fmt::format("{}: {}", folder.filename().string(), to_string(job.task)),
                   .settings = settings_shown(settings, job),
                   .metrics = evaluation.metrics,
                   .labels = evaluation.labels,
                   .confusion = evaluation.confusion,
                   .mistakes = evaluation.mistakes,
                   .images = evaluation.images,
                   .colors = evaluation.colors};
  report.metrics["samples"] = static_cast<double>(evaluation.samples);
  if (const LogReport* log = trainer.find<LogReport>()) report.log = log->rows();
  return report;
}

}  // namespace

Evaluation write_results(const TrainSettings& settings, const TrainingJob& job, Trainer& trainer) {
  const fs::path model = settings.out / run_file::model_folder;
  std::string choice;
  if (const BestModel* best = trainer.find<BestModel>(); best != nullptr && best->has_saved()) {
    choice = fmt::format("that of step {} of {}, which had the best {}", iteration_of_model(model), trainer.iteration(),
                         job.best_metric);
    say("the model kept is " + choice);
  } else {
    job.save_model(model, trainer.iteration());
  }

  Evaluation evaluation = job.final_evaluation(trainer);
  RunReport report = report_of(settings, job, trainer, evaluation);
  if (!choice.empty()) report.metrics_note = fmt::format("Of the saved model: {}.", choice);
  write_file(settings.out / run_file::results, to_string(evaluation));
  write_file(settings.out / run_file::report, to_html(report));
  if (const auto loss = evaluation.metrics.find("loss");
      loss != evaluation.metrics.end() && !std::isfinite(loss->second)) {
    throw NonFiniteError{
        fmt::format("training has diverged: after step {} the validation loss is not finite, so the model in {} is of "
                    "no use; try a lower --lr",
                    trainer.iteration(), settings.out.string())};
  }
  if (job.task == Task::segmentation) warn_of_one_class(evaluation);
  return evaluation;
}

void warn_of_one_class(const Evaluation& evaluation) {
  if (const auto warning = one_class_warning(evaluation.confusion, evaluation.labels)) warn(*warning);
}

Metrics metrics_under(const Metrics& metrics, std::string_view prefix) {
  Metrics found;
  for (const auto& [key, value] : metrics) {
    if (key.starts_with(prefix)) found[key.substr(prefix.size())] = value;
  }
  return found;
}

}  // namespace tasks

std::string to_string(const Evaluation& evaluation) {
  std::string text;
  for (const auto& [key, value] : evaluation.metrics) text += fmt::format("{} = {:.6g}\n", key, value);
  text += fmt::format("samples = {}\n", evaluation.samples);
  if (!evaluation.metrics.contains("miou")) return text;
  for (std::size_t id = 0; const ClassScores& scores : evaluation.confusion.scores()) {
    std::string name = evaluation.labels.at(id++);
    std::ranges::replace_if(name, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, ' ');
    text += fmt::format("iou/{} = {:.6g}\n", name, scores.support + scores.predicted == 0 ? std::nan("") : scores.iou);
  }
  return text;
}

}  // namespace renshu
