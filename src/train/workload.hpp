#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include <renshu/data/iterator.hpp>
#include <renshu/optim/optimizer.hpp>
#include <renshu/train/extensions/evaluator.hpp>
#include <renshu/train/updater.hpp>

namespace renshu::detail {

/// What an updater or an evaluator does with each batch, in a form that can be rehearsed.
struct Workload {
  Iterator iterator;
  std::shared_ptr<Module> model;
  Converter converter;
  std::function<void(const Batch&)> pass;  ///< Forward and, in training, backward.
  std::optional<Optimizer> optimizer{};    ///< In training.
  std::int64_t accumulation = 1;
  std::int64_t ranks = 1;  ///< That share each batch.

  /// This rank's part. An iterator that does not repeat gives no more than its data.
  std::int64_t batch_size() const {
    const std::int64_t size = iterator.options().batch_size;
    const std::int64_t whole =
        iterator.options().repeat ? size : std::min(size, iterator.dataset().known_size().value_or(size));
    return (whole - 1) / ranks + 1;
  }
  /// The most examples in one pass.
  std::int64_t pass_size() const {
    return std::min(batch_size(), iterator.options().micro_batch_size.value_or(batch_size()));
  }
};

struct WorkloadAccess {
  static Workload of(const StandardUpdater& updater);
  static Workload of(const Evaluator& evaluator);
};

}  // namespace renshu::detail
