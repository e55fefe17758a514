#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include <renshu/core/dtype.hpp>

// What passes between the library and the modules that carry numbers from rank to rank.
namespace renshu::backend {

/// Each lane is a sequence of its own, which must be the same on all ranks. Gradients have one to themselves, since the
/// moment at which a bucket is full need not be.
enum class Lane : std::uint8_t { general, gradients };
inline constexpr int lane_count = 2;

/// Collectives on the host's memory, which must stay where it is until `wait` has returned. A failure throws `Error`.
class Transport {
 public:
  using Ticket = std::uint64_t;

  virtual ~Transport() = default;
  virtual int rank() const noexcept = 0;
  virtual int size() const noexcept = 0;

  /// In place, on f32, f64 or i64. It goes on in the background.
  virtual Ticket start_sum(void* data, int count, DType dtype, Lane lane) = 0;
  /// From rank 0.
  virtual Ticket start_broadcast(void* data, int bytes) = 0;
  /// `all` has room for `bytes` from each rank.
  virtual Ticket start_gather(const void* mine, void* all, int bytes) = 0;
  /// Returns whether it has ended in time.
  virtual bool wait(Ticket ticket, std::chrono::seconds limit) = 0;
  void wait(Ticket ticket) {
    while (!wait(ticket, std::chrono::hours{1})) {
    }
  }

  /// Says that this rank is out of step. It touches no buffer again, refuses all further work, and when the process
  /// ends does not wait for the others, so that the launcher ends them.
  virtual void abandon() noexcept = 0;
};

/// The MPI module defines `extern "C" RENSHU_API Transport* renshu_transport()`, whose result lasts until exit.
inline constexpr const char* transport_entry = "renshu_transport";

/// Sums from card to card. Neither call makes the host wait.
class CardLink {
 public:
  using Ticket = void*;

  virtual ~CardLink() = default;
  /// In place, after the work that the card has been given so far, and beside what it is given next.
  virtual Ticket start_sum(void* data, std::int64_t count, DType dtype) = 0;
  /// Makes the work that the card is given next wait for that sum.
  virtual void join(Ticket ticket) = 0;
};

class CardLinkModule {
 public:
  virtual ~CardLinkModule() = default;
  /// The same for one card in every process, and for no other card anywhere.
  virtual std::string identity(int card) const = 0;
  /// Made by one rank, for all to `connect` with.
  virtual std::string new_address() const = 0;
  virtual std::unique_ptr<CardLink> connect(const std::string& address, int rank, int size, int card,
                                            void* stream) const = 0;
};

/// The NCCL module defines `extern "C" RENSHU_API const CardLinkModule* renshu_card_links()`, which throws `Error`
/// if NCCL itself cannot be loaded.
inline constexpr const char* card_link_entry = "renshu_card_links";

}  // namespace renshu::backend
