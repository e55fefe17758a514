#include "backend/cpu/convolution/depthwise_walk.hpp"
#include "backend/cpu/convolution/depthwise_weights.hpp"
#include "backend/cpu/convolution/methods.hpp"
#include "backend/cpu/packed/methods.hpp"
#include "backend/cpu/packed/routines.hpp"

namespace renshu::backend::cpu {
namespace {

template <class T>
void blend(const ConvolutionArrays& arrays, bool transposed) {
  const DepthwiseWalk<T> walk{arrays, transposed};
  const TapWeights<T> weights{arrays};
  const ImageRoutines<T>& routines = image_routines<T>();
  walk.run([&](std::int64_t /*part*/, T* targets, TapRun<T> run) { routines.blend_taps(targets, weights.data(), run); },
           [&](std::int64_t /*part*/, std::int64_t first) { arrays.finish<T>(first, arrays.output.shape[2]); });
}

}  // namespace

template <class T>
void DepthwiseMethod<T>::forward(const ConvolutionArrays& arrays) {
  blend<T>(arrays, false);
}

template <class T>
void DepthwiseMethod<T>::input_grad(const ConvolutionArrays& arrays) {
  blend<T>(arrays, true);
}

template <class T>
void DepthwiseMethod<T>::weight_grad(const ConvolutionArrays& arrays) {
  const DepthwiseWalk<T> walk{arrays, false};
  const TapSums<T> sums{arrays, walk.parts()};
  const ImageRoutines<T>& routines = image_routines<T>();
  walk.run([&](std::int64_t part, T* targets, TapRun<T> run) { routines.correlate_taps(sums.row(part), targets, run); },
           [&](std::int64_t part, std::int64_t /*first*/) { sums.end_row(part); });
  sums.write(arrays.weight);
}

template struct DepthwiseMethod<float>;
template struct DepthwiseMethod<double>;

std::int64_t PackedDepthwise::size(const Convolution& shape) {
  return shape.down.size * shape.across.size * shape.groups;
}

void PackedDepthwise::pack(float* out, const View& weight, const Convolution& shape) {
  transpose_taps(out, weight.as<float>(), shape.groups, shape.down.size * shape.across.size);
}

void PackedDepthwise::convolve(const ConvolutionArrays& arrays, const Finish& finish) {
  const PackedRoutines& routines = packed_routines();
  DepthwiseWalk<float>{arrays, false}.run(
      [&](std::int64_t /*part*/, float* targets, TapRun<float> run) {
        routines.blend_taps(targets, arrays.weight.as<float>(), run, {finish, targets - arrays.output.as<float>(), 0});
      },
      [](std::int64_t /*part*/, std::int64_t /*first*/) {});
}

}  // namespace renshu::backend::cpu
