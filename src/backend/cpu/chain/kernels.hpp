#pragma once

#include "backend/chain_kernels.hpp"

namespace renshu::backend::cpu {

/// Each does all that it can to a few pixels while they are in the cache.
class CpuChainKernels final : public ChainKernels {
 public:
  bool serves(const Convolution& shape, std::int64_t pixels) const override;
  void convolve(const View& out, const View& moments, const View& in, const View& weight, const Convolution& shape,
                const ChannelNorm& before) const override;
  void norm_coefficients(const View& out, const BatchStatistics& statistics, const View& moments) const override;
  void backward(const ChainGradient& arrays, const Convolution& shape, const ChannelNorm& before) const override;
  void add(const View& grad, const StatisticsGradient& owed) const override;
};

}  // namespace renshu::backend::cpu
