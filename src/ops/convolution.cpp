#include <algorithm>
#include <memory>
#include <utility>

#include <renshu/ops/convolution.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "ops/channel_norm.hpp"
#include "ops/checks.hpp"
#include "ops/factors.hpp"
#include "ops/images.hpp"
#include "ops/norm_link.hpp"
#include "ops/packed_weights.hpp"
#include "tensor/launch.hpp"

// Weights are shown to the kernels as images are: with their second axis last.
namespace renshu {
namespace {

using backend::Backend;
using backend::ChannelNorm;
using detail::fail;
using detail::from_pixels;
using detail::launch;
using detail::NormLink;
using detail::NormLinkScope;
using detail::to_pixels;
using detail::view_of;

void check_weight(const Tensor& x, const Tensor& weight, std::int64_t groups, std::string_view expected) {
  detail::check_images(x);
  if (weight.rank() != 4 || weight.numel() == 0) {
    fail<ShapeError>("expected a weight of shape [{} / groups, height, width], but got {}", expected, weight.shape());
  }
  detail::check_same_dtype(x, "input", weight, "weight");
  if (groups < 1 || weight.size(0) % groups != 0) {
    fail<ArgumentError>("a weight of shape {} cannot be split into {} groups", weight.shape(), groups);
  }
}

void check_channels(const Tensor& x, const Tensor& weight, std::int64_t expected) {
  if (x.size(1) == expected) return;
  fail<ShapeError>("the weight {} takes {} channels, but the input {} has {}{}", weight.shape(), expected, x.shape(),
                   x.size(1), x.size(3) == expected ? "; if channels come last, use permute({0, 3, 1, 2})" : "");
}

/// A convolution between images of two sizes, with its three kernels on pixels.
class ConvPlan {
 public:
  ConvPlan(const Tensor& weight, std::int64_t groups, const detail::WindowGrid& windows, Size2d input, Size2d output)
      : shape_{.down = windows.down.axis,
               .across = windows.across.axis,
               .groups = groups,
               .in_channels = weight.size(1) * groups,
               .out_channels = weight.size(0),
               .keeps_size = input == output},
        input_(input),
        output_(output) {
    // A depthwise convolution waits for memory, and would gain nothing.
    if (!shape_.is_depthwise()) shape_.factors = detail::factors_for(backend::compute_dtype(weight.dtype()));
  }

  bool takes_norm() const { return shape_.takes_norm(); }
  Shape output_shape(std::int64_t batch) const { return {batch, shape_.out_channels, output_.height, output_.width}; }

  Tensor forward(const Tensor& input, const Tensor& weight, const ChannelNorm& before = {},
                 const ChannelNorm& after = {}) const {
    Tensor out = detail::empty_pixels(input, output_, shape_.out_channels);
    launch(&Backend::convolution, out, input, weight, shape_, before, after);
    return out;
  }

  /// With the weight as the op was given it.
  Tensor packed_forward(const Tensor& input, const Tensor& weight, const Tensor& bias, const Tensor& residual,
                        Activation activation) const {
    Tensor out = detail::empty_pixels(input, output_, shape_.out_channels);
    detail::convolve_packed(out, input, weight, shape_, bias, residual, detail::bounds_of(activation));
    return out;
  }

  Tensor input_grad(const Tensor& grad, const Tensor& weight) const {
    Tensor out = detail::empty_pixels(grad, input_, shape_.in_channels);
    launch(&Backend::convolution_input_grad, out, grad, weight, shape_);
    return out;
  }

  Tensor weight_grad(const Tensor& grad, const Tensor& input, const ChannelNorm& before = {}) const {
    Tensor out = empty({shape_.out_channels, shape_.down.size, shape_.across.size, shape_.in_channels / shape_.groups},
                       grad.dtype(), grad.device());
    launch(&Backend::convolution_weight_grad, out, grad, input, shape_, before);
    return out;
  }

