#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include <renshu/tensor/autograd.hpp>

#include "distributed/communicator_state.hpp"

namespace renshu::detail {

/// Replaces the gradients of some parameters by their sums over all ranks. Made before a backward pass, it sends each
/// bucket of them as soon as that pass has filled it.
class GradientExchange {
 public:
  /// Small enough that the last, which nothing can overlap, is soon done; and large enough to hide a network's latency.
  static constexpr std::int64_t usual_bucket_bytes = std::int64_t{8} << 20U;

  /// Those that ask for no gradient are left out.
  GradientExchange(Communicator ranks, std::vector<Tensor> parameters, std::int64_t bucket_bytes = usual_bucket_bytes);
  GradientExchange(const GradientExchange&) = delete;
  GradientExchange& operator=(const GradientExchange&) = delete;
  ~GradientExchange() = default;

  /// Sends the rest, and waits. A parameter that has no gradient on any rank still has none.
  void finish();
  std::size_t buckets_sent() const noexcept { return sums_.size(); }

 private:
  struct Bucket {
    std::size_t first;  ///< Of `parameters_`.
    std::size_t count = 0;
    std::size_t ready = 0;
    std::int64_t elements = 0;
  };

  void send_next();

  Communicator ranks_;
  std::vector<Tensor> parameters_;
  std::vector<std::int64_t> has_gradient_;
  std::vector<Bucket> buckets_;
  std::vector<GradHook> hooks_;
  std::deque<PendingSum> sums_;
};

}  // namespace renshu::detail
