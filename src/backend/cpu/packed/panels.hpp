#pragma once

#include <cstdint>

#include "backend/cpu/workers.hpp"

// The right side of a `PanelProduct`, and how threads share such a product.
namespace renshu::backend::cpu {

/// `columns`, made up to whole vectors.
std::int64_t padded_columns(std::int64_t columns);

/// Rewrites `filters` [columns, depth] as panels [depth, panel_columns], of which the last may be narrower. Column c
/// then starts at c * depth if a panel does, and there are `padded_columns(columns) * depth` elements.
void pack_panels(float* out, const float* filters, std::int64_t columns, std::int64_t depth);

/// Gives each thread a rectangle of a product's result. With few rows they share the columns, and so the weights.
class ProductShares {
 public:
  /// An element takes `depth` multiply-adds. Columns are shared in multiples of `unit`.
  ProductShares(std::int64_t rows, std::int64_t columns, std::int64_t depth, std::int64_t unit);

  std::int64_t count() const { return workers_.count(); }
  /// The most rows that one has.
  std::int64_t rows() const { return detail::ceil_div(rows_, count() / across_); }

  /// Calls `body(worker, rows, columns)`, which must not throw, for each that has any work.
  template <class Body>
  void run(const Body& body) const {
    workers_.run([&](std::int64_t worker, Range /*elements*/) {
      const Range own_rows = Range{0, rows_}.share(worker / across_, count() / across_);
      const Range own_columns = columns_of(worker % across_, across_);
      if (own_rows.size() > 0 && own_columns.size() > 0) body(worker, own_rows, own_columns);
    });
  }

 private:
  Range columns_of(std::int64_t part, std::int64_t parts) const;

  Workers<float> workers_;
  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t unit_;
  std::int64_t across_ = 1;
};

}  // namespace renshu::backend::cpu
