#include <algorithm>
#include <cmath>
#include <limits>

#include <renshu/ops/attention.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/joining.hpp>
#include <renshu/tensor/creation.hpp>

#include "backend/random_elements.hpp"
#include "ops/table/op_case.hpp"

namespace renshu::testing {
namespace {

using Offsets = std::vector<std::int64_t>;

/// What lies below this in a mask becomes minus infinity. That hides some whole rows.
constexpr double hiding = -1;

/// How a case calls `attention`, on inputs whose last two axes are heads and their features.
struct Form {
  bool causal = false;
  double dropout = 0;
  std::optional<double> scale{};
  bool cut = false;  ///< Whether the heads are an axis of their own, before the tokens.
};

/// A query's result for one head, from the keys and values from `first` up to `end`.
void attend(Array& out, const Arrays& in, const Form& form, std::int64_t query, std::int64_t head, std::int64_t first,
            std::int64_t end, std::uint64_t key) {
  const std::int64_t heads = out.shape[out.shape.rank() - 2];
  const std::int64_t size = out.shape[out.shape.rank() - 1];
  const auto start = [&](std::int64_t token) { return (token * heads + head) * size; };
  std::vector<double> weights;
  for (std::int64_t token = first; token < end; ++token) {
    double score = 0;
    for (std::int64_t i = 0; i < size; ++i) score += in[0].values[start(query) + i] * in[1].values[start(token) + i];
    const double term = in.size() > 3 ? in[3].at({query / out.shape[1], head, query % out.shape[1], token - first}) : 0;
    weights.push_back(term < hiding ? 0 : std::exp(score * form.scale.value_or(1 / std::sqrt(size)) + term));
  }
  const double normalizer = total(weights) * (1 - form.dropout);
  if (normalizer == 0) return;
  for (std::int64_t j = 0; j < std::ssize(weights); ++j) {
    if (backend::uniform_element(key, backend::attention_mask_start(query, head, heads) + j) < form.dropout) continue;
    for (std::int64_t i = 0; i < size; ++i) {
      out.values[start(query) + i] += weights[j] / normalizer * in[2].values[start(first + j) + i];
    }
  }
}

Array expect_attention(const Arrays& in, const Form& form, const Offsets& queries, const Offsets& keys) {
  set_seed(1);
  const std::uint64_t key = next_random_stream("dropout").key();
  Array out{.shape = in[0].shape, .values = std::vector<double>(in[0].values.size())};
  for (std::size_t sequence = 1; sequence < queries.size(); ++sequence) {
    for (std::int64_t query = queries[sequence - 1]; query < queries[sequence]; ++query) {
      const std::int64_t end = keys[sequence] - (form.causal ? queries[sequence] - query - 1 : 0);
      for (std::int64_t head = 0; head < out.shape[out.shape.rank() - 2]; ++head) {
        attend(out, in, form, query, head, keys[sequence - 1], end, key);
      }
    }
  }
  return out;
}

Tensor run_attention(const Tensors& in, const Form& form, const Tensor& offsets = {}, const Tensor& key_offsets = {}) {
  set_seed(1);
  // Thirds of one tensor are what a joint projection gives.
  Tensors parts{in[0].flatten(-2), in[1].flatten(-2), in[2].flatten(-2)};
  if (in[0].shape() == in[1].shape()) parts = chunk(concat(parts, -1), 3, -1);
  AttentionOptions options{.heads = in[0].size(-2),
                           .offsets = offsets,
                           .key_offsets = key_offsets,
                           .causal = form.causal,
                           .dropout = form.dropout,
                           .scale = form.scale};
  if (in.size() > 3) options.mask = where(in[3] < hiding, -std::numeric_limits<double>::infinity(), in[3]);
  if (!form.cut) return attention(parts[0], parts[1], parts[2], options).reshape(in[0].shape());

  options.heads = 1;
  options.mask = options.mask.unsqueeze(-3);
  return attention(in[0].transpose(1, 2), in[1].transpose(1, 2), in[2].transpose(1, 2), options).transpose(1, 2);
}

OpCase case_of(std::string name, std::string_view query_axes, std::string_view key_axes) {
  return {.name = std::move(name),
          .inputs = {{query_axes, -1, 1}, {key_axes, -1, 1}, {key_axes, -1, 1}},
          .run = {},
          .expect = {},
          .not_empty = query_axes.ends_with("ad") ? "a" : "",  // the heads

          .takes_integers = false,
          .takes_non_finite = false};
}

OpCase batched_case(std::string name, std::string_view query_axes, std::string_view key_axes, const Form& form) {
  const auto offsets_of = [](const Shape& shape) {
    Offsets offsets;
    for (std::int64_t sequence = 0; sequence <= shape[0]; ++sequence) offsets.push_back(sequence * shape[1]);
    return offsets;
  };
  OpCase op = case_of(std::move(name), query_axes, key_axes);
  op.run = [=](const Tensors& in) { return run_attention(in, form); };
  op.expect = [=](const Arrays& in) {
    return expect_attention(in, form, offsets_of(in[0].shape), offsets_of(in[1].shape));
  };
  return op;
}

OpCase masked_case(std::string name, std::string_view mask_axes, const Form& form) {
  OpCase op = batched_case(std::move(name), "ad2c", "ab2c", form);
  op.inputs.push_back({.axes = mask_axes, .low = -3, .high = 2, .differentiable = false});
  return op;
}

OpCase packed_case(std::string name, std::string_view query_axes, std::string_view key_axes, const Form& form) {
  // Sequences of unequal lengths, one of them empty, and none long enough to make plain loops slow.
  const auto offsets_of = [](std::int64_t tokens, std::int64_t other_tokens) {
    const std::int64_t count = std::max(tokens, other_tokens) / 100 + 2;
    Offsets offsets{0};
    for (std::int64_t i = 0; i <= count; ++i) offsets.push_back(tokens * (i * i + i * count) / (2 * count * count));
    return offsets;
  };
  OpCase op = case_of(std::move(name), query_axes, key_axes);
  op.run = [=](const Tensors& in) {
    const auto on_device = [&](int own, int other) {
      return tensor(offsets_of(in[own].size(0), in[other].size(0))).to(in[0].device());
    };
    return run_attention(in, form, on_device(0, 1), query_axes == key_axes ? Tensor{} : on_device(1, 0));
  };
  op.expect = [=](const Arrays& in) {
    return expect_attention(in, form, offsets_of(in[0].shape[0], in[1].shape[0]),
                            offsets_of(in[1].shape[0], in[0].shape[0]));
  };
  return op;
}

}  // namespace

OpCases attention_cases() {
  return {
      batched_case("attention", "ad2c", "ad2c", {}),
      batched_case("attention/cross_causal", "1b2d", "1c2d", {.causal = true, .scale = 0.3}),
      masked_case("attention/masked_keys", "a11b", {}),
      masked_case("attention/masked_causal", "2db", {.causal = true, .dropout = 0.25}),
      masked_case("attention/masked_queries", "d1", {}),
      masked_case("attention/masked_cut_heads", "a2db", {.cut = true}),
      packed_case("attention/packed", "bad", "bad", {.dropout = 0.25}),
      packed_case("attention/packed_cross", "c2d", "b2d", {.causal = true, .dropout = 0.25}),
  };
}

}  // namespace renshu::testing
