#include "backend/transport.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include <mpi.h>

#include <renshu/core/api.hpp>

#include "core/format.hpp"
#include "core/held_signals.hpp"

namespace renshu::backend {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A rank that is kept waiting must leave the cores to those that it waits for. But waking from a nap is slow.
constexpr auto eager_time = 10ms;
constexpr auto short_nap = 20us;
constexpr auto patient_time = 2s;
constexpr auto long_nap = 2ms;
constexpr auto background_nap = 200us;

void check(int code, std::string_view what) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  detail::fail<Error>("MPI cannot {}: {}", what, text.data());
}

MPI_Datatype type_of(DType dtype) {
  if (dtype == DType::i64) return MPI_INT64_T;
  return dtype == DType::f32 ? MPI_FLOAT : MPI_DOUBLE;
}

/// MPI moves data only while it is being called, so a thread keeps calling it for sums that nobody waits for yet.
class MpiTransport final : public Transport {
 public:
  MpiTransport() {
    int is_initialized = 0;
    int level = 0;
    check(MPI_Initialized(&is_initialized), "start");
    owns_mpi_ = is_initialized == 0;
    const detail::HeldSignals not_for_its_threads;
    check(owns_mpi_ ? MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level) : MPI_Query_thread(&level),
          "start");
    for (MPI_Comm& lane : lanes_) {
      check(MPI_Comm_dup(MPI_COMM_WORLD, &lane), "connect the ranks");
      check(MPI_Comm_set_errhandler(lane, MPI_ERRORS_RETURN), "connect the ranks");
    }
    check(MPI_Comm_rank(general(), &rank_), "number the ranks");
    check(MPI_Comm_size(general(), &size_), "count the ranks");
    if (owns_mpi_) {
      check(MPI_Irecv(&started_by_neighbour_, lane_count, MPI_UINT64_T, neighbour(-1), 0, general(), &farewell_),
            "listen");
    }
    if (level >= (owns_mpi_ ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE)) {
      std::thread{[this] { keep_moving(); }}.detach();
    }
  }

  int rank() const noexcept override { return rank_; }
  int size() const noexcept override { return size_; }

  Ticket start_sum(void* data, int count, DType dtype, Lane lane) override {
    const Ticket ticket = start(lane, [&](MPI_Comm ranks, MPI_Request* request) {
      return MPI_Iallreduce(MPI_IN_PLACE, data, count, type_of(dtype), MPI_SUM, ranks, request);
    });
    if (lane == Lane::gradients) has_work_.notify_one();
    return ticket;
  }

  Ticket start_broadcast(void* data, int bytes) override {
    return start(Lane::general, [&](MPI_Comm ranks, MPI_Request* request) {
      return MPI_Ibcast(data, bytes, MPI_BYTE, 0, ranks, request);
    });
  }

  Ticket start_gather(const void* mine, void* all, int bytes) override {
    return start(Lane::general, [&](MPI_Comm ranks, MPI_Request* request) {
      return MPI_Iallgather(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, ranks, request);
    });
  }

  using Transport::wait;
  bool wait(Ticket ticket, std::chrono::seconds limit) override {
    const Clock::time_point since = Clock::now();
    while (!is_done(ticket)) {
      const Clock::duration waited = Clock::now() - since;
      if (waited > limit) return false;
      if (waited < eager_time) {
        std::this_thread::yield();
      } else {
        std::this_thread::sleep_for(waited > patient_time ? long_nap : short_nap);
      }
    }
    return true;
  }

  void abandon() noexcept override {
    const std::scoped_lock lock{mutex_};
    is_closed_ = true;
  }

  /// MPI_Finalize waits for all ranks, and those that this one has left behind would never come. After a failure the
  /// launcher ends them. Otherwise the next rank is told how far this one got, and fails if it goes further.
  void leave(int exit_status) noexcept {
    const std::scoped_lock lock{mutex_};
    if (std::exchange(is_closed_, true) || exit_status != 0 || !owns_mpi_) return;
    MPI_Send(started_.data(), lane_count, MPI_UINT64_T, neighbour(1), 0, general());
    for (int has_come = 0; MPI_Test(&farewell_, &has_come, MPI_STATUS_IGNORE) == MPI_SUCCESS && has_come == 0;) {
      std::this_thread::sleep_for(long_nap);
    }
    MPI_Finalize();
  }

 private:
  struct Transfer {
    MPI_Request request = MPI_REQUEST_NULL;
    Lane lane = Lane::general;
    int outcome = MPI_SUCCESS;

    bool is_over() const { return request == MPI_REQUEST_NULL || outcome != MPI_SUCCESS; }
    void move_on() {
      int is_complete = 0;
      if (!is_over()) outcome = MPI_Test(&request, &is_complete, MPI_STATUS_IGNORE);
    }
  };

  MPI_Comm general() const { return lanes_[0]; }
  int neighbour(int step) const { return (rank_ + step + size_) % size_; }

  void refuse_if_closed() const {
    if (is_closed_) detail::fail<Error>("rank {} is out of step since an earlier error; restart the job", rank_);
  }

  template <class Start>
  Ticket start(Lane lane, const Start& start_request) {
    const std::scoped_lock lock{mutex_};
    refuse_if_closed();
    Transfer& transfer = transfers_[++last_ticket_] = {.lane = lane};
    ++started_.at(static_cast<std::size_t>(lane));
    transfer.outcome = start_request(lanes_.at(static_cast<std::size_t>(lane)), &transfer.request);
    return last_ticket_;
  }

  bool is_done(Ticket ticket) {
    const std::scoped_lock lock{mutex_};
    refuse_if_closed();
    Transfer& transfer = transfers_.at(ticket);
    transfer.move_on();
    if (!transfer.is_over()) {
      refuse_if_left_behind();
      return false;
    }
    is_closed_ = transfer.outcome != MPI_SUCCESS;
    check(transfers_.extract(ticket).mapped().outcome, "exchange data between the ranks");
    return true;
  }

  void refuse_if_left_behind() {
    int has_left = 0;
    if (owns_mpi_) check(MPI_Test(&farewell_, &has_left, MPI_STATUS_IGNORE), "listen");
    if (has_left == 0 || std::ranges::equal(started_by_neighbour_, started_, std::greater_equal{})) return;
    is_closed_ = true;
    detail::fail<Error>("rank {} has ended while rank {} still waits for it; all ranks must take the same steps",
                        neighbour(-1), rank_);
  }

  bool move_gradients_on() {
    bool any = false;
    for (auto& [ticket, transfer] : transfers_) {
      if (is_closed_ || transfer.lane != Lane::gradients) continue;
      transfer.move_on();
      any = any || !transfer.is_over();
    }
    return any;
  }

  [[noreturn]] void keep_moving() {
    std::unique_lock lock{mutex_};
    while (true) {
      if (move_gradients_on()) {
        has_work_.wait_for(lock, background_nap);
      } else {
        has_work_.wait(lock);
      }
    }
  }

  bool owns_mpi_ = false;  ///< Otherwise the host program has started it, and will end it.
  int rank_ = 0;
  int size_ = 1;
  std::array<MPI_Comm, lane_count> lanes_{};

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::map<Ticket, Transfer> transfers_;
  Ticket last_ticket_ = 0;
  bool is_closed_ = false;
  std::array<std::uint64_t, lane_count> started_{};
  std::array<std::uint64_t, lane_count> started_by_neighbour_{};
  MPI_Request farewell_ = MPI_REQUEST_NULL;
};

}  // namespace
}  // namespace renshu::backend

extern "C" RENSHU_API renshu::backend::Transport* renshu_transport() {
  using renshu::backend::MpiTransport;
  static MpiTransport* const transport = [] {
    auto* made = new MpiTransport;
    ::on_exit([](int status, void* self) { static_cast<MpiTransport*>(self)->leave(status); }, made);
    return made;
  }();
  return transport;
}
