#pragma once

#include <cstdint>

#include <renshu/core/dtype.hpp>

#include "core/half.hpp"

// Rounding f32 to 16 bits on one thread: to the nearest value, with overflow to infinity and gradual underflow.
namespace renshu::backend::cpu {

/// `count` lines of `length` elements, `stride` apart.
struct Lines {
  const float* data;
  std::int64_t count;
  std::int64_t length;
  std::int64_t stride;
};

/// Writes the lines as bf16, `out_stride` apart.
void round_lines(detail::BFloat16* out, std::int64_t out_stride, const Lines& in);

/// Writes them rounded to `factors`, f16 or bf16, and widened again.
void round_lines(float* out, std::int64_t out_stride, const Lines& in, DType factors);

}  // namespace renshu::backend::cpu
