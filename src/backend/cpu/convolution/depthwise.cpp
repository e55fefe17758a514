#include <numeric>
#include <vector>

#include "backend/cpu/convolution/methods.hpp"
#include "backend/cpu/packed/methods.hpp"
#include "backend/cpu/packed/routines.hpp"
#include "backend/cpu/routines.hpp"
#include "backend/cpu/workers.hpp"

// All the kernels walk over the rows of one image, the target, and read windows of another, the source. A row is cut
// into runs whose windows have the same elements inside the source, so nothing is padded and no loop tests an edge.
namespace renshu::backend::cpu {
namespace {

/// One element of a window along one axis, and where it lies in the source.
struct Reach {
  std::int64_t element;
  std::int64_t source;
};

/// How the target's positions along one axis read the source's.
struct AxisWalk {
  WindowAxis windows;
  std::int64_t targets;
  std::int64_t sources;
  bool transposed;  ///< Whether the target is the convolution's input.

  std::int64_t target_step() const { return transposed ? windows.stride : 1; }
  std::int64_t source_step() const { return transposed ? 1 : windows.stride; }

  template <class Body>
  void for_each_reach(std::int64_t target, const Body& body) const {
    for (std::int64_t element = 0; element < windows.size; ++element) {
      const std::int64_t shifted = target - windows.source(0, element);
      if (transposed && shifted % windows.stride != 0) continue;
      const std::int64_t source = transposed ? shifted / windows.stride : windows.source(target, element);
      if (source >= 0 && source < sources) body(Reach{.element = element, .source = source});
    }
  }
};

struct Run {
  std::int64_t first;
  std::int64_t count;
  std::vector<Reach> reaches;  ///< Of the first.
};

std::vector<Run> runs_of(const AxisWalk& walk) {
  std::vector<Run> runs;
  std::vector<Reach> reaches;
  for (std::int64_t phase = 0; phase < std::min(walk.target_step(), walk.targets); ++phase) {
    for (std::int64_t target = phase; target < walk.targets; target += walk.target_step()) {
      reaches.clear();
      walk.for_each_reach(target, [&](Reach reach) { reaches.push_back(reach); });
      if (target != phase && std::ranges::equal(reaches, runs.back().reaches, {}, &Reach::element, &Reach::element)) {
        ++runs.back().count;
      } else {
        runs.push_back({.first = target, .count = 1, .reaches = reaches});
      }
    }
  }
  return runs;
}

template <class T>
class Walk {
 public:
  Walk(const ConvolutionArrays& arrays, bool transposed)
      : arrays_(arrays),
        target_(transposed ? arrays.input : arrays.output),
        source_(transposed ? arrays.output : arrays.input),
        channels_(arrays.shape.groups),
        down_{arrays.shape.down, target_.shape[1], source_.shape[1], transposed},
        across_{arrays.shape.across, target_.shape[2], source_.shape[2], transposed},
        line_(across_.sources * channels_),
        runs_(runs_of(across_)),
        order_(static_cast<std::size_t>(down_.targets)),
        workers_(target_.shape[0] * down_.targets, across_.targets * channels_ * down_.windows.size),
        taps_(window_size(), workers_.count()),
        cached_lines_(arrays.normalizes_input() ? down_.windows.size * line_ : 0, workers_.count()),
        cached_rows_(down_.windows.size, workers_.count()) {
    // Rows that lie a dilation apart share most of their sources, so they follow each other.
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](std::int64_t y) { return y % down_.windows.dilation; });
  }

  std::int64_t window_size() const { return down_.windows.size * across_.windows.size; }
  std::int64_t workers() const { return workers_.count(); }

  /// Calls `on_run(worker, targets, run)` for each run of each row, and then `on_row(worker, first pixel)`.
  template <class OnRun, class OnRow>
  void run(const OnRun& on_run, const OnRow& on_row) const {
    workers_.run([&](std::int64_t worker, Range tasks) {
      std::fill_n(cached_rows_[worker], down_.windows.size, -1);
      for (std::int64_t task = tasks.begin; task < tasks.end; ++task) {
        const std::int64_t image = task / down_.targets;
        const std::int64_t y = order_[task % down_.targets];
        const std::int64_t first_pixel = (image * down_.targets + y) * across_.targets;
        for (const Run& run : runs_) {
          on_run(worker, target_.as<T>() + (first_pixel + run.first) * channels_, taps_of(worker, image, y, run));
        }
        on_row(worker, first_pixel);
      }
    });
  }

