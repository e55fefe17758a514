#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include <renshu/train/extension.hpp>

#include "tasks/job.hpp"

namespace renshu::tasks {

/// Keeps the best model so far in the run's model/. It runs after each evaluation and before the snapshot that records
/// it, so a run that is killed in between comes to the same model again. Of equals the earliest stays.
class BestModel final : public Extension {
 public:
  /// `resumed_run` is the folder of the snapshot that the run goes on from, if that is not its own.
  BestModel(const TrainingJob& job, std::filesystem::path resumed_run)
      : metric_(job.best_metric), save_(job.save_model), resumed_run_(std::move(resumed_run)) {}

  /// Whether an evaluation has put a model there.
  bool has_saved() const noexcept { return iteration_ > 0; }

  ExtendOptions defaults() const override {
    return {.priority = priority::snapshot + 1, .at_end = true, .lead_only = true};
  }
  void initialize(Trainer& trainer) override;
  void run(Trainer& trainer) override;
  void serialize(Archive archive) override;

 private:
  std::string metric_;
  SaveModel save_;
  std::filesystem::path resumed_run_;
  double best_ = 0;
  std::int64_t iteration_ = 0;
};

/// The steps for which the saved model in a folder was trained, or 0 if there is no sound one.
std::int64_t iteration_of_model(const std::filesystem::path& folder);

}  // namespace renshu::tasks
