#pragma once

#include <array>
#include <compare>
#include <cstdint>

#include "backend/image_kernel_types.hpp"

namespace renshu::backend::cuda {

/// Which of y = convolution(x, w) is written, from the other two or their gradients.
enum class ConvolutionPass : std::uint8_t { forward, input_grad, weight_grad };

/// An f32 array whose axes are named in the order [batch, channels, height, width], however they lie.
struct TensorDescription {
  std::array<std::int64_t, 4> sizes;
  std::array<std::int64_t, 4> strides;
  int alignment;

  bool operator==(const TensorDescription&) const = default;
  auto operator<=>(const TensorDescription&) const = default;
};

/// A cross-correlation in the terms of cuDNN. There are as many groups as the channels of `w` go into those of `x`.
struct ConvolutionDescription {
  ConvolutionPass pass;
  TensorDescription x;
  TensorDescription w;
  TensorDescription y;
  std::array<std::int64_t, 2> padding;  ///< On both sides.
  std::array<std::int64_t, 2> strides;
  std::array<std::int64_t, 2> dilations;
  bool allows_tf32;

  bool operator==(const ConvolutionDescription&) const = default;
  auto operator<=>(const ConvolutionDescription&) const = default;
};

/// Whether the output follows from padding both sides alike, by less than a window. Few of cuDNN's engines take more.
bool has_plain_padding(const Convolution& shape, const Shape& x, const Shape& y);

/// The shape of `x` with the padding written out, and without what no window reaches.
Shape padded_shape(const Convolution& shape, const Shape& x, const Shape& y);

/// Of channels-last arrays with plain padding. If there are `factors`, the elements are already rounded to them, which
/// TF32 holds exactly.
ConvolutionDescription describe_convolution(ConvolutionPass pass, const Convolution& shape, const View& x,
                                            const View& w, const View& y);

}  // namespace renshu::backend::cuda
