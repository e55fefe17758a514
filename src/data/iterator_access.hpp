#pragma once

#include <renshu/data/iterator.hpp>

#include "data/batch_planner.hpp"

namespace renshu::detail {

/// All that decides what an iterator gives next.
struct IteratorPlace {
  Cursor cursor{};
  bool is_new_epoch = false;
  bool end_is_due = false;  ///< Without repeat: the next call says that the epoch is over.
};

struct IteratorAccess {
  static IteratorPlace place(const Iterator& iterator) noexcept;
  static void go_back(const Iterator& iterator, const IteratorPlace& place) noexcept;
  /// From now on it gives only this share of each batch. Its position stays that of all ranks.
  static void set_share(const Iterator& iterator, const Share& share) noexcept;
  static PartSize last_part(const Iterator& iterator) noexcept;
  /// Saves or restores the micro-batch size alone.
  static void serialize_split(Iterator& iterator, Archive archive);
};

}  // namespace renshu::detail
