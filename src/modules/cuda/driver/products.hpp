#pragma once

#include <memory>

#include "modules/cuda/driver/libraries.hpp"
#include "modules/cuda/plans/plan_cache.hpp"
#include "modules/cuda/queue.hpp"

namespace renshu::backend::cuda {

/// A `ProductDescription` as cuBLASLt holds it. Making one needs no card.
struct ProductDescriptors {
  explicit ProductDescriptors(const ProductDescription& product);

  std::shared_ptr<cublasLtMatmulDescOpaque_t> operation;
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> a;
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> b;
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> out;
  std::shared_ptr<cublasLtMatmulPreferenceOpaque_t> preference;
};

/// Matrix products through cuBLASLt, on the current card.
class Products {
 public:
  Products();

  /// As `Queue::multiply`.
  bool multiply(const Queue& queue, cudaStream_t stream, const ProductDescription& product, void* out, const void* a,
                const void* b);

 private:
  struct Plan {
    ProductDescriptors descriptors;
    cublasLtMatmulHeuristicResult_t choice;
  };

  std::shared_ptr<const Plan> make_plan(const ProductDescription& product) const;

  std::shared_ptr<cublasLtContext> handle_;
  // Each count of packed tokens needs a dozen.
  PlanCache<ProductDescription, Plan> plans_{8192};
};

}  // namespace renshu::backend::cuda
