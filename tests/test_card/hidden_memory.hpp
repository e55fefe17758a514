#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

#include "backend/image_kernel_types.hpp"

namespace renshu::testing {

/// Memory whose addresses fault when they are touched. The bytes lie elsewhere.
class HiddenMemory {
 public:
  /// Returns 0 if the system refuses. New bytes have every bit set, which is NaN or -1.
  std::uintptr_t acquire(std::size_t bytes);
  void release(std::uintptr_t address);
  std::int64_t held_bytes() const { return held_bytes_; }

  /// Where the bytes really are. Throws Error unless all are within one segment.
  void* locate(const void* address, std::size_t bytes) const;

  // These point each view of a kernel's argument at the real bytes.

  void translate(backend::View& view) const;
  void translate(backend::CrossEntropy& a) const { each(a.logits, a.targets, a.class_weights, a.row_maxima); }
  void translate(backend::LayerNorm& a) const { each(a.input, a.weight, a.statistics); }
  void translate(backend::ResidualSum& a) const { each(a.residual, a.branch, a.branch_bias); }
  void translate(backend::Attention& a) const { each(a.query, a.key, a.value, a.query_offsets, a.key_offsets, a.mask); }
  void translate(backend::ChannelNorm& a) const { each(a.coefficients, a.residual); }
  void translate(backend::BatchStatistics& a) const { each(a.input, a.weight, a.bias, a.running_mean, a.running_var); }
  void translate(backend::BatchNormGradient& a) const {
    each(a.input_grad, a.residual_grad, a.grad, a.input, a.result, a.batch_means);
  }
  void translate(backend::AxisMap& a) const { each(a.starts, a.offsets, a.weights); }
  void translate(backend::Resampling& a) const { each(a.down, a.across); }
  void translate(backend::ResizedCrossEntropy& a) const { each(a.logits, a.down, a.targets, a.class_weights); }
  template <class WithoutViews>
  void translate(WithoutViews& /*argument*/) const {}

  template <class... Arguments>
  void each(Arguments&... arguments) const {
    (translate(arguments), ...);
  }

 private:
  struct Segment {
    std::size_t bytes;
    void* decoy;
    std::byte* contents;
  };

  std::map<std::uintptr_t, Segment> segments_;
  std::int64_t held_bytes_ = 0;
};

}  // namespace renshu::testing
