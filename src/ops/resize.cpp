#include <algorithm>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/resize.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "ops/axis_weights.hpp"
#include "ops/checks.hpp"
#include "ops/class_loss.hpp"
#include "ops/images.hpp"
#include "tensor/launch.hpp"

namespace renshu {
namespace {

using backend::Backend;
using detail::AxisWeights;
using detail::fail;

// Positions are exact fractions, so that no rounding moves a pixel.
AxisWeights interpolation(std::int64_t sources, std::int64_t results, const ResizeOptions& options) {
  const std::int64_t denominator = options.align_corners ? std::max<std::int64_t>(results - 1, 1) : 2 * results;
  AxisWeights weights{sources};
  for (std::int64_t result = 0; result < results; ++result) {
    const std::int64_t unclamped =
        options.align_corners ? result * (sources - 1) : (2 * result + 1) * sources - results;
    const std::int64_t position = std::clamp<std::int64_t>(unclamped, 0, (sources - 1) * denominator);
    if (options.method == Interpolation::nearest) {
      weights.add_blend((2 * position + denominator) / (2 * denominator), 0);
    } else {
      weights.add_blend(position / denominator,
                        static_cast<double>(position % denominator) / static_cast<double>(denominator));
    }
  }
  return weights;
}

detail::ImageWeights interpolation(const Tensor& x, Size2d size, const ResizeOptions& options) {
  detail::check_images(x);
  detail::check_sides(detail::size_of_images(x), "input's size");
  detail::check_sides(size, "size");
  return {interpolation(x.size(2), size.height, options), interpolation(x.size(3), size.width, options)};
}

Attribute method_attribute(const ResizeOptions& options) {
  return {"method", std::string_view{options.method == Interpolation::nearest ? "nearest" : "bilinear"}};
}

/// The tensors behind a `backend::ResizedCrossEntropy`.
struct ResizedLoss {
  Tensor logits;
  detail::AxisTensors down;
  Saved labels;
  Saved class_weights;
  std::int64_t ignore_label;
  double label_smoothing;

  backend::ResizedCrossEntropy arguments() const {
    using detail::view_of;
    return {view_of(logits),         down.arguments(), view_of(*labels),
            view_of(*class_weights), ignore_label,     label_smoothing};
  }
};

Tensor with_last_axes_swapped(const Tensor& tensor) { return detail::packed(tensor.transpose(), tensor.dtype()); }

}  // namespace

Tensor resize(const Tensor& x, Size2d size, const ResizeOptions& options) {
  Op op{"resize",
        {x},
        {{"size", detail::as_shape(size)}, method_attribute(options), {"align_corners", options.align_corners}}};
  return detail::finish_resampling(op, x, interpolation(x, size, options));
}

Tensor resize_like(const Tensor& x, const Tensor& like, const ResizeOptions& options) {
  Op op{"resize_like", {x, like.detach()}, {method_attribute(options), {"align_corners", options.align_corners}}};
  if (like.rank() < 2) fail<ShapeError>("a tensor of shape {} has no height and width to resize to", like.shape());
  return detail::finish_resampling(op, x, interpolation(x, detail::size_of_images(like), options));
}

// The few rows of the logits are stretched across first, and the kernel blends them downwards as it goes.
Tensor resized_cross_entropy(const Tensor& logits, const Tensor& labels, const CrossEntropyOptions& options,
                             const ResizeOptions& resizing) {
  const Tensor class_weights = options.class_weights.defined() ? options.class_weights.detach() : Tensor{};
  Op op{"resized_cross_entropy",
        {logits, labels, class_weights},
        {{"ignore_label", detail::ignored_label(options)},
         {"label_smoothing", options.label_smoothing},
         {"reduction", static_cast<std::int64_t>(options.reduction)},
         method_attribute(resizing),
         {"align_corners", resizing.align_corners}}};
  detail::check_images(logits);
  if (labels.rank() != 3 || labels.size(0) != logits.size(0)) {
    fail<ShapeError>("logits of shape {} need labels of shape [{}, height, width], but got {}", logits.shape(),
                     logits.size(0), labels.shape());
  }
  const std::int64_t classes = logits.size(1);
  detail::check_class_options(options, classes);

  const detail::ImageWeights whole = interpolation(logits, detail::size_of_images(labels), resizing);
  const detail::ImageWeights across{AxisWeights::identity(logits.size(2)), whole.across};
  const Tensor rows = with_last_axes_swapped(detail::resampled(detail::to_pixels(logits), across));
  const ResizedLoss loss{.logits = rows,
                         .down = {whole.down, rows},
                         .labels = Saved{detail::checked_indices(labels, classes, "label", options.ignore_label)},
                         .class_weights = Saved{class_weights.defined() ? detail::packed(class_weights, rows.dtype())
                                                                        : ones({classes}, rows.dtype(), rows.device())},
                         .ignore_label = detail::ignored_label(options),
                         .label_smoothing = options.label_smoothing};
  const Tensor losses = empty(labels.shape(), rows.dtype(), rows.device());
  detail::launch(&Backend::resized_cross_entropy, losses, loss.arguments());

  const detail::LossReduction reduction{labels, options, rows.dtype()};
  return op.finish(reduction.forward(losses).to(logits.dtype()), [loss, across, reduction](Backward& back) {
    const Tensor grad = empty(loss.logits.shape(), loss.logits.dtype(), loss.logits.device());
    detail::launch(&Backend::resized_cross_entropy_backward, grad, reduction.backward(back.grad()), loss.arguments());
    back.set(0, detail::from_pixels(detail::resampled(with_last_axes_swapped(grad), across.transposed())));
  });
}

}  // namespace renshu
