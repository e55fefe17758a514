#include <cmath>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/attention.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "core/geometry.hpp"
#include "ops/checks.hpp"
#include "tensor/launch.hpp"

namespace renshu {
namespace {

using backend::Backend;
using detail::fail;
using detail::view_of;

Shape batch_axes_of(const Tensor& x) { return detail::subshape(x.shape(), 0, x.rank() - 2); }

void check_arguments(const Tensor& query, const Tensor& key, const Tensor& value, const AttentionOptions& options) {
  detail::check_floating(query, "query");
  detail::check_same_dtype(query, "query", key, "key");
  detail::check_same_dtype(query, "query", value, "value");
  detail::check_dropout_rate(options.dropout);
  if (query.rank() < 2 || key.rank() != query.rank() || key.shape() != value.shape() ||
      batch_axes_of(key) != batch_axes_of(query) || key.size(-1) != query.size(-1)) {
    fail<ShapeError>("expected a query [..., m, width] with a key and a value [..., n, width], but got {}, {} and {}",
                     query.shape(), key.shape(), value.shape());
  }
  if (options.heads < 1 || query.size(-1) % options.heads != 0) {
    fail<ShapeError>("a width of {} does not divide into {} heads", query.size(-1), options.heads);
  }
  if (options.offsets.defined() && query.rank() != 2) {
    fail<ShapeError>("with offsets, the sequences must be packed as [tokens, width], but the query is {}",
                     query.shape());
  }
  if (!options.key_offsets.defined()) return;
  if (!options.offsets.defined()) fail<ArgumentError>("key_offsets needs the queries' offsets too");
  if (options.key_offsets.shape() != options.offsets.shape()) {
    fail<ShapeError>("the offsets are {} but the keys' are {}; both need one entry per sequence, and one more",
                     options.offsets.shape(), options.key_offsets.shape());
  }
}

Shape scores_of(const Tensor& query, const Tensor& key, std::int64_t heads) {
  Shape shape = batch_axes_of(query);
  for (const std::int64_t size : {heads, query.size(-2), key.size(-2)}) shape.push_back(size);
  return shape;
}

/// The mask as a view of the scores' shape, if there is one.
Tensor checked_mask(const Op& op, const Tensor& query, const Tensor& key, const AttentionOptions& options) {
  const Tensor& mask = options.mask;
  if (!mask.defined()) return mask;
  detail::check_floating(mask, "mask");
  if (options.offsets.defined()) fail<ArgumentError>("packed sequences take no mask; their offsets keep them apart");
  if (op.needs_grad(5)) fail<GradientError>("the mask gets no gradient, but needs one; detach() it");
  const Shape scores = scores_of(query, key, options.heads);
  for (int axis = 1; axis <= mask.rank(); ++axis) {
    if (axis > scores.rank() || (mask.size(-axis) != 1 && mask.size(-axis) != scores[scores.rank() - axis])) {
      fail<ShapeError>("the mask {} does not broadcast to [..., heads, queries, keys], here {}", mask.shape(), scores);
    }
  }
  return detail::broadcast_to(mask, scores);
}

/// [sequences, heads, queries, keys] with contiguous rows. What is broadcast is not copied out.
Tensor as_mask_rows(const Tensor& mask, DType dtype) {
  if (!mask.defined()) return mask;
  const auto distinct = [](Tensor x) {
    for (int axis = 0; axis < x.rank() - 1; ++axis) {
      if (x.strides()[axis] == 0) x = x.slice(axis, 0, 1);
    }
    return x;
  };
  const int batch_rank = mask.rank() - 3;
  const Shape batch = detail::subshape(mask.shape(), 0, batch_rank);
  Tensor rows = distinct(mask);
  if (rows.dtype() != dtype || rows.strides()[rows.rank() - 1] != 1) rows = detail::packed(rows, dtype);
  Shape each = rows.shape();
  for (int axis = 0; axis < batch_rank; ++axis) each[axis] = batch[axis];
  return rows.expand(each)
      .reshape({batch.numel(), rows.size(-3), rows.size(-2), rows.size(-1)})
      .expand({batch.numel(), mask.size(-3), mask.size(-2), mask.size(-1)});
}

/// [tokens, width] with contiguous rows. A third of a joint projection needs no copy, and nothing needs two.
Tensor as_rows(const Tensor& x) {
  const DType dtype = backend::compute_dtype(x.dtype());
  return (x.dtype() == dtype && x.strides()[x.rank() - 1] == 1 ? x : detail::packed(x, dtype)).flatten(0, -2);
}

/// Whether `x` is [..., heads, length, size] as it is cut from [..., length, heads * size].
bool is_cut_into_heads(const Tensor& x) {
  return x.rank() > 2 && x.size(-3) > 1 && x.size(-1) > 0 && x.strides()[x.rank() - 1] == 1 &&
         x.strides()[x.rank() - 3] == x.size(-1);
}

/// Shows the kernel such heads where they lie, and not as sequences of their own, which it would have to copy.
class HeadAxis {
 public:
  HeadAxis(const Tensor& query, const Tensor& key, const Tensor& value, const AttentionOptions& options)
      // Dropout's mask must not depend on strides.
      : joins_(options.heads == 1 && options.dropout == 0 && is_cut_into_heads(query) && is_cut_into_heads(key) &&
               is_cut_into_heads(value)),
        heads_(joins_ ? query.size(-3) : options.heads) {}

