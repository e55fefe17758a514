#pragma once

#include <cstdint>

#include "backend/kernel_types.hpp"

// The innermost loops, each on contiguous arrays and one thread. Every routine has a float form, in simd/, and plain
// loops for double (and std::int64_t where it applies), in plain_routines.cpp.
namespace renshu::backend::cpu {

/// A row's mean and inverse standard deviation.
template <class T>
struct Moments {
  T mean;
  T inverse_stddev;
};

/// One row's share of a layer norm's gradient.
template <class T>
struct LayerNormRow {
  const T* grad;
  const T* input;
  const T* weight;
  Moments<T> moments;
  T* input_grad;
  T* weight_grad;  ///< Added to.
  T* bias_grad;    ///< Added to.
};

class Lookahead;

/// A product of matrices that lie in cache, for which a call of oneDNN would cost more than the arithmetic.
template <class T>
struct BlockProduct {
  T* out;
  std::int64_t out_stride;
  const T* a;
  std::int64_t a_row_stride;
  std::int64_t a_column_stride;
  const T* b;
  std::int64_t b_stride;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  bool accumulate;
  Lookahead* upcoming = nullptr;  ///< Memory to fetch meanwhile.
};

/// The product by its definition, for double and std::int64_t. The elements of a row of `b` lie `b_column_stride`
/// apart.
template <class T>
void plain_product(const BlockProduct<T>& product, std::int64_t b_column_stride);

/// Routines for float, double and std::int64_t.
template <class T>
struct Routines {
  static void unary(Unary function, T* out, const T* in, std::int64_t count);
  static void binary(BinaryKind kind, T* out, const T* a, const T* b, std::int64_t count);
  static void where(T* out, const T* condition, const T* a, const T* b, std::int64_t count);
  static T reduce(ReduceKind kind, const T* in, std::int64_t count);
  /// The index of the first element that equals `value`, or is NaN as it is. There must be one.
  static std::int64_t find(const T* in, T value, std::int64_t count);
};

/// Routines for float and double.
template <class T>
struct FloatRoutines {
  static void unary_backward(Unary function, T* out, const T* grad, const T* saved, std::int64_t count);
  /// `first`, the index of `out[0]` in its tensor, is a multiple of `random_group_size`.
  static void random(Distribution distribution, std::uint64_t key, std::int64_t first, T* out, std::int64_t count);
  /// Zero where `uniform` is below the rate's threshold, and `in` times the rate's scale elsewhere.
  static void dropout(T* out, const T* in, const T* uniform, double rate, std::int64_t count);

  static T dot(const T* a, const T* b, std::int64_t count);
  /// out = (in - shift) * scale + offset
  static void affine(T* out, const T* in, T shift, T scale, T offset, std::int64_t count);
  /// The sum of exp(in - shift). The terms go to `out` unless it is null.
  static T exp_sum(T* out, const T* in, T shift, std::int64_t count);
  /// out = a * a_scale + b * b_scale
  static void blend(T* out, const T* a, T a_scale, const T* b, T b_scale, std::int64_t count);

  static void multiply(const BlockProduct<T>& product);

  static Moments<T> layer_norm(T* out, const T* in, const T* weight, const T* bias, T eps, std::int64_t count);
  static void layer_norm_backward(const LayerNormRow<T>& row, std::int64_t count);

  /// `velocity` is null when there is no momentum.
  static void sgd(const SgdStep& step, T* weight, const T* grad, T* velocity, T grad_scale, std::int64_t count);
  static void adam(const AdamStep& step, T* weight, const T* grad, T* mean, T* variance, T grad_scale,
                   std::int64_t count);
};

/// The value that a reduction starts from.
template <class T>
T reduce_identity(ReduceKind kind);

/// The binary function that joins two partial results of a reduction.
constexpr BinaryKind reduce_combiner(ReduceKind kind) noexcept {
  if (kind == ReduceKind::max) return BinaryKind::maximum;
  if (kind == ReduceKind::min) return BinaryKind::minimum;
  return kind == ReduceKind::prod ? BinaryKind::multiply : BinaryKind::add;
}

// The float forms are specializations, which must be declared before any use.
template <>
void Routines<float>::unary(Unary function, float* out, const float* in, std::int64_t count);
template <>
void Routines<float>::binary(BinaryKind kind, float* out, const float* a, const float* b, std::int64_t count);
template <>
void Routines<float>::where(float* out, const float* condition, const float* a, const float* b, std::int64_t count);
template <>
float Routines<float>::reduce(ReduceKind kind, const float* in, std::int64_t count);
template <>
std::int64_t Routines<float>::find(const float* in, float value, std::int64_t count);
template <>
void FloatRoutines<float>::unary_backward(Unary function, float* out, const float* grad, const float* saved,
                                          std::int64_t count);
template <>
void FloatRoutines<float>::random(Distribution distribution, std::uint64_t key, std::int64_t first, float* out,
                                  std::int64_t count);
template <>
void FloatRoutines<float>::dropout(float* out, const float* in, const float* uniform, double rate, std::int64_t count);
template <>
float FloatRoutines<float>::dot(const float* a, const float* b, std::int64_t count);
template <>
void FloatRoutines<float>::affine(float* out, const float* in, float shift, float scale, float offset,
                                  std::int64_t count);
template <>
float FloatRoutines<float>::exp_sum(float* out, const float* in, float shift, std::int64_t count);
template <>
void FloatRoutines<float>::blend(float* out, const float* a, float a_scale, const float* b, float b_scale,
                                 std::int64_t count);
template <>
void FloatRoutines<float>::multiply(const BlockProduct<float>& product);
template <>
Moments<float> FloatRoutines<float>::layer_norm(float* out, const float* in, const float* weight, const float* bias,
                                                float eps, std::int64_t count);
template <>
void FloatRoutines<float>::layer_norm_backward(const LayerNormRow<float>& row, std::int64_t count);
template <>
void FloatRoutines<float>::sgd(const SgdStep& step, float* weight, const float* grad, float* velocity, float grad_scale,
                               std::int64_t count);
template <>
void FloatRoutines<float>::adam(const AdamStep& step, float* weight, const float* grad, float* mean, float* variance,
                                float grad_scale, std::int64_t count);

}  // namespace renshu::backend::cpu
