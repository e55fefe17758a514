#include "modules/cuda/kernels/direct_convolution.hpp"

#include "modules/cuda/kernels/fold.hpp"
#include "modules/cuda/kernels/pixels.hpp"

namespace renshu::backend::cuda {
namespace {

template <class T>
struct DirectArrays {
  T* x;
  T* w;
  T* y;
  ImageSizes input;
  ImageSizes output;
  WindowAxis down;
  WindowAxis across;
  Divider group_inputs;
  Divider group_outputs;
  ChannelMaps<T> before;

  DirectArrays(const ConvolutionJob& job, void* weights)
      : x(job.x.as<T>()),
        w(static_cast<T*>(weights)),
        y(job.y.as<T>()),
        input(job.x.shape),
        output(job.y.shape),
        down(job.shape.down),
        across(job.shape.across),
        group_inputs(job.shape.in_channels / job.shape.groups),
        group_outputs(job.shape.out_channels / job.shape.groups),
        before(job.before) {}

  static constexpr bool is_inside(std::int64_t place, const Divider& size) {
    return static_cast<std::uint64_t>(place) < static_cast<std::uint64_t>(size.divisor());
  }
};

/// The weights are [group's inputs, taps, outputs].
template <class T>
struct DirectForward {
  DirectArrays<T> arrays;
  ChannelMaps<T> after;

  RENSHU_HOST_DEVICE void operator()(std::int64_t index) const {
    const auto& [x, w, y, input, output, down, across, group_inputs, group_outputs, before] = arrays;
    const auto [pixel, channel] = output.channels.divide(index);
    const PixelPlace at = output.place(pixel);
    const std::int64_t first = group_outputs.divide(channel).quotient * group_inputs.divisor();
    const std::int64_t outputs = output.channels.divisor();
    const T* weight = w + channel;
    T sum = 0;
    for (std::int64_t c = first; c < first + group_inputs.divisor(); ++c) {
      const ChannelMap<T> map = before[c];
      T part = 0;
      for (std::int64_t i = 0; i < down.size; ++i, weight += across.size * outputs) {
        const std::int64_t row = down.source(at.y, i);
        if (!arrays.is_inside(row, input.height)) continue;
        const T* line = x + input.offset(at.image, row, 0) + c;
        RENSHU_UNROLL(3)
        for (std::int64_t j = 0; j < across.size; ++j) {
          const std::int64_t column = across.source(at.x, j);
          if (!arrays.is_inside(column, input.width)) continue;
          part += map.clamped(map.scaled(line[column * input.channels.divisor()])) * weight[j * outputs];
        }
      }
      sum += part;
    }
    y[index] = after.apply(sum, index, channel);
  }
};

/// The weights are [group's outputs, taps, inputs].
template <class T>
struct DirectInputGradient {
  DirectArrays<T> arrays;
  Divider down_stride;
  Divider across_stride;

  /// The window whose element `k` lies at `place`, or a negative number.
  RENSHU_HOST_DEVICE static std::int64_t window_of(const WindowAxis& axis, const Divider& stride, std::int64_t place,
                                                   std::int64_t k) {
    const std::int64_t start = place + axis.padding - k * axis.dilation;
    if (start < 0 || axis.stride == 1) return start;
    const auto [window, rest] = stride.divide(start);
    return rest == 0 ? window : -1;
  }

  RENSHU_HOST_DEVICE void operator()(std::int64_t index) const {
    const auto& [x, w, y, input, output, down, across, group_inputs, group_outputs, before] = arrays;
    const auto [pixel, channel] = input.channels.divide(index);
    const PixelPlace at = input.place(pixel);
    const std::int64_t first = group_inputs.divide(channel).quotient * group_outputs.divisor();
    const std::int64_t inputs = input.channels.divisor();
    const T* weight = w + channel;
    T sum = 0;
    for (std::int64_t c = first; c < first + group_outputs.divisor(); ++c) {
      T part = 0;
      for (std::int64_t i = 0; i < down.size; ++i, weight += across.size * inputs) {
        const std::int64_t row = window_of(down, down_stride, at.y, i);
        if (!arrays.is_inside(row, output.height)) continue;
        const T* line = y + output.offset(at.image, row, 0) + c;
        RENSHU_UNROLL(3)
        for (std::int64_t j = 0; j < across.size; ++j) {
          const std::int64_t column = window_of(across, across_stride, at.x, j);
          if (arrays.is_inside(column, output.width))
            part += line[column * output.channels.divisor()] * weight[j * inputs];
        }
      }
      sum += part;
    }
    x[index] = sum;
  }
};

/// Adds up over the output's pixels, for three neighbouring taps of one input of the group at a time.
template <class T>
struct DirectWeightGradient : Sums<T, 3> {
  struct Taps {
    std::int64_t member;  ///< Of the group's inputs.
    std::int64_t i;
    std::int64_t first_j;
  };

