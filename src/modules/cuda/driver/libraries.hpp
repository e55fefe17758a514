#pragma once

#include <string>

#include <cublasLt.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>

#include "core/shared_library.hpp"

// cuBLASLt and cuDNN take a gigabyte, so they are loaded only once there is a card. Each function keeps its own name
// and type.
namespace renshu::backend::cuda {

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is declared
#define RENSHU_IMPORT(name) decltype(&::name) name = library.function<decltype(&::name)>(#name)

struct BlasFunctions {
  detail::SharedLibrary library;
  RENSHU_IMPORT(cublasLtCreate);
  RENSHU_IMPORT(cublasLtDestroy);
  RENSHU_IMPORT(cublasLtGetStatusString);
  RENSHU_IMPORT(cublasLtGetVersion);
  RENSHU_IMPORT(cublasLtMatmul);
  RENSHU_IMPORT(cublasLtMatmulAlgoGetHeuristic);
  RENSHU_IMPORT(cublasLtMatmulDescCreate);
  RENSHU_IMPORT(cublasLtMatmulDescDestroy);
  RENSHU_IMPORT(cublasLtMatmulDescSetAttribute);
  RENSHU_IMPORT(cublasLtMatmulPreferenceCreate);
  RENSHU_IMPORT(cublasLtMatmulPreferenceDestroy);
  RENSHU_IMPORT(cublasLtMatmulPreferenceSetAttribute);
  RENSHU_IMPORT(cublasLtMatrixLayoutCreate);
  RENSHU_IMPORT(cublasLtMatrixLayoutDestroy);
  RENSHU_IMPORT(cublasLtMatrixLayoutSetAttribute);
};

struct DnnFunctions {
  detail::SharedLibrary library;
  RENSHU_IMPORT(cudnnBackendCreateDescriptor);
  RENSHU_IMPORT(cudnnBackendDestroyDescriptor);
  RENSHU_IMPORT(cudnnBackendExecute);
  RENSHU_IMPORT(cudnnBackendFinalize);
  RENSHU_IMPORT(cudnnBackendGetAttribute);
  RENSHU_IMPORT(cudnnBackendSetAttribute);
  RENSHU_IMPORT(cudnnCreate);
  RENSHU_IMPORT(cudnnDestroy);
  RENSHU_IMPORT(cudnnGetErrorString);
  RENSHU_IMPORT(cudnnGetLastErrorString);
  RENSHU_IMPORT(cudnnGetVersion);
  RENSHU_IMPORT(cudnnSetStream);
};

#undef RENSHU_IMPORT

/// These throw Error if the library cannot be loaded.
const BlasFunctions& blas();
const DnnFunctions& dnn();

/// Of cuBLASLt and cuDNN, for people.
std::string library_versions();

/// Each throws Error unless the status is a success. `doing` follows "cannot".
void check(cudaError_t status, const char* doing);
void check(cublasStatus_t status, const char* doing);
void check(cudnnStatus_t status, const char* doing);

}  // namespace renshu::backend::cuda
