#include <algorithm>
#include <chrono>
#include <thread>

#include <renshu/core/interruption.hpp>
#include <renshu/train/extensions/snapshot.hpp>

#include "core/front/folders.hpp"
#include "tasks/best_model.hpp"
#include "tasks/messages.hpp"
#include "tasks/model_lookup.hpp"
#include "tasks/run_folder.hpp"
#include "tasks/settings_file.hpp"

namespace renshu {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto pause = 250ms;
constexpr auto patience = 60s;

struct Stage {
  fs::path model;
  std::int64_t iteration;
};

void rest() {
  std::this_thread::sleep_for(pause);
  throw_if_interrupted();
}

/// A training that was started at the same moment still has its data to check.
void wait_for_run(const fs::path& folder) {
  const auto has_begun = [&] { return tasks::is_present(folder / tasks::run_file::settings); };
  if (has_begun()) return;
  if (std::error_code ignored; fs::is_regular_file(folder, ignored) || tasks::saved_model_in(folder)) {
    throw ArgumentError{fmt::format("--watch needs the folder of a run, which {} is not", folder.string())};
  }
  tasks::say(fmt::format("waiting for a run to begin in {}", folder.string()));
  const auto start = std::chrono::steady_clock::now();
  while (!has_begun() && !is_folder_locked(folder)) {
    if (std::chrono::steady_clock::now() - start > patience) {
      throw InputError{fmt::format("no run has begun in {} within {} seconds", folder.string(), patience.count())};
    }
    rest();
  }
}

/// Oldest first.
std::vector<Stage> stages_in(const fs::path& folder) {
  std::vector<Stage> stages;
  if (tasks::task_of_run(folder) == Task::text_classification) {
    const fs::path model = folder / tasks::run_file::model_folder;
    if (const std::int64_t iteration = tasks::iteration_of_model(model)) stages.push_back({model, iteration});
    return stages;
  }
  for (const fs::path& file : Snapshot{}.files_in(folder)) stages.push_back({file, tasks::iteration_of_snapshot(file)});
  std::ranges::reverse(stages);
  return stages;
}

}  // namespace

void watch_run(const fs::path& folder, const std::function<void(const fs::path&, std::int64_t)>& visit) {
  wait_for_run(folder);
  const std::vector<Stage> earlier = stages_in(folder);
  std::int64_t next = earlier.empty() ? 0 : earlier.back().iteration;
  bool has_visited = false;
  while (true) {
    // This is asked first, so that what a run writes as it ends is still seen.
    const bool is_live = is_folder_locked(folder);
    const std::vector<Stage> stages = stages_in(folder);
    if (!stages.empty() && stages.back().iteration < next - 1) next = 0;  // another run has replaced the one we knew
    const auto stage = std::ranges::lower_bound(stages, next, {}, &Stage::iteration);
    if (stage == stages.end()) {
      if (!is_live) break;
      rest();
      continue;
    }
    next = stage->iteration + 1;
    try {
      visit(stage->model, stage->iteration);
      has_visited = true;
    } catch (const Error&) {
      if (tasks::is_present(stage->model)) throw;
      tasks::warn(fmt::format("{} was removed before it could be read; a higher --keep-snapshots gives more time",
                              stage->model.string()));
    }
  }
  if (!has_visited) throw InputError{fmt::format("the run in {} has ended without saving a model", folder.string())};
  tasks::say(fmt::format("the run in {} has {}", folder.string(),
                         tasks::is_present(folder / tasks::run_file::results) ? "ended" : "stopped before its end"));
}

}  // namespace renshu
