#include "io/front/pixel_levels.hpp"

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/unary.hpp>

namespace renshu {

Tensor pixel_levels(const Tensor& pixels) {
  if (!is_floating(pixels.dtype())) return pixels;
  const Tensor shares = pixels.detach().to(DType::f32);
  return round(where(shares > 0, minimum(shares, 1), 0) * 255).to(DType::u8);
}

}  // namespace renshu
