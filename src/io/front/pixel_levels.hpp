#pragma once

#include <renshu/core/api.hpp>
#include <renshu/tensor/tensor.hpp>

namespace renshu {

/// Real pixels from 0 to 1 as the nearest of 256 levels, in u8. Those beyond are clamped, and NaN is black. Pixels of
/// any other dtype stay as they are.
RENSHU_API Tensor pixel_levels(const Tensor& pixels);

}  // namespace renshu