  DirectArrays<T> arrays;
  Divider triples;  ///< In a row of the window.

  RENSHU_HOST_DEVICE Taps taps_of(std::int64_t outer) const {
    const auto [rest, member] = arrays.group_inputs.divide(outer);
    const auto [i, triple] = triples.divide(rest);
    return {member, i, 3 * triple};
  }

  RENSHU_HOST_DEVICE std::array<T, 3> load(std::int64_t outer, std::int64_t pixel, std::int64_t channel) const {
    const auto& [x, w, y, input, output, down, across, group_inputs, group_outputs, before] = arrays;
    const Taps taps = taps_of(outer);
    const std::int64_t c = group_outputs.divide(channel).quotient * group_inputs.divisor() + taps.member;
    const ChannelMap<T> map = before[c];
    const PixelPlace at = output.place(pixel);
    const std::int64_t row = down.source(at.y, taps.i);
    std::array<T, 3> terms{};
    if (!arrays.is_inside(row, input.height)) return terms;
    const T grad = y[pixel * output.channels.divisor() + channel];
    const T* line = x + input.offset(at.image, row, 0) + c;
    RENSHU_UNROLL(3)
    for (int j = 0; j < 3; ++j) {
      const std::int64_t column = across.source(at.x, taps.first_j + j);
      if (!arrays.is_inside(column, input.width)) continue;
      terms[j] = grad * map.clamped(map.scaled(line[column * input.channels.divisor()]));
    }
    return terms;
  }

  RENSHU_HOST_DEVICE void store(std::int64_t outer, std::int64_t channel, const std::array<T, 3>& sums) const {
    const Taps taps = taps_of(outer);
    const std::int64_t first = (channel * arrays.down.size + taps.i) * arrays.across.size + taps.first_j;
    for (int j = 0; j < 3 && taps.first_j + j < arrays.across.size; ++j) {
      arrays.w[(first + j) * arrays.group_inputs.divisor() + taps.member] = sums[j];
    }
  }
};

/// The weight's axes in the order that puts neighbouring threads' weights side by side.
View weights_by_thread(const ConvolutionJob& job) {
  const std::int64_t groups = job.shape.groups;
  const std::int64_t inputs = job.shape.in_channels / groups;
  const std::int64_t outputs = job.shape.out_channels / groups;
  const std::int64_t taps = job.shape.down.size * job.shape.across.size;
  const std::int64_t filter = taps * inputs;
  if (job.pass == ConvolutionPass::forward) {
    return {job.w.data, job.w.dtype, {inputs, taps, groups, outputs}, {1, inputs, outputs * filter, filter}};
  }
  return {job.w.data, job.w.dtype, {outputs, taps, groups, inputs}, {filter, inputs, outputs * filter, 1}};
}

}  // namespace

void convolve_directly(const CardKernels& kernels, const ConvolutionJob& job) {
  const Queue& queue = kernels.queue();
  const Convolution& shape = job.shape;
  with_float_type(job.w.dtype, [&]<class T>() {
    if (job.pass == ConvolutionPass::weight_grad) {
      const std::int64_t triples = ceil_div(shape.across.size, 3);
      launch_fold(queue,
                  {shape.down.size * triples * job.w.shape[3], job.y.numel() / shape.out_channels, shape.out_channels},
                  DirectWeightGradient<T>{{}, {job, job.w.data}, Divider{triples}});
      return;
    }
    const View source = weights_by_thread(job);
    const Scratch weights{queue, source.numel(), sizeof(T)};
    kernels.copy(dense_view(weights.data(), source.dtype, source.shape), source);
    const DirectArrays<T> arrays{job, weights.data()};
    if (job.pass == ConvolutionPass::forward) {
      launch_threads(queue, job.y.numel(), DirectForward<T>{arrays, ChannelMaps<T>{job.after}});
    } else {
      launch_threads(queue, job.x.numel(),
                     DirectInputGradient<T>{arrays, Divider{shape.down.stride}, Divider{shape.across.stride}});
    }
  });
}

}  // namespace renshu::backend::cuda
