#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "backend/backend.hpp"

// What passes between the library and a module that is loaded at run time to drive graphics cards.
namespace renshu::backend {

/// What can be learnt about a card without starting work on it.
struct Card {
  std::string name;
  int major = 0;  ///< Of its compute capability.
  int minor = 0;
  std::int64_t total_bytes = 0;
  std::string problem{};  ///< Why the module cannot use it, such as its age. Empty if it can.
};

/// The cards that a module sees, or else why it sees none.
struct CardSurvey {
  std::vector<Card> cards{};
  std::string problem{};
  std::string libraries{};  ///< With their versions, for people.
};

/// What the library lends to one card's runtime, for as long as that lives.
class DeviceServices {
 public:
  virtual ~DeviceServices() = default;
  /// Memory on the card, under the tensors' budget. Throws OutOfMemory.
  virtual void* allocate(std::size_t bytes) = 0;
  /// May be called as soon as the work that uses the memory has been queued.
  virtual void deallocate(void* pointer) noexcept = 0;
  /// The CPU's kernels, for a module that only stands in for a card.
  virtual const Backend& host_kernels() const = 0;
};

/// One card. Kernels and uploads from all threads join one queue, run in that order, and return before they have run.
/// Every `View` that a kernel gets lies on the card. A failure throws `Error`, at the latest when the host next waits.
class DeviceRuntime : public Backend {
 public:
  /// The address of a new segment, aligned to 256 bytes, or 0 if the card has no room.
  virtual std::uintptr_t acquire(std::size_t bytes) const noexcept = 0;
  /// Waits for queued work first.
  virtual void release(std::uintptr_t address, std::size_t bytes) const noexcept = 0;
  /// What no process holds.
  virtual std::int64_t free_bytes() const = 0;

  /// Copies `from` into pinned memory before it returns, and does not wait for queued work.
  virtual void upload(void* to, const void* from, std::size_t bytes) const = 0;
  /// Waits for queued work, and then for the bytes.
  virtual void download(void* to, const void* from, std::size_t bytes) const = 0;
  /// Waits for queued work.
  virtual void synchronize() const = 0;
  /// The queue, as the vendor's libraries know it: a `cudaStream_t`. Null if there is no such thing.
  virtual void* native_stream() const noexcept = 0;
};

class DeviceModule {
 public:
  virtual ~DeviceModule() = default;
  /// Takes no memory on any card.
  virtual CardSurvey survey() const = 0;
  /// Starts work on a card that has no problem. Throws `Error` with the reason if that fails.
  virtual std::unique_ptr<DeviceRuntime> open(int index, DeviceServices& services) const = 0;
};

/// A module defines `extern "C" RENSHU_API const DeviceModule* renshu_device_module()`.
inline constexpr const char* device_module_entry = "renshu_device_module";

}  // namespace renshu::backend
