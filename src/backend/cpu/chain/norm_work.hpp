#pragma once

#include <cstdint>
#include <vector>

#include "backend/chain_kernels.hpp"
#include "backend/cpu/workers.hpp"

// What a convolution's threads do on behalf of the batch norms on either side.
namespace renshu::backend::cpu {

/// Two sums for each channel. A few pixels are added to a part's `piece` in f32, which is then moved to its total in
/// f64, since longer sums in f32 would lose digits.
class ChannelSums {
 public:
  ChannelSums(std::int64_t channels, std::int64_t parts);

  /// [2, channels]
  float* piece(std::int64_t part) const { return pieces_[part]; }
  void end_piece(std::int64_t part) const;
  const double* total(std::int64_t part) const { return totals_[part]; }

  /// Writes `ChainGradient::norm_grads` from sums that `pass_norm_gradient` made, if there is a norm.
  void write_norm_grads(const View& out, const ChannelNorm& norm) const;

 private:
  std::int64_t channels_;
  std::int64_t parts_;
  Scratch<float> pieces_;
  Scratch<double> totals_;
};

/// Gathers the mean and the variance of each channel in one pass. A part sums deviations from the mean of its first
/// pixels, which hardly cancel.
class MomentGatherer {
 public:
  MomentGatherer(std::int64_t channels, std::int64_t parts);

  void add(std::int64_t part, const float* pixels, std::int64_t count);
  /// Null until the part has pixels. The caller may then add deviations from it to `sums`, and call `add_sums`.
  const float* pivot(std::int64_t part) const { return *counts_[part] > 0 ? pivots_[part] : nullptr; }
  float* sums(std::int64_t part) const { return sums_.piece(part); }
  void add_sums(std::int64_t part, std::int64_t count);
  void write(const View& moments) const;

 private:
  std::int64_t channels_;
  std::int64_t parts_;
  ChannelSums sums_;
  Scratch<float> pivots_;
  Scratch<std::int64_t> counts_;
};

/// Reads a gradient together with what it is owed.
class GradientReader {
 public:
  GradientReader(const View& grad, const StatisticsGradient& owed);

  bool is_owed() const { return input_ != nullptr; }
  void read(float* out, std::int64_t out_stride, Range pixels) const;

 private:
  const float* grad_;
  const float* input_;
  const float* means_;
  std::int64_t channels_;
  std::vector<float> tilts_;  ///< The slopes, and then the levels.
};

}  // namespace renshu::backend::cpu
