#include "tasks/run_folder.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include <renshu/core/error.hpp>
#include <renshu/core/log.hpp>
#include <renshu/text/tokenizer.hpp>
#include <renshu/train/extensions/snapshot.hpp>

#include "core/front/folders.hpp"
#include "tasks/format.hpp"
#include "tasks/model_lookup.hpp"
#include "tasks/settings_file.hpp"

namespace renshu::tasks {
namespace {

namespace fs = std::filesystem;

/// What a folder holds; nothing if it does not exist.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry{folder, error}; !error && entry != fs::directory_iterator{};
       entry.increment(error)) {
    entries.push_back(entry->path());
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    throw OutputError{fmt::format("cannot use {} as an output folder: {}", folder.string(), error.message())};
  }
  return entries;
}

/// The config comes last, since it is what makes a folder a model.
std::vector<std::string> model_file_names() {
  std::vector<std::string> names = Tokenizer::file_names();
  names.insert(names.end(), {std::string{run_file::model_weights}, std::string{run_file::model_config}});
  return names;
}

bool is_same(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored);
}

// Resuming writes over the folder's log and model, so they must be those of the run that is resumed.
void check_resume(const fs::path& out, const fs::path& snapshot) {
  const std::vector<fs::path> snapshots = Snapshot{}.files_in(out);
  if (!snapshots.empty()) {
    if (snapshot.empty() || !is_present(snapshot) || is_same(snapshot, snapshots.front())) return;
    throw ArgumentError{
        fmt::format("going on from {} would mix with the run that has reached {}; choose another --out, or remove "
                    "the snapshots that you are giving up",
                    snapshot.string(), snapshots.front().string())};
  }
  // A run that was cut short before its first snapshot has left its settings, and perhaps an early best model.
  const bool has_begun = task_of_run(out).has_value();
  const bool has_ended = is_present(out / run_file::results);
  for (const fs::path& file : run_files(out)) {
    const bool is_final_model = has_ended && file.parent_path().filename() == run_file::model_folder;
    if (!is_present(file) || (has_begun && !is_final_model)) continue;
    throw ArgumentError{fmt::format(
        "{} has no snapshot to resume, and training there would replace {}; give --overwrite to allow that, "
        "or choose another --out",
        out.string(), file.string())};
  }
}

}  // namespace

void remove_file(const fs::path& path) {
  std::error_code error;
  if (fs::is_directory(fs::symlink_status(path, error))) {
    throw OutputError{fmt::format("{} is a folder, where a run writes a file", path.string())};
  }
  if (!fs::remove(path, error) && error) {
    throw OutputError{fmt::format("cannot remove {}: {}", path.string(), error.message())};
  }
}

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

std::optional<fs::path> saved_model_in(const fs::path& path) {
  for (const fs::path& folder : {path, path / run_file::model_folder}) {
    if (is_present(folder / run_file::model_config)) return folder;
  }
  return std::nullopt;
}

void copy_model(const fs::path& from, const fs::path& to) {
  for (const std::string& name : model_file_names()) {
    if (is_present(from / name))
      write_file(to / name, read_file(from / name, std::numeric_limits<std::int64_t>::max()));
  }
}

// Snapshots come first, oldest first: if removing them is cut short, what a resume finds is still the earlier run at
// its newest.
std::vector<fs::path> run_files(const fs::path& out) {
  std::vector<fs::path> files = Snapshot{}.files_in(out);
  std::ranges::reverse(files);
  for (const std::string_view name :
       {run_file::log, run_file::graph, run_file::results, run_file::report, run_file::settings}) {
    files.push_back(out / name);
  }
  for (const std::string_view metric : {"loss", "accuracy", "pearson", "miou"})
    files.push_back(out / plot_file(metric));
  std::vector<std::string> names = model_file_names();
  std::ranges::reverse(names);
  for (const std::string& name : names) files.push_back(out / run_file::model_folder / name);
  for (const fs::path& file : entries_of(out / run_file::tensorboard_folder)) {
    if (file.extension() == ".renshu") files.push_back(file);
  }
  return files;
}

void RunFolder::check(const TrainSettings& settings) {
  if (!settings.ranks.is_lead()) return;
  if (settings.out.empty()) throw ArgumentError{"--out is empty; name a folder for the run"};
  if (settings.resume && settings.overwrite) {
    throw ArgumentError{"--resume and --overwrite contradict each other; give one"};
  }
  for (const fs::path& file : run_files(settings.out)) {
    if (is_same(file, log_file()))
      throw ArgumentError{fmt::format("the run writes {} itself; choose another file for the log", file.string())};
  }
  if (settings.resume) check_resume(settings.out, *settings.resume);
  if (!is_built_in_model(settings.model)) check_survives(settings, settings.model);
  const auto is_content = [](const fs::path& path) {
    return path.filename() != FolderLock::filename && !is_temporary_file(path) && !is_same(path, log_file());
  };
  if (std::ranges::any_of(entries_of(settings.out), is_content) && !settings.resume && !settings.overwrite) {
    throw ArgumentError{fmt::format(
        "the folder {} is not empty; add --resume to go on with the run in it, --overwrite to replace that run, "
        "or choose another --out",
        settings.out.string())};
  }
}

void RunFolder::check_survives(const TrainSettings& settings, const fs::path& source) {
  if (!settings.overwrite) return;
  std::vector<fs::path> doomed = run_files(settings.out);
  doomed.insert(doomed.end(), {settings.out, settings.out / run_file::model_folder});
  if (std::ranges::any_of(doomed, [&](const fs::path& path) { return is_same(path, source); })) {
    throw ArgumentError{
        fmt::format("--overwrite would remove {}, the model to start from; choose another --out", source.string())};
  }
}

RunFolder::RunFolder(const TrainSettings& settings) : out_(settings.out), lock_(settings.out) {
  if (const auto& where = lock_.abandoned(); where && settings.resume) {
    log_message(LogLevel::warn, "tasks",
                fmt::format("the last run in {} ended abruptly{}{}: it was killed or crashed, or its machine went down",
                            out_.string(), where->empty() ? "" : ", last seen ", *where));
  }
  check(settings);
  for (const fs::path& folder : {settings.out, settings.out / run_file::model_folder}) {
    for (const fs::path& entry : entries_of(folder)) {
      if (is_temporary_file(entry)) remove_file(entry);
    }
  }
}

void RunFolder::clear(const TrainSettings& settings) const {
  for (const fs::path& file : run_files(out_)) {
    // The new run's writer replaces these, in the way that a watching TensorBoard can follow.
    if (!settings.tensorboard || file.parent_path().filename() != run_file::tensorboard_folder) remove_file(file);
  }
}

}  // namespace renshu::tasks
