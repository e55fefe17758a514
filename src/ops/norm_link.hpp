#pragma once

#include <cstdint>
#include <memory>

#include <renshu/tensor/tensor.hpp>

#include "backend/chain_kernels.hpp"

// How a convolution and the batch norm after it, which are separate ops, do each other's passes over memory.
namespace renshu::detail {

/// A `backend::StatisticsGradient`. It is a term of a sum, so it may be added after any other gradient of `input`.
struct OwedGradient {
  Tensor input;
  Tensor coefficients;
  Tensor batch_means;

  backend::StatisticsGradient arguments() const;
};

struct NormLink {
  Tensor moments;  ///< Of the convolution's result.
  /// Whether the convolution's gradient function adds `owed`, which the norm's then leaves here.
  bool takes_owed = false;
  OwedGradient owed{};
};

/// While it lives, a convolution on this thread leaves a link for the norm that takes its result.
class NormLinkScope {
 public:
  NormLinkScope() noexcept;
  NormLinkScope(const NormLinkScope&) = delete;
  NormLinkScope& operator=(const NormLinkScope&) = delete;
  ~NormLinkScope();

  /// Says whether the norm after the next convolution is going to want the batch's statistics.
  void expect_statistics(bool wanted) noexcept { wants_link_ = wanted; }

  static bool wants_link() noexcept;
  /// `link` may be null. Returns `result`.
  static Tensor offer(Tensor result, std::shared_ptr<NormLink> link);
  /// The link that came with `x`, if that is still what the convolution wrote, and otherwise null.
  static std::shared_ptr<NormLink> take(const Tensor& x);

 private:
  NormLinkScope* outer_;
  bool wants_link_ = false;
  std::shared_ptr<NormLink> link_;
  std::uint64_t result_id_ = 0;
  std::uint64_t result_version_ = 0;
};

/// Null unless `tensor` is f32 on a device that has them.
const backend::ChainKernels* chain_kernels_for(const Tensor& tensor);

}  // namespace renshu::detail
