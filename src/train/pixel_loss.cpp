#include <algorithm>
#include <cmath>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/resize.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/train/pixel_loss.hpp>
#include <renshu/vision/mask.hpp>

#include "backend/cards.hpp"
#include "core/call_context.hpp"
#include "core/format.hpp"
#include "tensor/observers.hpp"

namespace renshu {
namespace {

constexpr ResizeOptions enlarging{.align_corners = true};

/// The `count`th highest loss. If one is NaN, that is 0, so that it stays among the hard ones and is noticed.
double threshold_for(const Tensor& losses, std::int64_t count) {
  std::vector<double> values = losses.to_vector<double>();
  if (count == 0 || std::ranges::any_of(values, [](double value) { return std::isnan(value); })) return 0;
  const auto last = values.begin() + (count - 1);
  std::ranges::nth_element(values, last, std::greater{});
  return *last;
}

/// The same by bisection, which reads nothing. It is exact unless that loss is below 2^-16 of the highest.
Tensor threshold_on_card(const Tensor& losses, const Tensor& count) {
  constexpr int halvings = 42;
  const detail::HiddenOps hidden;
  Tensor low = zeros({}, losses.dtype(), losses.device());
  Tensor high = 2 * max(losses);
  for (int round = 0; round < halvings; ++round) {
    const Tensor middle = (low + high) / 2;
    const Tensor has_enough = sum(losses >= middle) >= count;
    low = where(has_enough, middle, low);
    high = where(has_enough, high, middle);
  }
  return low;
}

/// The masks with all but their hardest pixels ignored.
Tensor hard_pixels(const Tensor& logits, const Tensor& masks, CrossEntropyOptions options, double share) {
  const NoGrad no_grad;
  options.reduction = Reduction::none;
  const Tensor losses = resized_cross_entropy(logits, masks, options, enlarging);
  if (backend::is_card(losses.device()) && losses.numel() > 0) {
    const Tensor count = ceil(share * cross_entropy_count(masks, {.ignore_label = ignored_pixel}));
    return where(losses < threshold_on_card(losses, count), ignored_pixel, masks);
  }
  double threshold = 0;
  if (losses.device() != Device::meta()) {
    const double labelled = cross_entropy_count(masks, {.ignore_label = ignored_pixel}).item();
    threshold = threshold_for(losses, static_cast<std::int64_t>(std::ceil(share * labelled)));
  }
  return where(losses < threshold, ignored_pixel, masks);
}

}  // namespace

Loss pixel_loss(const Tensor& logits, const Tensor& masks, const PixelLossOptions& options) {
  const detail::CallContextScope scope{"pixel_loss"};
  if (!(options.hard_pixels > 0 && options.hard_pixels <= 1)) {
    detail::fail<ArgumentError>("the share of hard pixels must be above 0 and at most 1, but is {}",
                                options.hard_pixels);
  }
  const CrossEntropyOptions summing{
      .class_weights = options.class_weights.defined() ? options.class_weights.to(logits.device()) : Tensor{},
      .ignore_label = ignored_pixel,
      .reduction = Reduction::sum};
  const Tensor counted = options.hard_pixels < 1 ? hard_pixels(logits, masks, summing, options.hard_pixels) : masks;
  return {resized_cross_entropy(logits, counted, summing, enlarging), cross_entropy_count(counted, summing)};
}

}  // namespace renshu
