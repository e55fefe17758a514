#include <renshu/nn/transformer.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/attention.hpp>
#include <renshu/ops/dropout.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/ops/joining.hpp>
#include <renshu/ops/matmul.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "ops/checks.hpp"

namespace renshu {
namespace {

using detail::fail;

std::int64_t checked_width(std::int64_t width, std::int64_t heads) {
  if (width < 1 || heads < 1 || width % heads != 0) {
    fail<ArgumentError>("attention needs a width that its heads divide, but got {} and {}", width, heads);
  }
  return width;
}

/// Where each packed sequence starts. An empty one would pass for its neighbour.
Tensor starts_of(const Tensor& offsets, std::int64_t tokens) {
  const Tensor checked = detail::checked_offsets(offsets, tokens);
  if (checked.device() != Device::meta()) {
    const std::vector<std::int64_t> values = checked.to_vector<std::int64_t>();
    for (std::size_t i = 1; i < values.size(); ++i) {
      if (values[i] == values[i - 1]) fail<ShapeError>("sequence {} is empty, so it has no first token", i - 1);
    }
  }
  return checked.slice(0, 0, -1);
}

}  // namespace

MultiheadAttention::MultiheadAttention(std::int64_t width, std::int64_t heads, const MultiheadAttentionOptions& options)
    : out_proj(add<Linear>("out_proj", checked_width(width, heads), width,
                           LinearOptions{.weight_init = options.weight_init})),
      heads_(heads),
      dropout_(options.dropout),
      causal_(options.causal) {
  detail::check_dropout_rate(dropout_);
  in_proj_weight = add_parameter("in_proj_weight", options.weight_init({3 * width, width}));
  in_proj_bias = add_parameter("in_proj_bias", zeros({3 * width}));
}

Tensor MultiheadAttention::joined_heads(const Tensor& x, const Tensor& context, const Tensor& offsets,
                                        const Tensor& context_offsets, const Tensor& mask) {
  const CallScope scope{*this};
  std::vector<Tensor> parts;
  if (context.defined()) {
    const std::vector<std::int64_t> sizes{in_proj_weight.size(1), 2 * in_proj_weight.size(1)};
    const std::vector<Tensor> weights = split(in_proj_weight, sizes);
    const std::vector<Tensor> biases = split(in_proj_bias, sizes);
    parts = chunk(linear(context, weights[1], biases[1]), 2, -1);
    parts.insert(parts.begin(), linear(x, weights[0], biases[0]));
  } else {
    parts = chunk(linear(x, in_proj_weight, in_proj_bias), 3, -1);
  }
  return attention(parts[0], parts[1], parts[2],
                   {.heads = heads_,
                    .offsets = offsets,
                    .key_offsets = context_offsets,
                    .causal = causal_,
                    .dropout = is_training() ? dropout_ : 0,
                    .mask = mask});
}

Tensor MultiheadAttention::operator()(const Tensor& x, const Tensor& offsets) {
  return out_proj(joined_heads(x, {}, offsets, {}));
}

Tensor MultiheadAttention::attend_to(const Tensor& x, const Tensor& context, const Tensor& offsets,
                                     const Tensor& context_offsets) {
  if (!context.defined()) fail<ArgumentError>("the context to attend to is undefined");
  return out_proj(joined_heads(x, context, offsets, context_offsets));
}

TransformerEncoderLayer::TransformerEncoderLayer(std::int64_t width, std::int64_t heads,
                                                 TransformerEncoderLayerOptions options)
    : self_attn(add<MultiheadAttention>(
          "self_attn", width, heads,
          MultiheadAttentionOptions{.dropout = options.attention_dropout.value_or(options.dropout),
                                    .causal = options.causal,
                                    .weight_init = options.weight_init})),
      linear1(add<Linear>("linear1", width, options.feed_forward_width.value_or(4 * width),
                          LinearOptions{.weight_init = options.weight_init})),
      linear2(add<Linear>("linear2", linear1.weight.size(0), width, LinearOptions{.weight_init = options.weight_init})),
      norm1(add<LayerNorm>("norm1", width, options.layer_norm_eps)),
      norm2(add<LayerNorm>("norm2", width, options.layer_norm_eps)),
      options_(std::move(options)) {
  detail::check_dropout_rate(options_.dropout);
  detail::check_dropout_rate(options_.attention_output_dropout.value_or(0));
  if (!options_.activation) fail<ArgumentError>("an encoder layer needs an activation");
}

Tensor TransformerEncoderLayer::run(const Tensor& x, const Tensor& context, const Tensor& offsets,
                                    const Tensor& context_offsets, const Tensor& mask) {
  const double attention_rate = options_.attention_output_dropout.value_or(options_.dropout);
  Linear& out_proj = self_attn.out_proj;
  if (options_.norm_first) {
    const Tensor heads =
        self_attn.joined_heads(norm1(x), context.defined() ? norm1(context) : context, offsets, context_offsets, mask);
    const Tensor attended = x + dropout(out_proj(heads), attention_rate, is_training());
    return attended + dropout(linear2(options_.activation(linear1(norm2(attended)))), options_.dropout, is_training());
  }
  const Tensor attended =
      norm1.of_sum(x, out_proj.without_bias(self_attn.joined_heads(x, context, offsets, context_offsets, mask)),
                   attention_rate, out_proj.bias);
  return norm2.of_sum(attended, linear2.without_bias(options_.activation(linear1(attended))), options_.dropout,
                      linear2.bias);
}

Tensor TransformerEncoderLayer::operator()(const Tensor& x, const Tensor& offsets) {
  const CallScope scope{*this};
  return run(x, {}, offsets, {});
}

Tensor TransformerEncoderLayer::masked(const Tensor& x, const Tensor& mask) {
  const CallScope scope{*this};
  return run(x, {}, {}, {}, mask);
}

// Under a causal mask a first token sees itself alone.
Tensor TransformerEncoderLayer::masked_first_tokens(const Tensor& x, const Tensor& mask) {
  const CallScope scope{*this};
  if (x.rank() < 2 || x.size(-2) == 0) fail<ShapeError>("sequences of shape {} have no first token", x.shape());
  const Tensor firsts = x.slice(-2, 0, 1);
  return (options_.causal ? run(firsts, {}, {}, {}) : run(firsts, x, {}, {}, mask)).squeeze(-2);
}

Tensor TransformerEncoderLayer::first_tokens(const Tensor& x, const Tensor& offsets) {
  if (!offsets.defined()) return masked_first_tokens(x, {});
  const CallScope scope{*this};
  const Tensor firsts = index_select(x, 0, starts_of(offsets, x.size(0)));
  const Tensor singles = arange(offsets.numel(), offsets.device());
  return options_.causal ? run(firsts, {}, singles, {}) : run(firsts, x, singles, offsets);
}

}  // namespace renshu
