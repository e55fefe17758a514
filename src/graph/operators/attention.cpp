// Attention, and the rotation that gives its queries and keys their positions.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/attention.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/ops/joining.hpp>
#include <renshu/ops/matmul.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/softmax.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/creation.hpp>

#include "graph/operators/arguments.hpp"
#include "graph/operators/axes.hpp"
#include "graph/operators/families.hpp"

namespace renshu::graph {
namespace {

constexpr double hidden_score = -std::numeric_limits<double>::infinity();

/// An input as [batch, heads, length, size], from that or from [batch, length, heads * size].
Tensor in_heads(const Call& call, std::size_t input, std::string_view heads_attribute) {
  Tensor x = call[input];
  check_rank(x, 3, 4);
  if (x.rank() == 4) return x;
  const std::int64_t heads = call.node.integer(heads_attribute);
  if (heads < 1) detail::fail<ArgumentError>("the attribute '{}' must be positive, but is {}", heads_attribute, heads);
  return x.reshape({x.size(0), x.size(1), heads, x.size(2) / heads}).transpose(1, 2);
}

Tensor joined_heads(const Tensor& x) { return x.transpose(1, 2).flatten(2); }

/// The keys (1) or the values (2) after those of the past, with each head repeated for the queries that share it.
Tensor with_past(Call& call, std::size_t input, const Tensor& query) {
  Tensor x = in_heads(call, input, "kv_num_heads");
  if (call.has(input + 3)) x = concat({call[input + 3], x}, 2);
  call.set(input, x);
  if (x.size(0) != query.size(0) || x.size(1) == 0 || query.size(1) % x.size(1) != 0) {
    detail::fail<ShapeError>("in heads, input {} has the shape {}, which does not fit the queries' {}", input,
                             x.shape(), query.shape());
  }
  return x.unsqueeze(2).expand({x.size(0), x.size(1), query.size(1) / x.size(1), x.size(2), x.size(3)}).flatten(1, 2);
}

/// What is added to the scores, or undefined if nothing is.
Tensor score_bias(const Call& call, const Tensor& query, const Tensor& key) {
  Tensor bias;
  const auto keep = [&](const Tensor& is_seen) {
    bias = where(is_seen, bias.defined() ? bias : zeros({}, query.dtype(), query.device()), hidden_score);
  };
  if (call.has(3)) {
    check_rank(call.at(3), 1, 4);
    if (call.at(3).dtype() == DType::boolean) {
      keep(call[3]);
    } else {
      bias = call[3].to(query.dtype());
    }
    if (bias.size(-1) < key.size(2)) bias = padded(bias, bias.rank() - 1, 0, key.size(2) - bias.size(-1), hidden_score);
  }
  const std::int64_t left = call.node.integer("left_window_size", -1);
  const std::int64_t right = flag(call.node, "is_causal") ? 0 : call.node.integer("right_window_size", -1);
  const Tensor lengths = call.has(6) ? along(call[6], 0, 4) : Tensor{};
  const Tensor keys = arange(key.size(2), key.device());
  if (call.has(6)) keep(keys < lengths);
  if (left < 0 && right < 0) return bias;
  const std::int64_t past = call.has(4) ? call.at(4).size(2) : 0;
  const Tensor ahead = keys - positions(query, 2) - (call.has(6) ? TensorOrScalar{lengths - query.size(2)} : past);
  if (left >= 0) keep(ahead >= -left);
  if (right >= 0) keep(ahead <= right);
  return bias;
}

/// The weights, through each stage that the node's last output may show.
Tensor attention_weights(Call& call, const Tensor& products, const Tensor& bias) {
  const double cap = call.node.real("softcap", 0);
  const Tensor capped = cap > 0 ? tanh(products / cap) * cap : products;
  const Tensor scores = bias.defined() ? capped + bias.expand(capped.shape()) : capped;
  const Tensor is_blind = all(scores == hidden_score, -1, true);
  const DType precision = promote_types(scores.dtype(), coded_dtype(call.node.integer("softmax_precision", 1)));
  Tensor weights = where(is_blind, 0, softmax(where(is_blind, 0, scores).to(precision)));
  const std::int64_t stage = call.node.integer("qk_matmul_output_mode", 0);
  if (stage < 0 || stage > 3) detail::fail<ArgumentError>("there is no qk_matmul_output_mode {}", stage);
  call.set(3, std::array{products, capped, scores, weights}[static_cast<std::size_t>(stage)].to(call.at(0).dtype()));
  return weights;
}

Tensor run_attention(Call& call) {
  const Tensor query = in_heads(call, 0, "q_num_heads");
  const Tensor key = with_past(call, 1, query);
  const Tensor value = with_past(call, 2, query);
  const Tensor bias = score_bias(call, query, key);
  const double scale = call.node.real("scale", 1 / std::sqrt(static_cast<double>(query.size(3))));
  const bool suits_op = !call.wants(3) && call.node.real("softcap", 0) == 0 && key.shape() == value.shape() &&
                        key.dtype() == value.dtype() && call.node.integer("softmax_precision", 1) == 1 &&
                        query.numel() > 0 && key.numel() > 0 && !(bias.defined() && bias.requires_grad());
  Tensor y;
  if (suits_op) {
    y = attention(joined_heads(query), joined_heads(key), joined_heads(value),
                  {.heads = query.size(1), .scale = scale, .mask = bias})
            .reshape(query.transpose(1, 2).shape())
            .transpose(1, 2);
  } else {
    const DType wide = promote_types(query.dtype(), DType::f32);
    const Tensor weights = attention_weights(call, matmul(query.to(wide) * scale, key.to(wide).transpose()), bias);
    y = matmul(weights, value.to(weights.dtype())).to(query.dtype());
  }
  return call.at(0).rank() == 3 ? joined_heads(y) : y;
}

Tensor run_rotary_embedding(Call& call) {
  const Tensor x = in_heads(call, 0, "num_heads");
  const std::int64_t stated = call.node.integer("rotary_embedding_dim", 0);
  const std::int64_t width = stated == 0 ? x.size(3) : stated;
  if (width < 0 || width > x.size(3) || width % 2 != 0) {
    detail::fail<ShapeError>("cannot rotate {} elements of heads that have {}", width, x.size(3));
  }
  const bool is_interleaved = flag(call.node, "interleaved");
  const Tensor real = is_interleaved ? x.slice(3, 0, width, 2) : x.slice(3, 0, width / 2);
  const Tensor imaginary = is_interleaved ? x.slice(3, 1, width, 2) : x.slice(3, width / 2, width);
  const auto factor = [&](std::size_t input) {
    return (call.has(3) ? index_select(call[input], 0, call[3]) : call[input]).unsqueeze(1).expand(real.shape());
  };
  const Tensor cosine = factor(1);
  const Tensor sine = factor(2);
  const Tensor rotated =
      stack({cosine * real - sine * imaginary, sine * real + cosine * imaginary}, is_interleaved ? 4 : 3).flatten(3);
  const Tensor y = width == x.size(3) ? rotated : concat({rotated, x.slice(3, width)}, 3);
  return call.at(0).rank() == 3 ? joined_heads(y) : y;
}

constexpr std::array attention_table{
    Operator{
        "Attention", run_attention, 3, 7,
        "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode right_window_size scale softcap "
        "softmax_precision",
        4},
    Operator{"RotaryEmbedding", run_rotary_embedding, 3, 4, "interleaved num_heads rotary_embedding_dim"},
};

}  // namespace

std::span<const Operator> attention_operators() { return attention_table; }

}  // namespace renshu::graph
