#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/batch_norm.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "ops/channel_norm.hpp"
#include "ops/checks.hpp"
#include "tensor/launch.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu {
namespace detail {
namespace {

Tensor as_channel_rows(const Tensor& rows) {
  return rows.defined() ? packed_for_compute(rows, {rows.numel() / rows.size(-1), rows.size(-1)}) : rows;
}

void check_norm(const Tensor& x, const BatchNormTensors& tensors, const BatchNormOpOptions& options) {
  check_per_channel(tensors.weight, "weight", x.size(1), x);
  check_per_channel(tensors.bias, "bias", x.size(1), x);
  check_per_channel(tensors.running_mean, "running mean", x.size(1), x);
  check_per_channel(tensors.running_var, "running variance", x.size(1), x);
  if (tensors.running_mean.defined() != tensors.running_var.defined()) {
    fail<ArgumentError>("give both the running mean and the running variance, or neither");
  }
  if (!options.training && !tensors.running_mean.defined()) {
    fail<ArgumentError>("outside training the running mean and variance are needed");
  }
  if (!(options.momentum >= 0 && options.momentum <= 1)) {
    fail<ArgumentError>("the momentum must be from 0 to 1, but is {}", options.momentum);
  }
  if (!(options.eps >= 0)) fail<ArgumentError>("eps must not be negative, but is {}", options.eps);
}

}  // namespace

backend::Bounds bounds_of(Activation activation) {
  if (activation == Activation::none) return {};
  return activation == Activation::relu ? backend::Bounds{.low = 0} : backend::Bounds{.low = 0, .high = 6};
}

std::string_view name_of(Activation activation) {
  if (activation == Activation::none) return "none";
  return activation == Activation::relu ? "relu" : "relu6";
}

void check_residual(const Tensor& residual, const Shape& shape, DType dtype) {
  if (!residual.defined()) return;
  if (residual.shape() != shape)
    fail<ShapeError>("the residual has shape {}, but the result {}", residual.shape(), shape);
  if (residual.dtype() != dtype) {
    fail<DTypeError>("the residual is {} but the result {}; convert one with to()", residual.dtype(), dtype);
  }
}

void check_per_channel(const Tensor& vector, std::string_view name, std::int64_t channels, const Tensor& x) {
  if (!vector.defined()) return;
  if (vector.shape() != Shape{channels}) {
    fail<ShapeError>("there are {} channels, but the {} has shape {}", channels, name, vector.shape());
  }
  check_same_dtype(x, "input", vector, name);
}

FittedNorm::FittedNorm(const Tensor& x, const Tensor& rows, const BatchNormTensors& tensors,
                       const BatchNormOpOptions& options)
    : link_(NormLinkScope::take(x)),
      activation_(options.activation),
      from_batch_(options.training && x.numel() / x.size(1) >= (tensors.running_mean.defined() ? 2 : 1)) {
  check_norm(x, tensors, options);
  const auto wide = [&](const Tensor& vector) { return vector.defined() ? packed(vector, rows.dtype()) : vector; };
  const Tensor weight = wide(tensors.weight);
  const Tensor bias = wide(tensors.bias);
  if (auto part = options.training && x.device() != Device::meta() ? SharedStatisticsScope::current() : std::nullopt) {
    from_batch_ = false;
    shared_.emplace(*std::move(part), as_channel_rows(rows));
    if (tensors.running_mean.defined()) shared_->update(tensors.running_mean, tensors.running_var, options.momentum);
  }
  const Tensor mean = shared_ ? shared_->mean() : wide(tensors.running_mean);
  const Tensor variance = shared_ ? shared_->variance() : wide(tensors.running_var);
  coefficients_ = empty({backend::ChannelNorm::row_count, x.size(1)}, rows.dtype(), rows.device());
  const backend::BatchStatistics statistics{view_of(from_batch_ ? as_channel_rows(rows) : Tensor{}),
                                            view_of(weight),
                                            view_of(bias),
                                            view_of(mean),
                                            view_of(variance),
                                            options.momentum,
                                            options.eps};
  if (from_batch_ && link_) {
    chain_kernels_for(rows)->norm_coefficients(view_of(coefficients_), statistics, view_of(link_->moments));
  } else {
    launch(&Backend::batch_norm_coefficients, coefficients_, statistics);
  }
  if (link_) link_->moments = {};
  if (!from_batch_ || !mean.defined()) return;
  for (const auto& [running, updated] : {std::pair{tensors.running_mean, mean}, {tensors.running_var, variance}}) {
    if (running.id() != updated.id()) copy_elements(running, updated);
    mark_written(running);
  }
}

backend::ChannelNorm FittedNorm::arguments() const {
  return {.coefficients = view_of(coefficients_), .activation = bounds_of(activation_)};
}

Tensor FittedNorm::apply(const Tensor& rows, const Tensor& residual) const {
  Tensor out = empty(rows.shape(), rows.dtype(), rows.device());
  backend::ChannelNorm norm = arguments();
  norm.residual = view_of(residual);
  launch(&Backend::batch_norm, as_channel_rows(out), as_channel_rows(rows), norm);
  return out;
}

void FittedNorm::backward(Backward& back, std::size_t weight_input, const Tensor& input_grad, const Tensor& grad,
                          const Tensor& rows, const Tensor& result, const Tensor& residual_grad) const {
  const auto matrix = [](const Tensor& tensor) { return view_of(as_channel_rows(tensor)); };
  const Tensor parameter_grads = empty({2, rows.size(-1)}, rows.dtype(), rows.device());
  backend::BatchNormGradient arrays{matrix(shared_ ? Tensor{} : input_grad),
                                    matrix(residual_grad),
                                    matrix(grad),
                                    matrix(rows),
                                    matrix(result),
                                    from_batch_};
  launch(&Backend::batch_norm_backward, parameter_grads, arrays, arguments());
  if (shared_ && input_grad.defined()) {
    const Tensor means = shared_->batch_means(parameter_grads);
    arrays.input_grad = matrix(input_grad);
    arrays.batch_means = view_of(means);
    launch(&Backend::batch_norm_backward, parameter_grads, arrays, arguments());
  }
  back.set(weight_input, parameter_grads[0]);
  back.set(weight_input + 1, parameter_grads[1]);
}

void FittedNorm::finish_backward(Backward& back, std::size_t weight_input, const Tensor& input_grad,
                                 const Tensor& parameter_grads, const Tensor& rows) const {
  if (input_grad.defined() && (from_batch_ || shared_)) {
    const OwedGradient owed{.input = rows,
                            .coefficients = coefficients_,
                            .batch_means = shared_ ? shared_->batch_means(parameter_grads)
                                                   : parameter_grads / (rows.numel() / rows.size(-1))};
    if (link_ && link_->takes_owed) {
      link_->owed = owed;
    } else {
      chain_kernels_for(rows)->add(view_of(input_grad), owed.arguments());
    }
  }
  back.set(weight_input, parameter_grads[0]);
  back.set(weight_input + 1, parameter_grads[1]);
}

}  // namespace detail

