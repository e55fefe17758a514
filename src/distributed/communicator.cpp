#include <algorithm>
#include <cstring>
#include <limits>

#include <renshu/core/log.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/call_context.hpp"
#include "core/format.hpp"
#include "distributed/communicator_state.hpp"
#include "tensor/launch.hpp"
#include "tensor/observers.hpp"
#include "tensor/tensor_impl.hpp"

// The collectives.
namespace renshu {
namespace {

using backend::Lane;
using backend::Transport;

constexpr std::chrono::seconds patience{120};
constexpr std::size_t most_bytes_at_once = std::size_t{1} << 30U;

/// Most texts fit, and then one exchange is enough.
struct Opening {
  std::uint64_t size = 0;
  std::array<char, 120> start{};
};

Tensor own_copy(const Tensor& tensor, Device device) {
  const detail::HiddenOps hidden;
  return empty(tensor.shape(), tensor.dtype(), device).copy_from(tensor.detach());
}

}  // namespace

int Communicator::rank() const noexcept { return state_ ? state_->transport->rank() : 0; }

int Communicator::size() const noexcept { return state_ ? state_->transport->size() : 1; }

int Communicator::local_rank() const noexcept { return state_ ? state_->local_rank : 0; }

Tensor Communicator::sum(const Tensor& tensor) const {
  const detail::CallContextScope scope{"sum over ranks"};
  if (tensor.dtype() != backend::compute_dtype(tensor.dtype())) {
    detail::fail<DTypeError>("needs f32, f64 or i64, but got {}; convert it with to()", tensor.dtype());
  }
  Tensor total = own_copy(tensor, tensor.device());
  if (state_ && tensor.device() != Device::meta()) detail::PendingSum{*this, total, Lane::general}.finish();
  return total;
}

Tensor Communicator::broadcast(const Tensor& tensor) const {
  if (!state_ || tensor.device() == Device::meta()) return own_copy(tensor, tensor.device());
  Tensor shared = own_copy(tensor, Device::cpu());
  Transport& transport = *state_->transport;
  for (std::span<std::byte> left = shared.mutable_bytes(); !left.empty();) {
    const std::size_t bytes = std::min(left.size(), most_bytes_at_once);
    transport.wait(transport.start_broadcast(left.data(), static_cast<int>(bytes)));
    left = left.subspan(bytes);
  }
  const detail::HiddenOps hidden;
  return shared.to(tensor.device());
}

std::vector<std::string> Communicator::gather(std::string_view bytes) const {
  if (!state_) return {std::string{bytes}};
  Transport& transport = *state_->transport;
  Opening mine{.size = bytes.size()};
  bytes.copy(mine.start.data(), mine.start.size());
  std::vector<Opening> openings(static_cast<std::size_t>(size()));
  transport.wait(transport.start_gather(&mine, openings.data(), sizeof mine));

  const std::size_t longest = std::ranges::max(openings, {}, &Opening::size).size;
  if (longest > most_bytes_at_once) {
    detail::fail<ArgumentError>("cannot gather {} bytes from one rank; the most is {}", longest, most_bytes_at_once);
  }
  std::string padded;
  if (longest > mine.start.size()) {
    std::string own{bytes};
    own.resize(longest);
    padded.resize(longest * openings.size());
    transport.wait(transport.start_gather(own.data(), padded.data(), static_cast<int>(longest)));
  }
  std::vector<std::string> all;
  all.reserve(openings.size());
  for (const Opening& opening : openings) {
    all.emplace_back(padded.empty() ? opening.start.data() : &padded[all.size() * longest], opening.size);
  }
  return all;
}

void Communicator::barrier() const { static_cast<void>(gather("")); }

namespace detail {

void abandon(const Communicator& ranks) noexcept {
  if (const CommunicatorState* state = CommunicatorAccess::state(ranks)) state->transport->abandon();
}

PendingSum::PendingSum(const Communicator& ranks, Tensor tensor, Lane lane)
    : tensor_(std::move(tensor)), is_finished_(ranks.size() == 1) {
  if (is_finished_) return;
  const CommunicatorState& state = *CommunicatorAccess::state(ranks);
  transport_ = state.transport;
  if (tensor_.device() == state.linked_card) {
    link_ = state.links.at(static_cast<std::size_t>(lane)).get();
    card_ticket_ = link_->start_sum(view_of(tensor_).data, tensor_.numel(), tensor_.dtype());
    return;
  }
  constexpr int most_elements = std::numeric_limits<int>::max();
  if (tensor_.numel() > most_elements) {
    fail<ShapeError>("MPI cannot sum {} elements at once; the most is {}", tensor_.numel(), most_elements);
  }
  on_host_ = tensor_.device() == Device::cpu() ? tensor_ : own_copy(tensor_, Device::cpu());
  ticket_ = transport_->start_sum(view_of(on_host_).data, static_cast<int>(tensor_.numel()), tensor_.dtype(), lane);
}

PendingSum::~PendingSum() {
  if (!is_finished_) transport_->abandon();
}

void PendingSum::finish() {
  if (is_finished_) return;
  if (link_ != nullptr) {
    link_->join(card_ticket_);
  } else {
    if (!transport_->wait(ticket_, patience)) {
      log_message(LogLevel::error, "ranks",
                  format("rank {} has waited {} s for a sum, and goes on waiting; all ranks must take the same steps",
                         transport_->rank(), patience.count()));
      transport_->wait(ticket_);
    }
    if (tensor_.device() != Device::cpu()) copy_elements(tensor_, on_host_);
  }
  mark_written(tensor_);
  is_finished_ = true;
}

}  // namespace detail
}  // namespace renshu
