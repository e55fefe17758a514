#pragma once

#include <renshu/train/objective.hpp>

namespace renshu {

/// Options of `pixel_loss`.
struct PixelLossOptions {
  Tensor class_weights{};  ///< One weight per class.
  /// Only this share of the batch's labelled pixels counts: those with the highest loss, and any that tie with them.
  double hard_pixels = 1;
};

/// DeepLab's loss: the cross-entropy of `logits` [batch, classes, rows, columns], enlarged with `align_corners`,
/// against `masks` [batch, height, width]. Pixels of `ignored_pixel` count for nothing, and without any others the loss
/// is 0.
RENSHU_API Loss pixel_loss(const Tensor& logits, const Tensor& masks, const PixelLossOptions& options = {});

}  // namespace renshu
