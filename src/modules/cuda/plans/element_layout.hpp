#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "backend/kernel_types.hpp"
#include "modules/cuda/plans/divider.hpp"

namespace renshu::backend::cuda {

/// Numbers the elements of views of one shape in the order in which the first lies in memory, on as few axes as can be.
struct ElementLayout {
  static constexpr int most_views = 4;
  /// The f32 that one instruction loads.
  static constexpr int bundle = 4;

  /// The last axis is the outermost.
  std::array<Divider, max_rank> sizes{};
  std::array<std::array<std::int64_t, most_views>, max_rank> strides{};
  int rank = 0;
  std::int64_t count = 1;
  /// Whether each number stands for a bundle of f32, which in each view are aligned neighbours or all the same one.
  bool bundled = false;

  /// Where element `index` lies in each view.
  template <std::size_t Views>
  RENSHU_HOST_DEVICE std::array<std::int64_t, Views> offsets(std::int64_t index) const {
    std::array<std::int64_t, Views> result{};
    for (int axis = 0; axis < rank; ++axis) {
      const Division place = axis + 1 < rank ? sizes[axis].divide(index) : Division{0, index};
      index = place.quotient;
      for (std::size_t view = 0; view < Views; ++view) result[view] += place.remainder * strides[axis][view];
    }
    return result;
  }
};

/// The layout of views that are not empty, in bundles if that is allowed and possible.
ElementLayout lay_out(std::span<const View* const> views, bool may_bundle);

}  // namespace renshu::backend::cuda
