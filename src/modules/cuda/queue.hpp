#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/device_module.hpp"
#include "modules/cuda/plans/convolution_description.hpp"
#include "modules/cuda/plans/product_description.hpp"

namespace renshu::backend::cuda {

/// Pairs to sort by key, and as much room again.
struct SortArrays {
  const std::uint64_t* keys;
  const std::int64_t* values;
  std::uint64_t* sorted_keys;
  std::int64_t* sorted_values;
  std::int64_t count;
  int key_bits;  ///< Higher ones are 0.
};

/// All that the kernels ask of a card and its libraries. Nothing here waits for the card.
class Queue {
 public:
  explicit Queue(DeviceServices& services) : services_(services) {}
  virtual ~Queue() = default;

  DeviceServices& services() const { return services_; }

  /// Runs an entry point of `kernels/launch.hpp` in blocks of `block_threads`, with a copy of its two arguments.
  virtual void launch(const void* entry, std::int64_t blocks, const void* kernel, std::int64_t count) const = 0;
  virtual void copy_bytes(void* to, const void* from, std::size_t bytes) const = 0;
  /// Equal keys keep their order.
  virtual void sort(const SortArrays& arrays) const = 0;
  /// False if cuBLASLt has no algorithm for it on this card. Nothing is written then.
  virtual bool multiply(const ProductDescription& product, void* out, const void* a, const void* b) const = 0;
  /// False if cuDNN has no engine for it that is repeatable and exact enough. Nothing is written then.
  virtual bool convolve(const ConvolutionDescription& convolution, void* x, void* w, void* y) const = 0;

 private:
  DeviceServices& services_;
};

/// Memory for the work that is queued while this lives.
class Scratch {
 public:
  /// What cuBLASLt asks of a workspace.
  static constexpr std::size_t alignment = 256;

  Scratch(const Queue& queue, std::int64_t count, std::size_t element_bytes = 1)
      : services_(queue.services()),
        block_(count > 0 ? services_.allocate(static_cast<std::size_t>(count) * element_bytes + alignment) : nullptr) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (block_ != nullptr) services_.deallocate(block_);
  }

  /// Null if it is empty.
  void* data() const { return static_cast<std::byte*>(block_) + -reinterpret_cast<std::uintptr_t>(block_) % alignment; }
  template <class T>
  T* as() const {
    return static_cast<T*>(data());
  }

 private:
  DeviceServices& services_;
  void* block_;
};

}  // namespace renshu::backend::cuda
