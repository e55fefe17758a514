#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <renshu/tensor/tensor.hpp>

namespace renshu {

namespace detail {
struct CommunicatorState;
struct CommunicatorAccess;
}  // namespace detail

/// The processes, or ranks, that train one model together. All of them must call `sum`, `broadcast`, `gather` and
/// `barrier` in the same order, from one thread. A cheap handle.
class RENSHU_API Communicator {
 public:
  /// This process alone.
  Communicator() = default;
  /// All that `mpirun` or `srun` has started, or this process alone if neither did. The first call joins them, shares
  /// the machine's cores and memory among its ranks, and leaves the log to the lead, but for errors. Throws Error if
  /// there are several and MPI cannot be loaded.
  static Communicator world();
  /// The rank that a launcher has given this process, if it is one of several. Asking joins nothing.
  static std::optional<int> launched_rank();

  /// This process's number, from 0.
  int rank() const noexcept;
  /// The number of ranks.
  int size() const noexcept;
  /// Whether this is rank 0, which logs and writes.
  bool is_lead() const noexcept { return rank() == 0; }
  /// This process's number among the ranks on its machine.
  int local_rank() const noexcept;
  /// Where this rank should compute: the ranks on a machine take its cards in turn, or else the CPU.
  Device device() const;

  /// The sum of every rank's tensor, all of one shape and dtype: f32, f64 or i64. It has no gradient.
  Tensor sum(const Tensor& tensor) const;
  /// The lead's tensor. The others give one of the same shape and dtype.
  Tensor broadcast(const Tensor& tensor) const;
  /// Every rank's bytes, in the order of the ranks.
  std::vector<std::string> gather(std::string_view bytes) const;
  /// Returns once every rank has called it.
  void barrier() const;

 private:
  friend struct detail::CommunicatorAccess;
  std::shared_ptr<detail::CommunicatorState> state_;
};

}  // namespace renshu
