#pragma once

#include <renshu/train/memory_plan.hpp>

#include "tasks/job.hpp"

namespace renshu::tasks {

/// Throws unless the settings name some data.
void check_data_settings(const TrainSettings& settings);
/// Throws for settings that no task could run. Call it before loading data. `models` says what `--model` may be.
void check_settings(const TrainSettings& settings, std::string_view models);

/// The batch size that was asked for, or else the `usual` one as far as there are examples, each called a `what`.
std::int64_t batch_size_for(const TrainSettings& settings, std::int64_t examples, std::string_view what,
                            std::int64_t usual);
/// The examples in all the batches of one update.
double examples_per_step(const TrainSettings& settings);

/// The updates in a run whose length and batch size are settled.
std::int64_t total_steps(const TrainSettings& settings, std::int64_t examples);

/// How many threads decode images ahead. Each computes alone and sleeps once it is ahead, so while the step is the
/// slower only one is ever at work, and while they are, the step's threads rest. A budget of one thread allows none.
int loader_threads();

/// Throws the error for a `--model` that is neither built in, nor a path, nor a Hub id.
[[noreturn]] void refuse_unknown_model(Task task, const std::filesystem::path& model);

/// The batches of a training: `own`, with the sizes that the settings give.
Iterator training_batches(const TrainSettings& settings, Dataset examples, IteratorOptions own);

/// What every task's updater is told.
UpdaterOptions updater_options(const TrainSettings& settings, LossFunction loss = {});

/// Checks that the run may have its folder and would not remove one of `sources`, and calls `make`. If the model or one
/// of those is on the Hub the lead goes first, so that it is the one to download.
TrainingJob prepare_job(const TrainSettings& settings, std::vector<std::string> sources,
                        const std::function<TrainingJob()>& make);

/// The memory that `run_job` would need, once it has split its batches to fit.
MemoryPlan plan_job(const TrainSettings& settings, const TrainingJob& job);

/// Trains in the settings' folder, and leaves it complete. The settings have the task's defaults filled in.
Evaluation run_job(const TrainSettings& settings, const TrainingJob& job);

}  // namespace renshu::tasks
