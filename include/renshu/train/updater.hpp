#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include <renshu/data/iterator.hpp>
#include <renshu/distributed/communicator.hpp>
#include <renshu/optim/loss_scaler.hpp>
#include <renshu/optim/optimizer.hpp>
#include <renshu/tensor/precision.hpp>
#include <renshu/train/objective.hpp>

namespace renshu {

class StandardUpdater;
namespace detail {
struct WorkloadAccess;
}  // namespace detail

/// Options of `StandardUpdater`.
struct UpdaterOptions {
  std::optional<Device> device{};  ///< Moves the models there. Batches go to wherever the models are.
  LossFunction loss{};             ///< By default that of the "main" optimizer's model, which must be an `Objective`.
  Converter converter{};           ///< Applied to each batch.
  /// How many batches make one update. Gradients are divided by the count of valid targets in all of them.
  std::int64_t accumulation = 1;
  /// Replaces the standard step, and with it `loss` and `accumulation`. It takes batches from `next_batch`, calls
  /// `backward`, and steps the optimizers.
  std::function<void(StandardUpdater&)> step{};
  std::optional<Device> input_device{};  ///< Sends batches here instead.
  /// Of each step, and of nothing else, such as an evaluation. By default that of the scope in which these are made.
  Precision precision = current_precision();
  /// Scales the standard step's loss, and is saved in snapshots. fp16 gets one by default. A `step` must call it
  /// itself.
  std::optional<LossScaler> loss_scaler{};
  /// Trains together with other processes. Each takes its part of every batch, and all make the same update.
  Communicator ranks{};
  bool sync_batch_norm = true;  ///< With several ranks, batch norm works on the whole batch rather than on each part.
};

/// Does one iteration of training: batch, loss, gradients, update. A cheap handle: copies share one state.
class RENSHU_API StandardUpdater {
 public:
  /// Trains with one iterator and one optimizer, both named "main".
  StandardUpdater(Iterator iterator, Optimizer optimizer, UpdaterOptions options = {});
  /// Trains with several of each. Epochs are those of the iterator "main", and the standard step uses only the two
  /// entries of that name. Each optimizer's name starts the keys that its model reports.
  StandardUpdater(std::map<std::string, Iterator> iterators, std::map<std::string, Optimizer> optimizers,
                  UpdaterOptions options = {});

  /// Does one iteration. If the standard step fails, as with OutOfMemory or NonFiniteError, then the weights, the
  /// optimizer, the iterator and the random streams are as before, and it can be tried again.
  void update();
  /// The next batch of an iterator, converted and on the device. One without `repeat` goes on to its next epoch.
  Batch next_batch(const std::string& name = "main");

  /// An iterator by name.
  Iterator iterator(const std::string& name = "main") const;
  /// An optimizer by name.
  Optimizer optimizer(const std::string& name = "main") const;
  /// The optimizers' models, by their names.
  std::map<std::string, std::shared_ptr<Module>> models() const;
  /// The processes that train together.
  Communicator ranks() const;

  /// The number of finished iterations.
  std::int64_t iteration() const;
  /// The number of finished epochs.
  std::int64_t epoch() const { return iterator().epoch(); }
  /// That plus the finished share of the current one.
  double epoch_detail() const { return iterator().epoch_detail(); }
  /// Whether the last iteration finished an epoch.
  bool is_new_epoch() const;

  /// Saves or restores the iteration, the iterators, the models, the optimizers and the loss scaler.
  void serialize(Archive archive);

 private:
  friend struct detail::WorkloadAccess;
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace renshu
