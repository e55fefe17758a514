#pragma once

#include <array>

#include "modules/cuda/kernels/dropout_mask.hpp"
#include "modules/cuda/kernels/launch.hpp"

// What attention and its gradient are made of. A block works on one head, 32 queries and 32 keys at a time, in shared
// memory. Its threads form a square, and each has every 16th row and column of a result.
namespace renshu::backend::cuda::tiles {

inline constexpr int side = 32;
inline constexpr int square = 16;
static_assert(square * square == block_threads && side == 2 * square);

/// How many of a head's columns are in shared memory at once.
template <class T>
inline constexpr int depth = static_cast<int>(256 / sizeof(T));

// An odd length keeps a column out of any one bank of shared memory.
template <class T>
using Slab = std::array<std::array<T, depth<T> + 1>, side>;
template <class T>
using Pairs = std::array<std::array<T, side + 1>, side>;

/// One thread's part of `Pairs`, and of a `Slab`.
template <class T>
using PairPart = std::array<std::array<T, 2>, 2>;
template <class T>
using SlabPart = std::array<std::array<T, depth<T> / square>, 2>;

/// Calls `body(element, row, column)` for each element of a thread's part.
template <class Part, class Body>
RENSHU_HOST_DEVICE void for_each_element(int thread, Part& part, const Body& body) {
  RENSHU_UNROLL(2)
  for (int i = 0; i < 2; ++i) {
    RENSHU_UNROLL(4)
    for (int j = 0; j < static_cast<int>(part[0].size()); ++j) {
      body(part[i][j], thread / square + i * square, thread % square + j * square);
    }
  }
}

/// Up to `side` tokens of one sequence.
struct Tile {
  std::int64_t sequence;
  std::int64_t start;   ///< The sequence's first token.
  std::int64_t length;  ///< Of the sequence.
  std::int64_t first;   ///< Within the sequence.

  constexpr int count() const { return length - first < side ? static_cast<int>(length - first) : side; }
  constexpr bool exists() const { return first < length; }
  constexpr std::int64_t token(int row) const { return start + first + row; }
};

constexpr Tile first_tile(const std::int64_t* offsets, std::int64_t sequence) {
  return {sequence, offsets[sequence], offsets[sequence + 1] - offsets[sequence], 0};
}

/// The host does not know the sequences' lengths. So sequence s gets the slots from offsets[s] / side + s on, which
/// are always enough, and leaves at most one unused.
constexpr std::int64_t slot_count(std::int64_t tokens, std::int64_t sequences) { return tokens / side + sequences; }

constexpr Tile tile_in_slot(const std::int64_t* offsets, std::int64_t sequences, std::int64_t slot) {
  std::int64_t low = 0;
  for (std::int64_t high = sequences; high - low > 1;) {
    const std::int64_t middle = (low + high) / 2;
    if (slot_count(offsets[middle], middle) <= slot) {
      low = middle;
    } else {
      high = middle;
    }
  }
  Tile tile = first_tile(offsets, low);
  tile.first = (slot - slot_count(tile.start, low)) * side;
  return tile;
}

/// [tokens, heads * head size]
template <class T>
struct Rows {
  T* data;
  std::int64_t stride;
};

/// One block's work: a tile of tokens, and `depth` columns of one head's result for them.
struct Task {
  Tile tile;
  std::int64_t head;
  std::int64_t column;
};

template <class T>
struct Problem {
  Rows<T> query;
  Rows<T> key;
  Rows<T> value;
  const std::int64_t* query_offsets;
  const std::int64_t* key_offsets;
  std::int64_t sequences;
  Divider heads;
  std::int64_t head_size;
  Divider slabs;  ///< In a head.
  const T* mask;
  std::array<std::int64_t, 3> mask_strides{};
  T scale;
  bool causal;
  DropoutMask<T> dropout;

  explicit Problem(const Attention& from)
      : query{from.query.as<T>(), from.query.strides[0]},
        key{from.key.as<T>(), from.key.strides[0]},
        value{from.value.as<T>(), from.value.strides[0]},
        query_offsets(from.query_offsets.as<std::int64_t>()),
        key_offsets(from.key_offsets.as<std::int64_t>()),
        sequences(from.key_offsets.numel() - 1),
        heads(from.heads),
        head_size(from.query.shape[1] / from.heads),
        slabs(ceil_div(head_size, depth<T>)),
        mask(from.mask.as<T>()),
        scale(static_cast<T>(from.scale)),
        causal(from.causal),
        dropout(from.dropout, from.dropout_key) {
    if (mask != nullptr) mask_strides = {from.mask.strides[0], from.mask.strides[1], from.mask.strides[2]};
  }

