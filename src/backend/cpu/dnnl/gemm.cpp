#include "backend/cpu/dnnl/gemm.hpp"

#include <atomic>

#include <oneapi/dnnl/dnnl.h>

#include "backend/cpu/dnnl/no_nested_threads.hpp"
#include "backend/cpu/mixed_products.hpp"
#include "backend/cpu/parallel.hpp"
#include "backend/cpu/serial_product.hpp"
#include "core/format.hpp"
#include "core/geometry.hpp"
#include "core/held_signals.hpp"
#include "core/thread_budget.hpp"

// The threads are ours, and each gives oneDNN one tile. That way they obey our budget and flush denormals, which
// oneDNN's own would not, and it measures no slower.
namespace renshu::backend::cpu {
namespace {

using detail::ceil_div;

constexpr std::int64_t tile_granularity = 8;

constinit std::atomic<bool> has_multiplied = false;

// The stride of an axis of size 1 means nothing, but oneDNN still checks it.
Factor<float> factor_at(const View& matrices, std::int64_t matrix, std::int64_t row, std::int64_t column) {
  const std::int64_t rows = matrices.shape[1];
  const std::int64_t columns = matrices.shape[2];
  const Strides& strides = matrices.strides;
  const float* first = matrices.as<float>() + matrix * strides[0] + row * strides[1] + column * strides[2];
  if ((columns == 1 || strides[2] == 1) && (rows == 1 || strides[1] >= columns)) {
    return {.data = first, .stride = rows == 1 ? columns : strides[1]};
  }
  return {.data = first, .stride = columns == 1 ? rows : strides[2], .transposed = true};
}

struct Tile {
  std::int64_t rows;
  std::int64_t columns;
};

// Cuts a matrix into `parts` tiles that are as square as can be, since each packs its own rows and columns.
Tile choose_tile(std::int64_t rows, std::int64_t columns, std::int64_t parts) {
  const auto share = [](std::int64_t size, std::int64_t ways) {
    return ceil_div(ceil_div(size, ways), tile_granularity) * tile_granularity;
  };
  Tile best{.rows = share(rows, 1), .columns = share(columns, parts)};
  for (std::int64_t down = 2; down <= parts; ++down) {
    const Tile tile{.rows = share(rows, down), .columns = share(columns, parts / down)};
    if (parts % down == 0 && tile.rows + tile.columns <= best.rows + best.columns) best = tile;
  }
  return best;
}

}  // namespace

bool has_used_dnnl() noexcept { return has_multiplied.load(std::memory_order_relaxed); }

void note_use_of_dnnl() noexcept {
  if (!has_used_dnnl()) has_multiplied.store(true, std::memory_order_relaxed);
}

template <>
void SerialProducts::multiply(const Product<float>& product) noexcept {
  const NoNestedThreads alone;
  const detail::HeldSignals undisturbed;
  const auto& [out, out_stride, a, b, rows, columns, depth, accumulate] = product;
  const dnnl_status_t status = dnnl_sgemm(a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', rows, columns, depth, 1,
                                          a.data, a.stride, b.data, b.stride, accumulate ? 1 : 0, out, out_stride);
  if (status != dnnl_success && failure_.exchange(status) == dnnl_success) failed_ = product;
  note_use_of_dnnl();
}

void SerialProducts::check() const {
  if (failure_ == dnnl_success) return;
  const Shape a{failed_.rows, failed_.depth};
  const Shape b{failed_.depth, failed_.columns};
  if (failure_ == dnnl_out_of_memory)
    detail::fail<OutOfMemory>("out of memory on cpu while multiplying matrices of {} and {}", a, b);
  detail::fail<Error>("oneDNN failed with status {} to multiply matrices of {} and {}", failure_.load(), a, b);
}

void dnnl_matmul(const View& out, const View& a, const View& b, bool accumulate, DType factors) {
  const std::int64_t batch = out.shape[0];
  const std::int64_t rows = out.shape[1];
  const std::int64_t columns = out.shape[2];
  const std::int64_t depth = a.shape[2];

  const std::int64_t useful_parts = rows * columns / ceil_div(products_per_element * elements_per_thread, depth);
  const Tile tile =
      choose_tile(rows, columns, std::clamp<std::int64_t>(useful_parts, 1, ceil_div(detail::kernel_threads(), batch)));
  const std::int64_t across = ceil_div(columns, tile.columns);
  const std::int64_t tiles = ceil_div(rows, tile.rows) * across;

  const Workers<float> workers{batch * tiles, tile.rows * tile.columns / products_per_element * depth};
  MixedProducts products{factors, workers.count()};
  const auto multiply_tile = [&](std::int64_t worker, std::int64_t task) {
    const std::int64_t matrix = task / tiles;
    const std::int64_t row = task % tiles / across * tile.rows;
    const std::int64_t column = task % across * tile.columns;
    products.multiply(worker, Product<float>{.out = out.as<float>() + (matrix * rows + row) * columns + column,
                                             .out_stride = columns,
                                             .a = factor_at(a, matrix, row, 0),
                                             .b = factor_at(b, matrix, 0, column),
                                             .rows = std::min(tile.rows, rows - row),
                                             .columns = std::min(tile.columns, columns - column),
                                             .depth = depth,
                                             .accumulate = accumulate});
  };
  workers.run([&](std::int64_t worker, Range tasks) {
    const detail::HeldSignals for_all_tiles;
    for (std::int64_t task = tasks.begin; task < tasks.end; ++task) multiply_tile(worker, task);
  });
  products.check();
}

}  // namespace renshu::backend::cpu
