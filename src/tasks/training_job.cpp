#include "tasks/training_job.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <renshu/backend/hardware.hpp>
#include <renshu/core/error.hpp>
#include <renshu/core/interruption.hpp>
#include <renshu/core/threads.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/train/extensions/dump_graph.hpp>
#include <renshu/train/extensions/fail_on_non_number.hpp>
#include <renshu/train/extensions/log_report.hpp>
#include <renshu/train/extensions/plot_report.hpp>
#include <renshu/train/extensions/print_report.hpp>
#include <renshu/train/extensions/progress_bar.hpp>
#include <renshu/train/extensions/snapshot.hpp>
#include <renshu/train/extensions/tensorboard.hpp>
#include <renshu/train/trainer.hpp>
#include <renshu/vision/network_config.hpp>

#include "backend/front/device_choice.hpp"
#include "core/front/activity.hpp"
#include "tasks/best_model.hpp"
#include "tasks/disk_room.hpp"
#include "tasks/format.hpp"
#include "tasks/job_results.hpp"
#include "tasks/messages.hpp"
#include "tasks/model_lookup.hpp"
#include "tasks/run_folder.hpp"

namespace renshu::tasks {
namespace {

constexpr double seconds_between_snapshots = 600;
constexpr double most_steps = 1e15;
constexpr int most_loader_threads = 8;

/// Holds the settings that a resumed run must share, and that no other part of a trainer checks, and notes
/// what the model is.
class Origin final : public Extension {
 public:
  Origin(std::map<std::string, std::string> settings, std::string model_config)
      : settings_(std::move(settings)), model_config_(std::move(model_config)) {}
  void run(Trainer& /*trainer*/) override {}
  void serialize(Archive archive) override {
    for (const auto& [name, value] : settings_) archive.setting(name, value);
    if (archive.saving() && !model_config_.empty()) archive(model_config_note, model_config_);
  }

 private:
  std::map<std::string, std::string> settings_;
  std::string model_config_;
};

/// Tells `TrainSettings::on_step` of each update.
class ProgressCall final : public Extension {
 public:
  explicit ProgressCall(std::function<bool(const Metrics&)> call) : call_(std::move(call)) {}
  ExtendOptions defaults() const override { return {.priority = priority::snapshot + 1, .lead_only = true}; }
  void initialize(Trainer& trainer) override { first_ = trainer.iteration(); }
  void run(Trainer& trainer) override {
    if (trainer.iteration() == first_) return;  // the turn on which it stopped an earlier run
    Summary reported;
    reported.add(trainer.observation());
    Metrics metrics = reported.means();
    metrics["iteration"] = static_cast<double>(trainer.iteration());
    metrics["epoch"] = trainer.epoch_detail();
    metrics["elapsed_time"] = trainer.elapsed_time();
    metrics["progress"] = trainer.progress().value_or(0);
    if (!call_(metrics)) throw Interrupted{"stopped by the progress callback", 0};
  }

