#include <renshu/ops/attention.hpp>
#include <renshu/ops/convolution.hpp>
#include <renshu/ops/dropout.hpp>
#include <renshu/ops/matmul.hpp>
#include <renshu/ops/normalization.hpp>
#include <renshu/ops/pooling.hpp>
#include <renshu/train/classifier.hpp>

#include "binding/binder.hpp"
#include "binding/parts.hpp"

namespace renshu::python {
namespace {

void bind_image_ops(nb::module_& module) {
  def(
      module, "conv2d",
      [](const Tensor& x, const Tensor& weight, const MaybeTensor& bias, Size2d stride, Padding padding,
         Size2d dilation,
         std::int64_t groups) { return conv2d(x, weight, given(bias), {stride, padding, dilation, groups}); },
      "x"_a, "weight"_a, "bias"_a = nb::none(), nb::kw_only{}, "stride"_a = 1, "padding"_a = 0, "dilation"_a = 1,
      "groups"_a = 1);
  def(
      module, "conv_transpose2d",
      [](const Tensor& x, const Tensor& weight, const MaybeTensor& bias, Size2d stride, Padding padding,
         Size2d dilation, std::int64_t groups, Size2d output_padding) {
        return conv_transpose2d(x, weight, given(bias), {stride, padding, dilation, groups, output_padding});
      },
      "x"_a, "weight"_a, "bias"_a = nb::none(), nb::kw_only{}, "stride"_a = 1, "padding"_a = 0, "dilation"_a = 1,
      "groups"_a = 1, "output_padding"_a = 0);
  def(
      module, "max_pool2d",
      [](const Tensor& x, Size2d window, std::optional<Size2d> stride, Padding padding, bool ceil_mode) {
        return max_pool2d(x, window, {stride, padding, ceil_mode});
      },
      "x"_a, "window"_a, nb::kw_only{}, "stride"_a = nb::none(), "padding"_a = 0, "ceil_mode"_a = false);
  def(
      module, "avg_pool2d",
      [](const Tensor& x, Size2d window, std::optional<Size2d> stride, Padding padding, bool ceil_mode,
         bool count_padding) { return avg_pool2d(x, window, {stride, padding, ceil_mode, count_padding}); },
      "x"_a, "window"_a, nb::kw_only{}, "stride"_a = nb::none(), "padding"_a = 0, "ceil_mode"_a = false,
      "count_padding"_a = true);
  def(module, "adaptive_max_pool2d", adaptive_max_pool2d, "x"_a, "size"_a);
  def(module, "adaptive_avg_pool2d", adaptive_avg_pool2d, "x"_a, "size"_a);
  def(
      module, "resize",
      [](const Tensor& x, Size2d size, Interpolation method, bool align_corners) {
        return resize(x, size, {method, align_corners});
      },
      "x"_a, "size"_a, nb::kw_only{}, "method"_a = "bilinear", "align_corners"_a = false);
  def(
      module, "resize_like",
      [](const Tensor& x, const Tensor& like, Interpolation method, bool align_corners) {
        return resize_like(x, like, {method, align_corners});
      },
      "x"_a, "like"_a, nb::kw_only{}, "method"_a = "bilinear", "align_corners"_a = false);
}

void bind_norms(nb::module_& module) {
  const auto scale = "weight"_a = nb::none();
  const auto shift = "bias"_a = nb::none();
  def(
      module, "layer_norm",
      [](const Tensor& x, const MaybeTensor& weight, const MaybeTensor& bias, double eps) {
        return layer_norm(x, given(weight), given(bias), eps);
      },
      "x"_a, scale, shift, "eps"_a = 1e-5);
  def(
      module, "group_norm",
      [](const Tensor& x, std::int64_t groups, const MaybeTensor& weight, const MaybeTensor& bias, double eps) {
        return group_norm(x, groups, given(weight), given(bias), eps);
      },
      "x"_a, "groups"_a, scale, shift, "eps"_a = 1e-5);
  def(
      module, "batch_norm",
      [](const Tensor& x, const MaybeTensor& weight, const MaybeTensor& bias, const MaybeTensor& running_mean,
         const MaybeTensor& running_var, bool training, double momentum, double eps, Activation activation,
         const MaybeTensor& residual) {
        return batch_norm(x, {given(weight), given(bias), given(running_mean), given(running_var)},
                          {training, momentum, eps, activation, given(residual)});
      },
      "x"_a, scale, shift, "running_mean"_a = nb::none(), "running_var"_a = nb::none(), nb::kw_only{},
      "training"_a = false, "momentum"_a = 0.1, "eps"_a = 1e-5, "activation"_a = "none", "residual"_a = nb::none());
}

void bind_losses(nb::module_& module) {
  const auto mean = "reduction"_a = "mean";
  def(
      module, "cross_entropy",
      [](const Tensor& logits, const Tensor& labels, const MaybeTensor& class_weights,
         std::optional<std::int64_t> ignore_label, double label_smoothing, Reduction reduction) {
        return cross_entropy(logits, labels, {given(class_weights), ignore_label, label_smoothing, reduction});
      },
      "logits"_a, "labels"_a, nb::kw_only{}, "class_weights"_a = nb::none(), "ignore_label"_a = nb::none(),
      "label_smoothing"_a = 0.0, mean);
  def(
      module, "binary_cross_entropy_with_logits",
      [](const Tensor& logits, const Tensor& targets, const MaybeTensor& positive_weight, Reduction reduction) {
        return binary_cross_entropy_with_logits(logits, targets, {given(positive_weight), reduction});
      },
      "logits"_a, "targets"_a, nb::kw_only{}, "positive_weight"_a = nb::none(), mean);
  def(module, "binary_cross_entropy", binary_cross_entropy, "probabilities"_a, "targets"_a, nb::kw_only{}, mean);
  def(module, "mse_loss", mse_loss, "predictions"_a, "targets"_a, nb::kw_only{}, mean);
  def(module, "l1_loss", l1_loss, "predictions"_a, "targets"_a, nb::kw_only{}, mean);
  def(
      module, "accuracy",
      [](const Tensor& logits, const Tensor& labels, std::optional<std::int64_t> ignore_label) {
        return accuracy(logits, labels, ignore_label);
      },
      "logits"_a, "labels"_a, "ignore_label"_a = nb::none());
}

}  // namespace

void bind_network_ops(nb::module_& module) {
  def(
      module, "linear",
      [](const Tensor& x, const Tensor& weight, const MaybeTensor& bias) { return linear(x, weight, given(bias)); },
      "x"_a, "weight"_a, "bias"_a = nb::none());
  def(module, "dropout", dropout, "x"_a, "rate"_a, "training"_a);
  def(
      module, "attention",
      [](const Tensor& query, const Tensor& key, const Tensor& value, std::int64_t heads, const MaybeTensor& offsets,
         const MaybeTensor& key_offsets, bool causal, double rate, std::optional<double> scale,
         const MaybeTensor& mask) {
        return attention(query, key, value,
                         {heads, given(offsets), given(key_offsets), causal, rate, scale, given(mask)});
      },
      "query"_a, "key"_a, "value"_a, nb::kw_only{}, "heads"_a = 1, "offsets"_a = nb::none(),
      "key_offsets"_a = nb::none(), "causal"_a = false, "dropout"_a = 0.0, "scale"_a = nb::none(),
      "mask"_a = nb::none());
  bind_image_ops(module);
  bind_norms(module);
  bind_losses(module);
}

}  // namespace renshu::python
