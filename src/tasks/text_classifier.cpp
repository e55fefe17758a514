#include <algorithm>
#include <charconv>

#include <renshu/tasks/text_classification.hpp>
#include <renshu/tensor/creation.hpp>

#include "tasks/format.hpp"
#include "tasks/messages.hpp"
#include "tasks/text_model.hpp"
#include "tasks/text_scores.hpp"

namespace renshu {
namespace {

namespace fs = std::filesystem;
using Labels = std::vector<std::string>;

constexpr std::int64_t most_analysed_texts = 100'000;

TextDataOptions preferring(const TextColumns& columns, TextDataOptions options) {
  if (options.preferred.text.empty()) options.preferred = columns;
  return options;
}

/// The model's class for each of the data's labels: by name, else by its place in a list that the user gave, else by
/// number. Empty if none of these holds for all.
std::vector<std::int64_t> classes_for(const Labels& found, const Labels& known, bool is_listed) {
  const auto is_known = [&](const std::string& label) { return std::ranges::find(known, label) != known.end(); };
  const bool has_names = std::ranges::any_of(found, is_known);
  std::vector<std::int64_t> classes;
  for (const std::string& label : found) {
    std::int64_t id = -1;
    if (has_names) {
      id = std::ranges::find(known, label) - known.begin();
    } else if (is_listed && found.size() == known.size()) {
      id = std::ssize(classes);
    } else {
      std::from_chars(label.data(), label.data() + label.size(), id);
      if (std::to_string(id) != label) return {};
    }
    if (id < 0 || id >= std::ssize(known)) return {};
    classes.push_back(id);
  }
  return classes;
}

/// Gives the rows the model's classes, if there is a way to.
bool adopt_labels(TextData& data, const Labels& known, bool is_listed) {
  const std::vector<std::int64_t> classes = classes_for(data.labels, known, is_listed);
  if (classes.empty()) return false;
  for (TextRows& rows : data.validation) {
    for (std::int64_t& label : rows.labels) label = classes[label];
  }
  std::vector<std::string> renamed;
  for (std::size_t id = 0; id < classes.size(); ++id) {
    const std::string& name = known[classes[id]];
    if (name != data.labels[id]) renamed.push_back(fmt::format("{} is {}", data.labels[id], name));
  }
  if (!renamed.empty()) {
    data.summary += fmt::format("the labels are not the model's, so they go by its classes' numbers: {}\n",
                                fmt::join(renamed, ", "));
  }
  return true;
}

TextData load_for(const Labels& known, const fs::path& path, const std::string& split, TextDataOptions options) {
  if (options.glue.empty() && !options.regression) options.regression = known.empty();
  const auto load = [&] {
    TextData data = load_text_split(path, split, options);
    if (data.labels.empty() == known.empty()) return data;
    throw ArgumentError{known.empty() ? "the model gives scores, but the data is to be read as classes"
                                      : "the model gives classes, but the data is to be read as scores"};
  };
  const bool is_listed = !options.labels.empty() || !options.glue.empty();
  TextData data = load();
  if (known.empty() || adopt_labels(data, known, is_listed)) return data;
  if (is_listed) {
    throw InputError{fmt::format("the labels of {} are {}, but the model's are {}", path.string(),
                                 fmt::join(data.labels, ", "), fmt::join(known, ", "))};
  }
  // The reader then names, or skips, each row that has another label.
  options.labels = known;
  return load();
}

}  // namespace

TextClassifier::TextClassifier(const std::string& model, const TextClassifierOptions& options)
    : batch_size_(options.batch_size) {
  tasks::check_positive(std::optional{batch_size_}, "--batch-size");
  model_ = std::make_shared<const tasks::TextModel>(tasks::TextModel::open(model, options));
}

const std::vector<std::string>& TextClassifier::labels() const { return model_->labels(); }

Prediction TextClassifier::predict(std::string_view text) const { return predict_all({std::string{text}}).front(); }

Prediction TextClassifier::predict(std::string_view first, std::string_view second) const {
  return predict_all({std::string{first}}, {std::string{second}}).front();
}

std::vector<Prediction> TextClassifier::predict_all(const std::vector<std::string>& texts,
                                                    const std::vector<std::string>& pairs) const {
  const tasks::TokenizedTexts rows = model_->tokenize(texts, pairs);
  if (rows.size() > 1 || rows.truncated_rows() > 0) tasks::say(rows.summary());
  const std::vector<float> outputs = model_->outputs(rows, batch_size_);
  const std::size_t width = std::max<std::size_t>(labels().size(), 1);
  std::vector<Prediction> predictions;
  predictions.reserve(texts.size());
  for (std::size_t row = 0; row < texts.size(); ++row) {
    predictions.push_back(tasks::prediction_from(std::span{outputs}.subspan(row * width, width), labels()));
  }
  return predictions;
}

TextRows TextClassifier::read_texts(const fs::path& file, const TextDataOptions& options) const {
  const tasks::TextInput& input = model_->input();
  const bool pairs = input.pairs.value_or(false) || !options.pair_column.empty();
  return renshu::read_texts(file, pairs, preferring(input.columns, options));
}

Evaluation TextClassifier::evaluate(const fs::path& data, const std::string& split,
                                    const TextDataOptions& options) const {
  const TextData loaded = load_for(labels(), data, split, preferring(model_->input().columns, options));
  tasks::say_what_was_taken(loaded);
  std::vector<tasks::TextSplit> splits;
  splits.reserve(loaded.validation.size());
  for (const TextRows& rows : loaded.validation) splits.push_back(tasks::TextSplit::of(rows, *model_));
  return evaluate_splits(*model_, splits, tasks::TextScoring{labels(), options.glue}, batch_size_);
}

Analysis TextClassifier::analyze(std::int64_t batch_size, const AnalysisOptions& options) const {
  if (batch_size < 1 || batch_size > most_analysed_texts) {
    throw ArgumentError{fmt::format("--batch-size must be from 1 to {}, but is {}", most_analysed_texts, batch_size)};
  }
  const std::int64_t length = model_->input().max_length;
  const std::int64_t token = model_->network()->encoder.config().padding_id == 0 ? 1 : 0;
  const PackedTokens tokens{.ids = full({batch_size * length}, token, DType::i32, model_->device()),
                            .offsets = arange(0, batch_size * length + 1, length, model_->device())};
  tasks::say(fmt::format("measuring texts of {} tokens", length));
  return renshu::analyze(model_->network(), [&] { return (*model_->network())(tokens); }, options);
}

}  // namespace renshu
