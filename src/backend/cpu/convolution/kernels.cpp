#include "backend/cpu/convolution/methods.hpp"
#include "backend/cpu/cpu_backend.hpp"
#include "backend/cpu/dispatch.hpp"
#include "backend/cpu/dnnl/bf16.hpp"

namespace renshu::backend::cpu {
namespace {

/// Calls `body(method)` with the fastest that can do this convolution.
template <class Body>
void with_method(const ConvolutionArrays& arrays, const Body& body) {
  // Winograd's factors are sums of the given ones, so rounding them would give another result.
  if (arrays.output.dtype == DType::f32 && arrays.shape.factors == DType::f32 && suits_winograd(arrays)) {
    body(WinogradMethod<float>{});
    return;
  }
  with_float_type(arrays.output.dtype, [&]<class T>() {
    if (arrays.shape.is_depthwise()) {
      body(DepthwiseMethod<T>{});
    } else {
      body(UnfoldingMethod<T>{});
    }
  });
}

bool is_native_bf16(const ConvolutionArrays& arrays) {
  return arrays.output.dtype == DType::f32 && arrays.shape.factors == DType::bf16 && uses_bf16_hardware();
}

}  // namespace

void CpuBackend::convolution(const View& out, const View& in, const View& weight, const Convolution& shape,
                             const ChannelNorm& before, const ChannelNorm& after) const {
  const ConvolutionArrays arrays{shape, in, weight, out, before, after};
  if (is_native_bf16(arrays) && convolve_bf16_directly(arrays)) return;
  with_method(arrays, [&]<class Method>(Method) { Method::forward(arrays); });
}

void CpuBackend::convolution_input_grad(const View& out, const View& grad, const View& weight,
                                        const Convolution& shape) const {
  const ConvolutionArrays arrays{shape, out, weight, grad};
  if (is_native_bf16(arrays) && input_grad_bf16_directly(arrays)) return;
  with_method(arrays, [&]<class Method>(Method) { Method::input_grad(arrays); });
}

void CpuBackend::convolution_weight_grad(const View& out, const View& grad, const View& in, const Convolution& shape,
                                         const ChannelNorm& before) const {
  if (grad.numel() == 0) {
    fill(out, 0);
    return;
  }
  const ConvolutionArrays arrays{shape, in, out, grad, before};
  with_method(arrays, [&]<class Method>(Method) { Method::weight_grad(arrays); });
}

}  // namespace renshu::backend::cpu
