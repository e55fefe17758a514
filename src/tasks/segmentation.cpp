#include <algorithm>
#include <cmath>

#include <renshu/tasks/segmentation.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/train/pixel_loss.hpp>
#include <renshu/train/trainer.hpp>

#include "tasks/format.hpp"
#include "tasks/image_data.hpp"
#include "tasks/mask_judge.hpp"
#include "tasks/messages.hpp"
#include "tasks/network_training.hpp"
#include "tasks/training_job.hpp"

namespace renshu {
namespace {

using tasks::NetworkModel;
using tasks::NetworkTraining;
using tasks::require;
using tasks::SettingsFile;
using tasks::Weights;

constexpr std::int64_t default_crops_in_batch = 4;
constexpr std::int64_t default_crop = 225;
constexpr std::int64_t most_crops_across = 6;
constexpr double most_training_scale = 100;  // with the base scale
constexpr double published_crop = 513;
constexpr double most_balancing_weight = 20;

void check_options(const TrainSettings& settings, const SegmentationTrainOptions& options) {
  tasks::check_settings(settings, "a built-in model, such as deeplab-resnet18, or one to start from");
  if (settings.eval_batch_size.value_or(1) != 1) {
    throw ArgumentError{"--eval-batch-size does not apply to segmentation, which evaluates one image at a time"};
  }
  tasks::check_size(options.crop, "--crop");
  tasks::check_positive(options.base_scale, "--base-scale");
  tasks::check_positive(options.min_scale, "--min-scale");
  tasks::check_positive(options.max_scale, "--max-scale");
  if (options.min_scale && options.max_scale) {
    require(*options.max_scale >= *options.min_scale, "--max-scale", "at least --min-scale", *options.max_scale);
  }
  const double base_scale = options.base_scale.value_or(1);
  require(base_scale >= 1.0 / 64 && base_scale <= 8, "--base-scale", "from 1/64 to 8", base_scale);
  require(options.scale_step >= 0, "--scale-step", "0 or more", options.scale_step);
  require(options.hard_pixels > 0 && options.hard_pixels <= 1, "--hard-pixels", "above 0 and at most 1",
          options.hard_pixels);
  require(options.hard_pixel_steps == 0 || (options.hard_pixel_steps > 0 && options.hard_pixels < 1),
          "--hard-pixel-steps", "positive, and go with --hard-pixels", static_cast<double>(options.hard_pixel_steps));
  for (const double weight : options.class_weights) require(weight >= 0, "--class-weights", "0 or more", weight);
  if (!options.class_weights.empty() && std::ranges::max(options.class_weights) == 0) {
    throw ArgumentError{"--class-weights cannot all be 0"};
  }
}

Size2d largest_size(const SegmentationSplit& split, double scale) {
  Size2d largest;
  for (const MaskedImageFile& sample : split.samples) {
    largest = {std::max(largest.height, sample.size.height), std::max(largest.width, sample.size.width)};
  }
  return {std::llround(static_cast<double>(largest.height) * scale),
          std::llround(static_cast<double>(largest.width) * scale)};
}

/// Settles the crop and the scales.
void fit_to_images(SegmentationTrainOptions& options, const SegmentationSplit& split, const NetworkModel& model) {
  const double base_scale = model.masks.base_scale;
  const Size2d images = largest_size(split, base_scale);
  const std::int64_t stride = model.config.backbone.output_stride;
  const auto side = [&](std::int64_t image) {
    return std::min((image + stride - 2) / stride * stride + 1, default_crop);
  };
  const Size2d crop = options.crop.value_or(Size2d{side(images.height), side(images.width)});
  options.crop = crop;
  options.base_scale = base_scale;
  options.min_scale = options.min_scale.value_or(std::min(0.75, options.max_scale.value_or(1)));
  options.max_scale = options.max_scale.value_or(std::max(1.5, options.min_scale.value_or(1)));
  require(options.max_scale <= most_training_scale / base_scale, "--min-scale and --max-scale",
          fmt::format("at most {:g}", most_training_scale / base_scale), options.max_scale.value_or(1));
  if (images.height > most_crops_across * crop.height && images.width > most_crops_across * crop.width) {
    tasks::warn(
        fmt::format("a crop of {} shows little of images of up to {}; consider a larger --crop, or a "
                    "--base-scale that shrinks them",
                    tasks::size_text(crop), tasks::size_text(images)));
  }
}

/// A kernel's taps that lie beyond the crop see only padding. They stay random, and then spoil larger images.
void fit_atrous_rates(ImageNetworkConfig& config, bool may_change) {
  const std::int64_t side = std::min(config.input.size.height, config.input.size.width);
  std::vector<std::int64_t>& rates = config.head.atrous_rates;
  if (may_change) {
    const double share = std::min(static_cast<double>(side) / published_crop, 1.0);
    for (std::int64_t& rate : rates) rate = std::max<std::int64_t>(std::llround(static_cast<double>(rate) * share), 1);
  } else if (!rates.empty() && std::ranges::max(rates) > (side - 1) / config.backbone.output_stride) {
    tasks::warn(
        fmt::format("the atrous rate {} reaches beyond a crop of {}, so it cannot learn what it will see in larger "
                    "images; give a larger --crop or lower --atrous-rates",
                    std::ranges::max(rates), tasks::size_text(config.input.size)));
  }
}

Dataset crops_of(const SegmentationSplit& split, const NetworkModel& model, const SegmentationTrainOptions& options) {
  const double base_scale = model.masks.base_scale;
  return segmentation_dataset(split, model.config.input.statistics,
                              SegmentationAugmentation{.crop = model.config.input.size,
                                                       .min_scale = options.min_scale.value_or(1) * base_scale,
                                                       .max_scale = options.max_scale.value_or(1) * base_scale,
                                                       .scale_step = options.scale_step * base_scale,
                                                       .flip = options.flip});
}

Tensor class_weights_for(const SegmentationTrainOptions& options, const SegmentationSplit& split) {
  std::vector<double> weights = options.class_weights;
  if (weights.empty() && options.balance_classes) {
    const auto most = static_cast<double>(std::ranges::max(split.class_pixels));
    for (const std::int64_t pixels : split.class_pixels) {
      weights.push_back(pixels == 0 ? 0
                                    : std::min(std::sqrt(most / static_cast<double>(pixels)), most_balancing_weight));
    }
    tasks::say(fmt::format("the classes' weights are {:.3g}", fmt::join(weights, ", ")));
  }
  if (weights.empty()) return {};
  if (weights.size() != split.class_pixels.size()) {
    throw ArgumentError{fmt::format("--class-weights has {}, but there are {} classes",
                                    tasks::counted(std::ssize(weights), "number"), split.class_pixels.size())};
  }
  return tensor(weights).to(DType::f32);
}

LossFunction loss_of(const NetworkModel& model, const Optimizer& optimizer, const SegmentationTrainOptions& options,
                     const Tensor& class_weights) {
  return [=, network = model.network, share = options.hard_pixels,
          ramp = static_cast<double>(options.hard_pixel_steps)](const Batch& batch) {
    const double progress = ramp == 0 ? 1 : std::min(static_cast<double>(optimizer.steps()) / ramp, 1.0);
    return pixel_loss((*network)(batch[0]), batch[1],
                      {.class_weights = class_weights, .hard_pixels = std::lerp(1.0, share, progress)});
  };
}

template <class Number>
std::string list_or_none(const std::vector<Number>& numbers) {
  return numbers.empty() ? "none" : fmt::format("{}", fmt::join(numbers, ","));
}

SettingsFile own_settings_file(const SegmentationTrainOptions& options, const ImageNetworkConfig& config) {
  SettingsFile file;
  file.add_text("labels", tasks::listed(options.masks.labels));
  file.add_path("labels-file", options.masks.labels_file);
  file.add_number("ignore-label", options.masks.ignore_label);
  file.add_number("output-stride", config.backbone.output_stride);
  file.add_text("atrous-rates", list_or_none(config.head.atrous_rates));
  file.add_switch("decoder", config.head.decoder);
  file.add_switch("no-decoder", !config.head.decoder);
  file.add_text("multi-grid", list_or_none(config.backbone.multi_grid));
  file.add_path("cell", options.form.cell);
  file.add_text("crop", tasks::size_text(config.input.size));
  file.add_number("base-scale", options.base_scale);
  file.add_number("min-scale", options.min_scale);
  file.add_number("max-scale", options.max_scale);
  file.add_number("scale-step", options.scale_step);
  file.add_switch("no-flip", !options.flip);
  file.add_text("class-weights", options.class_weights.empty() && options.balance_classes
                                     ? "balanced"
                                     : list_or_none(options.class_weights));
  file.add_number("hard-pixels", options.hard_pixels);
  file.add_number("hard-pixel-steps", options.hard_pixel_steps);
  return file;
}

/// What the shapes of a cell's weights do not show.
std::string cell_text(const std::vector<CellBranch>& cell) {
  std::vector<std::string> branches;
  for (const CellBranch& branch : cell) {
    const bool is_conv = branch.kind == CellBranch::Kind::conv;
    branches.push_back(fmt::format("{} {} of {}", is_conv ? "rate" : "grid",
                                   tasks::size_text(is_conv ? branch.rate : branch.grid), branch.input));
  }
  return fmt::format("[{}]", fmt::join(branches, ", "));
}

tasks::MaskStyle style_of(const SegmentationData& data, const MaskCoding& coding, double base_scale) {
  // With two classes, other masks may well be 0 and 255 although these were not.
  const bool can_be_inferred = data.labels.size() == 2 && (coding.is_binary || coding.ignore_label == ignored_pixel);
  return {.colors = data.colors,
          .data_colors = coding.colors,
          .ignore_label = can_be_inferred ? std::nullopt : std::optional{coding.ignore_label},
          .base_scale = base_scale,
          .ignored_colors = coding.ignored_colors};
}

tasks::TrainingJob job_for(NetworkTraining& training, SegmentationTrainOptions options, Weights weights) {
  const TrainSettings& run = training.settings();
  set_seed(run.seed);
  NetworkModel model = training.first_model(options.form.cell.empty() ? std::vector<CellBranch>{}
                                                                      : read_dense_prediction_cell(options.form.cell));
  tasks::apply_form(options.form, model.config);
  if (!options.masks.ignore_label && model.masks.ignore_label != ignored_pixel)
    options.masks.ignore_label = model.masks.ignore_label;

  const SegmentationData data = load_segmentation_data(tasks::paths_of(run, options.network.val_share), options.masks);
  const auto [train, validation] = tasks::splits_for_training(data, run, options.network.val_share.has_value());
  model.config.labels = data.labels;
  model.masks = style_of(data, train.coding, options.base_scale.value_or(model.masks.base_scale));
  if (options.masks.ignore_label) model.masks.ignore_label = options.masks.ignore_label;
  fit_to_images(options, train, model);
  model.config.input.size = options.crop.value_or(default_crop);
  fit_atrous_rates(model.config, training.has_usual_head() && !options.form.atrous_rates);
  const Tensor class_weights = class_weights_for(options, train);
  const Dataset crops = crops_of(train, model, options);
  training.fit_to_data(crops.size(), default_crops_in_batch);
  if (!training.has_checkpoint()) {
    tasks::say("starting from random weights; a small data set does much better with --init and a published backbone");
  }
  training.start(model, weights);

  const Optimizer optimizer = training.optimizer_for(*model.network, model.network);
  const Iterator batches = tasks::training_batches(run, crops, {.loader_threads = tasks::loader_threads()});
  const tasks::MaskJudge judge{model, validation, inference_for(model)};
  const auto final_evaluation = [judge](Trainer& trainer) {
    // The last iteration has been evaluated, but perhaps before a resume, and a snapshot holds no confusion matrix.
    if (!judge.has_judged()) trainer.find<Evaluator>()->evaluate();
    Evaluation evaluation = judge.evaluation();
    evaluation.images = judge.images();
    return evaluation;
  };
  return training.completed(
      {.task = Task::segmentation,
       .updater = {batches, optimizer, tasks::updater_options(run, loss_of(model, optimizer, options, class_weights))},
       .evaluators = {{"validation", judge.evaluator(model.network, false)}},
       .final_evaluation = final_evaluation,
       .score = "miou",
       .own_settings = own_settings_file(options, model.config),
       .fixed_settings = {{"cell", cell_text(model.config.head.cell)}}},
      model);
}

}  // namespace

Evaluation train_segmentation(const TrainSettings& settings, const SegmentationTrainOptions& options) {
  check_options(settings, options);
  NetworkTraining training{Task::segmentation, settings, options.network};
  const tasks::TrainingJob job =
      tasks::prepare_job(settings, {options.network.init}, [&] { return job_for(training, options, Weights::loaded); });
  return tasks::run_job(training.settings(), job);
}

MemoryPlan plan_segmentation(const TrainSettings& settings, const SegmentationTrainOptions& options) {
  check_options(settings, options);
  NetworkTraining training{Task::segmentation, settings, options.network};
  const tasks::TrainingJob job = job_for(training, options, Weights::none);
  return tasks::plan_job(training.settings(), job);
}

DataCheck check_segmentation(const TrainSettings& settings, const SegmentationTrainOptions& options) {
  tasks::check_data_settings(settings);
  return tasks::check_of(check_segmentation_data(tasks::paths_of(settings, options.network.val_share), options.masks));
}

}  // namespace renshu
