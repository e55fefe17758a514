#include "modules/cuda/driver/libraries.hpp"

#include <array>

#include "core/format.hpp"

namespace renshu::backend::cuda {

// These are never destroyed, since tensors may be in use until the very end.
const BlasFunctions& blas() {
  static const auto* const functions =
      new BlasFunctions{{detail::format("libcublasLt.so.{}", CUBLAS_VER_MAJOR), RENSHU_CUBLAS_FOLDER}};
  return *functions;
}

const DnnFunctions& dnn() {
  // cuDNN loads cuBLASLt by name, which finds it in any folder once we have.
  blas();
  static const auto* const functions =
      new DnnFunctions{{detail::format("libcudnn.so.{}", CUDNN_MAJOR), RENSHU_CUDNN_FOLDER}};
  return *functions;
}

std::string library_versions() {
  const auto text = [](std::size_t version) { return detail::format("{}.{}", version / 10000, version / 100 % 100); };
  return detail::format("cuBLASLt {}, cuDNN {}", text(blas().cublasLtGetVersion()), text(dnn().cudnnGetVersion()));
}

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or a later call would report it again
  const std::string message =
      detail::format("CUDA cannot {}: {} ({})", doing, cudaGetErrorString(status), cudaGetErrorName(status));
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory{message};
  throw Error{message};
}

void check(cublasStatus_t status, const char* doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string message = detail::format("cuBLASLt cannot {}: {}", doing, blas().cublasLtGetStatusString(status));
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfMemory{message};
  throw Error{message};
}

void check(cudnnStatus_t status, const char* doing) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 512> reason{};
  dnn().cudnnGetLastErrorString(reason.data(), reason.size() - 1);
  const std::string message = detail::format("cuDNN cannot {}: {}{}{}", doing, dnn().cudnnGetErrorString(status),
                                             reason[0] != '\0' ? ": " : "", reason.data());
  if (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) throw OutOfMemory{message};
  throw Error{message};
}

}  // namespace renshu::backend::cuda
