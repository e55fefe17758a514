#include "tasks/network_training.hpp"

#include <algorithm>
#include <cmath>

#include <renshu/nn/batch_norm.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/train/extensions/snapshot.hpp>
#include <renshu/vision/network_files.hpp>

#include "tasks/format.hpp"
#include "tasks/messages.hpp"
#include "tasks/model_lookup.hpp"
#include "tasks/run_folder.hpp"
#include "tasks/training_job.hpp"

namespace renshu::tasks {
namespace {

namespace fs = std::filesystem;

constexpr double least_default_epochs = 5;
constexpr std::int64_t least_images_for_statistics = 4;
constexpr double least_evaluations = 20;
constexpr double steps_worth_an_evaluation = 50;
constexpr std::int64_t longest_side = 16'384;

/// AdamW's rates from a checkpoint, and the least length of a run. Pixels need more of the backbone to change.
struct TaskDefaults {
  double lr;
  double last_layer_multiplier;
  double steps;
};

TaskDefaults defaults_of(Task task) {
  return task == Task::segmentation ? TaskDefaults{1e-3, 5, 700} : TaskDefaults{3e-4, 10, 300};
}

void refuse_idle(bool is_idle, std::string_view flag, std::string_view needed) {
  if (is_idle) throw ArgumentError{fmt::format("{} has no effect without {}", flag, needed)};
}

void check_choice(const std::string& value, std::string_view flag, const std::vector<std::string_view>& choices) {
  if (std::ranges::count(choices, value) > 0) return;
  throw ArgumentError{fmt::format("{} cannot be '{}'; it is one of {}", flag, value, fmt::join(choices, ", "))};
}

void check_architecture(Task task, const std::string& model, const std::string& architecture) {
  if (task == Task::segmentation && !is_deeplab(architecture)) {
    const bool is_backbone = !is_built_in_model(model) && is_built_in_model("deeplab-" + architecture);
    throw ArgumentError{fmt::format("--model {} classifies whole images; for segmentation give --model deeplab-{}",
                                    model,
                                    is_backbone ? fmt::format("{} --init {}", architecture, model) : "resnet18")};
  }
  if (task != Task::segmentation && is_deeplab(architecture)) {
    throw ArgumentError{fmt::format("--model {} is for segmentation", model)};
  }
}

/// A classifier takes all of another classifier's preprocessing, and a DeepLab the stride and head of another. Returns
/// whether it has taken a head.
bool suit(ImageNetworkConfig& config, const ImageCheckpoint& checkpoint) {
  suit_checkpoint(config, checkpoint);
  const ImageNetworkConfig& stored = checkpoint.config();
  if (!is_deeplab(config.architecture) && !is_deeplab(stored.architecture)) config.input = stored.input;
  if (!is_deeplab(config.architecture) || !is_deeplab(stored.architecture)) return false;
  config.backbone.output_stride = stored.backbone.output_stride;
  config.head = stored.head;
  config.backbone.multi_grid = stored.backbone.multi_grid;
  return true;
}

StoredModel starting_model(const std::string& name, const HubOptions& hub, const std::vector<CellBranch>& cell) {
  if (std::optional<StoredModel> stored = StoredModel::find(name, hub, cell)) return *std::move(stored);
  if (task_of_run(name) && !saved_model_in(name)) {
    throw InputError{fmt::format("the run in {} has no model or sound snapshot of a convolutional network yet", name)};
  }
  if (!is_present(name)) throw InputError{fmt::format("there is no model at {}", name)};
  throw InputError{
      fmt::format("{} is no run, snapshot, saved model or TensorFlow checkpoint of a convolutional network", name)};
}

/// Takes the names and colours of the classes from what a resumed run last saved, where they may have been edited.
void keep_edits(NetworkModel& model, const TrainSettings& settings) {
  const fs::path file = settings.out / run_file::model_folder / run_file::model_config;
  if (!settings.resume || !is_present(file)) return;
  try {
    const NetworkModel saved = NetworkModel::described_by(ModelConfig{file});
    if (saved.config.architecture != model.config.architecture) return;
    if (saved.config.labels.size() != model.config.labels.size()) return;
    model.config.labels = saved.config.labels;
    model.masks.colors = saved.masks.colors;
  } catch (const InputError& error) {
    warn(fmt::format("{}; it will be written anew", error.what()));
  }
}

}  // namespace

NetworkTraining::NetworkTraining(Task task, TrainSettings settings, NetworkTrainOptions options)
    : task_(task), run_(std::move(settings)), own_(std::move(options)) {
  if (!is_built_in_model(run_.model)) run_.model = absolute_unless_hub_id(run_.model);
  own_.init = absolute_unless_hub_id(own_.init);
  if (own_.optimizer.empty()) own_.optimizer = "adamw";
  if (own_.schedule.empty()) own_.schedule = "poly";
  check_options();
  fill_in_defaults();
}

void NetworkTraining::check_options() const {
  if (is_built_in_model(run_.model)) {
    check_architecture(task_, run_.model, run_.model);
  } else if (!own_.init.empty()) {
    throw ArgumentError{fmt::format("--init is for a built-in --model, but {} has its own weights", run_.model)};
  }
  if (own_.width && has_checkpoint()) throw ArgumentError{"--width cannot be chosen, since the checkpoint decides it"};
  check_choice(own_.optimizer, "--optimizer", {"adamw", "sgd"});
  check_choice(own_.schedule, "--schedule", {"poly", "step", "constant"});

  refuse_idle(own_.momentum && own_.optimizer != "sgd", "--momentum", "--optimizer sgd");
  refuse_idle(own_.poly_power && own_.schedule != "poly", "--poly-power", "--schedule poly");
  refuse_idle(own_.decay_every && own_.schedule != "step", "--decay-every", "--schedule step");
  refuse_idle(own_.decay_factor && own_.schedule != "step", "--decay-factor", "--schedule step");
  refuse_idle(own_.slow_start_lr && own_.slow_start_steps.value_or(0) == 0, "--slow-start-lr", "--slow-start-steps");
  refuse_idle(own_.new_last_layers && !has_checkpoint(), "--new-last-layers", "--init");
  refuse_idle(own_.logits_only && !has_checkpoint() && !own_.last_layer_multiplier, "--logits-only",
              "--init or --last-layer-multiplier");
  refuse_idle(run_.hub.revision != HubOptions{}.revision && !has_checkpoint(), "--revision", "a Hub id");

  check_positive(own_.poly_power, "--poly-power");
  check_positive(own_.decay_every, "--decay-every");
  check_positive(own_.decay_factor, "--decay-factor");
  check_positive(own_.slow_start_lr, "--slow-start-lr");
  check_positive(own_.last_layer_multiplier, "--last-layer-multiplier");
  const double momentum = own_.momentum.value_or(0);
  require(momentum >= 0 && momentum < 1, "--momentum", "from 0 to below 1", momentum);
  require(own_.weight_decay.value_or(0) >= 0, "--weight-decay", "0 or more", own_.weight_decay.value_or(0));
}

void NetworkTraining::fill_in_defaults() {
  const bool is_sgd = own_.optimizer == "sgd";
  const double adamw_lr = has_checkpoint() ? defaults_of(task_).lr : 2e-3;
  run_.lr = run_.lr.value_or(is_sgd ? 0.007 : adamw_lr);
  own_.last_layer_multiplier =
      own_.last_layer_multiplier.value_or(has_checkpoint() ? defaults_of(task_).last_layer_multiplier : 1);
  own_.weight_decay = own_.weight_decay.value_or(is_sgd ? 4e-5 : 0.01);
  if (is_sgd) own_.momentum = own_.momentum.value_or(0.9);
  if (own_.schedule == "poly") own_.poly_power = own_.poly_power.value_or(0.9);
  if (own_.schedule == "step") {
    own_.decay_every = own_.decay_every.value_or(2000);
    own_.decay_factor = own_.decay_factor.value_or(0.1);
  }
  if (own_.slow_start_steps > 0) own_.slow_start_lr = own_.slow_start_lr.value_or(run_.lr.value_or(0) / 10);
}

/// What the snapshot to go on from says of its model, so that the checkpoint need not be there any more.
std::optional<NetworkModel> NetworkTraining::resumed_model() const {
  if (!run_.resume) return std::nullopt;
  for (const fs::path& snapshot : run_.resume->empty() ? Snapshot{}.files_in(run_.out) : std::vector{*run_.resume}) {
    auto config = note_in(snapshot, model_config_note);
    if (config && note_in(snapshot, "model") == without_place(run_.model)) {
      return NetworkModel::described_by(ModelConfig{snapshot, *std::move(config)});
    }
  }
  return std::nullopt;
}

NetworkModel NetworkTraining::first_model(const std::vector<CellBranch>& cell) {
  std::optional<NetworkModel> model = resumed_model();
  if (!model && is_built_in_model(run_.model)) {
    model = {.config = image_network_config(run_.model)};
    has_usual_head_ = own_.init.empty() ||
                      !suit(model->config, checkpoint_.emplace(starting_model(own_.init, run_.hub, cell).weights));
  } else if (!model) {
    if (!is_present(run_.model) && !is_hub_id(run_.model) && !is_tensorflow_checkpoint(run_.model))
      refuse_unknown_model(task_, run_.model);
    StoredModel stored = starting_model(run_.model, run_.hub, cell);
    model = std::move(stored.model);
    checkpoint_ = stored.weights;
  }
  check_architecture(task_, run_.model, model->config.architecture);
  if (own_.width) model->config.backbone.width = *own_.width;
  return *std::move(model);
}

void NetworkTraining::fit_to_data(std::int64_t images, std::int64_t usual_batch_size) {
  run_.batch_size = batch_size_for(run_, images, "image", usual_batch_size);
  const double steps_per_epoch = static_cast<double>(images) / examples_per_step(run_);
  if (!run_.steps && !run_.epochs) {
    run_.epochs = std::max(least_default_epochs, std::ceil(defaults_of(task_).steps / steps_per_epoch));
  }
  total_steps_ = total_steps(run_, images);
  const std::int64_t slow_steps = own_.slow_start_steps.value_or(0);
  require(slow_steps >= 0 && slow_steps < total_steps_, "--slow-start-steps",
          fmt::format("from 0 to below the run's {}", counted(total_steps_, "step")), static_cast<double>(slow_steps));

  // With a handful of images, an evaluation and a snapshot after each epoch would take most of the time.
  const double epochs = static_cast<double>(total_steps_) / steps_per_epoch;
  epochs_between_ = std::max<std::int64_t>(
      static_cast<std::int64_t>(std::min(epochs / least_evaluations, steps_worth_an_evaluation / steps_per_epoch)), 1);
  say(fmt::format(
      "training for {} of {}{}", counted(total_steps_, "step"), counted(std::llround(examples_per_step(run_)), "image"),
      epochs_between_ > 1 ? fmt::format(", with an evaluation and a snapshot every {} epochs", epochs_between_) : ""));

  const std::int64_t at_once = std::min(run_.batch_size.value_or(1), run_.micro_batch_size.value_or(images));
  if (!own_.freeze_batch_norm && has_checkpoint() && at_once < least_images_for_statistics) {
    say(fmt::format("freezing batch norm's statistics, which cannot be learnt from {} at a time",
                    counted(at_once, "image")));
    own_.freeze_batch_norm = true;
  }
  own_.freeze_batch_norm = own_.freeze_batch_norm.value_or(false);
}

void NetworkTraining::start(NetworkModel& model, Weights weights) {
  if (checkpoint_ && weights == Weights::loaded) {
    const StartedImageNetwork started = start_image_network(
        model.config, *checkpoint_,
        {.new_last_layers = own_.new_last_layers, .logits_only = own_.logits_only, .device = run_.device});
    say(started.summary);
    model.network = started.network;
  } else {
    const DefaultDevice device{weights == Weights::loaded ? run_.device : Device::meta()};
    model.network = make_image_network(model.config);
  }
  checkpoint_.reset();  // it may hold a snapshot's weights
  freeze_batch_norm(*model.network, own_.freeze_batch_norm == true);
  data_labels_ = model.config.labels;
  keep_edits(model, run_);
}

Schedule NetworkTraining::schedule() const {
  const double lr = run_.lr.value_or(0);
  const std::int64_t slow_steps = own_.slow_start_steps.value_or(0);
  Schedule decay = lr;
  if (own_.poly_power) decay = poly_schedule(lr, {.steps = total_steps_ - slow_steps}, *own_.poly_power);
  if (own_.decay_every)
    decay = step_schedule(lr, {.every = *own_.decay_every, .factor = own_.decay_factor.value_or(1)});
  return with_slow_start(decay, slow_steps, own_.slow_start_lr.value_or(0));
}

Optimizer NetworkTraining::optimizer_for(ImageNetwork& network, const std::shared_ptr<Module>& trained,
                                         std::string_view prefix) const {
  const std::vector<ParameterGroup> groups{
      {.match = network.last_layers(own_.logits_only, prefix), .lr_scale = own_.last_layer_multiplier.value_or(1)},
      {.match = network.undecayed(prefix), .weight_decay = 0}};
  const double decay = own_.weight_decay.value_or(0);
  if (!own_.momentum) return AdamW{trained, {.lr = schedule(), .weight_decay = decay, .groups = groups}};
  return Sgd{trained, {.lr = schedule(), .momentum = *own_.momentum, .weight_decay = decay, .groups = groups}};
}

TrainingJob NetworkTraining::completed(TrainingJob job, const NetworkModel& model) const {
  job.save_model = [model](const fs::path& folder, std::int64_t iteration) { model.save(folder, iteration); };
  job.model_config = model.config_text();
  job.epochs_between = epochs_between_;
  job.own_settings.add_all(settings_file_of(own_));
  job.fixed_settings.merge(job.own_settings.fixed_values());
  job.fixed_settings["labels"] = listed(data_labels_);
  return job;
}

SettingsFile settings_file_of(const NetworkTrainOptions& options) {
  SettingsFile file;
  file.add_text("init", options.init);
  file.add_number("val-share", options.val_share);
  file.add_number("width", options.width);
  file.add_text("optimizer", options.optimizer);
  file.add_number("momentum", options.momentum);
  file.add_number("weight-decay", options.weight_decay);
  file.add_text("schedule", options.schedule);
  file.add_number("poly-power", options.poly_power);
  file.add_number("decay-every", options.decay_every);
  file.add_number("decay-factor", options.decay_factor);
  file.add_number("slow-start-steps", options.slow_start_steps);
  file.add_number("slow-start-lr", options.slow_start_lr);
  file.add_switch("freeze-batch-norm", options.freeze_batch_norm == true);
  file.add_switch("no-freeze-batch-norm", options.freeze_batch_norm == false);
  file.add_number("last-layer-multiplier", options.last_layer_multiplier);
  file.add_switch("new-last-layers", options.new_last_layers);
  file.add_switch("logits-only", options.logits_only);
  return file;
}

void apply_form(const DeepLabForm& form, ImageNetworkConfig& config) {
  const bool has_rates = form.atrous_rates && !form.atrous_rates->empty();
  if (has_rates && !form.cell.empty()) throw ArgumentError{"--cell replaces ASPP, so give it or --atrous-rates"};
  if (form.output_stride) set_output_stride(config, *form.output_stride);
  if (form.atrous_rates) config.head.atrous_rates = *form.atrous_rates;
  if (has_rates) config.head.cell.clear();
  if (form.decoder) config.head.decoder = *form.decoder;
  if (form.multi_grid) config.backbone.multi_grid = *form.multi_grid;
  if (form.cell.empty()) return;
  config.head.cell = read_dense_prediction_cell(form.cell);
  config.head.atrous_rates.clear();
}

std::string size_text(Size2d size) { return fmt::format("{}x{}", size.height, size.width); }

void check_size(const std::optional<Size2d>& size, std::string_view flag) {
  if (size && (std::min(size->height, size->width) < 1 || std::max(size->height, size->width) > longest_side)) {
    throw ArgumentError{fmt::format("{} must be from 1 to {} a side, but is {}", flag, longest_side, size_text(*size))};
  }
}

}  // namespace renshu::tasks
