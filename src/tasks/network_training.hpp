#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <renshu/tasks/image_networks.hpp>

#include "tasks/job.hpp"
#include "tasks/model_lookup.hpp"
#include "tasks/network_model.hpp"

namespace renshu::tasks {

/// What the trainings of convolutional networks share. Its steps fill the defaults in, in the order given here.
class NetworkTraining {
 public:
  /// Throws for what no data or model could make right.
  NetworkTraining(Task task, TrainSettings settings, NetworkTrainOptions options);

  /// The model to train, as yet without a network. Its classes and its input are for the task to settle.
  /// `cell` is the one that the user has given, if any.
  NetworkModel first_model(const std::vector<CellBranch>& cell = {});
  /// Settles the batch size, the length and the rates.
  void fit_to_data(std::int64_t images, std::int64_t usual_batch_size);
  /// Gives the model its network, and on a resume the names and colours that its classes were last saved with.
  void start(NetworkModel& model, Weights weights);

  /// Trains `trained`, which holds the network under `prefix`.
  Optimizer optimizer_for(ImageNetwork& network, const std::shared_ptr<Module>& trained,
                          std::string_view prefix = {}) const;
  /// Completes a job whose `own_settings` are those of the task alone.
  TrainingJob completed(TrainingJob job, const NetworkModel& model) const;

  const TrainSettings& settings() const noexcept { return run_; }
  const NetworkTrainOptions& options() const noexcept { return own_; }
  /// Whether it starts from trained weights.
  bool has_checkpoint() const { return !own_.init.empty() || !is_built_in_model(run_.model); }

  /// Whether the first model has the head of a built-in one, and not that of a checkpoint or a snapshot.
  bool has_usual_head() const noexcept { return has_usual_head_; }

 private:
  void check_options() const;
  void fill_in_defaults();
  std::optional<NetworkModel> resumed_model() const;
  Schedule schedule() const;

  Task task_;
  TrainSettings run_;
  NetworkTrainOptions own_;
  std::optional<ImageCheckpoint> checkpoint_;  ///< Not needed where a snapshot has the weights.
  std::vector<std::string> data_labels_;       ///< The classes as the data names them.
  bool has_usual_head_ = false;
  std::int64_t total_steps_ = 0;
  std::int64_t epochs_between_ = 1;
};

/// The flags that stand for `options`, as far as they are set.
SettingsFile settings_file_of(const NetworkTrainOptions& options);
/// Makes those changes to a DeepLab's configuration.
void apply_form(const DeepLabForm& form, ImageNetworkConfig& config);

/// As `--crop` and `--image-size` take it.
std::string size_text(Size2d size);
/// Throws unless an image could have that size.
void check_size(const std::optional<Size2d>& size, std::string_view flag);

}  // namespace renshu::tasks
