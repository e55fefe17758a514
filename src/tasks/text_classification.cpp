#include <algorithm>
#include <cmath>

#include <renshu/ops/loss.hpp>
#include <renshu/tasks/text_classification.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/train/classifier.hpp>
#include <renshu/train/trainer.hpp>

#include "tasks/format.hpp"
#include "tasks/messages.hpp"
#include "tasks/model_lookup.hpp"
#include "tasks/run_folder.hpp"
#include "tasks/text_model.hpp"
#include "tasks/text_scores.hpp"
#include "tasks/text_settings.hpp"
#include "tasks/training_job.hpp"

namespace renshu {
namespace {

namespace fs = std::filesystem;
using tasks::TextModel;
using tasks::TextScoring;
using tasks::TextSettings;
using tasks::TextSplit;
using tasks::Weights;

std::shared_ptr<SequenceClassifier> shapes_alone(const TextModelConfig& config,
                                                 const std::vector<std::string>& labels) {
  const DefaultDevice meta{Device::meta()};
  return make<SequenceClassifier>(config.encoder, labels);
}

/// All that can be refused comes before the weights, which may be a long download.
TextModel first_model(TextSettings& settings, const TextData& data, Weights weights) {
  TextTrainOptions& own = settings.own;
  const ModelFiles files = tasks::files_of_model(settings.run.model, settings.run.hub);
  const auto files_of = [&](const std::string& name) {
    return name.empty() ? files
                        : tasks::files_of_model(name, {.cache_dir = settings.run.hub.cache_dir,
                                                       .show_progress = settings.run.hub.show_progress});
  };
  std::error_code ignored;
  const TextModelConfig config = read_text_model_config(
      fs::is_regular_file(own.model_config, ignored) ? fs::path{own.model_config}
                                                     : files_of(own.model_config).get(tasks::run_file::model_config));
  fit_to_model(settings, config.encoder);
  const Tokenizer tokenizer{files_of(own.tokenizer), {.mecab_dic = own.mecab_dic}};
  const tasks::TextInput input{.max_length = own.max_length.value_or(0),
                               .pairs = !data.validation.front().pairs.empty(),
                               .columns = data.train ? data.train->columns : TextColumns{}};
  TextModel planned{shapes_alone(config, data.labels), tokenizer, input};
  if (weights == Weights::none) return planned;

  const auto [network, has_new_head] =
      load_sequence_classifier(files, {.labels = data.labels, .config = config, .device = settings.run.device});
  if (has_new_head) {
    tasks::say(fmt::format("{} gets a new head for {}", settings.run.model,
                           data.labels.empty() ? "scores" : fmt::format("{} classes", data.labels.size())));
  }
  return {network, tokenizer, input};
}

/// It shares the split. Its batches have the fields of `PackedTokens`, and "label".
Dataset dataset_of(const std::shared_ptr<const TextSplit>& split) {
  const TextRows& rows = split->rows;
  const auto get = [split](std::int64_t row) {
    std::vector<Field> fields = split->tokens.fields(row);
    const TextRows& all = split->rows;
    fields.push_back(all.labels.empty() ? Field{"label", all.scores[row]} : Field{"label", all.labels[row]});
    return Example{std::move(fields)};
  };
  const auto targets = rows.labels.empty() ? as_bytes(std::span{rows.scores}) : as_bytes(std::span{rows.labels});
  return Dataset::from_function(split->tokens.size(), get, split->tokens.checksum(targets))
      .with_largest(split->tokens.longest_row());
}

/// Once they are tokens, the texts of the training rows are of no more use.
Dataset training_dataset(TextRows rows, const TextModel& model) {
  const auto split = std::make_shared<TextSplit>(TextSplit::of(std::move(rows), model));
  split->rows = {.labels = std::move(split->rows.labels), .scores = std::move(split->rows.scores)};
  return dataset_of(split);
}

LossFunction loss_of(const std::shared_ptr<SequenceClassifier>& network) {
  return [network](const Batch& batch) -> Loss {
    const Tensor outputs = (*network)(packed_tokens(batch));
    const Tensor& labels = batch["label"];
    if (network->labels().empty()) return mse_loss(outputs.squeeze(1), labels);
    report("main/accuracy", accuracy(outputs, labels));
    return cross_entropy(outputs, labels);
  };
}

AdamW optimizer_for(const std::shared_ptr<SequenceClassifier>& network, const TextSettings& settings) {
  // Biases and the scales of norms are the parameters with one axis.
  ParameterGroup undecayed{.weight_decay = 0};
  for (const auto& [name, parameter] : network->named_parameters()) {
    if (parameter.rank() == 1) undecayed.match.push_back(name);
  }
  const TextTrainOptions& own = settings.own;
  const DecayOptions decay{.steps = settings.total_steps, .warmup = static_cast<std::int64_t>(own.warmup)};
  return AdamW{network,
               {.lr = linear_schedule(settings.run.lr.value_or(0), decay),
                .beta1 = own.adam_beta1,
                .beta2 = own.adam_beta2,
                .eps = own.adam_eps,
                .weight_decay = own.weight_decay,
                .clip_norm = own.clip_norm > 0 ? std::optional{own.clip_norm} : std::nullopt,
                .groups = {undecayed}}};
}

/// Gathers the outputs of all rows, since no mean over batches gives an F1 or a correlation.
Evaluator evaluator_for(const std::shared_ptr<const TextSplit>& split,
                        const std::shared_ptr<SequenceClassifier>& network, const TextScoring& scoring,
                        std::int64_t batch_size) {
  const auto outputs = std::make_shared<std::vector<float>>();
  const auto gather = [network, outputs](const Batch& batch) {
    const Tensor values = (*network)(packed_tokens(batch));
    if (values.device() != Device::meta()) std::ranges::copy(values.to_vector(), std::back_inserter(*outputs));
  };
  const auto judge = [split, outputs, scoring] {
    Metrics metrics;
    for (const auto& [key, value] : scoring.judge(split->rows, *outputs).metrics) metrics["main/" + key] = value;
    return metrics;
  };
  const auto join = [outputs](const Communicator& ranks) {
    const std::vector<std::string> all =
        ranks.gather({reinterpret_cast<const char*>(outputs->data()), outputs->size() * sizeof(float)});
    outputs->clear();
    for (const std::string& bytes : all) {
      const std::size_t start = outputs->size();
      outputs->resize(start + bytes.size() / sizeof(float));
      bytes.copy(reinterpret_cast<char*>(outputs->data() + start), bytes.size());
    }
  };
  return {Iterator{dataset_of(split),
                   {.batch_size = batch_size, .repeat = false, .shuffle = false, .collate = pack_examples}},
          network,
          {.step = gather, .before = [outputs] { outputs->clear(); }, .after = judge, .join = join}};
}

/// Judges model/ as it is read back, which is how `renshu eval` will find it.
Evaluation evaluate_saved(const TextSettings& settings, Trainer& trainer, const std::vector<TextSplit>& splits,
                          const TextScoring& scoring) {
  const StandardUpdater updater = trainer.updater();
  updater.optimizer().model()->to(Device::meta());  // makes room for the saved one
  const TextModel saved = TextModel::open((trainer.out() / tasks::run_file::model_folder).string(),
                                          {.device = settings.run.device, .mecab_dic = settings.own.mecab_dic});
  // Where memory is so short that batches are split, what fits in training fits here.
  const std::int64_t batch_size = settings.run.eval_batch_size.value_or(1);
  return evaluate_splits(saved, splits, scoring,
                         std::min(batch_size, updater.iterator().options().micro_batch_size.value_or(batch_size)));
}

/// Also fills in the settings' defaults.
tasks::TrainingJob job_for(TextSettings& settings, Weights weights) {
  set_seed(settings.run.seed);
  TextData data = load_text_data(paths_of(settings), settings.own.table);
  tasks::say_what_was_taken(data);
  const TextScoring scoring{data.labels, settings.own.table.glue};
  fit_to_data(settings, data, scoring);

  const TextModel model = first_model(settings, data, weights);
  const auto& network = model.network();
  if (settings.own.freeze_layers) network->encoder.freeze_below(*settings.own.freeze_layers);
  const Iterator batches = tasks::training_batches(
      settings.run, training_dataset(std::move(data.train).value_or(TextRows{}), model), {.collate = pack_examples});
  const auto splits = std::make_shared<std::vector<TextSplit>>();
  for (TextRows& rows : data.validation) splits->push_back(TextSplit::of(std::move(rows), model));
  std::map<std::string, Evaluator> evaluators;
  for (const TextSplit& split : *splits) {
    evaluators.emplace(evaluators.empty() ? "validation" : "validation_" + split.rows.name,
                       evaluator_for({splits, &split}, network, scoring, settings.run.eval_batch_size.value_or(0)));
  }
  return {
      .task = Task::text_classification,
      .updater = {batches, optimizer_for(network, settings), tasks::updater_options(settings.run, loss_of(network))},
      .evaluators = std::move(evaluators),
      .save_model = [model](const fs::path& folder, std::int64_t iteration) { model.save(folder, iteration); },
      .final_evaluation = [=](Trainer& trainer) { return evaluate_saved(settings, trainer, *splits, scoring); },
      .score = data.labels.empty() ? "pearson" : "accuracy",
      .best_metric = settings.own.best_metric == tasks::keep_last_model ? "" : settings.own.best_metric,
      .own_settings = own_settings_file(settings),
      .fixed_settings = fixed_settings(settings, data.labels, network->encoder.config())};
}

}  // namespace

Evaluation train_text_classification(const TrainSettings& settings, const TextTrainOptions& options) {
  TextSettings filled = tasks::checked_text_settings(settings, options);
  const tasks::TrainingJob job = tasks::prepare_job(filled.run, {options.model_config, options.tokenizer},
                                                    [&] { return job_for(filled, Weights::loaded); });
  return tasks::run_job(filled.run, job);
}

MemoryPlan plan_text_classification(const TrainSettings& settings, const TextTrainOptions& options) {
  TextSettings filled = tasks::checked_text_settings(settings, options);
  const tasks::TrainingJob job = job_for(filled, Weights::none);
  return tasks::plan_job(filled.run, job);
}

DataCheck check_text_classification(const TrainSettings& settings, const TextTrainOptions& options) {
  tasks::check_data_settings(settings);
  TextData data = check_text_data(paths_of(TextSettings{.run = settings, .own = options}), options.table);
  return {.problems = std::move(data.problems),
          .summary = std::move(data.summary),
          .train_samples = data.train ? std::ssize(data.train->texts) : 0,
          .validation_samples = data.validation.empty() ? 0 : std::ssize(data.validation.front().texts),
          .labels = std::move(data.labels)};
}

}  // namespace renshu
