#include <optional>

#include "backend/cpu/chain/methods.hpp"
#include "backend/cpu/chain/norm_work.hpp"
#include "backend/cpu/convolution/depthwise_walk.hpp"
#include "backend/cpu/convolution/depthwise_weights.hpp"

namespace renshu::backend::cpu {

void ChainedDepthwise::forward(const ConvolutionArrays& arrays, const View& moments) {
  const std::int64_t channels = arrays.shape.groups;
  const DepthwiseWalk<float> walk{arrays, false};
  const TapWeights<float> weights{arrays};
  MomentGatherer gatherer{channels, walk.parts()};
  const ImageRoutines<float>& routines = image_routines<float>();
  walk.run([&](std::int64_t /*part*/, float* targets,
               TapRun<float> run) { routines.blend_taps(targets, weights.data(), run); },
           [&](std::int64_t part, std::int64_t first) {
             gatherer.add(part, arrays.output.as<float>() + first * channels, arrays.output.shape[2]);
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
  const ImageRoutines<float>& routines = image_routines<float>();
  walk.run(
      [&](std::int64_t part, float* targets, TapRun<float> run) {
        routines.tap_gradients({.input_grad = targets,
                                .weight_grad = weight_sums.row(part),
                                .norm_sums = norm_sums.piece(part),
                                .input = arrays.input.as<float>() + (targets - arrays.input_grad.as<float>()),
                                .weights = weights.data(),
                                .norm = norm ? &*norm : nullptr},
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