  std::int64_t task_count(std::int64_t tokens) const {
    return slot_count(tokens, sequences) * heads.divisor() * slabs.divisor();
  }

  RENSHU_HOST_DEVICE Task task(const std::int64_t* offsets, std::int64_t index) const {
    const auto [rest, slab] = slabs.divide(index);
    const auto [slot, head] = heads.divide(rest);
    return {tile_in_slot(offsets, sequences, slot), head, slab * depth<T>};
  }

  /// The score of a query and a key whose product is `dot`. Minus infinity if it is hidden, or outside the tiles.
  RENSHU_HOST_DEVICE T score(T dot, std::int64_t head, const Tile& queries, int row, const Tile& keys,
                             int column) const {
    const std::int64_t i = queries.first + row;
    const std::int64_t j = keys.first + column;
    if (i >= queries.length || j >= keys.length || (causal && j > i + keys.length - queries.length)) {
      return minus_infinity<T>();
    }
    if (mask == nullptr) return dot * scale;
    return dot * scale + mask[queries.sequence * mask_strides[0] + head * mask_strides[1] + i * mask_strides[2] + j];
  }

  /// What dropout multiplies their weight by.
  RENSHU_HOST_DEVICE T kept(std::int64_t head, const Tile& queries, int row, const Tile& keys, int column) const {
    return dropout[attention_mask_start(queries.token(row), head, heads.divisor()) + keys.first + column];
  }

  /// One thread's share of reading a slab. What lies outside the tile or the head is 0.
  RENSHU_HOST_DEVICE void load(int thread, Slab<T>& slab, const Rows<T>& rows, const Task& from) const {
    const int column = thread % depth<T>;
    const bool is_in_head = from.column + column < head_size;
    const std::int64_t first = from.tile.token(0) * rows.stride + from.head * head_size + from.column + column;
    RENSHU_UNROLL(8)
    for (int step = 0; step < side; step += block_threads / depth<T>) {
      const int row = step + thread / depth<T>;
      slab[row][column] = is_in_head && row < from.tile.count() ? rows.data[first + row * rows.stride] : 0;
    }
  }

  /// Writes one thread's part of a task's result.
  RENSHU_HOST_DEVICE void store(int thread, SlabPart<T>& part, const Rows<T>& rows, const Task& to) const {
    for_each_element(thread, part, [&](T element, int row, int column) {
      if (row >= to.tile.count() || to.column + column >= head_size) return;
      rows.data[to.tile.token(row) * rows.stride + to.head * head_size + to.column + column] = element;
    });
  }

  /// dots[i, j] += a's row i of `queries` . b's row j of `keys`
  RENSHU_HOST_DEVICE void compare(Block block, std::array<Slab<T>, 2>& room, PerThread<PairPart<T>>& dots,
                                  std::int64_t head, const Rows<T>& a, const Tile& queries, const Rows<T>& b,
                                  const Tile& keys) const {
    for (std::int64_t first = 0; first < head_size; first += depth<T>) {
      block.each([&](int thread) {
        load(thread, room[0], a, {queries, head, first});
        load(thread, room[1], b, {keys, head, first});
      });
      const int columns = head_size - first < depth<T> ? static_cast<int>(head_size - first) : depth<T>;
      block.each([&](int thread) {
        if (thread / square >= queries.count()) return;
        RENSHU_UNROLL(8)
        for (int k = 0; k < columns; ++k) {
          for_each_element(thread, dots[thread], [&](T& dot, int i, int j) { dot += room[0][i][k] * room[1][j][k]; });
        }
      });
    }
  }
};

/// part[i, c] += the sum over k below `count` of weights[i, k] slab[k, c], or of weights[k, i] if `Transposed`.
template <bool Transposed, class T>
RENSHU_HOST_DEVICE void mix(int thread, SlabPart<T>& part, const Pairs<T>& weights, const Slab<T>& slab, int count) {
  RENSHU_UNROLL(4)
  for (int k = 0; k < count; ++k) {
    for_each_element(thread, part,
                     [&](T& sum, int i, int c) { sum += (Transposed ? weights[k][i] : weights[i][k]) * slab[k][c]; });
  }
}

}  // namespace renshu::backend::cuda::tiles
