#include "backend/cpu/chain/kernels.hpp"

#include "backend/cpu/chain/methods.hpp"
#include "backend/cpu/chain/norm_work.hpp"
#include "backend/cpu/cpu_backend.hpp"

namespace renshu::backend::cpu {

bool CpuChainKernels::serves(const Convolution& shape, std::int64_t pixels) const {
  return pixels > 0 && (shape.is_depthwise() || ChainedPointwise::suits(shape, pixels));
}

void CpuChainKernels::convolve(const View& out, const View& moments, const View& in, const View& weight,
                               const Convolution& shape, const ChannelNorm& before) const {
  const ConvolutionArrays arrays{shape, in, weight, out, before};
  shape.is_depthwise() ? ChainedDepthwise::forward(arrays, moments) : ChainedPointwise::forward(arrays, moments);
}

void CpuChainKernels::backward(const ChainGradient& arrays, const Convolution& shape, const ChannelNorm& before) const {
  (shape.is_depthwise() ? ChainedDepthwise::backward : ChainedPointwise::backward)(arrays, shape, before);
}

void CpuChainKernels::add(const View& grad, const StatisticsGradient& owed) const {
  const std::int64_t channels = grad.shape[3];
  const GradientReader reader{grad, owed};
  parallel_for(arithmetic_loop(grad.dtype, grad.numel() / channels, channels),
               [&](std::int64_t begin, std::int64_t end) {
                 reader.read(grad.as<float>() + begin * channels, channels, {begin, end});
               });
}

const ChainKernels* CpuBackend::chain_kernels() const {
  static const CpuChainKernels kernels;
  return &kernels;
}

}  // namespace renshu::backend::cpu
