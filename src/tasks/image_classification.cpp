#include <array>

#include <renshu/tasks/image_classification.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/train/summary.hpp>

#include "tasks/image_input.hpp"
#include "tasks/job_results.hpp"
#include "tasks/judged_classifier.hpp"
#include "tasks/model_lookup.hpp"
#include "tasks/network_training.hpp"
#include "tasks/run_folder.hpp"
#include "tasks/training_images.hpp"
#include "tasks/training_job.hpp"

namespace renshu {
namespace {

namespace fs = std::filesystem;
using tasks::ImageModel;
using tasks::JudgedClassifier;
using tasks::SettingsFile;
using tasks::TrainingImages;
using tasks::TrainingJob;
using tasks::Weights;

constexpr std::int64_t mlp_batch_size = 100;
constexpr std::int64_t mlp_image_side = 32;
constexpr std::int64_t small_batch_size = 64;
constexpr std::int64_t large_images_batch_size = 16;
constexpr double least_cropped_area = 0.35;  // ImageNet's 0.08 takes hundreds of epochs to pay

void check_options(const TrainSettings& settings, const ImageTrainOptions& options) {
  tasks::check_settings(settings, "a built-in model, such as mlp, cnn or resnet18, or one to start from");
  tasks::check_size(options.image_size, "--image-size");
}

SettingsFile own_settings_file(const ImageTrainOptions& options) {
  constexpr std::array<const char*, 3> crop_names{"none", "resized", "padded"};
  SettingsFile file;
  file.add_text("labels", tasks::listed(options.labels));
  file.add_text("image-size", options.image_size ? tasks::size_text(*options.image_size) : "");
  file.add_text("random-crop",
                options.random_crop ? crop_names.at(static_cast<std::size_t>(*options.random_crop)) : "");
  file.add_switch("flip", options.flip == true);
  file.add_switch("no-flip", options.flip == false);
  return file;
}

/// What an mlp's job and a network's share.
TrainingJob job_for(const TrainSettings& settings, const std::pair<Dataset, Dataset>& data, const ImageModel& model,
                    const std::function<Optimizer(const std::shared_ptr<Module>&)>& optimizer_for, int loader_threads) {
  const JudgedClassifier judged{model};
  const Iterator batches = tasks::training_batches(settings, data.first, {.loader_threads = loader_threads});
  const auto final_evaluation = [judged, samples = data.second.size()](Trainer& trainer) {
    // The last iteration has been evaluated, but perhaps before a resume, and a snapshot holds no confusion matrix.
    Summary last;
    last.add(trainer.observation());
    Metrics metrics = tasks::metrics_under(last.means(), "validation/main/");
    if (metrics.empty() || judged.confusion->total() == 0) {
      metrics = tasks::metrics_under(trainer.find<Evaluator>()->evaluate(), "main/");
    }
    return judged.evaluation(metrics, samples);
  };
  const std::int64_t eval_batch_size = settings.eval_batch_size.value_or(inference_batch_size(model));
  return {.task = Task::image_classification,
          .updater = {batches, optimizer_for(judged.classifier), tasks::updater_options(settings)},
          .evaluators = {{"validation", judged.evaluator_for(data.second, eval_batch_size, loader_threads)}},
          .final_evaluation = final_evaluation};
}

/// The mlp that a resumed run last saved, for the sake of its labels, which may have been edited.
std::optional<ImageModel> mlp_saved_before(const TrainSettings& settings) {
  const fs::path folder = settings.out / tasks::run_file::model_folder;
  if (!settings.resume || !tasks::is_present(folder / tasks::run_file::model_config)) return std::nullopt;
  try {
    return ImageModel::open_mlp(folder);
  } catch (const InputError& error) {
    tasks::warn(fmt::format("{}; it will be written anew", error.what()));
    return std::nullopt;
  }
}

ImageModel first_mlp(const TrainSettings& settings, const ImageTrainOptions& options, const TrainingImages& images) {
  if (std::optional<ImageModel> saved = mlp_saved_before(settings)) return *std::move(saved);
  if (!tasks::is_built_in_model(settings.model)) {
    if (!tasks::is_present(settings.model)) tasks::refuse_unknown_model(Task::image_classification, settings.model);
    ImageModel model = ImageModel::open_mlp(settings.model);
    if (!images.are_files() && options.labels.empty()) return model;
    if (images.labels().size() != model.labels.size()) {
      throw InputError{fmt::format("the data has {} classes, but the mlp in {} has {}", images.labels().size(),
                                   settings.model, model.labels.size())};
    }
    model.labels = images.labels();
    return model;
  }
  const std::optional<Shape> shape = images.shape();
  const bool is_taken_whole = shape && (!images.are_files() || tasks::is_small({(*shape)[1], (*shape)[2]}));
  if (is_taken_whole && !options.image_size) return ImageModel::mlp(*shape, images.labels());
  const Size2d size = options.image_size.value_or(mlp_image_side);
  return ImageModel::mlp({3, size.height, size.width}, images.labels());
}

/// Also fills in the settings' defaults.
TrainingJob mlp_job(TrainSettings& settings, const ImageTrainOptions& options, Weights weights) {
  SettingsFile own_settings = own_settings_file(options);
  own_settings.add_all(tasks::settings_file_of(options.network));
  for (const auto& [flag, value, is_text] : own_settings.entries()) {
    const bool sizes_images =
        flag == "image-size" && settings.model == "mlp" && tasks::holds_image_files(settings.data);
    if (flag == "labels" || flag == "val-share" || sizes_images) continue;
    throw ArgumentError{fmt::format("--{} is for convolutional networks, and does not apply to this mlp", flag)};
  }
  if (!settings.steps) settings.epochs = settings.epochs.value_or(20);
  settings.lr = settings.lr.value_or(1e-3);
  if (!tasks::is_built_in_model(settings.model)) settings.model = tasks::absolute_unless_hub_id(settings.model);

  const TrainingImages images{settings, options};
  const ImageModel model = [&] {
    const DefaultDevice device{weights == Weights::loaded ? Device::cpu() : Device::meta()};
    return first_mlp(settings, options, images);
  }();
  if (model.device() != Device::meta()) model.network->to(settings.device);
  const auto data = images.datasets_for(model, std::nullopt);
  settings.batch_size = tasks::batch_size_for(settings, data.first.size(), "image", mlp_batch_size);
  const auto adam = [&](const std::shared_ptr<Module>& trained) {
    return Adam{trained, {.lr = settings.lr.value_or(0)}};
  };
  TrainingJob job = job_for(settings, data, model, adam, images.are_files() ? tasks::loader_threads() : 0);
  job.save_model = [model](const fs::path& folder, std::int64_t iteration) { model.save_mlp(folder, iteration); };
  job.model_config = model.mlp_config();
  job.own_settings = own_settings;
  return job;
}

/// Settles what the network sees. Small images may be digits, which must be neither cut nor mirrored.
void fit_to_images(ImageTrainOptions& options, ImageNetworkConfig& config, const TrainingImages& images,
                   bool has_checkpoint) {
  const std::optional<Shape> shape = images.chw_shape();
  const Size2d size = shape ? Size2d{(*shape)[1], (*shape)[2]} : Size2d{};
  const bool are_small = shape && (!images.are_files() || tasks::is_small(size));
  if (shape && are_small && !has_checkpoint) {
    config.backbone.image_channels = (*shape)[0];
    config.input.size = size;
    config.input.crop_share = 1;
    if ((*shape)[0] == 1) config.input.statistics = {.mean = {0.5}, .stddev = {0.5}};
  }
  config.input.size = options.image_size.value_or(config.input.size);
  options.image_size = config.input.size;
  options.random_crop = options.random_crop.value_or(are_small ? RandomCrop::none : RandomCrop::resized);
  options.flip = options.flip.value_or(options.random_crop != RandomCrop::none);
}

/// Also fills in the settings' defaults.
TrainingJob network_job(TrainSettings& settings, ImageTrainOptions options, Weights weights) {
  tasks::NetworkTraining training{Task::image_classification, settings, options.network};
  tasks::NetworkModel model = training.first_model();
  const TrainingImages images{settings, options};
  model.config.labels = images.labels();
  fit_to_images(options, model.config, images, training.has_checkpoint());
  const auto data = images.datasets_for(ImageModel::of(model),
                                        ImageAugmentation{.crop = options.random_crop.value_or(RandomCrop::none),
                                                          .min_area = least_cropped_area,
                                                          .flip = options.flip == true});
  training.fit_to_data(data.first.size(),
                       tasks::is_small(model.config.input.size) ? small_batch_size : large_images_batch_size);
  training.start(model, weights);
  settings = training.settings();

  const auto optimizer = [&](const std::shared_ptr<Module>& trained) {
    return training.optimizer_for(*model.network, trained, "predictor.");
  };
  TrainingJob job = job_for(settings, data, ImageModel::of(model), optimizer, tasks::loader_threads());
  job.own_settings = own_settings_file(options);
  return training.completed(std::move(job), model);
}

/// Where the model to start from has gone, a resumed run tells what it was.
bool trains_mlp(const TrainSettings& settings) {
  if (tasks::is_built_in_model(settings.model)) return settings.model == "mlp";
  if (tasks::is_hub_id(settings.model) || tasks::is_tensorflow_checkpoint(settings.model)) return false;
  fs::path model = settings.model;
  if (!tasks::is_present(model) && settings.resume) model = settings.resume->empty() ? settings.out : *settings.resume;
  const std::optional<tasks::ModelConfig> config = tasks::config_of_model(fs::absolute(model).string(), {});
  return config ? tasks::describes_mlp(*config) : tasks::is_present(model);
}

TrainingJob job_for(TrainSettings& settings, const ImageTrainOptions& options, Weights weights) {
  set_seed(settings.seed);
  return trains_mlp(settings) ? mlp_job(settings, options, weights) : network_job(settings, options, weights);
}

}  // namespace

Evaluation train_image_classification(const TrainSettings& settings, const ImageTrainOptions& options) {
  check_options(settings, options);
  TrainSettings filled = settings;
  const TrainingJob job = tasks::prepare_job(settings, {options.network.init}, [&] {
    try {
      return job_for(filled, options, Weights::loaded);
    } catch (const OutOfMemory&) {
      // A plan fails too, and can say what the whole run needs. But the other ranks would not join in it.
      if (settings.ranks.size() == 1) plan_image_classification(settings, options);
      throw;
    }
  });
  return tasks::run_job(filled, job);
}

MemoryPlan plan_image_classification(const TrainSettings& settings, const ImageTrainOptions& options) {
  check_options(settings, options);
  TrainSettings filled = settings;
  const TrainingJob job = job_for(filled, options, Weights::none);
  return tasks::plan_job(filled, job);
}

DataCheck check_image_classification(const TrainSettings& settings, const ImageTrainOptions& options) {
  tasks::check_data_settings(settings);
  return TrainingImages::check(settings, options);
}

}  // namespace renshu
