#pragma once

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/unary.hpp>

namespace renshu::graph {

inline constexpr double usual_cubic_slope = -0.75;

/// The share of an entry that lies `distance` from a result, by the linear kernel or by Keys' cubic one.
inline Tensor interpolation_weights(const Tensor& distance, bool is_cubic, double slope = usual_cubic_slope) {
  if (!is_cubic) return relu(1 - distance);
  const Tensor near = ((slope + 2) * distance - (slope + 3)) * square(distance) + 1;
  const Tensor far = slope * (distance - 1) * square(distance - 2);
  return where(distance <= 1, near, where(distance < 2, far, 0));
}

}  // namespace renshu::graph
