#pragma once

#include "backend/device_module.hpp"
#include "modules/cuda/queue.hpp"

namespace renshu::backend::cuda {

/// The kernels of a card, which need no more of it than a `Queue`. Their sources compile for the host too.
class CardKernels : public DeviceRuntime {
 public:
  explicit CardKernels(const Queue& queue) : queue_(queue) {}

  void copy(const View& out, const View& in) const override;
  void fill(const View& out, Scalar value) const override;
  void unary(const View& out, const View& in, Unary function) const override;
  void unary_backward(const View& out, const View& grad, const View& saved, Unary function) const override;
  void binary(const View& out, const View& a, const View& b, BinaryKind kind, DType compute) const override;
  void where(const View& out, const View& condition, const View& a, const View& b) const override;
  void random(const View& out, Distribution distribution, std::uint64_t key) const override;
  void dropout(const View& out, const View& in, double rate, std::uint64_t key) const override;

  void reduce(const View& out, const View& in, ReduceKind kind) const override;
  void arg_reduce(const View& out, const View& in, ReduceKind kind) const override;
  void cumsum(const View& out, const View& in, bool reverse) const override;
  void gather(const View& out, const View& in, const View& indices) const override;
  void scatter(const View& out, const View& values, const View& indices, bool add) const override;
  void matmul(const View& out, const View& a, const View& b, bool accumulate, DType factors) const override;

  void softmax(const View& out, const View& in, bool logarithm) const override;
  void softmax_backward(const View& out, const View& grad, const View& result, bool logarithm) const override;
  void layer_norm(const View& out, const LayerNorm& arguments, const ResidualSum& sum, const View& bias,
                  double eps) const override;
  void layer_norm_backward(const View& out, const View& parameter_grads, const View& grad, const LayerNorm& arguments,
                           const ResidualSum& sum) const override;
  void cross_entropy(const View& out, const CrossEntropy& arguments) const override;
  void cross_entropy_backward(const View& out, const View& grad, const CrossEntropy& arguments) const override;
  void attention(const View& out, const Attention& arguments) const override;
  void attention_backward(const View& query_grad, const View& key_grad, const View& value_grad, const View& grad,
                          const Attention& arguments) const override;

  void convolution(const View& out, const View& in, const View& weight, const Convolution& shape,
                   const ChannelNorm& before, const ChannelNorm& after) const override;
  void convolution_input_grad(const View& out, const View& grad, const View& weight,
                              const Convolution& shape) const override;
  void convolution_weight_grad(const View& out, const View& grad, const View& in, const Convolution& shape,
                               const ChannelNorm& before) const override;
  void batch_norm_coefficients(const View& out, const BatchStatistics& statistics) const override;
  void batch_norm(const View& out, const View& in, const ChannelNorm& norm) const override;
  void batch_norm_backward(const View& parameter_grads, const BatchNormGradient& arrays,
                           const ChannelNorm& norm) const override;
  void resample(const View& out, const View& in, const Resampling& maps) const override;
  void max_pool(const View& out, const View& winners, const View& in, const Resampling& windows) const override;
  void max_pool_backward(const View& out, const View& grad, const View& winners, const Resampling& windows,
                         const Resampling& transposed) const override;
  void resized_cross_entropy(const View& out, const ResizedCrossEntropy& arguments) const override;
  void resized_cross_entropy_backward(const View& out, const View& grad,
                                      const ResizedCrossEntropy& arguments) const override;

  void sgd(const View& weight, const View& grad, const View& velocity, const View& grad_scale,
           const SgdStep& step) const override;
  void adam(const View& weight, const View& grad, const View& mean, const View& variance, const View& grad_scale,
            const AdamStep& step) const override;

  /// Copies to `out`, an f32 or of `precision`, with each element rounded to `precision`, which is f16 or bf16.
  void round_to(const View& out, const View& in, DType precision) const;

  const Queue& queue() const { return queue_; }

 private:
  const Queue& queue_;
};

/// A row-major view.
inline View dense_view(void* data, DType dtype, const Shape& shape) {
  Strides strides = shape;
  std::int64_t step = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = step;
    step *= shape[axis];
  }
  return {data, dtype, shape, strides};
}

}  // namespace renshu::backend::cuda
