#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include <renshu/nn/layer_norm.hpp>
#include <renshu/nn/linear.hpp>
#include <renshu/ops/unary.hpp>

// These modules take a batch of equally long sequences as [..., length, width]. Sequences of any lengths are packed as
// [tokens, width], with `offsets` that say where each starts, as `pack_examples` gives them.
namespace renshu {

/// Options of `MultiheadAttention`.
struct MultiheadAttentionOptions {
  double dropout = 0;                              ///< Of the attention weights.
  bool causal = false;                             ///< Keeps each token from seeing later ones.
  Initializer weight_init = init::lecun_normal();  ///< The projections' first values.
};

/// Attention between projections of its inputs, and a projection of the result.
class RENSHU_API MultiheadAttention : public Module {
 public:
  /// For `width` features, which `heads` must divide.
  MultiheadAttention(std::int64_t width, std::int64_t heads, const MultiheadAttentionOptions& options = {});

  /// Each token attends to those of its own sequence. The result has the shape of `x`.
  Tensor operator()(const Tensor& x, const Tensor& offsets = {});
  /// Each token of `x` attends to those of the matching sequence of `context`.
  Tensor attend_to(const Tensor& x, const Tensor& context, const Tensor& offsets = {},
                   const Tensor& context_offsets = {});

  Parameter in_proj_weight;  ///< [3 * width, width]: the query's, the key's and the value's.
  Parameter in_proj_bias;    ///< [3 * width]
  Linear& out_proj;          ///< The projection of the result.

 private:
  friend class TransformerEncoderLayer;
  /// All but `out_proj`. An undefined `context` is `x`.
  Tensor joined_heads(const Tensor& x, const Tensor& context, const Tensor& offsets, const Tensor& context_offsets,
                      const Tensor& mask = {});

  std::int64_t heads_;
  double dropout_;
  bool causal_;
};

/// Options of `TransformerEncoderLayer`.
struct TransformerEncoderLayerOptions {
  std::optional<std::int64_t> feed_forward_width{};        ///< By default four times the width.
  std::function<Tensor(const Tensor&)> activation = gelu;  ///< Inside the feed-forward block.
  double dropout = 0.1;                                    ///< Of each block's output.
  std::optional<double> attention_dropout{};               ///< Of the attention weights. By default `dropout`.
  std::optional<double> attention_output_dropout{};        ///< In place of `dropout`, for the attention block.
  bool norm_first = false;                                 ///< Normalizes each block's input, and not the sum after it.
  bool causal = false;                                     ///< Keeps each token from seeing later ones.
  double layer_norm_eps = 1e-5;                            ///< Of both norms.
  Initializer weight_init = init::lecun_normal();          ///< The projections' first values.
};

/// Self-attention and then a feed-forward network, each in a residual block with a layer norm.
class RENSHU_API TransformerEncoderLayer : public Module {
 public:
  /// For `width` features, which `heads` must divide.
  TransformerEncoderLayer(std::int64_t width, std::int64_t heads, TransformerEncoderLayerOptions options = {});

  /// The result has the shape of `x`.
  Tensor operator()(const Tensor& x, const Tensor& offsets = {});
  /// The result for the first token of each sequence alone, without the axis of tokens, at a fraction of the cost.
  Tensor first_tokens(const Tensor& x, const Tensor& offsets = {});
  /// For sequences that are padded to one length. `mask` [..., 1, 1, length] is added to attention's scores.
  Tensor masked(const Tensor& x, const Tensor& mask);
  /// The same for the first token of each, which must not be padding.
  Tensor masked_first_tokens(const Tensor& x, const Tensor& mask);

  MultiheadAttention& self_attn;  ///< The attention.
  Linear& linear1;                ///< Into the feed-forward block.
  Linear& linear2;                ///< Out of it.
  LayerNorm& norm1;               ///< Of the attention block.
  LayerNorm& norm2;               ///< Of the feed-forward block.

 private:
  Tensor run(const Tensor& x, const Tensor& context, const Tensor& offsets, const Tensor& context_offsets,
             const Tensor& mask = {});

  TransformerEncoderLayerOptions options_;
};

}  // namespace renshu
