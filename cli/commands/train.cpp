#include <cerrno>
#include <csignal>
#include <iostream>
#include <memory>

#include <renshu/core/interruption.hpp>
#include <renshu/core/log.hpp>

#include "../command.hpp"
#include "../output.hpp"
#include "../tasks.hpp"
#include "core/front/activity.hpp"

namespace renshu::cli {
namespace {

constexpr const char* footer = R"(Built-in models: mlp, cnn and the backbones mobilenetv2, resnet18, resnet34, resnet50,
resnet101 and xception65; for segmentation, a backbone after "deeplab-".

A snapshot is saved every epoch and every 10 minutes, and the newest are kept.
Ctrl-C or SIGTERM saves one too, and then stops (under mpirun, signal a rank).
A resumed run gives the same result as an unbroken one.
To train a finished run further, resume it with a higher --epochs.

Examples:
  renshu train image-classification --model mlp --data /usr/share/datasets/fashion-mnist
  renshu train image-classification --config result/settings.toml --resume --epochs 30
  renshu train image-classification --model timm/resnet18.a1_in1k --data flowers
  renshu train segmentation --model deeplab-resnet18 --init timm/resnet18.a1_in1k --data streets
  renshu train text-classification --model google-bert/bert-base-uncased --data reviews.csv
  mpirun -n 4 --bind-to none renshu train segmentation --model deeplab-resnet18 --data streets)";

struct Arguments {
  Tasks tasks;
  TrainSettings settings{.device = Device::cpu()};  // the default would load the module for cards
  bool dry_run = false;
  bool json = false;
};

std::vector<Flag> flags_for(Arguments& arguments) {
  std::vector<Flag> flags = flags::of(arguments.settings);
  flags.insert(flags.begin(), arguments.tasks.task_argument());
  flags.insert(flags.end(), {{"--dry-run", toggle(arguments.dry_run), "Predict the peak memory, and write nothing"},
                             {"--json", toggle(arguments.json), "Print that prediction as one JSON object"}});
  return arguments.tasks.with_own_flags(std::move(flags), Use::train);
}

Evaluation load_and_train(const TaskFront& task, const TrainSettings& settings) {
  const PhaseScope until_the_job_starts{Phase::loading};
  return task.train(settings);
}

Json json_of(const MemoryPlan& plan) {
  const MemoryBreakdown& parts = plan.at_peak;
  return {{"peak_bytes", plan.peak_bytes},
          {"batch_size", plan.batch_size},
          {"micro_batch_size", plan.micro_batch_size},
          {"training_bytes", plan.training_bytes},
          {"evaluation_bytes", plan.evaluation_bytes},
          {"saving_bytes", plan.saving_bytes},
          {"at_peak",
           {{"weights", parts.weights},
            {"gradients", parts.gradients},
            {"optimizer", parts.optimizer},
            {"activations", parts.activations},
            {"data", parts.data}}},
          {"needed_bytes", plan.needed_bytes},
          {"memory_budget", cli::json_of(plan.budget)}};
}

void train(const Arguments& arguments, const CommonSettings& common) {
  const TaskFront& task = arguments.tasks.named();
  TrainSettings settings = arguments.settings;
  settings.device = common.device;
  settings.print = !common.quiet;
  settings.ranks = common.ranks;
  settings.hub = task.hub(settings.print);
  if (arguments.dry_run) {
    const MemoryPlan plan = task.plan(settings);
    if (settings.ranks.is_lead()) print(arguments.json ? json_line(json_of(plan)) : to_string(plan));
    return;
  }
  if (arguments.json)
    throw ArgumentError{"--json goes with --dry-run; for a trained model's scores, use 'renshu eval --json'"};
  // A pager that is closed must not take hours of training with it.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  static const SignalScope signals;  // until exit, so that a late copy of a signal cannot cut the last message off
  const Evaluation evaluation = load_and_train(task, settings);
  if (!settings.ranks.is_lead()) return;
  log_message(LogLevel::info, "cli", "the model is in " + (settings.out / "model").string());
  if (!(std::cout << to_string(evaluation) << std::flush) && errno != EPIPE) {
    throw OutputError{"cannot write the results to stdout; they are in " +
                      (settings.out / "eval_results.txt").string()};
  }
}

}  // namespace

Command train_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {.name = "train",
          .summary = "Train a model on your data",
          .footer = footer,
          .flags = flags_for(*arguments),
          .run = [arguments](const CommonSettings& common) { train(*arguments, common); },
          .uses_ranks = true};
}

}  // namespace renshu::cli
