#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <renshu/backend/device.hpp>
#include <renshu/distributed/communicator.hpp>
#include <renshu/io/model_files.hpp>
#include <renshu/tasks/results.hpp>
#include <renshu/tensor/precision.hpp>

namespace renshu {

/// The ready jobs.
enum class Task : std::uint8_t { image_classification, text_classification, segmentation };

/// The task's name on the command line, such as "text-classification".
RENSHU_API std::string to_string(Task task);

/// What a ready training job is told: the flags of `renshu train` that all tasks have. What is left unset has the
/// task's default.
struct TrainSettings {
  std::filesystem::path data{};              ///< A file, or a folder whose splits are found by their usual names.
  std::filesystem::path val{};               ///< Validation data, if it lies elsewhere.
  std::string model{};                       ///< A built-in model's name, or the path or Hub id of one to start from.
  std::filesystem::path out = "result";      ///< The run's folder.
  std::optional<double> epochs{};            ///< How long to train. Give this or `steps`, not both.
  std::optional<std::int64_t> steps{};       ///< How many updates to do.
  std::optional<std::int64_t> batch_size{};  ///< The examples in one batch.
  std::optional<double> lr{};                ///< The learning rate.
  std::uint64_t seed = 0;                    ///< Decides first weights and order. The job calls `set_seed` with it.
  /// Goes on from this snapshot. An empty path means the newest in `out`, or afresh if there is none.
  std::optional<std::filesystem::path> resume{};
  bool overwrite = false;                   ///< Removes the files of an earlier run in `out`, and no others.
  std::string train_split{};                ///< The split to train on, if it has an unusual name.
  std::string val_split{};                  ///< The split to validate on.
  std::optional<std::int64_t> log_every{};  ///< Logs every so many steps, as well as every epoch.
  Device device = best_device();            ///< Where to train.
  bool print = false;                       ///< Prints the log to stdout and progress to stderr.
  /// The most examples in one pass. By default a batch is split only if it does not fit in memory.
  std::optional<std::int64_t> micro_batch_size{};
  bool tensorboard = false;                       ///< Also writes the log for TensorBoard.
  std::optional<std::int64_t> accumulation{};     ///< How many batches make one update. By default 1.
  std::optional<std::int64_t> eval_batch_size{};  ///< The examples in one pass of an evaluation.
  std::optional<std::int64_t> eval_every{};       ///< Evaluates every so many steps, as well as every epoch.
  std::optional<std::int64_t> save_every{};       ///< Saves a snapshot every so many steps, as well as every epoch.
  std::optional<std::int64_t> keep_snapshots{};   ///< How many of the newest to keep. By default 2.
  /// Called after each update with what it reported, such as "main/loss", and with "iteration", "epoch",
  /// "elapsed_time" and "progress", from 0 to 1. If it returns false, the job saves a snapshot and throws
  /// `Interrupted`.
  std::function<bool(const Metrics&)> on_step{};
  Precision precision = Precision::f32;  ///< Of the training steps. Evaluation and the saved model are f32.
  /// The processes that train together. They must see the same files. Only the lead writes, calls `on_step`, and
  /// returns the scores.
  Communicator ranks{};
  bool sync_batch_norm = true;  ///< With several ranks, batch norm works on the whole batch rather than on each part.
  HubOptions hub{};             ///< How Hub ids are looked up. The revision is that of the weights alone.
};

/// The task of a run's folder, a saved model, a snapshot, a weight file, a built-in model or a Hub id of the form
/// "owner/name". Of the last it fetches config.json.
RENSHU_API Task task_of_model(const std::string& model, const HubOptions& hub = {});

/// Follows the run in a folder, and returns when it has ended, however it did. It calls `visit` with the newest model
/// so far and then with each new one, and with the steps that it was trained for. Those are the snapshots, or of a text
/// run each best model. It waits a minute for a run to begin, and throws InputError if none does, or none leaves a
/// model.
RENSHU_API void watch_run(const std::filesystem::path& folder,
                          const std::function<void(const std::filesystem::path& model, std::int64_t iteration)>& visit);

}  // namespace renshu
