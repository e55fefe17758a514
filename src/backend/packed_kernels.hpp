#pragma once

#include <cstdint>

#include "backend/image_kernel_types.hpp"

namespace renshu::backend {

/// A form in which a back end wants a weight kept.
struct Packing {
  int layout;         ///< Means something to that back end alone.
  std::int64_t size;  ///< In elements.

  bool operator==(const Packing&) const = default;
};

/// What a kernel does to its sums before it writes them: clamp(sum + bias + residual).
struct Finish {
  View bias{};      ///< Optional [channels].
  View residual{};  ///< Optional, like the output.
  Bounds activation{};
};

/// Convolution in f32 with a weight that is rearranged once and used many times. A linear layer is a pointwise one.
/// It is for inference, and may round worse than `Backend::convolution`, which is its fallback and its oracle.
class PackedKernels {
 public:
  virtual ~PackedKernels() = default;

  /// The fastest form for an output of this shape.
  virtual Packing choose_packing(const Convolution& shape, const Shape& output) const = 0;
  /// Only the packing, the weight's shape and the number of groups decide what `out` holds.
  virtual void pack(const View& out, const View& weight, const Convolution& shape, const Packing& packing) const = 0;
  virtual void convolve(const View& out, const View& in, const View& packed_weight, const Convolution& shape,
                        const Packing& packing, const Finish& finish) const = 0;
};

}  // namespace renshu::backend
