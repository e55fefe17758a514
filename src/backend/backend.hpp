#pragma once

#include <cstdint>

#include <renshu/backend/device.hpp>
#include <renshu/core/scalar.hpp>

#include "backend/kernel_types.hpp"

namespace renshu::backend {

struct BatchNormGradient;
struct BatchStatistics;
class ChainKernels;
struct ChannelNorm;
struct Convolution;
class PackedKernels;
struct Resampling;
struct ResizedCrossEntropy;

/// The kernels of one device. Callers have already checked the arguments, broadcast them and allocated the outputs.
/// The first argument is always written, and is never empty.
class Backend {
 public:
  virtual ~Backend() = default;

  // Elementwise kernels. All views have one shape, with any strides and dtypes. An output may be one of the inputs.

  /// Copies, converting the dtype.
  virtual void copy(const View& out, const View& in) const = 0;
  virtual void fill(const View& out, Scalar value) const = 0;
  virtual void unary(const View& out, const View& in, Unary function) const = 0;
  /// `saved` is the function's output or input, as `gradient_uses_output` says.
  virtual void unary_backward(const View& out, const View& grad, const View& saved, Unary function) const = 0;
  /// Converts `a` and `b` to `compute`, an i64, f32 or f64, first.
  virtual void binary(const View& out, const View& a, const View& b, BinaryKind kind, DType compute) const = 0;
  virtual void where(const View& out, const View& condition, const View& a, const View& b) const = 0;

  // Random kernels, on contiguous f32 or f64. Element i depends on `key` and i alone, as `random_elements.hpp` says.

  /// Uniform on [0, 1) or standard normal.
  virtual void random(const View& out, Distribution distribution, std::uint64_t key) const = 0;
  /// Zeroes elements with probability `rate` and scales the rest. The same key gives the same mask.
  virtual void dropout(const View& out, const View& in, double rate, std::uint64_t key) const = 0;

  // Kernels along the middle axis of a contiguous [outer, length, inner] input in a compute dtype.

  /// `out` is [outer, inner]. The order of additions does not depend on the number of threads.
  virtual void reduce(const View& out, const View& in, ReduceKind kind) const = 0;
  /// `out` is [outer, inner], i64. `kind` is max or min.
  virtual void arg_reduce(const View& out, const View& in, ReduceKind kind) const = 0;
  /// `out` has the shape of `in`.
  virtual void cumsum(const View& out, const View& in, bool reverse) const = 0;

  // Indexing along the middle axis of contiguous [outer, length, inner] arrays. `indices` is i64 and in range. It has
  // the shape of the picked elements, with strides of 0 where whole rows are picked.

  /// out[o, j, i] = in[o, indices[o, j, i], i]
  virtual void gather(const View& out, const View& in, const View& indices) const = 0;
  /// out[o, indices[o, j, i], i] = values[o, j, i] in order of j; or, in a compute dtype, += if `add`.
  virtual void scatter(const View& out, const View& values, const View& indices, bool add) const = 0;

  /// out[n] = a[n] b[n], or += if `accumulate`, for [batch, rows, columns] views in a compute dtype. `out` is
  /// contiguous. The matrices of `a` and `b` are row-major or column-major, and their inner size is not 0. With
  /// `factors` of f16 or bf16, an f32 product rounds the elements of `a` and `b` to that first, and sums in f32.
  virtual void matmul(const View& out, const View& a, const View& b, bool accumulate, DType factors) const = 0;

  // Kernels on the rows of contiguous [rows, width] arrays of f32 or f64.

