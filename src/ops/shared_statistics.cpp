#include "ops/shared_statistics.hpp"

#include <utility>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/creation.hpp>

#include "backend/image_kernel_types.hpp"
#include "tensor/launch.hpp"

namespace renshu::detail {
namespace {

using backend::ChannelNorm;

thread_local SharedStatisticsScope* innermost_statistics_scope = nullptr;

/// [3, channels] in f64: the number of rows, their sum, and the sum of their squares.
Tensor power_sums(const Tensor& rows) {
  const std::int64_t count = rows.size(0);
  const Tensor sums = zeros({3, rows.size(1)}, DType::f64, rows.device());
  if (count == 0) return sums;
  const Tensor moments = zeros({2, rows.size(1)}, rows.dtype(), rows.device());
  if (count == 1) {
    moments[0].copy_from(rows[0]);
  } else {
    // With a momentum of 1 the kernel leaves the mean and the unbiased variance, found without cancellation.
    launch(&Backend::batch_norm_coefficients,
           empty({ChannelNorm::row_count, rows.size(1)}, rows.dtype(), rows.device()),
           backend::BatchStatistics{.input = view_of(rows),
                                    .running_mean = view_of(moments[0]),
                                    .running_var = view_of(moments[1]),
                                    .momentum = 1,
                                    .eps = 1});
  }
  const Tensor wide = moments.to(DType::f64);
  sums[0].fill(count);
  sums[1].copy_from(wide[0] * count);
  sums[2].copy_from(wide[1] * (count - 1) + sums[1] * wide[0]);
  return sums;
}

}  // namespace

SharedStatisticsScope::SharedStatisticsScope(std::function<std::optional<BatchPart>()> find) noexcept
    : find_(std::move(find)), outer_(std::exchange(innermost_statistics_scope, this)) {}

SharedStatisticsScope::~SharedStatisticsScope() { innermost_statistics_scope = outer_; }

std::optional<BatchPart> SharedStatisticsScope::current() {
  const SharedStatisticsScope* scope = innermost_statistics_scope;
  return scope != nullptr && scope->find_ ? scope->find_() : std::nullopt;
}

SharedStatistics::SharedStatistics(BatchPart part, const Tensor& rows) : part_(std::move(part)) {
  const Tensor sums = part_.sum(power_sums(part_.weight > 0 ? rows : rows.slice(0, 0, 0)));
  count_ = maximum(sums[0], 1);
  const Tensor mean = sums[1] / count_;
  mean_ = mean.to(rows.dtype());
  variance_ = maximum(sums[2] / count_ - square(mean), 0).to(rows.dtype());
}

void SharedStatistics::update(Tensor running_mean, Tensor running_var, double momentum) const {
  const auto average = [momentum](Tensor& running, const Tensor& value) {
    running.copy_from(running.to(DType::f64) * (1 - momentum) + value.to(DType::f64) * momentum);
  };
  average(running_mean, mean_);
  average(running_var, variance_ * count_ / maximum(count_ - 1, 1));
}

Tensor SharedStatistics::batch_means(const Tensor& parameter_grads) const {
  const Tensor means = part_.sum(parameter_grads.to(DType::f64) * part_.weight) / count_;
  return part_.weight > 0 ? (means / part_.weight).to(parameter_grads.dtype()) : zeros_like(parameter_grads);
}

}  // namespace renshu::detail
