#pragma once

#include <optional>
#include <string_view>

#include <renshu/train/report.hpp>
#include <renshu/train/updater.hpp>

#include "core/ranks.hpp"
#include "ops/shared_statistics.hpp"

// What an updater and an evaluator do because there are several ranks.
namespace renshu::detail {

/// Throws MismatchError, on all ranks, unless they are about to do the same training. Then gives all the lead's
/// weights.
void align_ranks(const StandardUpdater& updater, const UpdaterOptions& settings);

/// Gives all ranks the lead's values of some tensors.
void adopt_leads(const std::vector<NamedTensor>& tensors, const Communicator& ranks);

/// While it lives, forward passes are those of one rank on its part of the batch that `iterator` last gave.
class RankScope {
 public:
  RankScope(const UpdaterOptions& options, const Iterator& iterator);

 private:
  RankRandomScope random_;
  SharedStatisticsScope statistics_;
};

/// Whether the batch that `iterator` last gave only keeps this rank in step, and must count for nothing.
bool gave_stand_in(const Iterator& iterator);

void discount(Observation& reported);

/// For a step of the user's own: the gradients become their means over the ranks, weighted by their parts of the batch.
void average_gradients(Module& model, const Iterator& iterator, const Communicator& ranks);

/// Makes each one-element value the weighted mean of all ranks'. They are summed on `device`, and none is read.
void join_observations(Observation& reported, const Communicator& ranks, Device device);

}  // namespace renshu::detail