  virtual void softmax(const View& out, const View& in, bool logarithm) const = 0;
  virtual void softmax_backward(const View& out, const View& grad, const View& result, bool logarithm) const = 0;
  /// With a `sum`, it first writes that to the arguments' `input`.
  virtual void layer_norm(const View& out, const LayerNorm& arguments, const ResidualSum& sum, const View& bias,
                          double eps) const = 0;
  /// `parameter_grads` is [groups, 2, width]: the weight's and the bias's gradient from each group of rows. With a
  /// `sum` it has a third entry, the branch bias's.
  virtual void layer_norm_backward(const View& out, const View& parameter_grads, const View& grad,
                                   const LayerNorm& arguments, const ResidualSum& sum) const = 0;
  /// `out` is [rows]: each row's weighted loss.
  virtual void cross_entropy(const View& out, const CrossEntropy& arguments) const = 0;
  /// `grad` is [rows].
  virtual void cross_entropy_backward(const View& out, const View& grad, const CrossEntropy& arguments) const = 0;

  // Attention within each of many sequences, in f32 or f64. `out` and all gradients are contiguous.

  virtual void attention(const View& out, const Attention& arguments) const = 0;
  /// Computes the attention weights again, so that none need be kept.
  virtual void attention_backward(const View& query_grad, const View& key_grad, const View& value_grad,
                                  const View& grad, const Attention& arguments) const = 0;

  // Kernels on images. `image_kernel_types.hpp` describes their arguments.

  /// `before` is applied to the input as it is read, if `shape.takes_norm()`, and `after` to the output.
  virtual void convolution(const View& out, const View& in, const View& weight, const Convolution& shape,
                           const ChannelNorm& before, const ChannelNorm& after) const = 0;
  /// Also the transposed convolution.
  virtual void convolution_input_grad(const View& out, const View& grad, const View& weight,
                                      const Convolution& shape) const = 0;
  virtual void convolution_weight_grad(const View& out, const View& grad, const View& in, const Convolution& shape,
                                       const ChannelNorm& before) const = 0;
  /// `out` is the coefficients of a `ChannelNorm`.
  virtual void batch_norm_coefficients(const View& out, const BatchStatistics& statistics) const = 0;
  /// On [rows, channels].
  virtual void batch_norm(const View& out, const View& in, const ChannelNorm& norm) const = 0;
  /// `parameter_grads` is [2, channels]: the weight's gradient and the bias's.
  virtual void batch_norm_backward(const View& parameter_grads, const BatchNormGradient& arrays,
                                   const ChannelNorm& norm) const = 0;
  /// Resizing, average pooling and, with transposed maps, their gradients.
  virtual void resample(const View& out, const View& in, const Resampling& maps) const = 0;
  /// The maps' weights are not read. The optional `winners`, like `out`, gets the row-major place of each maximum in
  /// its window.
  virtual void max_pool(const View& out, const View& winners, const View& in, const Resampling& windows) const = 0;
  virtual void max_pool_backward(const View& out, const View& grad, const View& winners, const Resampling& windows,
                                 const Resampling& transposed) const = 0;
  /// `out` has each target's weighted loss.
  virtual void resized_cross_entropy(const View& out, const ResizedCrossEntropy& arguments) const = 0;
  virtual void resized_cross_entropy_backward(const View& out, const View& grad,
                                              const ResizedCrossEntropy& arguments) const = 0;

  // Optimizers, on f32 or f64 arrays that are dense and share one layout. Each gradient is first multiplied by the one
  // element of `grad_scale`, which is optional and stays on the device so that clipping never waits for the host.
  // If that element is NaN, nothing is written.

  /// `velocity` is absent when there is no momentum.
  virtual void sgd(const View& weight, const View& grad, const View& velocity, const View& grad_scale,
                   const SgdStep& step) const = 0;
  virtual void adam(const View& weight, const View& grad, const View& mean, const View& variance,
                    const View& grad_scale, const AdamStep& step) const = 0;

  /// The kernels for weights that do not change, or null if the others are as fast.
  virtual const PackedKernels* packed_kernels() const { return nullptr; }
  /// The kernels that train a convolution together with the batch norms on either side, or null.
  virtual const ChainKernels* chain_kernels() const { return nullptr; }
};

/// The kernels of `device`, or null for the meta device, which has none. Throws for a card that cannot be used.
const Backend* backend_for(Device device);

}  // namespace renshu::backend
