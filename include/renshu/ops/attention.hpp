#pragma once

#include <cstdint>
#include <optional>

#include <renshu/tensor/tensor.hpp>

namespace renshu {

/// Options of `attention`.
struct AttentionOptions {
  std::int64_t heads = 1;  ///< The last axis is cut into this many heads.
  /// For sequences packed end to end as [tokens, width]: where each starts, and then the number of tokens.
  Tensor offsets{};
  Tensor key_offsets{};           ///< The same for keys and values, if theirs differ.
  bool causal = false;            ///< Hides later keys. The last query lines up with the last key.
  double dropout = 0;             ///< The rate at which weights are dropped. Pass 0 outside training.
  std::optional<double> scale{};  ///< Multiplies the scores. By default 1 / sqrt(width / heads).
  /// Floating-point, added to the scores of sequences that are not packed, and broadcast to [..., heads, queries,
  /// keys]. Minus infinity hides a key. It gets no gradient.
  Tensor mask{};
};

/// softmax(query key^T * scale + mask) value, for each head of each sequence. The arguments are [..., length, width],
/// or packed. The result has the query's shape, with zeros where a query sees no key. No matrix of weights is ever
/// stored.
RENSHU_API Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                            const AttentionOptions& options = {});

}  // namespace renshu
