#include <algorithm>
#include <utility>

#include <renshu/data/iterator.hpp>
#include <renshu/io/archive.hpp>

#include "core/format.hpp"
#include "data/batch_loader.hpp"
#include "data/iterator_access.hpp"

namespace renshu {

using detail::fail;

struct Iterator::State {
  Dataset dataset;
  IteratorOptions options;
  std::int64_t asked_micro_batch_size = 0;  ///< By the options at first, before any narrowing.
  detail::IteratorPlace place{};
  detail::Share share{};
  detail::PartSize last_part{};
  std::unique_ptr<detail::BatchLoader> loader{};  ///< Runs ahead of the cursor, and is dropped whenever that jumps.
};

namespace {

constexpr int max_loader_threads = 256;

void check_micro_batch_size(std::optional<std::int64_t> size) {
  if (size && *size < 1) fail<ArgumentError>("the micro-batch size must be at least 1, but is {}", *size);
}

IteratorOptions resolved(IteratorOptions options, const Dataset& dataset) {
  if (options.batch_size < 1) fail<ArgumentError>("the batch size must be at least 1, but is {}", options.batch_size);
  check_micro_batch_size(options.micro_batch_size);
  if (options.loader_threads < 0 || options.loader_threads > max_loader_threads) {
    fail<ArgumentError>("loader_threads must be from 0 to {}, but is {}", max_loader_threads, options.loader_threads);
  }
  if (dataset.known_size() == 0) fail<ArgumentError>("cannot make batches from an empty dataset");
  if (!options.collate) fail<ArgumentError>("the iterator's collate function is empty");
  if (options.sampler && options.shuffle) fail<ArgumentError>("give an iterator either shuffle or a sampler, not both");
  if (!dataset.is_indexable() && (options.sampler || options.shuffle == true)) {
    fail<ArgumentError>(
        "a dataset that comes from a generator cannot be shuffled or sampled; let the generator choose the order");
  }
  if (!options.sampler) options.shuffle = options.shuffle.value_or(dataset.is_indexable());
  options.seed = options.seed.value_or(current_seed());
  return options;
}

}  // namespace

Iterator::Iterator(Dataset dataset, IteratorOptions options) {
  IteratorOptions checked = resolved(std::move(options), dataset);
  state_ = std::make_shared<State>(State{.dataset = std::move(dataset), .options = std::move(checked)});
  state_->asked_micro_batch_size = state_->options.micro_batch_size.value_or(0);
  reset();
}

std::optional<Batch> Iterator::next() {
  State& state = *state_;
  if (std::exchange(state.place.end_is_due, false)) return std::nullopt;
  if (!state.loader) {
    state.loader = std::make_unique<detail::BatchLoader>(
        detail::BatchPlanner{state.dataset, state.options, state.place.cursor, state.share},
        state.options.loader_threads);
  }
  try {
    detail::LoadedBatch loaded = state.loader->next();
    state.place.is_new_epoch = loaded.end.epoch != state.place.cursor.epoch;
    state.place.end_is_due = state.place.is_new_epoch && !state.options.repeat;
    state.place.cursor = loaded.end;
    state.last_part = loaded.part;
    if (state.place.end_is_due) state.loader.reset();  // an evaluation set should not hold batches until its next use
    return std::move(loaded.batch);
  } catch (...) {
    state.loader.reset();
    throw;
  }
}

void Iterator::reset() {
  state_->loader.reset();
  state_->place.cursor = {.epoch_length = state_->options.sampler ? 0 : state_->dataset.known_size().value_or(0)};
  state_->place.is_new_epoch = false;
  state_->place.end_is_due = false;
}

Walk<Batch> Iterator::begin() {
  state_->place.end_is_due = false;
  return Walk<Batch>{[iterator = *this, first_epoch = epoch()]() mutable -> std::optional<Batch> {
    if (iterator.epoch() == first_epoch) return iterator.next();
    iterator.state_->place.end_is_due = false;
    return std::nullopt;
  }};
}

std::int64_t Iterator::epoch() const { return state_->place.cursor.epoch; }

double Iterator::epoch_detail() const {
  const auto& [finished, position, length, in_batch] = state_->place.cursor;
  // A generator's epoch may be longer than its last.
  const double share =
      length == 0 ? 0 : static_cast<double>(std::min(position, length - 1)) / static_cast<double>(length);
  return static_cast<double>(finished) + share;
}

bool Iterator::is_new_epoch() const { return state_->place.is_new_epoch; }

bool Iterator::is_mid_batch() const { return state_->place.cursor.in_batch != 0; }

void Iterator::set_micro_batch_size(std::optional<std::int64_t> size) {
  check_micro_batch_size(size);
  state_->loader.reset();
  state_->options.micro_batch_size = size;
}

detail::IteratorPlace detail::IteratorAccess::place(const Iterator& iterator) noexcept {
  return iterator.state_->place;
}

void detail::IteratorAccess::go_back(const Iterator& iterator, const IteratorPlace& place) noexcept {
  iterator.state_->loader.reset();
  iterator.state_->place = place;
}

void detail::IteratorAccess::set_share(const Iterator& iterator, const Share& share) noexcept {
  iterator.state_->loader.reset();
  iterator.state_->share = share;
}

detail::PartSize detail::IteratorAccess::last_part(const Iterator& iterator) noexcept {
  return iterator.state_->last_part;
}

void detail::IteratorAccess::serialize_split(Iterator& iterator, Archive archive) {
  const std::int64_t asked = iterator.state_->asked_micro_batch_size;
  std::int64_t asked_then = asked;
  std::int64_t size = iterator.options().micro_batch_size.value_or(0);
  const bool was_set_since = size != asked;
  archive("asked_micro_batch_size", asked_then);
  archive("micro_batch_size", size);
  const bool asks_for_another = was_set_since || (asked != 0 && asked != asked_then);
  if (archive.loading() && !asks_for_another && size > 0) iterator.set_micro_batch_size(size);
}

const Dataset& Iterator::dataset() const { return state_->dataset; }

const IteratorOptions& Iterator::options() const { return state_->options; }

void Iterator::serialize(Archive archive) {
  State& state = *state_;
  const IteratorOptions& options = state.options;
  archive.setting("data", state.dataset.fingerprint());
  archive.setting("batch_size", std::to_string(options.batch_size));
  archive.setting("repeat", detail::format("{}", options.repeat));
  archive.setting("shuffle", options.shuffle ? detail::format("{}", *options.shuffle) : "a sampler");
  archive.setting("seed", std::to_string(options.seed.value_or(0)));

  if (archive.loading()) state.loader.reset();
  archive("epoch", state.place.cursor.epoch);
  archive("current_position", state.place.cursor.position);
  archive("epoch_length", state.place.cursor.epoch_length);
  archive("is_new_epoch", state.place.is_new_epoch);
  archive("end_is_due", state.place.end_is_due);
  archive("in_batch", state.place.cursor.in_batch);
  detail::IteratorAccess::serialize_split(*this, archive);
}

}  // namespace renshu
