#pragma once

#include <array>
#include <utility>

#include "backend/element_conversion.hpp"
#include "modules/cuda/kernels/launch.hpp"
#include "modules/cuda/plans/element_layout.hpp"

// Elementwise kernels. Dtypes and kinds of function are looked at as they run: all threads take the same branch, which
// costs less than their wait for memory, and each kernel is compiled four times and not hundreds.
namespace renshu::backend::cuda {

/// The first view is written.
template <class T, class Function, std::size_t Inputs>
struct MapElements {
  ElementLayout layout;
  std::array<void*, Inputs + 1> data;
  std::array<DType, Inputs + 1> dtypes;
  Function function;

  RENSHU_HOST_DEVICE void operator()(std::int64_t index) const {
    const auto offsets = layout.offsets<Inputs + 1>(index);
    std::array<T, Inputs + 1> values{};
    RENSHU_UNROLL(4)
    for (std::size_t view = 1; view <= Inputs; ++view) {
      with_elements(data[view], dtypes[view],
                    [&](const auto* elements) { values[view - 1] = convert<T>(elements[offsets[view]]); });
    }
    const T result = function(values.data());
    with_elements(data[0], dtypes[0], [&](auto* elements) {
      elements[offsets[0]] = convert<std::remove_pointer_t<decltype(elements)>>(result);
    });
  }
};

struct alignas(ElementLayout::bundle * sizeof(float)) Bundle {
  std::array<float, ElementLayout::bundle> lanes;
};

template <class Function, std::size_t Inputs>
struct MapBundles {
  ElementLayout layout;
  std::array<void*, Inputs + 1> data;
  Function function;

  RENSHU_HOST_DEVICE void operator()(std::int64_t index) const {
    const auto offsets = layout.offsets<Inputs + 1>(index);
    std::array<Bundle, Inputs + 1> bundles{};
    RENSHU_UNROLL(4)
    for (std::size_t view = 1; view <= Inputs; ++view) {
      const float* first = static_cast<const float*>(data[view]) + offsets[view];
      bundles[view] = layout.strides[0][view] == 0 ? Bundle{{*first, *first, *first, *first}}
                                                   : *reinterpret_cast<const Bundle*>(first);
    }
    RENSHU_UNROLL(4)
    for (int lane = 0; lane < ElementLayout::bundle; ++lane) {
      std::array<float, Inputs + 1> values{};
      for (std::size_t view = 1; view <= Inputs; ++view) values[view - 1] = bundles[view].lanes[lane];
      bundles[0].lanes[lane] = function(values.data());
    }
    *reinterpret_cast<Bundle*>(static_cast<float*>(data[0]) + offsets[0]) = bundles[0];
  }
};

/// out = function(array of the inputs' elements as `T`)
template <class T, class Function, class... Views>
void launch_map(const Queue& queue, const Function& function, const View& out, const Views&... inputs) {
  constexpr std::size_t count = sizeof...(Views);
  if (out.numel() == 0) return;
  const ElementLayout layout = lay_out(std::array<const View*, count + 1>{&out, &inputs...}, std::is_same_v<T, float>);
  const std::array<void*, count + 1> data{out.data, inputs.data...};
  if constexpr (std::is_same_v<T, float>) {
    if (layout.bundled) {
      launch_threads(queue, layout.count, MapBundles<Function, count>{layout, data, function});
      return;
    }
  }
  launch_threads(queue, layout.count,
                 MapElements<T, Function, count>{layout, data, {out.dtype, inputs.dtype...}, function});
}

}  // namespace renshu::backend::cuda