  std::int64_t heads() const { return heads_; }
  Tensor join(const Tensor& x) const { return joins_ ? x.transpose(-3, -2).flatten(-2) : x; }
  Tensor join_mask(const Tensor& mask) const { return joins_ && mask.defined() ? mask.squeeze(-3) : mask; }
  /// The kernel's [tokens, width] in the caller's `shape`.
  Tensor cut(const Tensor& rows, Shape shape) const {
    if (!joins_) return rows.reshape(shape);
    std::swap(shape[shape.rank() - 3], shape[shape.rank() - 2]);
    return rows.reshape(shape).transpose(-3, -2);
  }

 private:
  bool joins_;
  std::int64_t heads_;
};

Tensor offsets_of(const Tensor& x, const Tensor& given) {
  return given.defined() ? detail::checked_offsets(given, x.size(0))
                         : arange(batch_axes_of(x).numel() + 1, x.device()) * x.size(-2);
}

/// The arguments, as the kernel and its gradient take them.
class Problem {
 public:
  Problem(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
          const AttentionOptions& options)
      : axis_(query, key, value, options),
        query_shape_(query.shape()),
        key_shape_(key.shape()),
        query_(as_rows(axis_.join(query))),
        key_(as_rows(axis_.join(key))),
        value_(as_rows(axis_.join(value))),
        query_offsets_(offsets_of(axis_.join(query), options.offsets)),
        key_offsets_(
            offsets_of(axis_.join(key), options.key_offsets.defined() ? options.key_offsets : options.offsets)),
        mask_(as_mask_rows(axis_.join_mask(mask), query_->dtype())),
        scale_(options.scale.value_or(
            std::sqrt(static_cast<double>(options.heads) / static_cast<double>(query.size(-1))))),
        causal_(options.causal),
        dropout_(options.dropout),
        dropout_key_(dropout_ > 0 ? next_random_stream("dropout").key() : 0) {}

  Tensor forward() const {
    const Tensor out = unset_like(*query_);
    detail::launch(&Backend::attention, out, arguments());
    return axis_.cut(out, query_shape_);
  }

  void backward(Backward& back) const {
    const Tensor query_grad = unset_like(*query_);
    // Without a query no kernel runs.
    const auto key_like = [&] { return query_grad.numel() == 0 ? unset_like(*key_).fill(0) : unset_like(*key_); };
    const Tensor key_grad = key_like();
    const Tensor value_grad = key_like();
    detail::launch(&Backend::attention_backward, query_grad, key_grad, value_grad,
                   detail::packed_for_compute(axis_.join(back.grad()), query_grad.shape()), arguments());
    back.set(0, axis_.cut(query_grad, query_shape_));
    back.set(1, axis_.cut(key_grad, key_shape_));
    back.set(2, axis_.cut(value_grad, key_shape_));
  }

 private:
  static Tensor unset_like(const Tensor& x) { return empty(x.shape(), x.dtype(), x.device()); }

  backend::Attention arguments() const {
    return {.query = view_of(*query_),
            .key = view_of(*key_),
            .value = view_of(*value_),
            .query_offsets = view_of(*query_offsets_),
            .key_offsets = view_of(*key_offsets_),
            .mask = view_of(*mask_),
            .heads = axis_.heads(),
            .scale = scale_,
            .causal = causal_,
            .dropout = dropout_,
            .dropout_key = dropout_key_};
  }

  HeadAxis axis_;
  Shape query_shape_;
  Shape key_shape_;
  Saved query_;
  Saved key_;
  Saved value_;
  Saved query_offsets_;
  Saved key_offsets_;
  Saved mask_;
  double scale_;
  bool causal_;
  double dropout_;
  std::uint64_t dropout_key_;
};

}  // namespace

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const AttentionOptions& options) {
  using Value = decltype(Attribute::value);
  Op op{"attention",
        {query, key, value, options.offsets, options.key_offsets, options.mask},
        {{"heads", options.heads},
         {"causal", options.causal},
         {"dropout", options.dropout},
         {"scale", options.scale ? Value{*options.scale} : Value{std::string_view{"default"}}}}};
  check_arguments(query, key, value, options);
  const Problem problem{query, key, value, checked_mask(op, query, key, options), options};
  return op.finish(problem.forward().to(query.dtype()), [problem](Backward& back) { problem.backward(back); });
}

}  // namespace renshu
