#pragma once

#include "backend/cpu/serial_product.hpp"
#include "core/half.hpp"

// The kernels for CPUs that multiply bf16 themselves. Their sums and results are f32.
namespace renshu::backend::cpu {

struct ConvolutionArrays;

/// Whether the CPU has such instructions, and oneDNN may use them. Nothing below may be called otherwise.
bool uses_bf16_hardware();

/// Makes this CPU pass for one without them, or ends that. Nothing else may be running.
void hide_bf16_hardware(bool hidden) noexcept;

/// On the calling thread. The factors' strides must be more than 1. It may throw.
void multiply_bf16(const Product<float, detail::BFloat16>& product);

/// Convolves without unfolding, a few whole images at a time. Returns false, having done nothing, where that does not
/// suit the windows or would leave threads idle.
bool convolve_bf16_directly(const ConvolutionArrays& arrays);
/// The same for the input's gradient.
bool input_grad_bf16_directly(const ConvolutionArrays& arrays);

}  // namespace renshu::backend::cpu
