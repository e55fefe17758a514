#include <bit>

#include "modules/cuda/kernels/launch.hpp"

// A scatter sorts its entries by where they go. One thread then handles all that meet in an element, in their order.
namespace renshu::backend::cuda {
namespace {

/// Where each of [outer, picks, inner] lies in [outer, length, inner].
struct PickedPlaces {
  const std::int64_t* indices;
  std::int64_t outer_stride;
  std::int64_t pick_stride;
  std::int64_t inner_stride;
  Divider picks;
  Divider inner;
  std::int64_t length;

  PickedPlaces(const View& view, std::int64_t columns, std::int64_t choices)
      : indices(view.as<std::int64_t>()),
        outer_stride(view.strides[0]),
        pick_stride(view.strides[1]),
        inner_stride(view.strides[2]),
        picks(view.shape[1]),
        inner(columns),
        length(choices) {}

  RENSHU_HOST_DEVICE std::int64_t operator[](std::int64_t entry) const {
    const auto [line, column] = inner.divide(entry);
    const auto [outer, pick] = picks.divide(line);
    const std::int64_t index = indices[outer * outer_stride + pick * pick_stride + column * inner_stride];
    return (outer * length + index) * inner.divisor() + column;
  }
};

template <class T>
struct Gather {
  T* out;
  const T* in;
  PickedPlaces places;

  RENSHU_HOST_DEVICE void operator()(std::int64_t i) const { out[i] = in[places[i]]; }
};

struct ListPlaces {
  std::uint64_t* keys;
  std::int64_t* entries;
  PickedPlaces places;

  RENSHU_HOST_DEVICE void operator()(std::int64_t i) const {
    keys[i] = static_cast<std::uint64_t>(places[i]);
    entries[i] = i;
  }
};

/// Each entry is `width` adjacent elements.
template <class T, bool Adds>
struct ScatterSorted {
  T* out;
  const T* values;
  const std::uint64_t* keys;
  const std::int64_t* entries;
  std::int64_t count;
  Divider width;

  /// Past the last entry with the key of `first`.
  RENSHU_HOST_DEVICE std::int64_t end_of_run(std::int64_t first) const {
    std::int64_t inside = first;
    std::int64_t step = 1;
    for (; inside + step < count && keys[inside + step] == keys[first]; step *= 2) inside += step;
    for (step /= 2; step > 0; step /= 2) {
      if (inside + step < count && keys[inside + step] == keys[first]) inside += step;
    }
    return inside + 1;
  }

  RENSHU_HOST_DEVICE void operator()(std::int64_t index) const {
    const auto [first, column] = width.divide(index);
    if (first > 0 && keys[first - 1] == keys[first]) return;
    const std::int64_t end = end_of_run(first);
    T& target = out[static_cast<std::int64_t>(keys[first]) * width.divisor() + column];
    if constexpr (Adds) {
      T total = target;
      RENSHU_UNROLL(8)
      for (std::int64_t i = first; i < end; ++i)
        total = wrapping_add(total, values[entries[i] * width.divisor() + column]);
      target = total;
    } else {
      target = values[entries[end - 1] * width.divisor() + column];
    }
  }
};

}  // namespace

void CardKernels::gather(const View& out, const View& in, const View& indices) const {
  with_bits_type(out.dtype, [&]<class T>() {
    launch_threads(queue_, out.numel(), Gather<T>{out.as<T>(), in.as<T>(), {indices, out.shape[2], in.shape[1]}});
  });
}

void CardKernels::scatter(const View& out, const View& values, const View& indices, bool add) const {
  if (values.numel() == 0) return;
  const std::int64_t width = indices.strides[2] == 0 ? values.shape[2] : 1;
  const std::int64_t count = values.numel() / width;
  const Scratch keys{queue_, 2 * count, sizeof(std::uint64_t)};
  const Scratch entries{queue_, 2 * count, sizeof(std::int64_t)};
  const SortArrays arrays{keys.as<std::uint64_t>(),
                          entries.as<std::int64_t>(),
                          keys.as<std::uint64_t>() + count,
                          entries.as<std::int64_t>() + count,
                          count,
                          static_cast<int>(std::bit_width(static_cast<std::uint64_t>(out.numel() / width)))};
  launch_threads(
      queue_, count,
      ListPlaces{
          keys.as<std::uint64_t>(), entries.as<std::int64_t>(), {indices, values.shape[2] / width, out.shape[1]}});
  queue_.sort(arrays);

  const auto finish = [&]<class T, bool Adds>() {
    launch_threads(queue_, values.numel(),
                   ScatterSorted<T, Adds>{out.as<T>(), values.as<T>(), arrays.sorted_keys, arrays.sorted_values, count,
                                          Divider{width}});
  };
  if (add) {
    with_compute_type(out.dtype, [&]<class T>() { finish.template operator()<T, true>(); });
  } else {
    with_bits_type(out.dtype, [&]<class T>() { finish.template operator()<T, false>(); });
  }
}

}  // namespace renshu::backend::cuda
