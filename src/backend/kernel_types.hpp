#pragma once

#include <cstdint>

#include <renshu/core/dtype.hpp>
#include <renshu/core/shape.hpp>

// The plain values that kernels take.
namespace renshu::backend {

/// Elements on a device, borrowed for one kernel call. An optional argument that is absent has no data.
struct View {
  void* data = nullptr;
  DType dtype = DType::f32;
  Shape shape{};
  Strides strides{};

  template <class T>
  T* as() const noexcept {
    return static_cast<T*>(data);
  }
  std::int64_t numel() const noexcept { return shape.numel(); }
};

/// The type in which kernels compute on `dtype`: f32 for the 16-bit floats, and i64 for all integers and bool.
constexpr DType compute_dtype(DType dtype) noexcept {
  if (!is_floating(dtype)) return DType::i64;
  return dtype == DType::f64 ? DType::f64 : DType::f32;
}

/// Functions of one element. `element_functions.hpp` defines them and their gradients.
enum class UnaryKind : std::uint8_t {
  neg,
  abs,
  sign,
  square,
  floor,
  ceil,
  round,
  relu,
  is_nan,
  is_finite,
  // Those below take floating-point elements only.
  reciprocal,
  sqrt,
  rsqrt,
  exp,
  expm1,
  log,
  log1p,
  sin,
  cos,
  tanh,
  erf,
  sigmoid,
  log_sigmoid,
  softplus,
  silu,
  gelu,
  gelu_tanh,
  relu6,
  leaky_relu,
  elu,
};
inline constexpr int unary_kind_count = static_cast<int>(UnaryKind::elu) + 1;

/// A unary function with its parameter: the slope of leaky_relu, the scale of elu.
struct Unary {
  UnaryKind kind;
  double alpha = 0;
};

/// Whether the gradient is computed from the function's output rather than its input. The next layer usually keeps
/// that output anyway, so the input can be freed.
constexpr bool gradient_uses_output(UnaryKind kind) noexcept {
  using enum UnaryKind;
  return kind == relu || kind == relu6 || kind == reciprocal || kind == sqrt || kind == rsqrt || kind == exp ||
         kind == tanh || kind == sigmoid;
}

/// Functions of two elements. Comparisons give 0 or 1.
enum class BinaryKind : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  remainder,
  pow,
  maximum,
  minimum,
  equal,
  not_equal,
  less,
  less_equal,
};
inline constexpr int binary_kind_count = static_cast<int>(BinaryKind::less_equal) + 1;

/// Reductions. max and min let NaN win, and their arg forms give the first winner.
enum class ReduceKind : std::uint8_t { sum, prod, max, min, sum_of_squares };

enum class Distribution : std::uint8_t { uniform, normal };

/// Where a cross-entropy kernel finds its arguments, all contiguous.
struct CrossEntropy {
  View logits;         ///< [rows, classes]
  View targets;        ///< [rows], i64: a class or `ignore_label`
  View class_weights;  ///< [classes], optional
  View row_maxima;     ///< [rows], written by the forward kernel for the backward one
  std::int64_t ignore_label;
  double label_smoothing;
};

/// Where a layer-norm kernel finds its arguments, all contiguous.
struct LayerNorm {
  View input;       ///< [rows, width]
  View weight;      ///< [width]
  View statistics;  ///< [rows, 2]: each row's mean and inverse standard deviation, from the forward kernel
};

/// What a layer-norm kernel sums up to get its input, if `branch` is present: residual + dropout(branch + branch_bias).
struct ResidualSum {
  View residual{};        ///< [rows, width]
  View branch{};          ///< [rows, width]. The backward kernel writes its gradient here.
  View branch_bias{};     ///< [width], optional
  double dropout = 0;     ///< The mask is that of the `dropout` kernel.
  std::uint64_t key = 0;  ///< Of that mask.
};

/// Where an attention kernel finds its arguments. Matrices are [tokens, heads * head size], with contiguous rows.
struct Attention {
  View query;
  View key;
  View value;
  View query_offsets;  ///< [sequences + 1], i64: where each sequence's rows start, and the last one's end
  View key_offsets;    ///< The same, for keys and values
  View mask;  ///< Optional [sequences, heads, queries, keys], added to the scores. Only its rows are contiguous.
  std::int64_t heads;
  double scale;
  bool causal;
  double dropout;
  std::uint64_t dropout_key;  ///< Of a mask whose elements `attention_mask_start` numbers.
};

/// One step of SGD, as PyTorch defines it.
struct SgdStep {
  double lr;
  double momentum;
  double weight_decay;
  bool nesterov;
};

/// One step of Adam or AdamW, as PyTorch defines them, with the bias corrections worked in.
struct AdamStep {
  double step_size;       ///< lr / (1 - beta1^t)
  double variance_scale;  ///< 1 / sqrt(1 - beta2^t)
  double beta1;
  double beta2;
  double eps;
  double weight_decay;       ///< Adam: this much of the weight is added to the gradient.
  double weight_multiplier;  ///< AdamW: 1 - lr * weight_decay.
};

}  // namespace renshu::backend
