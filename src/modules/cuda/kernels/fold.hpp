#pragma once

#include <array>

#include "modules/cuda/kernels/launch.hpp"

// Every reduction along the middle axis of [outer, length, inner], without atomics. A `Fold` has a trivial `Value`, and
//   Value identity()
//   Value load(outer, row, column)    called once for each element
//   Value join(a, b)                  in an order that the sizes alone decide
//   void store(outer, column, value)
namespace renshu::backend::cuda {

template <class Fold>
struct FoldPass {
  using Value = typename Fold::Value;
  using Shared = std::array<Value, block_threads>;

  Fold fold;
  FoldGeometry geometry;
  const Value* earlier;  ///< What the first pass left, or null in that pass.
  Value* partial;        ///< [outer, pieces, inner], or null in the last pass.

  RENSHU_HOST_DEVICE Value total_of(const FoldShare& share) const {
    Value total = fold.identity();
    if (earlier != nullptr) {
      const Value* column = earlier + share.outer * geometry.split.length * geometry.split.inner + share.column;
      RENSHU_UNROLL(4)
      for (std::int64_t row = share.first; row < share.end; row += geometry.rows()) {
        total = fold.join(total, column[row * geometry.split.inner]);
      }
      return total;
    }
    // Several loads are under way before the first is needed.
    const std::int64_t step = geometry.rows();
    std::int64_t row = share.first;
    for (; row + 3 * step < share.end; row += 4 * step) {
      std::array<Value, 4> terms;
      RENSHU_UNROLL(4)
      for (int i = 0; i < 4; ++i) terms[i] = fold.load(share.outer, row + i * step, share.column);
      total = fold.join(total, fold.join(fold.join(terms[0], terms[1]), fold.join(terms[2], terms[3])));
    }
    RENSHU_UNROLL(1)
    for (; row < share.end; row += step) total = fold.join(total, fold.load(share.outer, row, share.column));
    return total;
  }

  RENSHU_HOST_DEVICE void operator()(Block block, Shared& totals, std::int64_t index) const {
    block.each([&](int thread) {
      const FoldShare share = geometry.share(index, thread);
      totals[thread] = share.exists ? total_of(share) : fold.identity();
    });
    for (int gap = geometry.rows() / 2; gap > 0; gap /= 2) {
      block.each([&](int thread) {
        if (geometry.row_of(thread) >= gap) return;
        totals[thread] = fold.join(totals[thread], totals[thread + (gap << geometry.column_bits)]);
      });
    }
    block.each([&](int thread) {
      if (geometry.row_of(thread) != 0) return;
      const FoldShare share = geometry.share(index, thread);
      if (!share.exists) return;
      if (partial == nullptr) {
        fold.store(share.outer, share.column, totals[thread]);
      } else {
        const std::int64_t line = share.outer * geometry.pieces.divisor() + share.piece;
        partial[line * geometry.split.inner + share.column] = totals[thread];
      }
    });
  }
};

/// `outer` and `inner` are not 0.
template <class Fold>
void launch_fold(const Queue& queue, const detail::AxisSplit& split, const Fold& fold) {
  using Value = typename Fold::Value;
  const FoldGeometry first = fold_geometry(split, false);
  const std::int64_t pieces = first.pieces.divisor();
  const Scratch partial{queue, pieces > 1 ? split.outer * pieces * split.inner : 0, sizeof(Value)};
  launch_blocks(queue, first.blocks, FoldPass<Fold>{fold, first, nullptr, partial.as<Value>()});
  if (pieces == 1) return;
  const FoldGeometry last = fold_geometry({split.outer, pieces, split.inner}, true);
  launch_blocks(queue, last.blocks, FoldPass<Fold>{fold, last, partial.as<Value>(), nullptr});
}

/// The part of a `Fold` that adds up `Count` sums at once.
template <class T, std::size_t Count>
struct Sums {
  using Value = std::array<T, Count>;

  constexpr Value identity() const { return {}; }
  constexpr Value join(Value a, const Value& b) const {
    for (std::size_t i = 0; i < Count; ++i) a[i] += b[i];
    return a;
  }
};

}  // namespace renshu::backend::cuda
