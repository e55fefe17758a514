#include "data/batch_planner.hpp"

#include <algorithm>
#include <utility>

#include "core/format.hpp"
#include "core/geometry.hpp"
#include "data/dataset_source.hpp"

namespace renshu::detail {

BatchPlanner::BatchPlanner(Dataset dataset, IteratorOptions options, const Cursor& start, const Share& share)
    : dataset_(std::move(dataset)),
      options_(std::move(options)),
      seed_(options_.seed.value_or(0)),
      cursor_(start),
      share_(share) {}

BatchPlan BatchPlanner::plan_next() {
  const LoadingScope scope;
  BatchPlan plan{.start = cursor_, .end = {}, .samples = {}, .examples = {}};
  const std::int64_t pass = std::min(options_.batch_size, options_.micro_batch_size.value_or(options_.batch_size));
  const std::int64_t passes = share_.kind == Share::Kind::part_of_each ? share_.ranks : 1;
  const std::int64_t left = options_.batch_size - cursor_.in_batch;
  const std::int64_t size = pass > left / passes ? left : pass * passes;
  for (std::int64_t count = 0; count < size; ++count) {
    const bool last = dataset_.is_indexable() ? plan_sample(plan) : read_example(plan);
    ++cursor_.position;
    if (!last) continue;
    cursor_ = {.epoch = cursor_.epoch + 1, .position = 0, .epoch_length = cursor_.position};
    order_.clear();
    pass_ = nullptr;
    finished_ = !options_.repeat;
    if (finished_) break;
  }
  cursor_.in_batch = finished_ ? 0 : (plan.start.in_batch + size) % options_.batch_size;
  plan.end = cursor_;
  return plan;
}

std::vector<std::int64_t> BatchPlanner::epoch_order() const {
  RandomStream stream = RandomStream{seed_, "shuffle"}.fork(cursor_.epoch);
  if (!options_.sampler) return stream.permutation(dataset_.size());

  const RandomScope scope{stream};
  std::vector<std::int64_t> order =
      options_.sampler({.size = dataset_.size(), .epoch = cursor_.epoch, .stream = stream});
  if (order.empty()) fail<ArgumentError>("the sampler chose no examples for epoch {}", cursor_.epoch);
  if (cursor_.epoch_length != 0 && std::ssize(order) != cursor_.epoch_length) {
    fail<ArgumentError>("the sampler chose {} examples for epoch {}, but {} before; the number may not change",
                        order.size(), cursor_.epoch, cursor_.epoch_length);
  }
  for (const std::int64_t index : order) {
    if (index < 0 || index >= dataset_.size()) {
      fail<IndexError>("the sampler chose example {} of a dataset of {}", index, dataset_.size());
    }
  }
  return order;
}

bool BatchPlanner::plan_sample(BatchPlan& plan) {
  const bool in_order = !options_.sampler && options_.shuffle == false;
  if (!in_order && order_.empty()) order_ = epoch_order();
  cursor_.epoch_length = in_order ? dataset_.size() : std::ssize(order_);
  if (cursor_.position < 0 || cursor_.position >= cursor_.epoch_length) {
    fail<MismatchError>("the restored position {} lies outside an epoch of {}", cursor_.position, cursor_.epoch_length);
  }
  plan.samples.push_back({.epoch = cursor_.epoch, .index = in_order ? cursor_.position : order_[cursor_.position]});
  return cursor_.position + 1 == cursor_.epoch_length;
}

bool BatchPlanner::read_example(BatchPlan& plan) {
  if (upcoming_error_) std::rethrow_exception(upcoming_error_);
  if (!pass_) {
    pass_ = open_pass(dataset_, seed_, cursor_.epoch, cursor_.position);
    upcoming_ = pass_();
  }
  if (!upcoming_) {
    fail<ArgumentError>("the generator has no example {} in epoch {}; each call to open it must start a new pass",
                        cursor_.position, cursor_.epoch);
  }
  plan.examples.push_back(std::move(*upcoming_));
  try {
    upcoming_ = pass_();
  } catch (...) {
    upcoming_error_ = std::current_exception();
    return false;
  }
  return !upcoming_;
}

std::pair<std::int64_t, std::int64_t> BatchPlanner::own_stretch(const BatchPlan& plan, std::int64_t whole) const {
  const auto [kind, rank, ranks] = share_;
  if (kind == Share::Kind::part_of_each) {
    const std::int64_t first = ceil_div(whole * rank, std::int64_t{ranks});
    return {first, ceil_div(whole * (rank + 1), std::int64_t{ranks}) - first};
  }
  const std::int64_t batch = (plan.start.position - plan.start.in_batch) / options_.batch_size;
  const std::int64_t length = dataset_.is_indexable() ? plan.end.epoch_length : 0;
  const std::int64_t owner = length > 0 ? batch * ranks / ceil_div(length, options_.batch_size) : batch % ranks;
  return {0, owner == rank ? whole : 0};
}

LoadedBatch BatchPlanner::load(BatchPlan plan) const {
  const std::int64_t whole = std::ssize(plan.samples) + std::ssize(plan.examples);
  const auto [first, own] = own_stretch(plan, whole);
  const PartSize part{.own = own, .whole = whole};
  if (own == 0 && share_.kind == Share::Kind::whole_batches) return {.batch = {}, .end = plan.end, .part = part};
  const auto keep_own = [start = own == 0 ? 0 : first, count = std::max<std::int64_t>(own, 1)](auto& items) {
    if (items.empty()) return;
    items.erase(items.begin() + start + count, items.end());
    items.erase(items.begin(), items.begin() + start);
  };
  keep_own(plan.samples);
  keep_own(plan.examples);

  const LoadingScope scope;
  const auto& get = DatasetSource::parts_of(dataset_).get;
  plan.examples.reserve(plan.samples.size());
  for (const auto& [epoch, index] : plan.samples) {
    const RandomScope random{sample_stream(seed_, epoch, index)};
    plan.examples.push_back(get(index));
  }
  const RandomScope random{RandomStream{seed_, "collate"}.fork(plan.start.epoch).fork(plan.start.position + first)};
  return {.batch = options_.collate(plan.examples), .end = plan.end, .part = part};
}

}  // namespace renshu::detail
