#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <renshu/tasks/text_classification.hpp>
#include <renshu/text/sequence_classifier.hpp>

#include "tasks/tokenized_texts.hpp"

namespace renshu::tasks {

/// The form of a model's input, which is saved with it.
struct TextInput {
  std::int64_t max_length = 0;
  std::optional<bool> pairs{};  ///< Unknown for a model that was trained elsewhere.
  TextColumns columns{};        ///< Those that it was trained on.
};

/// What the config.json of a model with a head says. Throws InputError, naming the model, if it has none.
std::pair<TextModelConfig, TextInput> read_trained_text_config(const ModelFiles& files, const std::string& name);

/// A network with all that is needed to go from a text to a named answer.
class TextModel {
 public:
  /// Throws InputError if the tokenizer has ids that the network has not.
  TextModel(std::shared_ptr<SequenceClassifier> network, Tokenizer tokenizer, TextInput input);
  /// Opens a run's folder, a saved model or a Hub id, in evaluation mode.
  static TextModel open(const std::string& name, const TextClassifierOptions& options);
  /// Writes a saved model, which has been trained for `iteration` steps.
  void save(const std::filesystem::path& folder, std::int64_t iteration) const;

  const std::shared_ptr<SequenceClassifier>& network() const noexcept { return network_; }
  const std::vector<std::string>& labels() const noexcept { return network_->labels(); }
  const TextInput& input() const noexcept { return input_; }
  Device device() const { return network_->parameters().front().device(); }

  /// Throws ArgumentError if the model was trained on pairs and these are none, or the other way round.
  TokenizedTexts tokenize(const std::vector<std::string>& texts, const std::vector<std::string>& pairs) const;
  /// The logits or scores of all rows, end to end.
  std::vector<float> outputs(const TokenizedTexts& rows, std::int64_t batch_size) const;

 private:
  std::shared_ptr<SequenceClassifier> network_;
  Tokenizer tokenizer_;
  TextInput input_;
};

/// `asked` after checking that the model can take it, or else `usual` as far as it can.
std::int64_t max_length_for(const TextEncoderConfig& config, std::optional<std::int64_t> asked, std::int64_t usual);

}  // namespace renshu::tasks
