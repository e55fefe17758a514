#include "backend/cpu/packed/panels.hpp"

#include <algorithm>
#include <limits>

#include "backend/cpu/packed/routines.hpp"
#include "backend/cpu/serial_product.hpp"

namespace renshu::backend::cpu {

std::int64_t padded_columns(std::int64_t columns) {
  const std::int64_t lanes = packed_routines().lanes;
  return detail::ceil_div(columns, lanes) * lanes;
}

void pack_panels(float* out, const float* filters, std::int64_t columns, std::int64_t depth) {
  const std::int64_t panel_columns = packed_routines().panel_columns;
  for (std::int64_t first = 0; first < columns; first += panel_columns) {
    const std::int64_t count = std::min(panel_columns, columns - first);
    const std::int64_t width = padded_columns(count);
    float* panel = out + first * depth;
    // Filters may lie a power of two apart, so each gives a whole cache line at a time.
    Range{0, depth}.for_each_share(16, [&](Range steps) {
      for (std::int64_t j = 0; j < width; ++j) {
        for (std::int64_t k = steps.begin; k < steps.end; ++k)
          panel[k * width + j] = j < count ? filters[(first + j) * depth + k] : 0;
      }
    });
  }
}

ProductShares::ProductShares(std::int64_t rows, std::int64_t columns, std::int64_t depth, std::int64_t unit)
    : workers_(rows * columns, depth / products_per_element), rows_(rows), columns_(columns), unit_(unit) {
  // Fetching a column of weights costs about as much as this many rows. Fetching a row costs more, since the kernels
  // before and after share rows, which would otherwise stay in their thread's cache.
  constexpr std::int64_t column_cost = 6;
  constexpr std::int64_t row_cost = 32;
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  for (std::int64_t across = 1; across <= count(); ++across) {
    if (count() % across != 0) continue;
    std::int64_t widest = 0;
    for (std::int64_t part = 0; part < across; ++part) widest = std::max(widest, columns_of(part, across).size());
    const std::int64_t cost = (detail::ceil_div(rows, count() / across) + column_cost) * (widest + row_cost);
    if (cost >= least) continue;
    least = cost;
    across_ = across;
  }
}

Range ProductShares::columns_of(std::int64_t part, std::int64_t parts) const {
  const Range units = Range{0, detail::ceil_div(columns_, unit_)}.share(part, parts);
  return {.begin = units.begin * unit_, .end = std::min(units.end * unit_, columns_)};
}

}  // namespace renshu::backend::cpu
