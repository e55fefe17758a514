#include "modules/cuda/driver/uploads.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "modules/cuda/driver/libraries.hpp"

namespace renshu::backend::cuda {
namespace {

constexpr std::size_t smallest_slot = std::size_t{4} << 10U;
constexpr std::size_t smallest_landing = std::size_t{256} << 10U;
constexpr std::size_t largest_slot = std::size_t{8} << 20U;
/// Landing places come out of the room that the library leaves on the card beside its tensors.
constexpr std::size_t most_landing_bytes = std::size_t{64} << 20U;
/// A host that is this far ahead of the card waits for it.
constexpr std::size_t most_pinned_bytes = std::size_t{512} << 20U;

bool has_happened(cudaEvent_t event) {
  const cudaError_t status = cudaEventQuery(event);
  if (status == cudaErrorNotReady) return false;
  check(status, "finish its work");
  return true;
}

}  // namespace

Stream make_stream() {
  cudaStream_t raw = nullptr;
  check(cudaStreamCreateWithFlags(&raw, cudaStreamNonBlocking), "make a stream");
  return {raw, cudaStreamDestroy};
}

Uploads::Slot Uploads::make_slot(std::size_t capacity) {
  Slot slot;
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "make an event");
  slot.event.reset(event, cudaEventDestroy);
  void* memory = nullptr;
  check(cudaMallocHost(&memory, capacity), "pin memory for an upload");
  slot.pinned.reset(memory, cudaFreeHost);
  pinned_bytes_ += capacity;
  if (capacity < smallest_landing || landing_bytes_ + capacity > most_landing_bytes) return slot;
  if (cudaMalloc(&memory, capacity) == cudaSuccess) {
    slot.landing.reset(memory, cudaFree);
    landing_bytes_ += capacity;
  } else {
    cudaGetLastError();  // the slot does without
  }
  return slot;
}

Uploads::Slot& Uploads::free_slot(std::size_t bytes) {
  const std::size_t capacity = std::max(std::bit_ceil(bytes), smallest_slot);
  std::deque<Slot>& slots = slots_[capacity];
  if (slots.empty() || (pinned_bytes_ < most_pinned_bytes && !has_happened(slots.front().event.get()))) {
    return slots.emplace_back(make_slot(capacity));
  }
  check(cudaEventSynchronize(slots.front().event.get()), "finish its work");
  slots.push_back(std::move(slots.front()));
  slots.pop_front();
  return slots.back();
}

void Uploads::send(std::byte* to, const std::byte* from, std::size_t bytes) {
  const std::scoped_lock lock{mutex_};
  for (std::size_t done = 0; done < bytes; done += largest_slot) {
    const std::size_t size = std::min(bytes - done, largest_slot);
    const auto& [pinned, landing, event] = free_slot(size);
    std::memcpy(pinned.get(), from + done, size);
    if (landing) {
      check(cudaMemcpyAsync(landing.get(), pinned.get(), size, cudaMemcpyHostToDevice, crossing_.get()), "upload");
      // The wait is for the event as it stands now, whatever is recorded in it later.
      check(cudaEventRecord(event.get(), crossing_.get()), "upload");
      check(cudaStreamWaitEvent(work_, event.get(), 0), "upload");
      check(cudaMemcpyAsync(to + done, landing.get(), size, cudaMemcpyDeviceToDevice, work_), "upload");
    } else {
      check(cudaMemcpyAsync(to + done, pinned.get(), size, cudaMemcpyHostToDevice, work_), "upload");
    }
    check(cudaEventRecord(event.get(), work_), "upload");
  }
}

}  // namespace renshu::backend::cuda
