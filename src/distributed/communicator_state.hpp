#pragma once

#include <array>
#include <memory>
#include <optional>

#include <renshu/distributed/communicator.hpp>

#include "backend/transport.hpp"

namespace renshu::detail {

struct CommunicatorState {
  backend::Transport* transport;
  int local_rank = 0;
  std::optional<Device> linked_card{};  ///< Sums of its tensors go through `links`.
  std::array<std::unique_ptr<backend::CardLink>, backend::lane_count> links{};
};

struct CommunicatorAccess {
  static Communicator over(backend::Transport& transport) {
    Communicator ranks;
    ranks.state_ = std::make_shared<CommunicatorState>(CommunicatorState{.transport = &transport});
    return ranks;
  }
  /// Null for a process alone.
  static CommunicatorState* state(const Communicator& ranks) noexcept { return ranks.state_.get(); }
};

/// Says that this rank has failed where the others may not have. See `Transport::abandon`.
void abandon(const Communicator& ranks) noexcept;

/// Connects the ranks' cards directly, if each has one of its own and NCCL is there. Otherwise their sums pass through
/// the host. All ranks call it, with wherever they compute.
void link_cards(const Communicator& ranks, Device device);

/// A sum over the ranks that is under way.
class PendingSum {
 public:
  /// Starts to replace the elements of `tensor`, which is contiguous, by their sums.
  PendingSum(const Communicator& ranks, Tensor tensor, backend::Lane lane);
  PendingSum(const PendingSum&) = delete;
  PendingSum& operator=(const PendingSum&) = delete;
  /// Abandons the ranks unless `finish` has been called.
  ~PendingSum();

  /// After this, ops on the tensor see the sums.
  void finish();

 private:
  backend::Transport* transport_ = nullptr;
  backend::CardLink* link_ = nullptr;
  Tensor tensor_;
  Tensor on_host_;
  backend::Transport::Ticket ticket_ = 0;
  backend::CardLink::Ticket card_ticket_ = nullptr;
  bool is_finished_;
};

}  // namespace renshu::detail
