#include <algorithm>
#include <limits>

#include "backend/cpu/image_routines.hpp"
#include "backend/cpu/simd/targets.hpp"

#define HWY_TARGET_INCLUDE "backend/cpu/simd/images.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/channel_norm-inl.hpp"
#include "backend/cpu/simd/pixel_loss-inl.hpp"
#include "backend/cpu/simd/windows-inl.hpp"
#include "backend/cpu/simd/winograd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace renshu::backend::cpu::HWY_NAMESPACE {
namespace {

template <class T>
constexpr ImageRoutines<T> routines{.sum_deviations = sum_deviations<T>,
                                    .normalize = normalize<T>,
                                    .sum_norm_gradient = sum_norm_gradient<T>,
                                    .norm_gradient = norm_gradient<T>,
                                    .pass_norm_gradient = pass_norm_gradient<T>,
                                    .add_statistics_term = add_statistics_term<T>,
                                    .blend_taps = blend_taps<T>,
                                    .blend_and_measure_taps = blend_and_measure_taps<T>,
                                    .correlate_taps = correlate_taps<T>,
                                    .tap_gradients = tap_gradients<T>,
                                    .winograd = winograd<T>,
                                    .resample = resample<T>,
                                    .max_of_window = max_of_window<T>,
                                    .route_to_winners = route_to_winners<T>,
                                    .pixel_losses = pixel_losses<T>,
                                    .pixel_loss_gradients = pixel_loss_gradients<T>};

const ImageRoutines<float>* routines_f32() { return &routines<float>; }

}  // namespace
}  // namespace renshu::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace renshu::backend::cpu {

HWY_EXPORT(routines_f32);
template <>
const ImageRoutines<float>& image_routines<float>() {
  return *HWY_DYNAMIC_DISPATCH(routines_f32)();
}

// f64 is for checks, so it is compiled for the baseline alone.
template <>
const ImageRoutines<double>& image_routines<double>() {
  return HWY_STATIC_DISPATCH(routines<double>);
}

}  // namespace renshu::backend::cpu
#endif