Tensor batch_norm(const Tensor& x, const BatchNormTensors& tensors, const BatchNormOpOptions& options) {
  Op op{"batch_norm",
        {x, tensors.weight, tensors.bias, tensors.running_mean, tensors.running_var, options.residual},
        {{"training", options.training},
         {"momentum", options.momentum},
         {"eps", options.eps},
         {"activation", detail::name_of(options.activation)}}};
  detail::check_floating(x, "input");
  if (x.rank() < 2 || x.size(1) == 0) {
    detail::fail<ShapeError>("expected an input of shape [batch, channels, ...], but got {}", x.shape());
  }
  detail::check_residual(options.residual, x.shape(), x.dtype());

  const detail::RowLayout layout{x.shape(), 1};
  const Tensor rows = layout.to_rows(x);
  const detail::FittedNorm norm{x, rows, tensors, options};
  const bool has_residual = options.residual.defined();
  const Tensor out = norm.apply(rows, has_residual ? layout.to_rows(options.residual) : Tensor{});
  const Saved result = has_residual && options.activation != Activation::none ? Saved{out} : Saved{};
  return op.finish(layout.from_rows(out).to(x.dtype()), [layout, norm, rows = Saved{rows}, result](Backward& back) {
    const Tensor grad = layout.to_rows(back.grad());
    const Tensor input_grad = back.needs(0) ? empty_like(grad) : Tensor{};
    const Tensor passed = result->defined() ? empty_like(grad) : Tensor{};
    norm.backward(back, 1, input_grad, grad, *rows, *result, passed);
    if (input_grad.defined()) back.set(0, layout.from_rows(input_grad));
    back.set(5, layout.from_rows(passed.defined() ? passed : grad));
  });
}

}  // namespace renshu
