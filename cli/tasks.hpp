#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <renshu/nn/analysis.hpp>
#include <renshu/tasks/settings.hpp>
#include <renshu/train/memory_plan.hpp>

#include "common_flags.hpp"
#include "flag.hpp"

namespace renshu::cli {

/// The commands that differ from task to task.
enum class Use : std::uint8_t { train, check, eval, predict, inspect };

/// The arguments of `renshu predict`.
struct PredictRequest {
  std::string model;
  std::vector<std::string> inputs;
  std::filesystem::path out;
  bool json = false;
};

/// What those commands do for one task. A new task is one of these, and a line in the constructor of `Tasks`.
class TaskFront {
 public:
  /// `hub` is where the flags about the Hub, which all tasks share, will be put.
  explicit TaskFront(const HubOptions& hub) noexcept : hub_(&hub) {}
  virtual ~TaskFront() = default;

  virtual Task task() const = 0;
  /// The flags that only some tasks have. They write to this object.
  virtual std::vector<Flag> flags(Use use) = 0;

  virtual Evaluation train(const TrainSettings& settings) const = 0;
  virtual MemoryPlan plan(const TrainSettings& settings) const = 0;
  virtual DataCheck check(const TrainSettings& settings) const = 0;
  virtual Evaluation evaluate(const std::string& model, const CommonSettings& common, const std::filesystem::path& data,
                              const std::string& split) const = 0;
  /// Prints its results as it goes.
  virtual void predict(const PredictRequest& request, const CommonSettings& common) const = 0;
  virtual Analysis analyze(const std::string& model, const CommonSettings& common, std::int64_t batch_size,
                           const AnalysisOptions& options) const = 0;

  /// What the flags say of the Hub.
  HubOptions hub(bool shows_progress) const {
    return {.revision = hub_->revision, .cache_dir = hub_->cache_dir, .show_progress = shows_progress};
  }

 private:
  const HubOptions* hub_;
};

std::unique_ptr<TaskFront> image_classification_front(const HubOptions& hub);
std::unique_ptr<TaskFront> segmentation_front(const HubOptions& hub);
std::unique_ptr<TaskFront> text_classification_front(const HubOptions& hub);

/// What the image tasks do for `inspect`, with what their `own` flags have set.
Analysis analyze_images(const std::string& model, ImageAnalysisOptions own, const CommonSettings& common,
                        const HubOptions& hub, std::int64_t batch_size, const AnalysisOptions& analysis);

/// All tasks, for one command. Choosing one throws ArgumentError if a flag was given that it does not have.
class Tasks {
 public:
  Tasks();
  Tasks(const Tasks&) = delete;
  Tasks& operator=(const Tasks&) = delete;
  ~Tasks() = default;

  /// The argument TASK.
  Flag task_argument();
  /// `shared`, followed by the flags of each task. Those write to this object.
  std::vector<Flag> with_own_flags(std::vector<Flag> shared, Use use);

  /// The one that TASK names.
  const TaskFront& named() const { return choose(named_); }
  /// The one that a model is for.
  const TaskFront& of_model(const std::string& model) const { return choose(task_of_model(model, hub_)); }

  /// For what belongs to no task.
  void refuse_flags(const std::string& model) const;

 private:
  struct GivenFlag {
    std::string name;
    Task owner;
  };

  const TaskFront& choose(Task task) const;

  HubOptions hub_;
  std::vector<std::unique_ptr<TaskFront>> fronts_;
  Task named_{};
  std::vector<GivenFlag> given_;  ///< A flag that several tasks have is here once for each.
};

}  // namespace renshu::cli
