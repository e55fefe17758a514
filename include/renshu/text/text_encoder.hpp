#pragma once

#include <cstdint>
#include <string>

#include <renshu/data/example.hpp>
#include <renshu/nn/module.hpp>

namespace renshu {

/// The families of text encoder.
enum class TextModelFamily : std::uint8_t { bert, distilbert, roberta };

/// The shape of a text encoder. The defaults are BERT-base's.
struct TextEncoderConfig {
  TextModelFamily family = TextModelFamily::bert;  ///< Decides positions, dropout's places and the head.
  std::int64_t vocab_size = 30522;                 ///< The number of token ids.
  std::int64_t width = 768;                        ///< The features of a token.
  std::int64_t layers = 12;                        ///< The number of encoder layers.
  std::int64_t heads = 12;                         ///< Of attention. They divide `width`.
  std::int64_t feed_forward_width = 3072;          ///< The features inside a feed-forward block.
  std::int64_t positions = 512;                    ///< The rows of the table of positions.
  std::int64_t token_types = 2;                    ///< The rows of the table of types. With 0 there is none.
  std::int64_t padding_id = 0;                     ///< Its vector is not trained. RoBERTa's positions start after it.
  std::string activation = "gelu";                 ///< By transformers' name.
  double dropout = 0.1;                            ///< After the embeddings and each block.
  double attention_dropout = 0.1;                  ///< Of attention's weights.
  double head_dropout = 0.1;                       ///< In a classifier's head.
  double layer_norm_eps = 1e-12;                   ///< Of every layer norm.
  double init_stddev = 0.02;                       ///< Of weights that are drawn and not loaded.
};

/// The most tokens that one text may have.
RENSHU_API std::int64_t max_length(const TextEncoderConfig& config);

/// The tokens of several texts, end to end and without padding.
struct PackedTokens {
  Tensor ids;      ///< [tokens], integers.
  Tensor offsets;  ///< [texts + 1], i64: where each text starts, and then the number of tokens.
  Tensor types{};  ///< [tokens], integers. Undefined means all 0.
};

/// The fields "ids", "offsets" and, if there is one, "types" of a batch that `pack_examples` made.
RENSHU_API PackedTokens packed_tokens(const Batch& batch);

/// Texts that are padded at their ends to one length, as other libraries hold them. An export needs this form.
struct PaddedTokens {
  Tensor ids;      ///< [texts, length], integers.
  Tensor mask;     ///< [texts, length]: 0 at padding, and 1 elsewhere.
  Tensor types{};  ///< [texts, length], integers. Undefined means all 0.
};

/// BERT, DistilBERT or RoBERTa without a head.
class RENSHU_API TextEncoder : public Module {
 public:
  /// With random weights.
  explicit TextEncoder(TextEncoderConfig config = {});

  /// The features of every token, [tokens, width].
  Tensor operator()(const PackedTokens& tokens);
  /// The features of each text's first token, [texts, width]. The last layer computes no others.
  Tensor first_tokens(const PackedTokens& tokens);
  /// The features of every token, [texts, length, width]. Those of padding mean nothing.
  Tensor padded(const PaddedTokens& tokens);
  /// As `first_tokens`.
  Tensor padded_first_tokens(const PaddedTokens& tokens);

  /// Freezes the embeddings and the lowest `layers` layers.
  void freeze_below(std::int64_t layers);
  /// Its shape.
  const TextEncoderConfig& config() const noexcept { return config_; }

 private:
  class Embeddings;
  class Layers;

  TextEncoderConfig config_;
  Embeddings& embeddings_;
  Layers& layers_;
};

}  // namespace renshu
