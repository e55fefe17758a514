#include "modules/cuda/driver/card_runtime.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "core/format.hpp"
#include "modules/cuda/card_kernels.hpp"
#include "modules/cuda/driver/compiled.hpp"
#include "modules/cuda/driver/convolutions.hpp"
#include "modules/cuda/driver/products.hpp"
#include "modules/cuda/driver/uploads.hpp"
#include "modules/cuda/plans/fold_geometry.hpp"

namespace renshu::backend::cuda {
namespace {

class CardRuntime final : private Queue, public CardKernels {
 public:
  /// The card is the current one.
  CardRuntime(int index, DeviceServices& lent) : Queue(lent), CardKernels(static_cast<Queue&>(*this)), index_(index) {}

  std::uintptr_t acquire(std::size_t bytes) const noexcept override {
    void* segment = nullptr;
    if (cudaSetDevice(index_) == cudaSuccess && cudaMalloc(&segment, bytes) == cudaSuccess) {
      return reinterpret_cast<std::uintptr_t>(segment);
    }
    cudaGetLastError();
    return 0;
  }

  // A failure of queued work lasts, so the next call that can throw reports it.
  void release(std::uintptr_t address, std::size_t /*bytes*/) const noexcept override {
    cudaSetDevice(index_);
    cudaStreamSynchronize(stream_.get());
    cudaFree(reinterpret_cast<void*>(address));  // NOLINT(performance-no-int-to-ptr): it came from a pointer
  }

  std::int64_t free_bytes() const override {
    enter();
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "tell the free memory");
    return static_cast<std::int64_t>(free);
  }

  void upload(void* to, const void* from, std::size_t bytes) const override {
    enter();
    uploads_.send(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
  }

  void download(void* to, const void* from, std::size_t bytes) const override {
    if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, enter()), "finish its work");
    synchronize();
  }

  void synchronize() const override { check(cudaStreamSynchronize(enter()), "finish its work"); }

  void* native_stream() const noexcept override { return stream_.get(); }

 private:
  /// Makes the card this thread's current one. The earlier one is not put back, since that would start work on it.
  cudaStream_t enter() const {
    check(cudaSetDevice(index_), "use the card");
    return stream_.get();
  }

  void launch(const void* entry, std::int64_t blocks, const void* kernel, std::int64_t count) const override {
    if (blocks > std::numeric_limits<std::int32_t>::max()) {
      detail::fail<ShapeError>("this needs {} blocks of threads, which is more than a card can start", blocks);
    }
    std::array<void*, 2> arguments{const_cast<void*>(kernel), &count};
    check(
        cudaLaunchKernel(entry, dim3(static_cast<unsigned>(blocks)), dim3(block_threads), arguments.data(), 0, enter()),
        "start a kernel");
  }

  void copy_bytes(void* to, const void* from, std::size_t bytes) const override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, enter()), "copy");
  }

  void sort(const SortArrays& arrays) const override {
    std::size_t bytes = 0;
    check(sort_pairs(nullptr, bytes, arrays, enter()), "sort");
    const Scratch workspace{*this, std::max<std::int64_t>(static_cast<std::int64_t>(bytes), 1)};
    check(sort_pairs(workspace.data(), bytes, arrays, enter()), "sort");
  }

  bool multiply(const ProductDescription& product, void* out, const void* a, const void* b) const override {
    return products_.multiply(*this, enter(), product, out, a, b);
  }

  bool convolve(const ConvolutionDescription& description, void* x, void* w, void* y) const override {
    return convolutions_.convolve(*this, enter(), description, x, w, y);
  }

  int index_;
  Stream stream_ = make_stream();
  mutable Uploads uploads_{stream_.get()};
  mutable Products products_;
  mutable Convolutions convolutions_;
};

}  // namespace

std::unique_ptr<DeviceRuntime> open_card(int index, DeviceServices& services) {
  check(cudaSetDevice(index), "start work on it");
  check(probe_kernels(), "load the kernels, which were built for the architectures " RENSHU_CUDA_ARCHITECTURES);
  return std::make_unique<CardRuntime>(index, services);
}

}  // namespace renshu::backend::cuda
