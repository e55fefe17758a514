// Bias, residual and activation, applied while sums are still in registers.
#if defined(RENSHU_SIMD_EPILOGUE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RENSHU_SIMD_EPILOGUE_INL
#undef RENSHU_SIMD_EPILOGUE_INL
#else
#define RENSHU_SIMD_EPILOGUE_INL
#endif

#include "backend/cpu/packed/routines.hpp"
#include "backend/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace renshu::backend::cpu::HWY_NAMESPACE {

HWY_INLINE Vec bias_of(const Epilogue& epilogue, Chunk chunk) {
  return epilogue.bias != nullptr ? chunk.load(epilogue.bias) : zero();
}

/// Writes one chunk of the pixel at `offset`. `sum` includes the bias.
HWY_INLINE void store_finished(float* out, std::int64_t offset, Chunk chunk, Vec sum, const Epilogue& epilogue) {
  if (epilogue.residual != nullptr) sum = sum + chunk.load(epilogue.residual + offset);
  const Vec low = every_lane(epilogue.low);
  const Vec high = every_lane(epilogue.high);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
  chunk.store(out + offset, hn::Min(high, hn::Max(low, sum)));  // here a NaN in second place is kept
#else
  chunk.store(out + offset, hn::IfThenElse(sum < low, low, hn::IfThenElse(sum > high, high, sum)));
#endif
}

}  // namespace renshu::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
