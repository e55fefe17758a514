#include <cuda_runtime_api.h>
#include <nccl.h>

#include <renshu/core/api.hpp>

#include "backend/transport.hpp"
#include "core/format.hpp"
#include "core/shared_library.hpp"

namespace renshu::backend {
namespace {

/// Loaded by name, so that no package of ours depends on it.
struct NcclFunctions {
  detail::SharedLibrary library{detail::format("libnccl.so.{}", NCCL_MAJOR), RENSHU_NCCL_FOLDER};
  decltype(&ncclAllReduce) all_reduce = library.function<decltype(all_reduce)>("ncclAllReduce");
  decltype(&ncclCommGetAsyncError) late_error = library.function<decltype(late_error)>("ncclCommGetAsyncError");
  decltype(&ncclCommInitRank) join = library.function<decltype(join)>("ncclCommInitRank");
  decltype(&ncclGetErrorString) error_text = library.function<decltype(error_text)>("ncclGetErrorString");
  decltype(&ncclGetUniqueId) new_id = library.function<decltype(new_id)>("ncclGetUniqueId");
};

const NcclFunctions& nccl() {
  static const NcclFunctions functions;
  return functions;
}

void check(cudaError_t code, std::string_view what) {
  if (code != cudaSuccess) detail::fail<Error>("CUDA cannot {}: {}", what, cudaGetErrorString(code));
}

void check(ncclResult_t code, std::string_view what) {
  if (code != ncclSuccess) {
    detail::fail<Error>("NCCL cannot {}: {}; NCCL_DEBUG=WARN tells more", what, nccl().error_text(code));
  }
}

ncclDataType_t nccl_type_of(DType dtype) {
  if (dtype == DType::i64) return ncclInt64;
  return dtype == DType::f32 ? ncclFloat32 : ncclFloat64;
}

/// Sums run on a stream of their own, which events tie to the card's. It lasts until the process ends.
class NcclLink final : public CardLink {
 public:
  NcclLink(const ncclUniqueId& address, int rank, int size, int card, cudaStream_t work) : card_(card), work_(work) {
    check(cudaSetDevice(card_), "choose the card");
    check(cudaStreamCreateWithFlags(&sums_, cudaStreamNonBlocking), "make a stream");
    check(nccl().join(&ranks_, size, address, rank), "connect the cards");
  }

  Ticket start_sum(void* data, std::int64_t count, DType dtype) override {
    check(cudaSetDevice(card_), "choose the card");
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "make an event");
    check(cudaEventRecord(event, work_), "order its streams");
    // This waits for the event as it is now, so it can be recorded again.
    check(cudaStreamWaitEvent(sums_, event), "order its streams");
    check(nccl().all_reduce(data, data, static_cast<std::size_t>(count), nccl_type_of(dtype), ncclSum, ranks_, sums_),
          "sum");
    check(cudaEventRecord(event, sums_), "order its streams");
    return event;
  }

  void join(Ticket ticket) override {
    auto* const event = static_cast<cudaEvent_t>(ticket);
    check(cudaSetDevice(card_), "choose the card");
    check(cudaStreamWaitEvent(work_, event), "order its streams");
    check(cudaEventDestroy(event), "free an event");  // once it has happened
    ncclResult_t so_far = ncclSuccess;
    check(nccl().late_error(ranks_, &so_far), "be asked for errors");
    check(so_far, "sum");
  }

 private:
  int card_;
  cudaStream_t work_;
  cudaStream_t sums_ = nullptr;
  ncclComm_t ranks_ = nullptr;
};

class NcclModule final : public CardLinkModule {
 public:
  std::string identity(int card) const override {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, card), "describe the card");
    return {properties.uuid.bytes, sizeof properties.uuid.bytes};
  }

  std::string new_address() const override {
    ncclUniqueId address{};
    check(nccl().new_id(&address), "start");
    return {address.internal, sizeof address.internal};
  }

  std::unique_ptr<CardLink> connect(const std::string& address, int rank, int size, int card,
                                    void* stream) const override {
    ncclUniqueId id{};
    address.copy(id.internal, sizeof id.internal);
    return std::make_unique<NcclLink>(id, rank, size, card, static_cast<cudaStream_t>(stream));
  }
};

}  // namespace
}  // namespace renshu::backend

extern "C" RENSHU_API const renshu::backend::CardLinkModule* renshu_card_links() {
  renshu::backend::nccl();
  static const renshu::backend::NcclModule module;
  return &module;
}
