#include "distributed/gradient_exchange.hpp"

#include <algorithm>

#include <renshu/tensor/creation.hpp>

#include "core/geometry.hpp"
#include "tensor/launch.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu::detail {
namespace {

// Each gradient stays where it is summed, and must be as well aligned there as an array of its own.
constexpr std::int64_t aligned_elements = 64;

std::int64_t room_for(const Tensor& parameter) {
  return ceil_div(parameter.numel(), aligned_elements) * aligned_elements;
}

}  // namespace

GradientExchange::GradientExchange(Communicator ranks, std::vector<Tensor> parameters, std::int64_t bucket_bytes)
    : ranks_(std::move(ranks)), parameters_(std::move(parameters)) {
  std::erase_if(parameters_, [](const Tensor& parameter) { return !parameter.requires_grad(); });
  std::ranges::reverse(parameters_);  // a backward pass meets them in about this order
  has_gradient_.resize(parameters_.size());
  for (std::size_t index = 0; index < parameters_.size(); ++index) {
    const Tensor& parameter = parameters_[index];
    const auto fits_in = [&](const Bucket& bucket) {
      const Tensor& first = parameters_[bucket.first];
      const auto bytes =
          (bucket.elements + room_for(parameter)) * static_cast<std::int64_t>(element_size(first.dtype()));
      return first.dtype() == parameter.dtype() && first.device() == parameter.device() && bytes <= bucket_bytes;
    };
    if (buckets_.empty() || !fits_in(buckets_.back())) buckets_.push_back({.first = index});
    ++buckets_.back().count;
    buckets_.back().elements += room_for(parameter);
    hooks_.emplace_back(parameter, [this, bucket = buckets_.size() - 1](const Tensor& /*parameter*/) {
      ++buckets_[bucket].ready;
      // In order, whatever the order in which they fill on this rank.
      while (sums_.size() < buckets_.size() && buckets_[sums_.size()].ready == buckets_[sums_.size()].count)
        send_next();
    });
  }
}

void GradientExchange::send_next() {
  const Bucket& bucket = buckets_[sums_.size()];
  const Tensor& first = parameters_[bucket.first];
  const backend::MemoryUseScope use{backend::MemoryUse::gradients};
  const Tensor joined = zeros({bucket.elements}, first.dtype(), first.device());
  std::int64_t offset = 0;
  for (std::size_t index = bucket.first; index < bucket.first + bucket.count; ++index) {
    const Tensor& parameter = parameters_[index];
    const Tensor place =
        restrided(joined, parameter.shape(), dense_strides_like(parameter.shape(), parameter.strides()), offset);
    offset += room_for(parameter);
    Tensor& gradient = impl_of(parameter).grad;
    has_gradient_[index] = gradient.defined() ? 1 : 0;
    if (gradient.defined()) copy_elements(place, gradient);
    gradient = place;
  }
  sums_.emplace_back(ranks_, joined, backend::Lane::gradients);
}

void GradientExchange::finish() {
  hooks_.clear();
  while (sums_.size() < buckets_.size()) send_next();
  for (PendingSum& sum : sums_) sum.finish();
  const DefaultDevice host{Device::cpu()};
  const Tensor holders = ranks_.sum(tensor(has_gradient_));
  for (std::size_t index = 0; const std::int64_t count : holders.values<std::int64_t>()) {
    if (count == 0) parameters_[index].set_grad({});
    ++index;
  }
}

}  // namespace renshu::detail