  /// Whether `ChainKernels` can do this.
  bool chains(const Tensor& x) const {
    const backend::ChainKernels* kernels = detail::chain_kernels_for(x);
    return kernels != nullptr && kernels->serves(shape_, x.size(0) * output_.height * output_.width);
  }

  /// A link for the norm that follows, or null. The op's first two inputs are the images and the weight.
  std::shared_ptr<NormLink> link(const Op& op, const Tensor& x) const {
    if (!NormLinkScope::wants_link() || !chains(x)) return nullptr;
    return std::make_shared<NormLink>(NormLink{.moments = empty({2, shape_.out_channels}, DType::f64, x.device()),
                                               .takes_owed = op.needs_grad(0) && op.needs_grad(1)});
  }

  Tensor linked_forward(const NormLink& link, const Tensor& input, const Tensor& weight,
                        const ChannelNorm& before = {}) const {
    Tensor out = detail::empty_pixels(input, output_, shape_.out_channels);
    detail::chain_kernels_for(input)->convolve(view_of(out), view_of(link.moments), view_of(input), view_of(weight),
                                               shape_, before);
    return out;
  }

  struct Gradients {
    Tensor input;
    Tensor weight;
    Tensor norm;
  };

  /// `link` may be null.
  Gradients chained_grads(NormLink* link, const Tensor& grad, const Tensor& input, const Tensor& weight,
                          const ChannelNorm& before = {}) const {
    const detail::OwedGradient owed = link != nullptr ? std::exchange(link->owed, {}) : detail::OwedGradient{};
    Gradients out{.input = empty(input.shape(), input.dtype(), input.device()),
                  .weight = empty(weight.shape(), input.dtype(), input.device()),
                  .norm = empty({2, shape_.in_channels}, input.dtype(), input.device())};
    detail::chain_kernels_for(input)->backward({.input_grad = view_of(out.input),
                                                .weight_grad = view_of(out.weight),
                                                .norm_grads = view_of(out.norm),
                                                .grad = view_of(grad),
                                                .owed = owed.arguments(),
                                                .input = view_of(input),
                                                .weight = view_of(weight)},
                                               shape_, before);
    return out;
  }

 private:
  backend::Convolution shape_;
  Size2d input_;
  Size2d output_;
};

ConvPlan checked_plan(const Tensor& x, const Tensor& weight, const Conv2dOpOptions& options) {
  check_weight(x, weight, options.groups, "out, in");
  check_channels(x, weight, weight.size(1) * options.groups);
  const Size2d size = detail::size_of_images(x);
  const detail::WindowGrid windows =
      detail::place_windows(size, detail::size_of_images(weight), options.stride, options.dilation, options.padding);
  return {weight, options.groups, windows, size, windows.size()};
}

/// The convolution that leads from the result back to `x`.
ConvPlan checked_plan(const Tensor& x, const Tensor& weight, const ConvTranspose2dOpOptions& options) {
  check_weight(x, weight, options.groups, "in, out");
  check_channels(x, weight, weight.size(0));
  const Size2d size = detail::size_of_images(x);
  const Size2d window = detail::size_of_images(weight);
  detail::check_sides(size, "input's size");
  // Checks the other arguments before they are computed with.
  detail::place_windows(std::int64_t{1} << 48, window, options.stride, options.dilation, options.padding);

  const auto grown = [&](std::int64_t Size2d::* side) {
    const std::int64_t extra = options.output_padding.*side;
    const std::int64_t most = options.padding.is_same ? 0 : std::max(options.stride.*side, options.dilation.*side) - 1;
    if (extra < 0 || extra > most)
      fail<ArgumentError>("here the output padding must be from 0 to {}, but is {}", most, extra);
    if (options.padding.is_same) return size.*side * options.stride.*side;
    const std::int64_t whole =
        (size.*side - 1) * options.stride.*side + (window.*side - 1) * options.dilation.*side + 1 + extra;
    const std::int64_t cut = options.padding.before.*side + options.padding.after.*side;
    if (cut >= whole) fail<ShapeError>("the padding cuts {} from a result that has only {} on that axis", cut, whole);
    return whole - cut;
  };
  const Size2d result{grown(&Size2d::height), grown(&Size2d::width)};
  return {weight, options.groups,
          detail::place_windows(result, window, options.stride, options.dilation, options.padding), result, size};
}

/// The coefficients of a norm that only adds `bias`, which may be undefined.
Tensor adding(const Tensor& bias, std::int64_t channels, const Tensor& like) {
  const Tensor shift = bias.defined() ? detail::packed(bias, like.dtype()) : bias;
  Tensor coefficients = empty({ChannelNorm::row_count, channels}, like.dtype(), like.device());
  launch(&Backend::batch_norm_coefficients, coefficients, backend::BatchStatistics{.bias = view_of(shift)});
  return coefficients;
}

}  // namespace

Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias, const Conv2dOpOptions& options) {
  return activated_conv2d(x, weight, bias, options, Activation::none);
}

