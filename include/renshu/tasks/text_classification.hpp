#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <renshu/nn/analysis.hpp>
#include <renshu/tasks/settings.hpp>
#include <renshu/text/text_data.hpp>
#include <renshu/text/tokenizer.hpp>
#include <renshu/train/memory_plan.hpp>

namespace renshu {

namespace tasks {
class TextModel;
}  // namespace tasks

/// What the training of a text classifier is told beyond `TrainSettings`.
struct TextTrainOptions {
  TextDataOptions table{};            ///< How to read the data.
  std::optional<double> val_share{};  ///< Without validation data, this much of each class is held out. By default 0.1.
  /// The most tokens of a row. By default 128, or the model's limit if that is lower.
  std::optional<std::int64_t> max_length{};
  std::string model_config{};         ///< A config.json, or a folder or Hub id that has one, in place of the model's.
  std::string tokenizer{};            ///< A folder or Hub id whose tokenizer to use in place of the model's.
  std::filesystem::path mecab_dic{};  ///< A MeCab dictionary, in place of the one that the tokenizer names.
  double weight_decay = 0.01;         ///< AdamW's. Biases and norms have none.
  double warmup = 0.1;                ///< The steps over which the rate rises; below 1, their share of all steps.
  double adam_beta1 = 0.9;            ///< As in `AdamOptions`.
  double adam_beta2 = 0.999;          ///< As in `AdamOptions`.
  double adam_eps = 1e-8;             ///< As in `AdamOptions`.
  double clip_norm = 1;               ///< The largest norm of all gradients together. With 0 there is none.
  std::optional<std::int64_t> freeze_layers{};  ///< Freezes the embeddings and this many of the lowest layers.
  /// The metric by which the best model is kept, or "last" to keep the last. By default "accuracy", a regression's
  /// "pearson", or a GLUE task's own.
  std::string best_metric{};
};

/// Fine-tunes BERT, DistilBERT or RoBERTa on a table of texts or pairs, with classes or scores. `settings.model` is a
/// folder or a Hub id. By default it trains for 3 epochs in batches of 32, at a rate that rises to 3e-5 and then falls
/// in a line. The run's model/ is the best that was evaluated, and the result describes that one.
RENSHU_API Evaluation train_text_classification(const TrainSettings& settings, const TextTrainOptions& options = {});

/// The memory that `train_text_classification` would need if every row were as long as the longest. It reads the data
/// and the tokenizer, but no weights. Throws OutOfMemory where the training would.
RENSHU_API MemoryPlan plan_text_classification(const TrainSettings& settings, const TextTrainOptions& options = {});

/// Reads the data as `train_text_classification` would, and lists every problem. It needs no model.
RENSHU_API DataCheck check_text_classification(const TrainSettings& settings, const TextTrainOptions& options = {});

/// Options of `TextClassifier`.
struct TextClassifierOptions {
  Device device = best_device();  ///< Where to compute.
  /// The most tokens of a text. By default as in its training, if that is known, and otherwise the model's limit.
  std::optional<std::int64_t> max_length{};
  std::int64_t batch_size = 32;       ///< The most texts in one pass.
  std::filesystem::path mecab_dic{};  ///< A MeCab dictionary, in place of the one that the tokenizer names.
  HubOptions hub{};                   ///< How a Hub id is looked up.
};

/// A trained text classifier or regressor. A cheap handle, on which many threads may predict and evaluate at once.
///
///     const rs::TextClassifier model{"result"};
///     std::cout << model.predict("A joy from start to finish.").label;
class RENSHU_API TextClassifier {
 public:
  /// Opens a run's folder, a saved model or a Hub id.
  explicit TextClassifier(const std::string& model, const TextClassifierOptions& options = {});

  /// The names of the classes, or none in a regression.
  const std::vector<std::string>& labels() const;

  /// The answer for one UTF-8 text. Throws ArgumentError if the model is known to have been trained on pairs.
  Prediction predict(std::string_view text) const;
  /// The answer for a pair. Throws ArgumentError if the model is known to have been trained on single texts.
  Prediction predict(std::string_view first, std::string_view second) const;
  /// The answers for many texts, in their order. `pairs` is empty, or has the second text of each.
  std::vector<Prediction> predict_all(const std::vector<std::string>& texts,
                                      const std::vector<std::string>& pairs = {}) const;
  /// Reads texts for `predict_all` as the free function does, and knows the columns that the model was trained on.
  TextRows read_texts(const std::filesystem::path& file, const TextDataOptions& options = {}) const;

  /// Judges it on a file, or on one split of a folder: by default the validation split, or else the test split. Where
  /// the data's labels are not the model's, but are numbers of its classes, it takes them so, and logs that.
  Evaluation evaluate(const std::filesystem::path& data, const std::string& split = {},
                      const TextDataOptions& options = {}) const;
  /// Counts and measures its network on a batch of the longest texts. No other thread may use it meanwhile.
  Analysis analyze(std::int64_t batch_size = 1, const AnalysisOptions& options = {}) const;

 private:
  std::shared_ptr<const tasks::TextModel> model_;
  std::int64_t batch_size_;
};

}  // namespace renshu
