#include "backend/cpu/chain/norm_work.hpp"

#include <algorithm>

#include "backend/cpu/image_routines.hpp"

namespace renshu::backend::cpu {

ChannelSums::ChannelSums(std::int64_t channels, std::int64_t parts)
    : channels_(channels), parts_(parts), pieces_(2 * channels, parts), totals_(2 * channels, parts) {
  for (std::int64_t part = 0; part < parts; ++part) {
    std::fill_n(pieces_[part], 2 * channels, 0.0F);
    std::fill_n(totals_[part], 2 * channels, 0.0);
  }
}

void ChannelSums::end_piece(std::int64_t part) const {
  float* piece = pieces_[part];
  double* total = totals_[part];
  const std::int64_t count = 2 * channels_;
  for (std::int64_t i = 0; i < count; ++i) total[i] += piece[i];
  std::fill_n(piece, count, 0.0F);
}

void ChannelSums::write_norm_grads(const View& out, const ChannelNorm& norm) const {
  if (norm.coefficients.data == nullptr) return;
  const float* inverse_stddevs = norm.coefficients.as<float>() + ChannelNorm::inverse_stddev * channels_;
  for (std::int64_t i = 0; i < 2 * channels_; ++i) {
    double sum = 0;
    for (std::int64_t part = 0; part < parts_; ++part) sum += totals_[part][i];
    out.as<float>()[i] = static_cast<float>(i < channels_ ? sum * inverse_stddevs[i] : sum);
  }
}

MomentGatherer::MomentGatherer(std::int64_t channels, std::int64_t parts)
    : channels_(channels), parts_(parts), sums_(channels, parts), pivots_(channels, parts), counts_(1, parts) {
  for (std::int64_t part = 0; part < parts; ++part) *counts_[part] = 0;
}

void MomentGatherer::add(std::int64_t part, const float* pixels, std::int64_t count) {
  constexpr std::int64_t piece_pixels = 128;
  const ImageRoutines<float>& routines = image_routines<float>();
  float* piece = sums_.piece(part);
  float* means = pivots_[part];
  if (*counts_[part] == 0) {
    routines.sum_deviations(piece, pixels, pixels, {.count = count, .channels = channels_});
    for (std::int64_t c = 0; c < channels_; ++c) means[c] = pixels[c] + piece[c] / static_cast<float>(count);
  }
  Range{0, count}.for_each_share(piece_pixels, [&](Range some) {
    routines.sum_deviations(piece, pixels + some.begin * channels_, means, {some.size(), channels_});
    add_sums(part, some.size());
  });
}

void MomentGatherer::add_sums(std::int64_t part, std::int64_t count) {
  *counts_[part] += count;
  sums_.end_piece(part);
}

void MomentGatherer::write(const View& moments) const {
  for (std::int64_t c = 0; c < channels_; ++c) {
    double count = 0;
    double mean = 0;
    double squares = 0;  // of the deviations from `mean`
    for (std::int64_t part = 0; part < parts_; ++part) {
      if (*counts_[part] == 0) continue;
      const auto more = static_cast<double>(*counts_[part]);
      const double deviation = sums_.total(part)[c] / more;
      const double gap = pivots_[part][c] + deviation - mean;
      const double share = more / (count + more);
      squares += sums_.total(part)[channels_ + c] - more * deviation * deviation + gap * gap * count * share;
      mean += gap * share;
      count += more;
    }
    moments.as<double>()[c] = mean;
    moments.as<double>()[channels_ + c] = std::max(squares / count, 0.0);
  }
}

GradientReader::GradientReader(const View& grad, const StatisticsGradient& owed)
    : grad_(grad.as<float>()),
      input_(owed.input.as<float>()),
      means_(owed.coefficients.as<float>()),
      channels_(grad.shape[3]) {
  if (!is_owed()) return;
  tilts_.resize(static_cast<std::size_t>(2 * channels_));
  for (std::int64_t c = 0; c < channels_; ++c) {
    const double scale = owed.coefficients.as<float>()[ChannelNorm::scale * channels_ + c];
    const double inverse_stddev = owed.coefficients.as<float>()[ChannelNorm::inverse_stddev * channels_ + c];
    tilts_[c] = static_cast<float>(scale * inverse_stddev * owed.batch_means.as<float>()[c]);
    tilts_[channels_ + c] = static_cast<float>(scale * owed.batch_means.as<float>()[channels_ + c]);
  }
}

void GradientReader::read(float* out, std::int64_t out_stride, Range pixels) const {
  const float* grad = grad_ + pixels.begin * channels_;
  if (!is_owed()) {
    for (std::int64_t row = 0; row < pixels.size(); ++row)
      std::copy_n(grad + row * channels_, channels_, out + row * out_stride);
    return;
  }
  image_routines<float>().add_statistics_term(
      out, out_stride, grad, input_ + pixels.begin * channels_, {.count = pixels.size(), .channels = channels_},
      {.mean = means_, .slope = tilts_.data(), .level = tilts_.data() + channels_});
}

}  // namespace renshu::backend::cpu
