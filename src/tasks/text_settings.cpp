#include "tasks/text_settings.hpp"

#include <algorithm>
#include <cmath>

#include "tasks/format.hpp"
#include "tasks/messages.hpp"
#include "tasks/model_lookup.hpp"
#include "tasks/run_folder.hpp"
#include "tasks/text_model.hpp"
#include "tasks/training_job.hpp"

namespace renshu::tasks {
namespace {

constexpr double default_epochs = 3;
constexpr double default_lr = 3e-5;
constexpr std::int64_t default_batch_size = 32;
constexpr std::int64_t default_max_length = 128;

double warmup_steps(double warmup, std::int64_t total) {
  const auto most = static_cast<double>(total - 1);
  if (warmup < 1) return std::min(std::ceil(warmup * static_cast<double>(total)), most);
  require(warmup <= most, "--warmup", fmt::format("less than the run's {}", counted(total, "step")), warmup);
  return warmup;
}

void add_table(SettingsFile& file, const TextDataOptions& table) {
  file.add_text("glue", table.glue);
  file.add_text("text-column", table.text_column);
  file.add_text("pair-column", table.pair_column);
  file.add_text("label-column", table.label_column);
  file.add_switch("header", table.header == true);
  file.add_switch("no-header", table.header == false);
  file.add_text("delimiter", table.delimiter);
  file.add_text("encoding", table.encoding);
  file.add_text("labels", listed(table.labels));
  file.add_switch("regression", table.regression == true);
  file.add_switch("classification", table.regression == false);
  file.add_switch("skip-bad-rows", table.skip_bad_rows);
}

}  // namespace

TextSettings checked_text_settings(const TrainSettings& settings, const TextTrainOptions& options) {
  check_settings(settings, "a folder or a Hub id, such as google-bert/bert-base-uncased");
  if (is_built_in_model(settings.model)) {
    throw ArgumentError{fmt::format("--model {} is for images; give a folder or a Hub id", settings.model)};
  }
  require(options.weight_decay >= 0, "--weight-decay", "0 or more", options.weight_decay);
  require(options.clip_norm >= 0, "--clip-norm", "0 or more", options.clip_norm);
  require(options.warmup >= 0 && (options.warmup < 1 || options.warmup == std::floor(options.warmup)), "--warmup",
          "a share below 1, or a whole number of steps", options.warmup);
  require(options.adam_beta1 >= 0 && options.adam_beta1 < 1, "--adam-beta1", "from 0 to below 1", options.adam_beta1);
  require(options.adam_beta2 >= 0 && options.adam_beta2 < 1, "--adam-beta2", "from 0 to below 1", options.adam_beta2);
  require(options.adam_eps > 0, "--adam-eps", "positive", options.adam_eps);

  TextSettings filled{.run = settings, .own = options};
  if (!settings.steps) filled.run.epochs = settings.epochs.value_or(default_epochs);
  filled.run.lr = settings.lr.value_or(default_lr);
  filled.run.eval_batch_size = settings.eval_batch_size.value_or(default_batch_size);
  for (std::string* name : {&filled.run.model, &filled.own.model_config, &filled.own.tokenizer}) {
    *name = lasting_name(*name);
  }
  return filled;
}

void fit_to_data(TextSettings& settings, const TextData& data, const TextScoring& scoring) {
  TextTrainOptions& own = settings.own;
  if (own.val_share && data.train && data.train->file != data.validation.front().file) {
    throw ArgumentError{fmt::format("--val-share is of no use, since there is validation data in {}",
                                    data.validation.front().file.string())};
  }
  const std::int64_t rows = data.train ? std::ssize(data.train->texts) : 0;
  settings.run.batch_size = batch_size_for(settings.run, rows, "row", default_batch_size);
  settings.total_steps = total_steps(settings.run, rows);
  own.warmup = warmup_steps(own.warmup, settings.total_steps);

  if (own.best_metric.empty()) own.best_metric = scoring.main_metric();
  const std::vector<std::string> names = scoring.metric_names(data.validation.front());
  if (own.best_metric != keep_last_model && std::ranges::count(names, own.best_metric) == 0) {
    throw ArgumentError{fmt::format("--best-metric cannot be '{}'; with this data it is one of {}, or {}",
                                    own.best_metric, fmt::join(names, ", "), keep_last_model)};
  }
}

void fit_to_model(TextSettings& settings, const TextEncoderConfig& config) {
  settings.own.max_length = max_length_for(config, settings.own.max_length, default_max_length);
  const std::int64_t frozen = settings.own.freeze_layers.value_or(0);
  require(frozen >= 0 && frozen <= config.layers, "--freeze-layers",
          fmt::format("from 0 to the model's {}", config.layers), static_cast<double>(frozen));
}

DataPaths paths_of(const TextSettings& settings) {
  const TrainSettings& run = settings.run;
  DataPaths paths{
      .data = run.data, .val = run.val, .train_split = run.train_split, .val_split = run.val_split, .seed = run.seed};
  paths.val_share = settings.own.val_share.value_or(paths.val_share);
  return paths;
}

SettingsFile own_settings_file(const TextSettings& settings) {
  const TextTrainOptions& own = settings.own;
  SettingsFile file;
  add_table(file, own.table);
  file.add_number("val-share", own.val_share);
  file.add_number("max-length", own.max_length);
  file.add_text("model-config", own.model_config);
  file.add_text("tokenizer", own.tokenizer);
  file.add_path("mecab-dic", own.mecab_dic);
  file.add_number("weight-decay", own.weight_decay);
  file.add_number("warmup", static_cast<std::int64_t>(own.warmup));
  file.add_number("adam-beta1", own.adam_beta1);
  file.add_number("adam-beta2", own.adam_beta2);
  file.add_number("adam-eps", own.adam_eps);
  file.add_number("clip-norm", own.clip_norm);
  file.add_number("freeze-layers", own.freeze_layers);
  file.add_text("best-metric", own.best_metric);
  return file;
}

std::map<std::string, std::string> fixed_settings(const TextSettings& settings, const std::vector<std::string>& labels,
                                                  const TextEncoderConfig& config) {
  const TextTrainOptions& own = settings.own;
  return {{"labels", listed(labels)},
          {"revision", settings.run.hub.revision},
          {"freeze_layers", own.freeze_layers ? std::to_string(*own.freeze_layers) : "none"},
          {"best_metric", own.best_metric},
          // What the shapes of the weights do not show.
          {"model_config",
           fmt::format("{} heads, {}, dropouts {}, {} and {}, eps {}", config.heads, config.activation, config.dropout,
                       config.attention_dropout, config.head_dropout, config.layer_norm_eps)}};
}

}  // namespace renshu::tasks
