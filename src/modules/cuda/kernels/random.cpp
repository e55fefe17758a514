#include "modules/cuda/kernels/dropout_mask.hpp"
#include "modules/cuda/kernels/launch.hpp"

namespace renshu::backend::cuda {
namespace {

template <class T>
struct Draw {
  T* out;
  Distribution distribution;
  std::uint64_t key;

  RENSHU_HOST_DEVICE void operator()(std::int64_t i) const {
    out[i] = static_cast<T>(distribution == Distribution::uniform ? uniform_element(key, i) : normal_element(key, i));
  }
};

template <class T>
struct Drop {
  T* out;
  const T* in;
  DropoutMask<T> mask;

  RENSHU_HOST_DEVICE void operator()(std::int64_t i) const { out[i] = in[i] * mask[i]; }
};

}  // namespace

void CardKernels::random(const View& out, Distribution distribution, std::uint64_t key) const {
  with_float_type(out.dtype,
                  [&]<class T>() { launch_threads(queue_, out.numel(), Draw<T>{out.as<T>(), distribution, key}); });
}

void CardKernels::dropout(const View& out, const View& in, double rate, std::uint64_t key) const {
  with_float_type(out.dtype, [&]<class T>() {
    launch_threads(queue_, out.numel(), Drop<T>{out.as<T>(), in.as<T>(), {rate, key}});
  });
}

}  // namespace renshu::backend::cuda