Tensor activated_conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias, const Conv2dOpOptions& options,
                        Activation activation, const Tensor& residual) {
  Op op{"conv2d",
        {x, weight, bias, residual},
        {{"stride", detail::as_shape(options.stride)},
         detail::padding_attribute(options.padding),
         {"dilation", detail::as_shape(options.dilation)},
         {"groups", options.groups},
         {"activation", detail::name_of(activation)}}};
  const ConvPlan plan = checked_plan(x, weight, options);
  detail::check_per_channel(bias, "bias", weight.size(0), x);
  detail::check_residual(residual, plan.output_shape(x.size(0)), x.dtype());

  const Tensor input = to_pixels(x);
  const Tensor addend = residual.defined() ? to_pixels(residual) : residual;
  if (detail::runs_packed(op, weight)) {
    return op.finish(from_pixels(plan.packed_forward(input, weight, bias, addend, activation)).to(x.dtype()));
  }

  const Tensor filters = to_pixels(weight);
  const bool is_plain = !bias.defined() && !addend.defined() && activation == Activation::none;
  const Tensor coefficients = is_plain ? Tensor{} : adding(bias, weight.size(0), input);
  const std::shared_ptr<NormLink> link = is_plain ? plan.link(op, x) : nullptr;
  const Tensor out =
      link ? plan.linked_forward(*link, input, filters)
           : plan.forward(input, filters, {}, {view_of(coefficients), detail::bounds_of(activation), view_of(addend)});
  const bool chains = op.needs_grad(0) && op.needs_grad(1) && plan.chains(x);

  const auto gradient = [plan, link, chains, activation, input = detail::saved_for(op, 1, input),
                         filters = detail::saved_for(op, 0, filters),
                         result = activation == Activation::none ? Saved{} : Saved{out}](Backward& back) {
    Tensor grad = to_pixels(back.grad());
    if (result->defined()) {
      const Tensor passed = empty_like(grad);
      const auto kind = activation == Activation::relu ? backend::UnaryKind::relu : backend::UnaryKind::relu6;
      launch(&Backend::unary_backward, passed, grad, *result, backend::Unary{kind});
      grad = passed;
    }
    if (chains) {
      const ConvPlan::Gradients grads = plan.chained_grads(link.get(), grad, *input, *filters);
      back.set(0, from_pixels(grads.input));
      back.set(1, from_pixels(grads.weight));
    } else {
      if (back.needs(1)) back.set(1, from_pixels(plan.weight_grad(grad, *input)));
      if (back.needs(0)) back.set(0, from_pixels(plan.input_grad(grad, *filters)));
    }
    back.set(2, grad);
    back.set(3, from_pixels(grad));
  };
  return NormLinkScope::offer(op.finish(from_pixels(out).to(x.dtype()), gradient), link);
}

