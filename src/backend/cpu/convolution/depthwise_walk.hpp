#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "backend/cpu/convolution/methods.hpp"
#include "backend/cpu/lookahead.hpp"
#include "backend/cpu/workers.hpp"

// All depthwise kernels walk over the rows of one image, the target, and read windows of another, the source. A row is
// cut into runs whose windows have the same elements inside the source, so nothing is padded and no loop tests an edge.
namespace renshu::backend::cpu {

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
  /// How far apart the sources of one target lie.
  std::int64_t source_spacing() const {
    return transposed ? windows.dilation / std::gcd(windows.dilation, windows.stride) : windows.dilation;
  }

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

struct ReachRun {
  std::int64_t first;
  std::int64_t count;
  std::vector<Reach> reaches;  ///< Of the first.
};

inline std::vector<ReachRun> runs_of(const AxisWalk& walk) {
  std::vector<ReachRun> runs;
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
class DepthwiseWalk {
 public:
  /// Writes `count` pixels of the source from `first` as the windows are to see them.
  using Reader = std::function<void(T* out, std::int64_t first, std::int64_t count)>;

  /// Without a `reader` the source is read as it is, or through the norm before the input.
  DepthwiseWalk(const ConvolutionArrays& arrays, bool transposed, Reader reader = {})
      : reader_(!transposed && arrays.normalizes_input() ? normalizing_reader(arrays) : std::move(reader)),
        target_(transposed ? arrays.input : arrays.output),
        source_(transposed ? arrays.output : arrays.input),
        channels_(arrays.shape.groups),
        down_{arrays.shape.down, target_.shape[1], source_.shape[1], transposed},
        across_{arrays.shape.across, target_.shape[2], source_.shape[2], transposed},
        line_(across_.sources * channels_),
        runs_(runs_of(across_)),
        order_(static_cast<std::size_t>(down_.targets)),
        workers_(target_.shape[0] * down_.targets, across_.targets * channels_ * down_.windows.size, least_rows),
        taps_(down_.windows.size * across_.windows.size, workers_.count()),
        cached_lines_(reader_ ? down_.windows.size * line_ : 0, workers_.count()),
        cached_rows_(down_.windows.size, workers_.count()) {
    // Rows that lie a dilation apart share most of their sources, so they follow each other.
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](std::int64_t y) { return y % down_.windows.dilation; });
  }

  std::int64_t parts() const { return workers_.parts(); }

  /// Calls `on_run(part, targets, run)` for each run of each row, and then `on_row(part, first pixel)`.
  /// `with_source` is what a reader reads beside the source, if anything.
  template <class OnRun, class OnRow>
  void run(const OnRun& on_run, const OnRow& on_row, const View& with_source = {}) const {
    workers_.run([&](std::int64_t worker, std::int64_t part, Range tasks) {
      std::fill_n(cached_rows_[worker], down_.windows.size, -1);
      for (std::int64_t task = tasks.begin; task < tasks.end; ++task) {
        const std::int64_t image = task / down_.targets;
        const std::int64_t y = order_[task % down_.targets];
        const std::int64_t first_pixel = (image * down_.targets + y) * across_.targets;
        Lookahead upcoming = task + 1 < tasks.end ? needs_of(task + 1, with_source) : Lookahead{};
        for (const ReachRun& run : runs_) {
          on_run(part, target_.as<T>() + (first_pixel + run.first) * channels_,
                 taps_of(worker, image, y, run, upcoming));
        }
        on_row(part, first_pixel);
      }
    });
  }

 private:
  /// A part starts by reading sources that the one before has read too.
  static constexpr std::int64_t least_rows = 6;

  static Reader normalizing_reader(const ConvolutionArrays& arrays) {
    return [&arrays](T* out, std::int64_t first, std::int64_t count) {
      const std::int64_t channels = arrays.shape.groups;
      image_routines<T>().normalize(out, arrays.input.as<T>() + first * channels, nullptr, {count, channels},
                                    Normalizer<T>{arrays.before});
    };
  }

  /// The last rows of the sources of a task, which are those that the task before has not read.
  Lookahead needs_of(std::int64_t task, const View& with_source) const {
    const std::int64_t image = task / down_.targets;
    const std::int64_t y = order_[task % down_.targets];
    std::int64_t end = 0;
    down_.for_each_reach(y, [&](Reach row) { end = std::max(end, row.source + 1); });
    const std::int64_t begin = std::max<std::int64_t>(end - down_.source_step(), 0);
    const auto sources = [&](const View& images) {
      const std::int64_t top = image * down_.sources;
      return Lookahead::pixels<T>(images, (top + begin) * across_.sources, (top + end) * across_.sources);
    };
    const std::int64_t taps =
        detail::ceil_div(down_.windows.size * across_.windows.size, down_.target_step() * across_.target_step());
    return {{sources(source_), sources(with_source)}, taps * across_.targets * channels_};
  }

  TapRun<T> taps_of(std::int64_t worker, std::int64_t image, std::int64_t y, const ReachRun& run,
                    Lookahead& upcoming) const {
    Tap<T>* end = taps_[worker];
    down_.for_each_reach(y, [&](Reach row) {
      const T* line = source_line(worker, image, row.source);
      for (const Reach& column : run.reaches) {
        *end++ = {line + column.source * channels_, (row.element * across_.windows.size + column.element) * channels_};
      }
    });
    return {.taps = {taps_[worker], end},
            .source_step = across_.source_step() * channels_,
            .targets = {.count = run.count, .channels = channels_, .stride = across_.target_step() * channels_},
            .upcoming = &upcoming};
  }

  /// A row of the source. One that a reader makes is kept for as long as windows cover it.
  const T* source_line(std::int64_t worker, std::int64_t image, std::int64_t y) const {
    const std::int64_t row = image * down_.sources + y;
    if (!reader_) return source_.as<T>() + row * line_;
    const std::int64_t slot = y / down_.source_spacing() % down_.windows.size;
    T* cached = cached_lines_[worker] + slot * line_;
    if (std::exchange(cached_rows_[worker][slot], row) != row) reader_(cached, row * across_.sources, across_.sources);
    return cached;
  }

  Reader reader_;
  const View& target_;
  const View& source_;
  std::int64_t channels_;
  AxisWalk down_;
  AxisWalk across_;
  std::int64_t line_;
  std::vector<ReachRun> runs_;
  std::vector<std::int64_t> order_;
  BalancedWorkers<T> workers_;
  Scratch<Tap<T>> taps_;
  Scratch<T> cached_lines_;
  Scratch<std::int64_t> cached_rows_;
};

}  // namespace renshu::backend::cpu
