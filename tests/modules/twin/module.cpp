#include <cstdlib>
#include <cstring>

#include "modules/cuda/card_kernels.hpp"
#include "modules/cuda/kernels/host_threads.hpp"
#include "modules/twin/plain_libraries.hpp"

// The CUDA module with the host for a card. docs/gpu.md describes it.
namespace renshu::backend::cuda::twin {
namespace {

constexpr std::int64_t card_bytes = std::int64_t{4} << 30U;

/// Scratch from the heap that starts as NaN, where a sanitizer or Valgrind sees its bounds.
class HeapServices final : public DeviceServices {
 public:
  explicit HeapServices(const DeviceServices& lent) : lent_(lent) {}

  void* allocate(std::size_t bytes) override { return std::memset(::operator new(bytes), 0xff, bytes); }
  void deallocate(void* pointer) noexcept override { ::operator delete(pointer); }
  const Backend& host_kernels() const override { return lent_.host_kernels(); }

 private:
  const DeviceServices& lent_;
};

class HostQueue final : public Queue {
 public:
  using Queue::Queue;

  void launch(const void* entry, std::int64_t blocks, const void* kernel, std::int64_t count) const override {
    const auto run = reinterpret_cast<HostEntry>(const_cast<void*>(entry));
    for (std::int64_t block = blocks - 1; block >= 0; --block) run(kernel, count, block);
  }
  void copy_bytes(void* to, const void* from, std::size_t bytes) const override { std::memcpy(to, from, bytes); }
  void sort(const SortArrays& arrays) const override { sort_plainly(arrays); }

  bool multiply(const ProductDescription& product, void* out, const void* a, const void* b) const override {
    if (!declines_) multiply_plainly(product, out, a, b);
    return !declines_;
  }
  bool convolve(const ConvolutionDescription& convolution, void* x, void* w, void* y) const override {
    if (!declines_)
      convolve_plainly(convolution, static_cast<float*>(x), static_cast<float*>(w), static_cast<float*>(y));
    return !declines_;
  }

 private:
  bool declines_ = std::getenv("RENSHU_TWIN_DECLINES") != nullptr;
};

struct TwinParts {
  explicit TwinParts(const DeviceServices& lent) : heap(lent) {}

  HeapServices heap;
  HostQueue host_queue{heap};
};

class TwinRuntime final : private TwinParts, public CardKernels {
 public:
  explicit TwinRuntime(const DeviceServices& lent) : TwinParts(lent), CardKernels(host_queue) {}

  std::uintptr_t acquire(std::size_t bytes) const noexcept override {
    void* segment = std::aligned_alloc(256, bytes);
    return segment == nullptr ? 0 : reinterpret_cast<std::uintptr_t>(std::memset(segment, 0xff, bytes));
  }
  void release(std::uintptr_t address, std::size_t /*bytes*/) const noexcept override {
    std::free(reinterpret_cast<void*>(address));  // NOLINT(performance-no-int-to-ptr): it came from a pointer
  }
  std::int64_t free_bytes() const override { return card_bytes; }
  void upload(void* to, const void* from, std::size_t bytes) const override { std::memcpy(to, from, bytes); }
  void download(void* to, const void* from, std::size_t bytes) const override { std::memcpy(to, from, bytes); }
  void synchronize() const override {}
  void* native_stream() const noexcept override { return nullptr; }
};

class TwinModule final : public DeviceModule {
 public:
  CardSurvey survey() const override {
    return {.cards = {{.name = "The host's twin of a card", .major = 9, .total_bytes = card_bytes}},
            .libraries = "plain loops"};
  }
  std::unique_ptr<DeviceRuntime> open(int /*index*/, DeviceServices& services) const override {
    return std::make_unique<TwinRuntime>(services);
  }
};

}  // namespace

extern "C" RENSHU_API const DeviceModule* renshu_device_module() {
  static const TwinModule module;
  return &module;
}

}  // namespace renshu::backend::cuda::twin
