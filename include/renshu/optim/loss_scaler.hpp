#pragma once

#include <cstdint>
#include <memory>

#include <renshu/optim/optimizer.hpp>

namespace renshu {

/// Options of `LossScaler`.
struct LossScalerOptions {
  double initial_scale = 65536;         ///< From 2^-16 to 2^32. A power of two adds no rounding error.
  std::int64_t growth_interval = 2000;  ///< The updates in a row after which the scale is doubled.
};

/// Keeps the gradients of fp16 training in range. It multiplies the loss by a scale, so that small gradients do not
/// vanish, and halves that whenever large ones overflow. A cheap handle: copies share one state.
///
///     scaler.backward(loss);  // in place of loss.backward()
///     scaler.step(optimizer);  // in place of optimizer.step()
class RENSHU_API LossScaler {
 public:
  /// Starts at the options' scale. Use one for each optimizer.
  explicit LossScaler(const LossScalerOptions& options = {});

  /// Adds the gradients of `weight` times `loss`, times the scale. Each is one number, and `weight` is optional.
  void backward(const Tensor& loss, const Tensor& weight = {});
  /// Divides the gradients by the scale and steps the optimizer, whose clipping and hooks thus see the true ones. If
  /// they have overflowed it only clears them, halves the scale and returns false. It waits for the device once.
  /// Throws NonFiniteError, with the scale unchanged, if a loss was not finite or the scale is at its least.
  bool step(Optimizer optimizer);

  /// What the next loss will be multiplied by.
  double scale() const;
  /// The number of steps that were skipped.
  std::int64_t skipped_steps() const;

  /// Saves or restores the scale and the counts.
  void serialize(Archive archive);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace renshu
