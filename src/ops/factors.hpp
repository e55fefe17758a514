#pragma once

#include <renshu/core/dtype.hpp>
#include <renshu/tensor/precision.hpp>

namespace renshu::detail {

/// What a kernel that computes in `dtype` is to round its factors to, under this thread's precision.
inline DType factors_for(DType dtype) noexcept {
  const Precision precision = current_precision();
  if (dtype != DType::f32 || precision == Precision::f32) return DType::f32;
  return precision == Precision::bf16 ? DType::bf16 : DType::f16;
}

}  // namespace renshu::detail
