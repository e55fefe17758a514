#include <algorithm>

#include <renshu/nn/embedding.hpp>
#include <renshu/nn/transformer.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/dropout.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/text/text_encoder.hpp>

#include "core/format.hpp"
#include "ops/checks.hpp"
#include "text/activations.hpp"

namespace renshu {
namespace {

using detail::fail;

auto activation_named(const std::string& name) {
  const auto found = std::ranges::find(detail::text_activations, name, &detail::NamedActivation::name);
  if (found == detail::text_activations.end()) {
    fail<ArgumentError>("'{}' is not an activation of ours, such as gelu, gelu_new, relu or silu", name);
  }
  return found->function;
}

void check_lengths(const Tensor& offsets, std::int64_t limit) {
  if (offsets.device() == Device::meta()) return;
  const std::vector<std::int64_t> starts = offsets.to_vector<std::int64_t>();
  for (std::size_t i = 1; i < starts.size(); ++i) {
    if (const std::int64_t length = starts[i] - starts[i - 1]; length > limit) {
      fail<ShapeError>("text {} has {} tokens, but the model takes at most {}; encode it with a max_length", i - 1,
                       length, limit);
    }
  }
}

/// For each token, how many of the `counted` ones come before it in its own text.
Tensor count_before(const Tensor& counted, const Tensor& offsets) {
  const Tensor ends =
      scatter_add(zeros({counted.numel() + 1}, DType::i64, counted.device()), 0, offsets.slice(0, 1), 1);
  const Tensor own_start = index_select(offsets, 0, cumsum(ends, 0).slice(0, 0, counted.numel()));
  const Tensor before = cumsum(counted, 0) - counted;
  return before - index_select(before, 0, own_start);
}

}  // namespace

class TextEncoder::Embeddings : public Module {
 public:
  explicit Embeddings(const TextEncoderConfig& config)
      : config_(config),
        words_(table("words", config.vocab_size, config.padding_id)),
        positions_(
            table("positions", config.positions, is_roberta() ? std::optional{config.padding_id} : std::nullopt)),
        types_(config.token_types > 0 ? &table("types", config.token_types, {}) : nullptr),
        norm_(add<LayerNorm>("norm", config.width, config.layer_norm_eps)) {}

  Tensor operator()(const PackedTokens& tokens) {
    const CallScope scope{*this};
    const Tensor& ids = tokens.ids;
    if (ids.rank() != 1 || (tokens.types.defined() && tokens.types.shape() != ids.shape())) {
      fail<ShapeError>("expected packed ids of shape [tokens], and a type for each if any, but the ids are {}",
                       ids.shape());
    }
    const Tensor offsets = detail::checked_offsets(tokens.offsets, ids.numel());
    check_lengths(offsets, max_length(config_));
    return embed(ids, tokens.types, positions_of(ids, offsets));
  }

  Tensor padded(const PaddedTokens& tokens) {
    const CallScope scope{*this};
    const Tensor& ids = tokens.ids;
    if (ids.rank() != 2 || tokens.mask.shape() != ids.shape() ||
        (tokens.types.defined() && tokens.types.shape() != ids.shape())) {
      fail<ShapeError>(
          "expected ids, a mask and any types of one shape [texts, length], but the ids are {} and the mask {}",
          ids.shape(), tokens.mask.shape());
    }
    if (ids.size(1) > max_length(config_)) {
      fail<ShapeError>("the texts have {} tokens, but the model takes at most {}", ids.size(1), max_length(config_));
    }
    if (!is_roberta()) return embed(ids, tokens.types, arange(ids.size(1), ids.device()));
    const Tensor counted = (ids != config_.padding_id).to(DType::i64);
    return embed(ids, tokens.types, cumsum(counted, 1) * counted + config_.padding_id);
  }

 private:
  bool is_roberta() const { return config_.family == TextModelFamily::roberta; }

  Embedding& table(std::string name, std::int64_t count, std::optional<std::int64_t> padding_id) {
    return add<Embedding>(std::move(name), count, config_.width,
                          EmbeddingOptions{.padding_id = padding_id, .weight_init = init::normal(config_.init_stddev)});
  }

  Tensor embed(const Tensor& ids, const Tensor& types, const Tensor& positions) {
    Tensor features = words_(ids);
    if (types_ != nullptr) features = features + (*types_)(types.defined() ? types : zeros_like(ids));
    const Tensor places = positions_(positions);
    return dropout(places.rank() == features.rank() ? norm_.of_sum(features, places) : norm_(features + places),
                   config_.dropout, is_training());
  }

