#include "backend/cpu/rounding.hpp"

#include "backend/cpu/simd/targets.hpp"

#define HWY_TARGET_INCLUDE "backend/cpu/simd/rounding.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// Plain loops, which the compiler vectorizes for each instruction set. Highway 1.0's own conversion to bf16 truncates.
HWY_BEFORE_NAMESPACE();
namespace renshu::backend::cpu::HWY_NAMESPACE {
namespace {

void narrow_to_bf16(detail::BFloat16* out, std::int64_t out_stride, Lines in) {
  for (std::int64_t line = 0; line < in.count; ++line) {
    const float* from = in.data + line * in.stride;
    detail::BFloat16* to = out + line * out_stride;
    for (std::int64_t i = 0; i < in.length; ++i) to[i].bits = detail::BFloat16::from(from[i]).bits;
  }
}

template <class Half>
void pass_through(float* out, std::int64_t out_stride, Lines in) {
  for (std::int64_t line = 0; line < in.count; ++line) {
    const float* from = in.data + line * in.stride;
    float* to = out + line * out_stride;
    for (std::int64_t i = 0; i < in.length; ++i) to[i] = Half::from(from[i]).widen();
  }
}

void round_in_f32(float* out, std::int64_t out_stride, Lines in, DType factors) {
  if (factors == DType::bf16) {
    pass_through<detail::BFloat16>(out, out_stride, in);
  } else {
    pass_through<detail::Float16>(out, out_stride, in);
  }
}

}  // namespace
}  // namespace renshu::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace renshu::backend::cpu {

HWY_EXPORT(narrow_to_bf16);
void round_lines(detail::BFloat16* out, std::int64_t out_stride, const Lines& in) {
  HWY_DYNAMIC_DISPATCH(narrow_to_bf16)(out, out_stride, in);
}

HWY_EXPORT(round_in_f32);
void round_lines(float* out, std::int64_t out_stride, const Lines& in, DType factors) {
  HWY_DYNAMIC_DISPATCH(round_in_f32)(out, out_stride, in, factors);
}

}  // namespace renshu::backend::cpu
#endif
