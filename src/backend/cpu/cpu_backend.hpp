#pragma once

#include "backend/backend.hpp"

namespace renshu::backend::cpu {

/// The CPU's kernels. They split the work among threads and hand each piece to `Routines` or to oneDNN.
class CpuBackend final : public Backend {
 public:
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
  const PackedKernels* packed_kernels() const override;
  const ChainKernels* chain_kernels() const override;
};

}  // namespace renshu::backend::cpu
