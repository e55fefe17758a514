#include <algorithm>
#include <atomic>
#include <limits>
#include <memory>

#include "backend/cpu/cpu_backend.hpp"
#include "backend/cpu/dispatch.hpp"
#include "backend/cpu/parallel.hpp"
#include "backend/cpu/routines.hpp"
#include "backend/random_elements.hpp"
#include "core/geometry.hpp"
#include "core/thread_budget.hpp"

// A task is one head of one sequence. Its weights exist for one block of queries at a time, and never leave the cache.
namespace renshu::backend::cpu {
namespace {

constexpr std::int64_t block_queries = 48;

/// Rows of weights are padded to whole vectors.
std::int64_t padded(std::int64_t keys) { return detail::ceil_div(keys, 16) * 16; }

template <class T>
struct Matrix {
  T* data;
  std::int64_t stride;

  T* row(std::int64_t index) const { return data + index * stride; }
  Matrix from(std::int64_t index) const { return {row(index), stride}; }
};

template <class T>
class HeadTask {
 public:
  /// The elements of scratch that a task needs.
  static std::int64_t scratch_size(std::int64_t keys, std::int64_t head_size) {
    return padded(keys) * (2 * head_size + 2 * block_queries + 1);
  }

  HeadTask(const Attention& arguments, std::int64_t sequence, std::int64_t head, T* scratch)
      : arguments_(arguments),
        sequence_(sequence),
        head_(head),
        size_(arguments.query.shape[1] / arguments.heads),
        first_query_(arguments.query_offsets.as<std::int64_t>()[sequence]),
        queries_(arguments.query_offsets.as<std::int64_t>()[sequence + 1] - first_query_),
        first_key_(arguments.key_offsets.as<std::int64_t>()[sequence]),
        keys_(arguments.key_offsets.as<std::int64_t>()[sequence + 1] - first_key_),
        span_(padded(keys_)),
        key_columns_{scratch, span_},
        value_columns_(key_columns_.from(size_)),
        weights_(value_columns_.from(size_)),
        weight_grads_(weights_.from(block_queries)),
        uniform_(weight_grads_.row(block_queries)) {}

  void forward(const View& out) const {
    transpose(key_columns_, key_rows(arguments_.key), static_cast<T>(arguments_.scale));
    for (std::int64_t first = 0; first < queries_; first += block_queries) {
      const std::int64_t count = std::min(block_queries, queries_ - first);
      compute_weights(first, count);
      for (std::int64_t i = 0; i < count; ++i) {
        draw_mask(first + i);
        drop(weights_.row(i));
      }
      mix(query_rows(out).from(first), weights_, key_rows(arguments_.value), count);
    }
  }

  void backward(const View& query_grad, const View& key_grad, const View& value_grad, const View& grad) const {
    const auto scale = static_cast<T>(arguments_.scale);
    transpose(key_columns_, key_rows(arguments_.key), scale);
    transpose(value_columns_, key_rows(arguments_.value), 1);
    // The first block writes the gradients of keys and values, so it runs even without a query.
    for (std::int64_t first = 0; first == 0 || first < queries_; first += block_queries) {
      const std::int64_t count = std::min(block_queries, queries_ - first);
      const Matrix<T> out_grad = query_rows(grad).from(first);
      compute_weights(first, count);
      compare(weight_grads_, out_grad, value_columns_, count);
      for (std::int64_t i = 0; i < count; ++i) {
        T* weights = weights_.row(i);
        T* grads = weight_grads_.row(i);
        draw_mask(first + i);
        drop(grads);
        FloatRoutines<T>::affine(grads, grads, FloatRoutines<T>::dot(weights, grads, span_), scale, 0, span_);
        Routines<T>::binary(BinaryKind::multiply, grads, grads, weights, span_);
        drop(weights);
      }
      mix(query_rows(query_grad).from(first), weight_grads_, key_rows(arguments_.key), count);
      spread(key_rows(key_grad), weight_grads_, query_rows(arguments_.query).from(first), count, first > 0);
      spread(key_rows(value_grad), weights_, out_grad, count, first > 0);
    }
  }

 private:
  Matrix<T> rows_of(const View& view, std::int64_t first) const {
    return {view.as<T>() + first * view.strides[0] + head_ * size_, view.strides[0]};
  }
  Matrix<T> query_rows(const View& view) const { return rows_of(view, first_query_); }
  Matrix<T> key_rows(const View& view) const { return rows_of(view, first_key_); }

  void transpose(Matrix<T> columns, Matrix<T> rows, T factor) const {
    // A cache line is written at a time, which is several times faster than an element of each.
    for (std::int64_t first = 0; first < keys_; first += 16) {
      const std::int64_t end = std::min(first + 16, keys_);
      for (std::int64_t k = 0; k < size_; ++k) {
        for (std::int64_t j = first; j < end; ++j) columns.row(k)[j] = rows.row(j)[k] * factor;
      }
    }
    for (std::int64_t k = 0; k < size_; ++k) std::fill(columns.row(k) + keys_, columns.row(k) + span_, T{0});
  }

