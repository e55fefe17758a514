#include "modules/cuda/plans/element_layout.hpp"

#include <algorithm>

namespace renshu::backend::cuda {
namespace {

struct LayoutAxis {
  std::int64_t size = 1;
  std::array<std::int64_t, ElementLayout::most_views> strides{};

  bool leads_into(const LayoutAxis& outer) const {
    return std::ranges::equal(strides, outer.strides, [this](auto own, auto next) { return own * size == next; });
  }
};

bool fits_bundles(std::span<const View* const> views, std::span<const LayoutAxis> axes) {
  constexpr int bundle = ElementLayout::bundle;
  if (axes[0].size % bundle != 0 || axes[0].strides[0] != 1) return false;
  for (std::size_t view = 0; view < views.size(); ++view) {
    if (views[view]->dtype != DType::f32) return false;
    if (axes[0].strides[view] == 0) continue;
    const auto keeps_alignment = [view](const LayoutAxis& axis) { return axis.strides[view] % bundle == 0; };
    if (axes[0].strides[view] != 1 || !std::ranges::all_of(axes.subspan(1), keeps_alignment) ||
        reinterpret_cast<std::uintptr_t>(views[view]->data) % (bundle * sizeof(float)) != 0) {
      return false;
    }
  }
  return true;
}

}  // namespace

ElementLayout lay_out(std::span<const View* const> views, bool may_bundle) {
  const Shape& shape = views[0]->shape;
  std::array<LayoutAxis, max_rank> axes{};
  std::size_t count = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) continue;
    LayoutAxis next{.size = shape[axis]};
    for (std::size_t view = 0; view < views.size(); ++view) next.strides[view] = views[view]->strides[axis];
    std::size_t place = count++;
    for (; place > 0 && axes[place - 1].strides[0] > next.strides[0]; --place) axes[place] = axes[place - 1];
    axes[place] = next;
  }

  std::size_t rank = 1;
  for (std::size_t axis = 1; axis < count; ++axis) {
    if (axes[rank - 1].leads_into(axes[axis])) {
      axes[rank - 1].size *= axes[axis].size;
    } else {
      axes[rank++] = axes[axis];
    }
  }

  ElementLayout layout{.rank = static_cast<int>(rank),
                       .bundled = may_bundle && fits_bundles(views, {axes.data(), rank})};
  if (layout.bundled) {
    axes[0].size /= ElementLayout::bundle;
    for (std::int64_t& stride : axes[0].strides) stride *= ElementLayout::bundle;
  }
  for (std::size_t axis = 0; axis < rank; ++axis) {
    layout.sizes[axis] = Divider{axes[axis].size};
    layout.strides[axis] = axes[axis].strides;
    layout.count *= axes[axis].size;
  }
  return layout;
}

}  // namespace renshu::backend::cuda
