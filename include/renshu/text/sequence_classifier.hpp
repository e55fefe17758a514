#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <renshu/io/model_files.hpp>
#include <renshu/text/text_encoder.hpp>

namespace renshu {

/// A text encoder with its family's head, which gives each text a logit per class, or one score.
class RENSHU_API SequenceClassifier : public Module {
 public:
  /// With random weights. Without labels it is a regression.
  SequenceClassifier(const TextEncoderConfig& config, std::vector<std::string> labels);

  /// [texts, labels], or [texts, 1] in a regression.
  Tensor operator()(const PackedTokens& tokens);
  /// The same for padded texts.
  Tensor padded(const PaddedTokens& tokens);
  /// The names of the classes, or none in a regression.
  const std::vector<std::string>& labels() const noexcept { return labels_; }

  TextEncoder& encoder;  ///< All but the head.

 private:
  std::vector<std::string> labels_;
  Layer& head_;
};

/// What a model's config.json says.
struct TextModelConfig {
  TextEncoderConfig encoder{};        ///< The encoder's shape.
  std::vector<std::string> labels{};  ///< The classes of its head, or none in a regression.
  bool has_head = false;              ///< Whether it describes a sequence classifier, and not a bare encoder.
};

/// Reads a config.json in transformers' form. Throws InputError, naming it, for a model that is not supported.
RENSHU_API TextModelConfig read_text_model_config(const std::filesystem::path& file);

/// Options of `load_sequence_classifier`.
struct SequenceClassifierOptions {
  /// The classes to train for, or none for a regression. The stored head is kept if it has these classes, in any order,
  /// and otherwise a new one is drawn. Unset, the model must have a head.
  std::optional<std::vector<std::string>> labels{};
  std::optional<TextModelConfig> config{};  ///< In place of the model's own config.json.
  Device device = best_device();            ///< Where the weights go.
};

/// A model as it was loaded.
struct LoadedSequenceClassifier {
  std::shared_ptr<SequenceClassifier> model;  ///< In training mode.
  bool has_new_head = false;                  ///< Whether the head is yet to be trained.
};

/// Reads a model that transformers or we saved. Throws an InputError that names each missing or misshapen tensor.
RENSHU_API LoadedSequenceClassifier load_sequence_classifier(const ModelFiles& files,
                                                             const SequenceClassifierOptions& options = {});
/// Reads the encoder alone, to build on.
RENSHU_API std::shared_ptr<TextEncoder> load_text_encoder(const ModelFiles& files, Device device = best_device());

/// Writes config.json and model.safetensors as transformers does. `extra_config` is the text of a JSON object whose
/// members config.json gets too.
RENSHU_API void save_sequence_classifier(const SequenceClassifier& model, const std::filesystem::path& folder,
                                         const std::string& extra_config = "{}");

}  // namespace renshu