  /// out[query, key] = rows[query] . columns[key]
  void compare(Matrix<T> out, Matrix<T> rows, Matrix<T> columns, std::int64_t count) const {
    FloatRoutines<T>::multiply(
        {out.data, out.stride, rows.data, rows.stride, 1, columns.data, columns.stride, count, span_, size_, false});
  }

  /// out[query] = the sum over keys of weights[query, key] rows[key]
  void mix(Matrix<T> out, Matrix<T> weights, Matrix<T> rows, std::int64_t count) const {
    FloatRoutines<T>::multiply(
        {out.data, out.stride, weights.data, weights.stride, 1, rows.data, rows.stride, count, size_, keys_, false});
  }

  /// out[key] = the sum over queries of weights[query, key] rows[query]
  void spread(Matrix<T> out, Matrix<T> weights, Matrix<T> rows, std::int64_t count, bool accumulate) const {
    FloatRoutines<T>::multiply({out.data, out.stride, weights.data, 1, weights.stride, rows.data, rows.stride, keys_,
                                size_, count, accumulate});
  }

  void compute_weights(std::int64_t first, std::int64_t count) const {
    constexpr T hidden = -std::numeric_limits<T>::infinity();
    compare(weights_, query_rows(arguments_.query).from(first), key_columns_, count);
    for (std::int64_t i = 0; i < count; ++i) {
      T* row = weights_.row(i);
      if (const View& mask = arguments_.mask; mask.data != nullptr) {
        const T* terms =
            mask.as<T>() + sequence_ * mask.strides[0] + head_ * mask.strides[1] + (first + i) * mask.strides[2];
        Routines<T>::binary(BinaryKind::add, row, row, terms, keys_);
      }
      const std::int64_t visible = arguments_.causal ? first + i + 1 + keys_ - queries_ : keys_;
      std::fill(row + std::max<std::int64_t>(visible, 0), row + span_, hidden);
      const T highest = Routines<T>::reduce(ReduceKind::max, row, span_);
      if (highest == hidden) {
        std::fill_n(row, span_, T{0});
        continue;
      }
      const T total = FloatRoutines<T>::exp_sum(row, row, highest, span_);
      FloatRoutines<T>::affine(row, row, 0, 1 / total, 0, span_);
    }
  }

  void draw_mask(std::int64_t query) const {
    if (arguments_.dropout == 0) return;
    FloatRoutines<T>::random(Distribution::uniform, arguments_.dropout_key,
                             attention_mask_start(first_query_ + query, head_, arguments_.heads), uniform_, span_);
  }

  void drop(T* row) const {
    if (arguments_.dropout > 0) FloatRoutines<T>::dropout(row, row, uniform_, arguments_.dropout, span_);
  }

  const Attention& arguments_;
  std::int64_t sequence_;
  std::int64_t head_;
  std::int64_t size_;
  std::int64_t first_query_;
  std::int64_t queries_;
  std::int64_t first_key_;
  std::int64_t keys_;
  std::int64_t span_;
  Matrix<T> key_columns_;
  Matrix<T> value_columns_;
  Matrix<T> weights_;
  Matrix<T> weight_grads_;
  T* uniform_;
};

/// Sequences differ in length, so each thread takes the next task when it is free. No two tasks write one element.
template <class T, class Body>
void for_each_task(const Attention& arguments, const Body& body) {
  const std::int64_t sequences = arguments.key_offsets.numel() - 1;
  const auto* offsets = arguments.key_offsets.as<std::int64_t>();
  std::int64_t longest = 0;
  for (std::int64_t i = 0; i < sequences; ++i) longest = std::max(longest, offsets[i + 1] - offsets[i]);

  const std::int64_t tasks = sequences * arguments.heads;
  const std::int64_t workers = std::min<std::int64_t>(tasks, detail::kernel_threads());
  const std::int64_t scratch_size = HeadTask<T>::scratch_size(longest, arguments.query.shape[1] / arguments.heads);
  const auto scratch = std::make_unique_for_overwrite<T[]>(workers * scratch_size);  // NOLINT(modernize-avoid-c-arrays)
  const std::int64_t work = (arguments.query.numel() + arguments.key.numel()) * std::max<std::int64_t>(longest / 8, 1);
  std::atomic<std::int64_t> next{0};
  parallel_each(arithmetic_loop(arguments.query.dtype, workers, work / workers), [&](std::int64_t worker) {
    for (std::int64_t task = next++; task < tasks; task = next++) {
      body(HeadTask<T>{arguments, task / arguments.heads, task % arguments.heads,
                       scratch.get() + worker * scratch_size});
    }
  });
}

}  // namespace

void CpuBackend::attention(const View& out, const Attention& arguments) const {
  with_float_type(out.dtype,
                  [&]<class T>() { for_each_task<T>(arguments, [&](const HeadTask<T>& task) { task.forward(out); }); });
}

void CpuBackend::attention_backward(const View& query_grad, const View& key_grad, const View& value_grad,
                                    const View& grad, const Attention& arguments) const {
  with_float_type(grad.dtype, [&]<class T>() {
    for_each_task<T>(arguments,
                     [&](const HeadTask<T>& task) { task.backward(query_grad, key_grad, value_grad, grad); });
  });
}

}  // namespace renshu::backend::cpu
