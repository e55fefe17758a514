#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include <cuda_runtime_api.h>

namespace renshu::backend::cuda {

using Stream = std::shared_ptr<CUstream_st>;

/// A stream of the current card that does not wait for the default one.
Stream make_stream();

/// Sends bytes to the current card through pinned memory. A tensor's memory may be in use by queued work until the
/// copy's turn comes. So large copies cross the bus at once, on a stream of their own, to a landing place on the card,
/// and only the short hop from there waits its turn.
class Uploads {
 public:
  explicit Uploads(cudaStream_t work) : work_(work) {}

  void send(std::byte* to, const std::byte* from, std::size_t bytes);

 private:
  struct Slot {
    std::shared_ptr<void> pinned;
    std::shared_ptr<void> landing;      ///< Optional.
    std::shared_ptr<CUevent_st> event;  ///< After all that uses the slot.
  };

  Slot make_slot(std::size_t capacity);
  Slot& free_slot(std::size_t bytes);

  cudaStream_t work_;
  Stream crossing_ = make_stream();
  std::mutex mutex_;
  std::map<std::size_t, std::deque<Slot>> slots_;  // by capacity, and then in order of use
  std::size_t pinned_bytes_ = 0;
  std::size_t landing_bytes_ = 0;
};

}  // namespace renshu::backend::cuda
