#include <cmath>

#include "modules/cuda/kernels/attention_tiles.hpp"
#include "modules/cuda/kernels/fold.hpp"

// Attention whose weights never leave shared memory. The softmax is rescaled as each tile of keys arrives. The gradient
// goes over all pairs of tiles twice, for the queries and for the keys, so that no two blocks add to one element.
namespace renshu::backend::cuda {
namespace tiles {
namespace {

/// Of one query and head. Its weights are exp(score - shift) * share.
template <class T>
struct RowSummary {
  T shift;
  T share;
  T level;  ///< The mean gradient of its weights, by weight.
};

/// A query that sees no key has the weights exp(-infinity - 0).
template <class T>
constexpr T shift_for(T largest) {
  return largest == minus_infinity<T>() ? 0 : largest;
}

template <class T>
struct Attend {
  struct Shared {
    std::array<Slab<T>, 2> slabs;
    Pairs<T> weights;
    Pairs<T> kept;
    std::array<T, side> largest;
    std::array<T, side> total;
    std::array<T, side> rescale;
  };

  Problem<T> problem;
  Rows<T> out;
  RowSummary<T>* summaries;  ///< [queries, heads], optional

  RENSHU_HOST_DEVICE void take_in(Block block, Shared& shared, PerThread<SlabPart<T>>& sums, const Task& task,
                                  const Tile& keys) const {
    PerThread<PairPart<T>> scores;
    problem.compare(block, shared.slabs, scores, task.head, problem.query, task.tile, problem.key, keys);
    block.each([&](int thread) {
      for_each_element(thread, scores[thread], [&](T& score, int i, int j) {
        score = problem.score(score, task.head, task.tile, i, keys, j);
        shared.weights[i][j] = score;
      });
      problem.load(thread, shared.slabs[0], problem.value, {keys, task.head, task.column});
    });
    block.each([&](int i) {
      if (i >= side) return;
      T largest = shared.largest[i];
      for (int j = 0; j < keys.count(); ++j)
        largest = binary_element(BinaryKind::maximum, largest, shared.weights[i][j]);
      shared.rescale[i] = std::exp(shared.largest[i] - shift_for(largest));
      shared.largest[i] = largest;
    });
    block.each([&](int thread) {
      for_each_element(thread, scores[thread], [&](T score, int i, int j) {
        const T weight = score == minus_infinity<T>() ? 0 : std::exp(score - shift_for(shared.largest[i]));
        shared.weights[i][j] = weight;
        shared.kept[i][j] = weight == 0 ? 0 : weight * problem.kept(task.head, task.tile, i, keys, j);
      });
    });
    block.each([&](int thread) {
      if (thread < side) {
        T total = 0;
        for (int j = 0; j < keys.count(); ++j) total += shared.weights[thread][j];
        shared.total[thread] = shared.total[thread] * shared.rescale[thread] + total;
      }
      if (thread / square >= task.tile.count()) return;
      for_each_element(thread, sums[thread], [&](T& sum, int i, int) { sum *= shared.rescale[i]; });
      mix<false>(thread, sums[thread], shared.kept, shared.slabs[0], keys.count());
    });
  }

  RENSHU_HOST_DEVICE void operator()(Block block, Shared& shared, std::int64_t index) const {
    const Task task = problem.task(problem.query_offsets, index);
    if (!task.tile.exists()) return;
    block.each([&](int i) {
      if (i >= side) return;
      shared.largest[i] = minus_infinity<T>();
      shared.total[i] = 0;
    });
    PerThread<SlabPart<T>> sums;
    for (Tile keys = first_tile(problem.key_offsets, task.tile.sequence); keys.exists(); keys.first += side) {
      take_in(block, shared, sums, task, keys);
    }
    const auto share = [&](int i) { return shared.total[i] == 0 ? 0 : 1 / shared.total[i]; };
    block.each([&](int thread) {
      for_each_element(thread, sums[thread], [&](T& sum, int i, int) { sum *= share(i); });
      problem.store(thread, sums[thread], out, task);
      if (summaries == nullptr || task.column != 0 || thread >= task.tile.count()) return;
      summaries[task.tile.token(thread) * problem.heads.divisor() + task.head] = {shift_for(shared.largest[thread]),
                                                                                  share(thread), 0};
    });
  }
};

/// A query's level is its result times that result's gradient.
template <class T>
struct Levels : Sums<T, 1> {
  RowSummary<T>* summaries;
  const T* result;
  const T* grad;
  std::int64_t head_size;

  constexpr std::array<T, 1> load(std::int64_t row, std::int64_t i, std::int64_t /*column*/) const {
    return {result[row * head_size + i] * grad[row * head_size + i]};
  }
  constexpr void store(std::int64_t row, std::int64_t /*column*/, std::array<T, 1> sum) const {
    summaries[row].level = sum[0];
  }
};

template <class T>
struct AttendBackward {
  struct Shared {
    std::array<Slab<T>, 2> slabs;
    Pairs<T> score_grads;
    Pairs<T> kept;
  };

