#include "tasks/text_scores.hpp"

#include <algorithm>
#include <cmath>

#include <renshu/tensor/creation.hpp>
#include <renshu/train/metrics.hpp>

#include "tasks/format.hpp"
#include "tasks/messages.hpp"
#include "text/front/glue_task_name.hpp"

namespace renshu::tasks {
namespace {

constexpr std::size_t mistakes_shown = 20;

/// A text that the tokenizer refuses is bad data, whose line a second pass finds.
TokenizedTexts tokenize_rows(const TextRows& rows, const TextModel& model) {
  try {
    return model.tokenize(rows.texts, rows.pairs);
  } catch (const ArgumentError&) {
    for (std::size_t row = 0; row < rows.lines.size(); ++row) {
      try {
        model.tokenize({rows.texts[row]}, rows.pairs.empty() ? rows.pairs : std::vector{rows.pairs[row]});
      } catch (const ArgumentError& refusal) {
        throw InputError{to_string(DataProblem{rows.file, rows.lines[row], refusal.what()})};
      }
    }
    throw;
  }
}

double log_sum_exp(std::span<const float> logits) {
  const double highest = std::ranges::max(logits);
  double sum = 0;
  for (const double logit : logits) sum += std::exp(logit - highest);
  return highest + std::log(sum);
}

struct WrongRow {
  std::size_t row;
  double size;
};

/// `name_answers` fills in the label and the prediction of a row.
template <class NameAnswers>
std::vector<Mistake> worst_of(std::vector<WrongRow> wrong, const TextRows& rows, const NameAnswers& name_answers) {
  std::erase_if(wrong, [](const WrongRow& one) { return !(one.size > 0); });
  std::ranges::sort(wrong, {}, [](const WrongRow& one) { return std::pair{-one.size, one.row}; });
  wrong.resize(std::min(wrong.size(), mistakes_shown));
  std::vector<Mistake> mistakes;
  for (const auto& [row, size] : wrong) {
    Mistake mistake{.place = fmt::format("{}:{}", rows.file.filename().string(), rows.lines[row]),
                    .texts = {rows.texts[row]},
                    .severity = size};
    if (!rows.pairs.empty()) mistake.texts.push_back(rows.pairs[row]);
    name_answers(mistake, row);
    mistakes.push_back(std::move(mistake));
  }
  return mistakes;
}

Evaluation judge_scores(const TextRows& rows, std::span<const float> outputs) {
  const std::vector<double> predictions{outputs.begin(), outputs.end()};
  std::vector<WrongRow> wrong;
  double loss = 0;
  for (std::size_t row = 0; row < predictions.size(); ++row) {
    const double error = predictions[row] - rows.scores[row];
    loss += error * error / static_cast<double>(predictions.size());
    wrong.push_back({row, std::abs(error)});
  }
  return {.metrics = {{"loss", loss},
                      {"pearson", pearson_correlation(predictions, rows.scores)},
                      {"spearman", spearman_correlation(predictions, rows.scores)}},
          .samples = std::ssize(predictions),
          .mistakes = worst_of(std::move(wrong), rows, [&](Mistake& mistake, std::size_t row) {
            mistake.label = fmt::format("{:.4g}", rows.scores[row]);
            mistake.prediction = fmt::format("{:.4g}", predictions[row]);
          })};
}

}  // namespace

Prediction prediction_from(std::span<const float> outputs, const std::vector<std::string>& labels) {
  if (labels.empty()) return {.score = outputs.front()};
  const double normalizer = log_sum_exp(outputs);
  Prediction prediction;
  prediction.probabilities.reserve(outputs.size());
  for (const double logit : outputs) {
    prediction.probabilities.push_back(static_cast<float>(std::exp(logit - normalizer)));
  }
  const auto best = std::ranges::max_element(outputs) - outputs.begin();
  prediction.label = labels[best];
  prediction.probability = prediction.probabilities[best];
  return prediction;
}

TextScoring::TextScoring(std::vector<std::string> labels, const std::string& glue)
    : labels_(std::move(labels)), glue_(glue.empty() ? "" : glue_task_name(glue)) {}

std::string TextScoring::main_metric() const {
  if (labels_.empty()) return glue_ == "sts-b" ? "corr" : "pearson";
  if (glue_ == "mrpc" || glue_ == "qqp") return "acc_and_f1";
  return glue_ == "cola" ? "mcc" : "accuracy";
}

std::vector<std::string> TextScoring::metric_names(const TextRows& rows) const {
  std::vector<std::string> names;
  for (const auto& [name, value] : judge({.name = rows.name}, {}).metrics) names.push_back(name);
  return names;
}

Evaluation TextScoring::judge(const TextRows& rows, std::span<const float> outputs) const {
  Evaluation evaluation = labels_.empty() ? judge_scores(rows, outputs) : judge_classes(rows, outputs);
  if (!glue_.empty()) add_glue_keys(evaluation.metrics, rows);
  return evaluation;
}

Evaluation TextScoring::judge_classes(const TextRows& rows, std::span<const float> outputs) const {
  std::vector<std::int64_t> predictions;
  std::vector<WrongRow> wrong;
  double loss = 0;
  for (std::size_t row = 0; row < rows.labels.size(); ++row) {
    const auto logits = outputs.subspan(row * labels_.size(), labels_.size());
    const double normalizer = log_sum_exp(logits);
    const std::int64_t best = std::ranges::max_element(logits) - logits.begin();
    predictions.push_back(best);
    loss += (normalizer - logits[rows.labels[row]]) / static_cast<double>(rows.labels.size());
    if (best != rows.labels[row]) wrong.push_back({row, std::exp(logits[best] - normalizer)});
  }
  ConfusionMatrix confusion{std::ssize(labels_)};
  confusion.add(tensor(predictions), tensor(rows.labels));
  return {.metrics = {{"loss", loss},
                      {"accuracy", accuracy(confusion)},
                      {"f1", f1_score(confusion)},
                      {"mcc", matthews_correlation(confusion)}},
          .samples = std::ssize(predictions),
          .labels = labels_,
          .confusion = std::move(confusion),
          .mistakes = worst_of(std::move(wrong), rows, [&](Mistake& mistake, std::size_t row) {
            mistake.label = labels_[rows.labels[row]];
            mistake.prediction = labels_[predictions[row]];
          })};
}

void TextScoring::add_glue_keys(Metrics& metrics, const TextRows& rows) const {
  if (labels_.empty()) {
    metrics["spearmanr"] = metrics.at("spearman");
    metrics["corr"] = (metrics.at("pearson") + metrics.at("spearman")) / 2;
  } else if (glue_.starts_with("mnli")) {
    metrics[rows.name.find("mismatched") == std::string::npos ? "mnli/acc" : "mnli-mm/acc"] = metrics.at("accuracy");
  } else if (glue_ != "cola") {
    metrics["acc"] = metrics.at("accuracy");
    if (main_metric() == "acc_and_f1") metrics["acc_and_f1"] = (metrics.at("accuracy") + metrics.at("f1")) / 2;
  }
}

void say_what_was_taken(const TextData& data) {
  say(data.summary);
  for (const DataProblem& problem : data.problems) warn(to_string(problem));
}

TextSplit TextSplit::of(TextRows rows, const TextModel& model) {
  TokenizedTexts tokens = tokenize_rows(rows, model);
  say(fmt::format("{}: {}", rows.name, tokens.summary()));
  return {std::move(rows), std::move(tokens)};
}

Evaluation evaluate_splits(const TextModel& model, const std::vector<TextSplit>& splits, const TextScoring& scoring,
                           std::int64_t batch_size) {
  const auto judge = [&](const TextSplit& split) {
    return scoring.judge(split.rows, model.outputs(split.tokens, batch_size));
  };
  Evaluation evaluation = judge(splits.front());
  for (const TextSplit& further : std::span{splits}.subspan(1)) evaluation.metrics.merge(judge(further).metrics);
  return evaluation;
}

}  // namespace renshu::tasks