 private:
  TapRun<T> taps_of(std::int64_t worker, std::int64_t image, std::int64_t y, const Run& run) const {
    Tap<T>* end = taps_[worker];
    down_.for_each_reach(y, [&](Reach row) {
      const T* line = source_line(worker, image, row.source);
      for (const Reach& column : run.reaches) {
        *end++ = {line + column.source * channels_, (row.element * across_.windows.size + column.element) * channels_};
      }
    });
    return {.taps = {taps_[worker], end},
            .source_step = across_.source_step() * channels_,
            .targets = {.count = run.count, .channels = channels_, .stride = across_.target_step() * channels_}};
  }

  /// A row of the source. One that must be normalized is kept for as long as windows cover it.
  const T* source_line(std::int64_t worker, std::int64_t image, std::int64_t y) const {
    const std::int64_t row = image * down_.sources + y;
    const T* line = source_.as<T>() + row * line_;
    if (!arrays_.normalizes_input()) return line;
    const std::int64_t slot = y / down_.windows.dilation % down_.windows.size;
    T* cached = cached_lines_[worker] + slot * line_;
    if (std::exchange(cached_rows_[worker][slot], row) != row) {
      image_routines<T>().normalize(cached, line, nullptr, {.count = across_.sources, .channels = channels_},
                                    Normalizer<T>{arrays_.before});
    }
    return cached;
  }

  const ConvolutionArrays& arrays_;
  const View& target_;
  const View& source_;
  std::int64_t channels_;
  AxisWalk down_;
  AxisWalk across_;
  std::int64_t line_;
  std::vector<Run> runs_;
  std::vector<std::int64_t> order_;
  Workers<T> workers_;
  Scratch<Tap<T>> taps_;
  Scratch<T> cached_lines_;
  Scratch<std::int64_t> cached_rows_;
};

template <class T>
void transpose(T* out, const T* in, std::int64_t rows, std::int64_t columns) {
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) out[column * rows + row] = in[row * columns + column];
  }
}

template <class T>
void blend(const ConvolutionArrays& arrays, bool transposed) {
  const Walk<T> walk{arrays, transposed};
  const Scratch<T> weights{arrays.weight.numel()};
  transpose(weights[0], arrays.weight.as<T>(), arrays.shape.groups, walk.window_size());
  const ImageRoutines<T>& routines = image_routines<T>();
  walk.run([&](std::int64_t /*worker*/, T* targets, TapRun<T> run) { routines.blend_taps(targets, weights[0], run); },
           [&](std::int64_t /*worker*/, std::int64_t first) { arrays.finish<T>(first, arrays.output.shape[2]); });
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
  const Walk<T> walk{arrays, false};
  const std::int64_t size = arrays.weight.numel();
  // Each row is summed apart, which keeps the rounding error small.
  const Scratch<T> row_sums{size, walk.workers()};
  const Scratch<T> totals{size, walk.workers()};
  for (std::int64_t worker = 0; worker < walk.workers(); ++worker) {
    std::fill_n(row_sums[worker], size, T{0});
    std::fill_n(totals[worker], size, T{0});
  }
  const auto add = [size](T* total, const T* term) { Routines<T>::binary(BinaryKind::add, total, total, term, size); };
  const ImageRoutines<T>& routines = image_routines<T>();
  walk.run(
      [&](std::int64_t worker, T* targets, TapRun<T> run) { routines.correlate_taps(row_sums[worker], targets, run); },
      [&](std::int64_t worker, std::int64_t /*first*/) {
        add(totals[worker], row_sums[worker]);
        std::fill_n(row_sums[worker], size, T{0});
      });
  for (std::int64_t worker = 1; worker < walk.workers(); ++worker) add(totals[0], totals[worker]);
  transpose(arrays.weight.as<T>(), totals[0], walk.window_size(), arrays.shape.groups);
}

template struct DepthwiseMethod<float>;
template struct DepthwiseMethod<double>;

std::int64_t PackedDepthwise::size(const Convolution& shape) {
  return shape.down.size * shape.across.size * shape.groups;
}

void PackedDepthwise::pack(float* out, const View& weight, const Convolution& shape) {
  transpose(out, weight.as<float>(), shape.groups, shape.down.size * shape.across.size);
}

void PackedDepthwise::convolve(const ConvolutionArrays& arrays, const Finish& finish) {
  const PackedRoutines& routines = packed_routines();
  Walk<float>{arrays, false}.run(
      [&](std::int64_t /*worker*/, float* targets, TapRun<float> run) {
        routines.blend_taps(targets, arrays.weight.as<float>(), run, {finish, targets - arrays.output.as<float>(), 0});
      },
      [](std::int64_t /*worker*/, std::int64_t /*first*/) {});
}

}  // namespace renshu::backend::cpu
