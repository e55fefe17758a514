#pragma once

#include <cstdint>

#include <renshu/nn/module.hpp>
#include <renshu/ops/batch_norm.hpp>

namespace renshu {

/// Options of `BatchNorm`.
struct BatchNormOptions {
  double eps = 1e-5;      ///< Added to the variance.
  double momentum = 0.1;  ///< The weight of a batch in the running statistics: 1 less TensorFlow's decay.
};

/// Batch normalization of [batch, channels, ...].
class RENSHU_API BatchNorm : public Layer {
 public:
  /// Starts as the identity.
  explicit BatchNorm(std::int64_t channels, const BatchNormOptions& options = {});

  /// Normalizes by the batch in training, and by the running statistics otherwise.
  Tensor forward(const Tensor& x) override;
  /// `activation(forward(x) + residual)` in one pass. `residual` may be undefined.
  Tensor activated(const Tensor& x, Activation activation, const Tensor& residual = {});

  /// Makes training use the running statistics and leave them alone, as small batches want; or undoes that. The weight
  /// and the bias still learn.
  void freeze_statistics(bool frozen = true) noexcept { frozen_ = frozen; }
  /// True in training, unless the statistics are frozen.
  bool couples_examples() const noexcept override { return is_training() && !frozen_; }

  Parameter weight;        ///< [channels]
  Parameter bias;          ///< [channels]
  Parameter running_mean;  ///< [channels], a buffer.
  Parameter running_var;   ///< [channels], a buffer.

 private:
  friend class ConvNorm;
  BatchNormTensors tensors() const;
  BatchNormOpOptions options_for(Activation activation, const Tensor& residual) const;

  BatchNormOptions options_;
  bool frozen_ = false;
};

/// Calls `freeze_statistics` on every `BatchNorm` in `module`.
RENSHU_API void freeze_batch_norm(Module& module, bool frozen = true);

}  // namespace renshu