  Problem<T> problem;
  Rows<T> query_grad;
  Rows<T> key_grad;
  Rows<T> value_grad;
  Rows<T> grad;
  const RowSummary<T>* summaries;
  std::int64_t query_tasks;  ///< The blocks after these have keys.

  /// Leaves the weights after dropout, and the gradients of the products of queries and keys.
  RENSHU_HOST_DEVICE void weigh(Block block, Shared& shared, std::int64_t head, const Tile& queries,
                                const Tile& keys) const {
    PerThread<PairPart<T>> dots;
    PerThread<PairPart<T>> weight_grads;
    problem.compare(block, shared.slabs, dots, head, problem.query, queries, problem.key, keys);
    problem.compare(block, shared.slabs, weight_grads, head, grad, queries, problem.value, keys);
    block.each([&](int thread) {
      for_each_element(thread, weight_grads[thread],
                       [&](T element, int i, int j) { shared.score_grads[i][j] = element; });
      for_each_element(thread, dots[thread], [&](T dot, int i, int j) {
        T& score_grad = shared.score_grads[i][j];
        if (i >= queries.count() || j >= keys.count()) {
          score_grad = shared.kept[i][j] = 0;
          return;
        }
        const RowSummary<T> row = summaries[queries.token(i) * problem.heads.divisor() + head];
        const T weight = std::exp(problem.score(dot, head, queries, i, keys, j) - row.shift) * row.share;
        const T kept = problem.kept(head, queries, i, keys, j);
        shared.kept[i][j] = weight * kept;
        score_grad = (score_grad * kept - row.level) * weight * problem.scale;
      });
    });
  }

  RENSHU_HOST_DEVICE void operator()(Block block, Shared& shared, std::int64_t index) const {
    const bool has_keys = index >= query_tasks;
    const Task task =
        has_keys ? problem.task(problem.key_offsets, index - query_tasks) : problem.task(problem.query_offsets, index);
    if (!task.tile.exists()) return;
    PerThread<SlabPart<T>> sums;
    PerThread<SlabPart<T>> value_sums;
    Tile other = first_tile(has_keys ? problem.query_offsets : problem.key_offsets, task.tile.sequence);
    for (; other.exists(); other.first += side) {
      const Tile queries = has_keys ? other : task.tile;
      const Tile keys = has_keys ? task.tile : other;
      weigh(block, shared, task.head, queries, keys);
      block.each([&](int thread) {
        problem.load(thread, shared.slabs[0], has_keys ? problem.query : problem.key, {other, task.head, task.column});
        if (has_keys) problem.load(thread, shared.slabs[1], grad, {other, task.head, task.column});
      });
      block.each([&](int thread) {
        if (thread / square >= task.tile.count()) return;
        if (has_keys) {
          mix<true>(thread, sums[thread], shared.score_grads, shared.slabs[0], other.count());
          mix<true>(thread, value_sums[thread], shared.kept, shared.slabs[1], other.count());
        } else {
          mix<false>(thread, sums[thread], shared.score_grads, shared.slabs[0], other.count());
        }
      });
    }
    block.each([&](int thread) {
      problem.store(thread, sums[thread], has_keys ? key_grad : query_grad, task);
      if (has_keys) problem.store(thread, value_sums[thread], value_grad, task);
    });
  }
};

}  // namespace
}  // namespace tiles

void CardKernels::attention(const View& out, const Attention& arguments) const {
  with_float_type(out.dtype, [&]<class T>() {
    const tiles::Problem<T> problem{arguments};
    launch_blocks(queue_, problem.task_count(out.shape[0]),
                  tiles::Attend<T>{problem, {out.as<T>(), out.shape[1]}, nullptr});
  });
}

void CardKernels::attention_backward(const View& query_grad, const View& key_grad, const View& value_grad,
                                     const View& grad, const Attention& arguments) const {
  const std::int64_t width = grad.shape[1];
  const std::int64_t rows = grad.shape[0] * arguments.heads;
  with_float_type(grad.dtype, [&]<class T>() {
    const tiles::Problem<T> problem{arguments};
    const std::int64_t query_tasks = problem.task_count(grad.shape[0]);
    const Scratch memory{queue_, rows, sizeof(tiles::RowSummary<T>)};
    auto* summaries = memory.as<tiles::RowSummary<T>>();
    // The result is computed again, where the queries' gradient will go.
    const tiles::Rows<T> result{query_grad.as<T>(), width};
    launch_blocks(queue_, query_tasks, tiles::Attend<T>{problem, result, summaries});
    launch_fold(queue_, {rows, problem.head_size, 1},
                tiles::Levels<T>{{}, summaries, result.data, grad.as<T>(), problem.head_size});
    launch_blocks(queue_, query_tasks + problem.task_count(key_grad.shape[0]),
                  tiles::AttendBackward<T>{problem,
                                           result,
                                           {key_grad.as<T>(), width},
                                           {value_grad.as<T>(), width},
                                           {grad.as<T>(), width},
                                           summaries,
                                           query_tasks});
  });
}

}  // namespace renshu::backend::cuda
