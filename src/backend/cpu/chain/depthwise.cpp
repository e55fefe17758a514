#include <optional>

#include "backend/cpu/chain/methods.hpp"
#include "backend/cpu/chain/norm_work.hpp"
#include "backend/cpu/convolution/depthwise_walk.hpp"
#include "backend/cpu/convolution/depthwise_weights.hpp"

namespace renshu::backend::cpu {
namespace {

/// Whether these, with the images that they are made from, leave the cache before they are used, and can bypass it.
bool outgrows_cache(const View& images) {
  constexpr std::int64_t cached_elements = std::int64_t{1} << 20U;
  return images.numel() > cached_elements && images.shape[3] * sizeof(float) % cache_line_bytes == 0 &&
         reinterpret_cast<std::uintptr_t>(images.data) % cache_line_bytes == 0;
}

}  // namespace

void ChainedDepthwise::forward(const ConvolutionArrays& arrays, const View& moments) {
  const std::int64_t channels = arrays.shape.groups;
  const DepthwiseWalk<float> walk{arrays, false};
  const TapWeights<float> weights{arrays};
  MomentGatherer gatherer{channels, walk.parts()};
  const ImageRoutines<float>& routines = image_routines<float>();
  const bool bypasses_cache = outgrows_cache(arrays.output);
  // The first row of a part is measured afterwards, since it gives the pivot.
  walk.run(
      [&](std::int64_t part, float* targets, TapRun<float> run) {
        if (const float* pivot = gatherer.pivot(part)) {
          routines.blend_and_measure_taps({targets, gatherer.sums(part), pivot, weights.data(), bypasses_cache}, run);
        } else {
          routines.blend_taps(targets, weights.data(), run);
        }
      },
      [&](std::int64_t part, std::int64_t first) {
        if (gatherer.pivot(part) != nullptr) {
          gatherer.add_sums(part, arrays.output.shape[2]);
        } else {
          gatherer.add(part, arrays.output.as<float>() + first * channels, arrays.output.shape[2]);
        }
      });
  gatherer.write(moments);
}

// The walk is over the input, since a pixel of that meets the same gradients for its own as for the weight's.
void ChainedDepthwise::backward(const ChainGradient& arrays, const Convolution& shape, const ChannelNorm& before) {
  const ConvolutionArrays images{shape, arrays.input_grad, arrays.weight, arrays.grad, before};
  const GradientReader reader{arrays.grad, arrays.owed};
  const auto read = [&](float* out, std::int64_t first, std::int64_t count) {
    reader.read(out, shape.groups, {first, first + count});
  };
  const DepthwiseWalk<float> walk{images, true, reader.is_owed() ? read : DepthwiseWalk<float>::Reader{}};
  const TapWeights<float> weights{images};
  const TapSums<float> weight_sums{images, walk.parts()};
  const ChannelSums norm_sums{shape.groups, walk.parts()};
  const auto norm = images.normalizes_input() ? std::optional{Normalizer<float>{before}} : std::nullopt;
  const bool bypasses_cache = outgrows_cache(arrays.input_grad);
  const ImageRoutines<float>& routines = image_routines<float>();
  walk.run(
      [&](std::int64_t part, float* targets, TapRun<float> run) {
        routines.tap_gradients({.input_grad = targets,
                                .weight_grad = weight_sums.row(part),
                                .norm_sums = norm_sums.piece(part),
                                .input = arrays.input.as<float>() + (targets - arrays.input_grad.as<float>()),
                                .weights = weights.data(),
                                .norm = norm ? &*norm : nullptr,
                                .bypasses_cache = bypasses_cache},
                               run);
      },
      [&](std::int64_t part, std::int64_t /*first*/) {
        weight_sums.end_row(part);
        norm_sums.end_piece(part);
      },
      arrays.owed.input);
  weight_sums.write(arrays.weight_grad);
  norm_sums.write_norm_grads(arrays.norm_grads, before);
}

}  // namespace renshu::backend::cpu
