#include "modules/cuda/plans/convolution_description.hpp"

#include "modules/cuda/plans/product_description.hpp"

namespace renshu::backend::cuda {
namespace {

std::int64_t span_of(const WindowAxis& axis) { return (axis.size - 1) * axis.dilation + 1; }

TensorDescription describe_pixels(const View& pixels) {
  const std::int64_t height = pixels.shape[1];
  const std::int64_t width = pixels.shape[2];
  const std::int64_t channels = pixels.shape[3];
  return {.sizes = {pixels.shape[0], channels, height, width},
          .strides = {height * width * channels, 1, width * channels, channels},
          .alignment = alignment_of(pixels.data)};
}

}  // namespace

bool has_plain_padding(const Convolution& shape, const Shape& x, const Shape& y) {
  const auto is_plain = [](const WindowAxis& axis, std::int64_t size, std::int64_t windows) {
    const std::int64_t room = size + 2 * axis.padding - span_of(axis);
    return axis.padding < span_of(axis) && room >= 0 && room / axis.stride + 1 == windows;
  };
  return is_plain(shape.down, x[1], y[1]) && is_plain(shape.across, x[2], y[2]);
}

Shape padded_shape(const Convolution& shape, const Shape& x, const Shape& y) {
  const auto reach = [](const WindowAxis& axis, std::int64_t windows) {
    return (windows - 1) * axis.stride + span_of(axis);
  };
  return {x[0], reach(shape.down, y[1]), reach(shape.across, y[2]), x[3]};
}

ConvolutionDescription describe_convolution(ConvolutionPass pass, const Convolution& shape, const View& x,
                                            const View& w, const View& y) {
  return {.pass = pass,
          .x = describe_pixels(x),
          .w = describe_pixels(w),
          .y = describe_pixels(y),
          .padding = {shape.down.padding, shape.across.padding},
          .strides = {shape.down.stride, shape.across.stride},
          .dilations = {shape.down.dilation, shape.across.dilation},
          .allows_tf32 = element_size(shape.factors) == 2};
}

}  // namespace renshu::backend::cuda