Tensor normalized_conv2d(const Tensor& x, const BatchNormTensors& norm, const BatchNormOpOptions& norm_options,
                         const Tensor& weight, const Conv2dOpOptions& options) {
  Op op{"normalized_conv2d",
        {x, weight, norm.weight, norm.bias, norm.running_mean, norm.running_var},
        {{"stride", detail::as_shape(options.stride)},
         detail::padding_attribute(options.padding),
         {"dilation", detail::as_shape(options.dilation)},
         {"groups", options.groups},
         {"training", norm_options.training},
         {"momentum", norm_options.momentum},
         {"eps", norm_options.eps},
         {"activation", detail::name_of(norm_options.activation)}}};
  if (norm_options.residual.defined()) fail<ArgumentError>("the norm may have no residual; use batch_norm and conv2d");
  const ConvPlan plan = checked_plan(x, weight, options);

  const Tensor input = to_pixels(x);
  const Tensor filters = to_pixels(weight);
  const detail::FittedNorm fitted{x, input, norm, norm_options};
  const std::shared_ptr<NormLink> link = plan.link(op, x);
  const Tensor out = [&] {
    if (link) return plan.linked_forward(*link, input, filters, fitted.arguments());
    if (plan.takes_norm()) return plan.forward(input, filters, fitted.arguments());
    return plan.forward(fitted.apply(input), filters);
  }();
  const bool chains = op.needs_grad(0) && op.needs_grad(1) && plan.chains(x);

  const auto gradient = [plan, link, chains, fitted, input = Saved{input}, filters = Saved{filters}](Backward& back) {
    const Tensor grad = to_pixels(back.grad());
    if (chains) {
      const ConvPlan::Gradients grads = plan.chained_grads(link.get(), grad, *input, *filters, fitted.arguments());
      fitted.finish_backward(back, 2, back.needs(0) ? grads.input : Tensor{}, grads.norm, *input);
      back.set(0, from_pixels(grads.input));
      back.set(1, from_pixels(grads.weight));
      return;
    }
    if (back.needs(1)) {
      back.set(1, from_pixels(plan.takes_norm() ? plan.weight_grad(grad, *input, fitted.arguments())
                                                : plan.weight_grad(grad, fitted.apply(*input))));
    }
    if (!back.needs(0) && !back.needs(2) && !back.needs(3)) return;
    const Tensor input_grad = plan.input_grad(grad, *filters);
    fitted.backward(back, 2, back.needs(0) ? input_grad : Tensor{}, input_grad, *input);
    back.set(0, from_pixels(input_grad));
  };
  return NormLinkScope::offer(op.finish(from_pixels(out).to(x.dtype()), gradient), link);
}

Tensor conv_transpose2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
                        const ConvTranspose2dOpOptions& options) {
  Op op{"conv_transpose2d",
        {x, weight, bias},
        {{"stride", detail::as_shape(options.stride)},
         detail::padding_attribute(options.padding),
         {"dilation", detail::as_shape(options.dilation)},
         {"groups", options.groups},
         {"output_padding", detail::as_shape(options.output_padding)}}};
  const ConvPlan plan = checked_plan(x, weight, options);
  detail::check_per_channel(bias, "bias", weight.size(1) * options.groups, x);

  const Tensor input = to_pixels(x);
  const Tensor filters = to_pixels(weight);
  Tensor out = plan.input_grad(input, filters);
  if (bias.defined()) out += bias;
  return op.finish(from_pixels(out).to(x.dtype()), [plan, input = detail::saved_for(op, 1, input),
                                                    filters = detail::saved_for(op, 0, filters)](Backward& back) {
    const Tensor grad = to_pixels(back.grad());
    if (back.needs(0)) back.set(0, from_pixels(plan.forward(grad, *filters)));
    if (back.needs(1)) back.set(1, from_pixels(plan.weight_grad(*input, grad)));
    back.set(2, grad);
  });
}

}  // namespace renshu
