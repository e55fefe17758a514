#include <algorithm>

#include "backend/cpu/packed/routines.hpp"
#include "backend/cpu/simd/targets.hpp"
#include "core/geometry.hpp"

#define HWY_TARGET_INCLUDE "backend/cpu/simd/packed.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/large_winograd-inl.hpp"
#include "backend/cpu/simd/panel_product-inl.hpp"
#include "backend/cpu/simd/windows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace renshu::backend::cpu::HWY_NAMESPACE {
namespace {

[[gnu::flatten]] void blend_and_finish_taps(float* targets, const float* weights, TapRun<float> run,
                                            Epilogue epilogue) {
  for_each_row_block<float, tap_block>(run.targets, [=]<std::int64_t Pixels>(std::int64_t first, Chunk chunk) HWY_ATTR {
    const auto sums = sum_taps<Pixels, 0>(weights, run, first, chunk, bias_of(epilogue, chunk));
    for (std::int64_t p = 0; p < Pixels; ++p)
      store_finished(targets, (first + p) * run.targets.stride, chunk, sums[p], epilogue);
  });
}

const PackedRoutines* packed_routines_f32() {
  static constexpr PackedRoutines table{.lanes = lanes,
                                        .panel_columns = panel_columns,
                                        .multiply = multiply_panels,
                                        .blend_taps = blend_and_finish_taps,
                                        .to_places = to_places,
                                        .from_places = from_places};
  return &table;
}

}  // namespace
}  // namespace renshu::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace renshu::backend::cpu {

HWY_EXPORT(packed_routines_f32);
const PackedRoutines& packed_routines() { return *HWY_DYNAMIC_DISPATCH(packed_routines_f32)(); }

}  // namespace renshu::backend::cpu
#endif