  Tensor positions_of(const Tensor& ids, const Tensor& offsets) const {
    if (!is_roberta()) return count_before(ones(ids.shape(), DType::i64, ids.device()), offsets);
    // A text may spell out the padding token, which RoBERTa does not count.
    const Tensor counted = (ids != config_.padding_id).to(DType::i64);
    return (count_before(counted, offsets) + 1) * counted + config_.padding_id;
  }

  TextEncoderConfig config_;
  Embedding& words_;
  Embedding& positions_;
  Embedding* types_;
  LayerNorm& norm_;
};

class TextEncoder::Layers : public Module {
 public:
  explicit Layers(const TextEncoderConfig& config) {
    if (config.layers < 1) fail<ArgumentError>("a text encoder needs at least 1 layer, but got {}", config.layers);
    const TransformerEncoderLayerOptions options{
        .feed_forward_width = config.feed_forward_width,
        .activation = activation_named(config.activation),
        .dropout = config.dropout,
        .attention_dropout = config.attention_dropout,
        .attention_output_dropout = config.family == TextModelFamily::distilbert ? 0 : config.dropout,
        .layer_norm_eps = config.layer_norm_eps,
        .weight_init = init::normal(config.init_stddev)};
    for (std::int64_t i = 0; i < config.layers; ++i) {
      layers_.push_back(&add<TransformerEncoderLayer>(std::to_string(i), config.width, config.heads, options));
    }
  }

  Tensor operator()(Tensor x, const Tensor& offsets, bool first_tokens_only) {
    const CallScope scope{*this};
    for (TransformerEncoderLayer* layer : layers_) {
      x = first_tokens_only && layer == layers_.back() ? layer->first_tokens(x, offsets) : (*layer)(x, offsets);
    }
    return x;
  }

  Tensor padded(Tensor x, const Tensor& is_token, bool first_tokens_only) {
    const CallScope scope{*this};
    // Being finite in every dtype, it leaves a row of nothing but padding without NaN.
    constexpr double hidden = -6e4;
    const Tensor mask = where(is_token.to(DType::boolean), 0.0, hidden).unsqueeze(1).unsqueeze(1);
    for (TransformerEncoderLayer* layer : layers_) {
      x = first_tokens_only && layer == layers_.back() ? layer->masked_first_tokens(x, mask) : layer->masked(x, mask);
    }
    return x;
  }

 private:
  std::vector<TransformerEncoderLayer*> layers_;
};

std::int64_t max_length(const TextEncoderConfig& config) {
  return config.positions - (config.family == TextModelFamily::roberta ? config.padding_id + 1 : 0);
}

PackedTokens packed_tokens(const Batch& batch) {
  return {
      .ids = batch["ids"], .offsets = batch["offsets"], .types = batch.contains("types") ? batch["types"] : Tensor{}};
}

TextEncoder::TextEncoder(TextEncoderConfig config)
    : config_(std::move(config)),
      embeddings_(add<Embeddings>("embeddings", config_)),
      layers_(add<Layers>("layers", config_)) {}

Tensor TextEncoder::operator()(const PackedTokens& tokens) {
  const CallScope scope{*this};
  return layers_(embeddings_(tokens), tokens.offsets, false);
}

Tensor TextEncoder::first_tokens(const PackedTokens& tokens) {
  const CallScope scope{*this};
  return layers_(embeddings_(tokens), tokens.offsets, true);
}

Tensor TextEncoder::padded(const PaddedTokens& tokens) {
  const CallScope scope{*this};
  return layers_.padded(embeddings_.padded(tokens), tokens.mask, false);
}

Tensor TextEncoder::padded_first_tokens(const PaddedTokens& tokens) {
  const CallScope scope{*this};
  return layers_.padded(embeddings_.padded(tokens), tokens.mask, true);
}

void TextEncoder::freeze_below(std::int64_t layers) {
  if (layers < 0 || layers > config_.layers) {
    fail<ArgumentError>("cannot freeze {} layers of an encoder that has {}", layers, config_.layers);
  }
  embeddings_.freeze();
  for (std::int64_t i = 0; i < layers; ++i) layers_.at(std::to_string(i)).freeze();
}

}  // namespace renshu
