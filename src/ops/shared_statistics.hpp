#pragma once

#include <functional>
#include <optional>

#include <renshu/tensor/tensor.hpp>

// Batch norm over a batch of which this process holds only a part.
namespace renshu::detail {

/// How this part is joined with the others.
struct BatchPart {
  std::function<Tensor(const Tensor&)> sum;  ///< Over all parts.
  /// What its gradients are yet to be multiplied by. 0 for a stand-in, which only keeps its rank in step.
  double weight;
};

/// While it lives, each batch norm that trains on this thread asks `find` whether its batch is a part of a larger one.
class SharedStatisticsScope {
 public:
  explicit SharedStatisticsScope(std::function<std::optional<BatchPart>()> find) noexcept;
  SharedStatisticsScope(const SharedStatisticsScope&) = delete;
  SharedStatisticsScope& operator=(const SharedStatisticsScope&) = delete;
  ~SharedStatisticsScope();

  static std::optional<BatchPart> current();

 private:
  std::function<std::optional<BatchPart>()> find_;
  SharedStatisticsScope* outer_;
};

/// The moments of each channel in the whole batch, from the ordinary kernels and one exchange in each direction.
class SharedStatistics {
 public:
  /// `rows` is this part's [rows, channels].
  SharedStatistics(BatchPart part, const Tensor& rows);

  const Tensor& mean() const noexcept { return mean_; }
  const Tensor& variance() const noexcept { return variance_; }
  /// Moves running statistics towards these.
  void update(Tensor running_mean, Tensor running_var, double momentum) const;
  /// `BatchNormGradient::batch_means`, from this part's gradients of the parameters.
  Tensor batch_means(const Tensor& parameter_grads) const;

 private:
  BatchPart part_;
  Tensor count_;
  Tensor mean_;
  Tensor variance_;
};

}  // namespace renshu::detail
