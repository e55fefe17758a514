#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <vector>

#include <renshu/data/iterator.hpp>

namespace renshu::detail {

/// A place in the endless sequence of epochs.
struct Cursor {
  std::int64_t epoch = 0;
  std::int64_t position = 0;
  std::int64_t epoch_length = 0;  ///< 0 while it is not known.
  std::int64_t in_batch = 0;      ///< How many examples of an unfinished batch lie behind it.
};

/// What one of several ranks takes of the batches, which all plan alike.
struct Share {
  enum class Kind : std::uint8_t {
    part_of_each,  ///< For training. Where that is nothing, it loads the first example as a stand-in.
    whole_batches  ///< For evaluation. The others' are empty. Of a known length each rank has one stretch, in order.
  };
  Kind kind = Kind::part_of_each;
  int rank = 0;
  int ranks = 1;
};

/// The examples of a batch, or a micro-batch, that are this rank's, and those of all ranks.
struct PartSize {
  std::int64_t own = 0;
  std::int64_t whole = 0;
};

/// Which examples make up one batch.
struct BatchPlan {
  struct Sample {
    std::int64_t epoch;
    std::int64_t index;
  };
  Cursor start;
  Cursor end;
  std::vector<Sample> samples;    ///< To be fetched from an indexable dataset.
  std::vector<Example> examples;  ///< Already read from a generator.
};

/// A batch, and where it leaves the iterator.
struct LoadedBatch {
  Batch batch;
  Cursor end;
  PartSize part;
};

/// Decides the batches from a cursor on. Planning goes in order; loading may go on many threads at once.
class BatchPlanner {
 public:
  /// `options` has its seed and shuffle filled in.
  BatchPlanner(Dataset dataset, IteratorOptions options, const Cursor& start, const Share& share);

  BatchPlan plan_next();
  /// Whether the one epoch of an iterator that does not repeat has been planned.
  bool is_finished() const noexcept { return finished_; }
  LoadedBatch load(BatchPlan plan) const;

 private:
  /// Each adds one example to the plan, and says whether that was the epoch's last.
  bool plan_sample(BatchPlan& plan);
  bool read_example(BatchPlan& plan);
  std::vector<std::int64_t> epoch_order() const;
  /// The first of the plan's examples that is this rank's, and how many are.
  std::pair<std::int64_t, std::int64_t> own_stretch(const BatchPlan& plan, std::int64_t whole) const;

  Dataset dataset_;
  IteratorOptions options_;
  std::uint64_t seed_;
  Cursor cursor_;
  Share share_;
  std::vector<std::int64_t> order_;  ///< Of the current epoch, once it is needed.
  Generator pass_;
  std::optional<Example> upcoming_;    ///< A generator is read one ahead, to learn where an epoch ends.
  std::exception_ptr upcoming_error_;  ///< What reading ahead threw, kept for the batch that it belongs to.
  bool finished_ = false;
};

}  // namespace renshu::detail
