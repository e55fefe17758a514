#include <algorithm>
#include <deque>
#include <limits>

#include "modules/cuda/kernels/direct_convolution.hpp"

// Which way a convolution goes: to a matrix product, to cuDNN, or to our own kernels.
namespace renshu::backend::cuda {
namespace {

/// Brings the arrays of a job, step by step, into the form that a library takes.
class Convolver {
 public:
  Convolver(const CardKernels& kernels, const ConvolutionJob& job) : kernels_(kernels), job_(job) {}

  void run() {
    if (job_.shape.is_depthwise()) {
      convolve_directly(kernels_, job_);
      return;
    }
    if (job_.before.coefficients.data != nullptr) {
      const View normalized = temporary(job_.x.shape);
      kernels_.batch_norm(normalized, job_.x, job_.before);
      job_.x = normalized;
      job_.before = {};
    }
    if (job_.shape.is_pointwise() && job_.shape.groups == 1) {
      multiply();
    } else {
      round_factors();
      if (job_.w.dtype != DType::f32 || !convolve_by_library()) {
        convolve_directly(kernels_, job_);
        return;
      }
    }
    if (job_.after.coefficients.data != nullptr) kernels_.batch_norm(job_.y, job_.y, job_.after);
  }

 private:
  View temporary(const Shape& shape) {
    const Scratch& memory = memory_.emplace_back(kernels_.queue(), shape.numel(), element_size(job_.w.dtype));
    return dense_view(memory.data(), job_.w.dtype, shape);
  }

  void multiply() const {
    const auto matrix = [](const View& pixels) {
      return dense_view(pixels.data, pixels.dtype, {1, pixels.numel() / pixels.shape[3], pixels.shape[3]});
    };
    const auto transposed = [&](const View& pixels) {
      const View view = matrix(pixels);
      return View{view.data, view.dtype, {1, view.shape[2], view.shape[1]}, {0, 1, view.shape[2]}};
    };
    const DType factors = job_.shape.factors;
    if (job_.pass == ConvolutionPass::forward) {
      kernels_.matmul(matrix(job_.y), matrix(job_.x), transposed(job_.w), false, factors);
    } else if (job_.pass == ConvolutionPass::input_grad) {
      kernels_.matmul(matrix(job_.x), matrix(job_.y), matrix(job_.w), false, factors);
    } else {
      kernels_.matmul(matrix(job_.w), transposed(job_.y), matrix(job_.x), false, factors);
    }
  }

  // They stay f32, since cuDNN's 16-bit engines would round the result too.
  void round_factors() {
    if (job_.w.dtype != DType::f32 || element_size(job_.shape.factors) != 2) return;
    const auto round = [this](View& factor) {
      const View rounded = temporary(factor.shape);
      kernels_.round_to(rounded, factor, job_.shape.factors);
      factor = rounded;
    };
    if (job_.pass != ConvolutionPass::input_grad) round(job_.x);
    if (job_.pass != ConvolutionPass::weight_grad) round(job_.w);
    if (job_.pass != ConvolutionPass::forward) round(job_.y);
  }

  bool call_library(const Convolution& shape, const View& x) const {
    if (std::max({x.numel(), job_.w.numel(), job_.y.numel()}) > std::numeric_limits<std::int32_t>::max()) return false;
    return kernels_.queue().convolve(describe_convolution(job_.pass, shape, x, job_.w, job_.y), x.data, job_.w.data,
                                     job_.y.data);
  }

  bool convolve_by_library() {
    const View& x = job_.x;
    if (has_plain_padding(job_.shape, x.shape, job_.y.shape)) return call_library(job_.shape, x);

    const std::int64_t top = job_.shape.down.padding;
    const std::int64_t left = job_.shape.across.padding;
    const Shape size = padded_shape(job_.shape, x.shape, job_.y.shape);
    if (size[1] <= top || size[2] <= left) return false;
    const View padded = temporary(size);
    const Shape shared{size[0], std::min(x.shape[1], size[1] - top), std::min(x.shape[2], size[2] - left), size[3]};
    const View original{x.data, x.dtype, shared, x.strides};
    const View interior{padded.as<float>() + top * padded.strides[1] + left * padded.strides[2], x.dtype, shared,
                        padded.strides};
    Convolution unpadded = job_.shape;
    unpadded.down.padding = unpadded.across.padding = 0;

    if (job_.pass != ConvolutionPass::input_grad) {
      kernels_.fill(padded, 0);
      kernels_.copy(interior, original);
      return call_library(unpadded, padded);
    }
    if (!call_library(unpadded, padded)) return false;
    if (shared != x.shape) kernels_.fill(x, 0);
    kernels_.copy(original, interior);
    return true;
  }

  const CardKernels& kernels_;
  ConvolutionJob job_;
  std::deque<Scratch> memory_;
};

}  // namespace

void CardKernels::convolution(const View& out, const View& in, const View& weight, const Convolution& shape,
                              const ChannelNorm& before, const ChannelNorm& after) const {
  Convolver{*this, {ConvolutionPass::forward, shape, in, weight, out, before, after}}.run();
}

void CardKernels::convolution_input_grad(const View& out, const View& grad, const View& weight,
                                         const Convolution& shape) const {
  if (grad.numel() == 0) {
    fill(out, 0);
    return;
  }
  Convolver{*this, {ConvolutionPass::input_grad, shape, out, weight, grad}}.run();
}

void CardKernels::convolution_weight_grad(const View& out, const View& grad, const View& in, const Convolution& shape,
                                          const ChannelNorm& before) const {
  if (grad.numel() == 0 || in.numel() == 0) {
    fill(out, 0);
    return;
  }
  Convolver{*this, {ConvolutionPass::weight_grad, shape, in, out, grad, before}}.run();
}

}  // namespace renshu::backend::cuda