 private:
  std::function<bool(const Metrics&)> call_;
  std::int64_t first_ = 0;
};

/// An interval that never comes keeps a trigger's form, so that a resumed run may add, change or drop it.
Trigger every(std::optional<std::int64_t> steps) {
  return iterations(steps.value_or(std::numeric_limits<std::int64_t>::max()));
}

void add_reports(Trainer& trainer, const TrainSettings& settings, const std::string& score) {
  const Trigger logging = epochs(1) || every(settings.log_every) || every(settings.eval_every);
  trainer.extend(DumpGraph{"main/loss", std::string{run_file::graph}});
  trainer.extend(LogReport{{.filename = std::string{run_file::log}}}, {.trigger = logging});
  std::vector<std::string> columns{"epoch", "iteration"};
  std::vector<std::string> validation_columns;
  for (const std::string& metric : {std::string{"loss"}, score}) {
    std::vector<std::string> keys{"validation/main/" + metric};
    validation_columns.push_back(keys.back());
    // Other scores are no means over batches, so training does not have them.
    if (metric == "loss" || metric == "accuracy") keys.insert(keys.begin(), columns.emplace_back("main/" + metric));
    trainer.extend(PlotReport{keys, {.x_key = "epoch", .filename = plot_file(metric)}}, {.trigger = logging});
  }
  if (settings.tensorboard) trainer.extend(TensorBoard{}, {.trigger = logging});
  if (!settings.print) return;
  columns.insert(columns.end(), validation_columns.begin(), validation_columns.end());
  trainer.extend(PrintReport{columns});
  trainer.extend(ProgressBar{});
}

Trainer trainer_for(const TrainSettings& settings, const TrainingJob& job) {
  Trainer trainer{job.updater,
                  {.stop = settings.steps ? iterations(*settings.steps) : epochs(settings.epochs.value_or(1)),
                   .out = settings.out}};
  const Trigger periodic = epochs(static_cast<double>(job.epochs_between));
  const Trigger evaluating = periodic || every(settings.eval_every);
  const Trigger saving = periodic || seconds(seconds_between_snapshots) || every(settings.save_every);
  for (const auto& [name, evaluator] : job.evaluators) trainer.extend(evaluator, {.trigger = evaluating, .name = name});
  std::map<std::string, std::string> fixed = job.fixed_settings;
  fixed["model"] = without_place(settings.model);
  if (fixed.contains("init")) fixed["init"] = without_place(fixed["init"]);
  trainer.extend(Origin{fixed, job.model_config});
  add_reports(trainer, settings, job.score);
  trainer.extend(FailOnNonNumber{}, {.trigger = saving, .priority = priority::snapshot + 1});
  if (!job.best_metric.empty()) {
    const bool is_from_snapshot = settings.resume && !settings.resume->empty();
    trainer.extend(BestModel{job, is_from_snapshot ? std::filesystem::absolute(*settings.resume).parent_path() : ""},
                   {.trigger = evaluating});
  }
  if (settings.on_step) trainer.extend(ProgressCall{settings.on_step});
  trainer.extend(Snapshot{{.keep = snapshots_kept(settings)}}, {.trigger = saving});
  return trainer;
}

void warn_of_slow_precision(const TrainSettings& settings) {
  if (has_hardware_for(settings.precision, settings.device)) return;
  warn(fmt::format("the {} has no instructions for {} that Renshu can use, so the rounding is imitated; f32 is faster",
                   settings.device == Device::cpu() ? "CPU" : "card", to_string(settings.precision)));
}

void train(Trainer& trainer, const TrainingJob& job) {
  try {
    trainer.run();
  } catch (const NonFiniteError& error) {
    const std::vector<std::filesystem::path> snapshots = Snapshot{}.files_in(trainer.out());
    // Only a snapshot that describes its model can be started from.
    if (snapshots.empty() || job.model_config.empty()) throw;
    throw NonFiniteError{
        fmt::format("{}\nThe last good snapshot is {}. To go on from its weights, give it as --model, with a lower "
                    "--lr and another --out.",
                    error.what(), snapshots.front().string())};
  }
}

void resume(Trainer& trainer, const std::filesystem::path& snapshot) {
  try {
    if (snapshot.empty()) {
      trainer.resume_if_possible();
    } else {
      trainer.resume(snapshot);
    }
  } catch (const MismatchError& error) {
    const std::filesystem::path earlier =
        (snapshot.empty() ? trainer.out() : snapshot.parent_path()) / run_file::settings;
    std::error_code ignored;
    if (!std::filesystem::exists(earlier, ignored)) throw;
    throw MismatchError{
        fmt::format("{}\nThat run's own settings are given by --config {}", error.what(), earlier.string())};
  }
}

void open_run(const TrainSettings& settings, const TrainingJob& job, Trainer& trainer, const RunFolder& folder) {
  check_room_for_run(settings, trainer);
  keep_device(true);
  throw_if_interrupted();
  if (settings.overwrite) folder.clear(settings);
  write_file(settings.out / run_file::settings, SettingsFile{settings, job.own_settings}.toml(job.task));
  // With a snapshot of its own, a run that began from another folder's can be resumed like any other.
  if (trainer.iteration() > 0 && Snapshot{}.files_in(settings.out).empty()) {
    trainer.save(settings.out / fmt::format("snapshot_iter_{}", trainer.iteration()));
  }
  warn_of_slow_precision(settings);
  if (settings.ranks.size() > 1) {
    say(fmt::format("{} ranks share each batch of {}; the first is on {}, with {}", settings.ranks.size(),
                    settings.batch_size.value_or(0), to_string(settings.device), counted(thread_count(), "thread")));
  }
}

/// The trainer's last snapshot holds everything by now, so an interruption has only to be reported.
Evaluation finish(const TrainSettings& settings, const TrainingJob& job, Trainer& trainer) {
  const PhaseScope phase{Phase::finishing};
  try {
    Evaluation evaluation = write_results(settings, job, trainer);
    throw_if_interrupted();
    return evaluation;
  } catch (const Interrupted& interruption) {
    throw Interrupted{fmt::format("{} after the last iteration, having saved {}", interruption.what(),
                                  current_activity().snapshot.string()),
                      interruption.signal()};
  }
}

}  // namespace

void check_data_settings(const TrainSettings& settings) {
  if (settings.data.empty()) throw ArgumentError{"--data is required: the file or folder to train on"};
}

void check_settings(const TrainSettings& settings, std::string_view models) {
  check_data_settings(settings);
  if (settings.model.empty()) throw ArgumentError{fmt::format("--model is required: {}", models)};
  refuse_graph(settings.model);
  if (settings.epochs && settings.steps) throw ArgumentError{"give either --epochs or --steps, not both"};
  check_positive(settings.epochs, "--epochs");
  check_positive(settings.steps, "--steps");
  check_positive(settings.batch_size, "--batch-size");
  check_positive(settings.micro_batch_size, "--micro-batch-size");
  check_positive(settings.lr, "--lr");
  check_positive(settings.log_every, "--log-every");
  check_positive(settings.accumulation, "--accumulation");
  check_positive(settings.eval_batch_size, "--eval-batch-size");
  check_positive(settings.eval_every, "--eval-every");
  check_positive(settings.save_every, "--save-every");
  check_positive(settings.keep_snapshots, "--keep-snapshots");
}

std::int64_t batch_size_for(const TrainSettings& settings, std::int64_t examples, std::string_view what,
                            std::int64_t usual) {
  const std::int64_t size = settings.batch_size.value_or(std::min(usual, examples));
  const std::string all = counted(examples, fmt::format("training {}", what));
  if (size > examples) {
    throw ArgumentError{fmt::format("--batch-size {} is more than the {}", size, all)};
  }
  if (const std::int64_t batches = settings.accumulation.value_or(1);
      batches > examples / std::max<std::int64_t>(size, 1)) {
    throw ArgumentError{fmt::format("--accumulation {} times a batch of {} is more than the {}", batches, size, all)};
  }
  return size;
}

double examples_per_step(const TrainSettings& settings) {
  return static_cast<double>(settings.batch_size.value_or(1) * settings.accumulation.value_or(1));
}

std::int64_t total_steps(const TrainSettings& settings, std::int64_t examples) {
  if (settings.steps) return *settings.steps;
  // As the trainer's trigger does, this allows for epochs that are just above a whole step in binary.
  const double steps =
      std::ceil((settings.epochs.value_or(0) - 1e-9) * static_cast<double>(examples) / examples_per_step(settings));
  return static_cast<std::int64_t>(std::clamp(steps, 1.0, most_steps));
}

int loader_threads() { return thread_count() == 1 ? 0 : std::min(thread_count(), most_loader_threads); }

void refuse_unknown_model(Task task, const std::filesystem::path& model) {
  std::vector<std::string> names = image_network_names();
  names.insert(names.begin(), "mlp");
  std::erase_if(names, [task](const std::string& name) { return is_deeplab(name) != (task == Task::segmentation); });
  throw ArgumentError{fmt::format("there is no model '{}', built in or at {}; give {}, a saved model or a Hub id",
                                  model.filename().string(), model.string(), fmt::join(names, ", "))};
}

Iterator training_batches(const TrainSettings& settings, Dataset examples, IteratorOptions own) {
  own.batch_size = settings.batch_size.value_or(0);
  own.micro_batch_size = settings.micro_batch_size;
  return Iterator{std::move(examples), std::move(own)};
}

UpdaterOptions updater_options(const TrainSettings& settings, LossFunction loss) {
  return {.loss = std::move(loss),
          .accumulation = settings.accumulation.value_or(1),
          .precision = settings.precision,
          .ranks = settings.ranks,
          .sync_batch_norm = settings.sync_batch_norm};
}

TrainingJob prepare_job(const TrainSettings& settings, std::vector<std::string> sources,
                        const std::function<TrainingJob()>& make) {
  RunFolder::check(settings);
  for (const std::string& source : sources) RunFolder::check_survives(settings, source);
  sources.push_back(settings.model);
  if (std::ranges::none_of(sources, is_hub_id)) return make();
  if (!settings.ranks.is_lead()) settings.ranks.barrier();
  TrainingJob job = make();
  if (settings.ranks.is_lead()) settings.ranks.barrier();
  return job;
}

MemoryPlan plan_job(const TrainSettings& settings, const TrainingJob& job) {
  Trainer trainer = trainer_for(settings, job);
  if (settings.resume) resume(trainer, *settings.resume);
  const DefaultDevice planned_for{settings.device};
  return fit_to_memory(trainer);
}

Evaluation run_job(const TrainSettings& settings, const TrainingJob& job) {
  const PhaseScope phase{Phase::preparing};
  Trainer trainer = trainer_for(settings, job);
  // A new run that cannot fit leaves no folder. A resumed one must first learn its split from the snapshot.
  if (!settings.resume) fit_to_memory(trainer);
  std::optional<RunFolder> folder;
  if (settings.ranks.is_lead()) folder.emplace(settings);
  if (settings.resume) {
    resume(trainer, *settings.resume);
    fit_to_memory(trainer);
  }
  if (folder) open_run(settings, job, trainer, *folder);
  train(trainer, job);
  return folder ? finish(settings, job, trainer) : Evaluation{};
}

}  // namespace renshu::tasks
