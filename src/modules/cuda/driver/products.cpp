#include "modules/cuda/driver/products.hpp"

namespace renshu::backend::cuda {
namespace {

// What NVIDIA advises for Hopper. It never depends on the free memory, which would change the choice from run to run.
constexpr std::uint64_t most_product_workspace = std::uint64_t{32} << 20U;

cudaDataType_t blas_type(DType dtype) {
  if (dtype == DType::f16) return CUDA_R_16F;
  if (dtype == DType::bf16) return CUDA_R_16BF;
  return dtype == DType::f64 ? CUDA_R_64F : CUDA_R_32F;
}

/// `Value` must be just the type that cublasLt.h gives for the attribute.
template <class Value, class Setter, class Descriptor, class Attribute>
void set_attribute(Setter setter, const Descriptor& descriptor, Attribute attribute, std::int64_t number) {
  const auto value = static_cast<Value>(number);
  check(setter(descriptor.get(), attribute, &value, sizeof value), "describe a product");
}

std::shared_ptr<cublasLtMatrixLayoutOpaque_t> make_layout(const MatrixDescription& matrix, std::int64_t batch) {
  cublasLtMatrixLayout_t raw = nullptr;
  check(blas().cublasLtMatrixLayoutCreate(&raw, blas_type(matrix.dtype), static_cast<std::uint64_t>(matrix.rows),
                                          static_cast<std::uint64_t>(matrix.columns), matrix.leading),
        "describe a matrix");
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> layout{raw, blas().cublasLtMatrixLayoutDestroy};
  const auto setter = blas().cublasLtMatrixLayoutSetAttribute;
  set_attribute<std::int32_t>(setter, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batch);
  set_attribute<std::int64_t>(setter, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.batch_stride);
  return layout;
}

std::shared_ptr<cublasLtMatmulDescOpaque_t> make_product(const ProductDescription& product) {
  // Unlike CUBLAS_COMPUTE_32F_FAST_TF32, this keeps every bit of an f32.
  const cublasComputeType_t sums = product.out.dtype == DType::f64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
  cublasLtMatmulDesc_t raw = nullptr;
  check(blas().cublasLtMatmulDescCreate(&raw, sums, blas_type(product.out.dtype)), "describe a product");
  std::shared_ptr<cublasLtMatmulDescOpaque_t> operation{raw, blas().cublasLtMatmulDescDestroy};
  const auto setter = blas().cublasLtMatmulDescSetAttribute;
  const auto form = [](const MatrixDescription& matrix) { return matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
  set_attribute<std::int32_t>(setter, operation, CUBLASLT_MATMUL_DESC_TRANSA, form(product.a));
  set_attribute<std::int32_t>(setter, operation, CUBLASLT_MATMUL_DESC_TRANSB, form(product.b));
  return operation;
}

std::shared_ptr<cublasLtMatmulPreferenceOpaque_t> make_preference(const ProductDescription& product) {
  cublasLtMatmulPreference_t raw = nullptr;
  check(blas().cublasLtMatmulPreferenceCreate(&raw), "describe a product");
  std::shared_ptr<cublasLtMatmulPreferenceOpaque_t> wishes{raw, blas().cublasLtMatmulPreferenceDestroy};
  const auto setter = blas().cublasLtMatmulPreferenceSetAttribute;
  set_attribute<std::uint64_t>(setter, wishes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, most_product_workspace);
  set_attribute<std::uint32_t>(setter, wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, product.a.alignment);
  set_attribute<std::uint32_t>(setter, wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, product.b.alignment);
  set_attribute<std::uint32_t>(setter, wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, product.out.alignment);
  set_attribute<std::uint32_t>(setter, wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, product.out.alignment);
  return wishes;
}

}  // namespace

ProductDescriptors::ProductDescriptors(const ProductDescription& product)
    : operation(make_product(product)),
      a(make_layout(product.a, product.batch)),
      b(make_layout(product.b, product.batch)),
      out(make_layout(product.out, product.batch)),
      preference(make_preference(product)) {}

Products::Products() {
  cublasLtHandle_t raw = nullptr;
  check(blas().cublasLtCreate(&raw), "start");
  handle_.reset(raw, blas().cublasLtDestroy);
}

std::shared_ptr<const Products::Plan> Products::make_plan(const ProductDescription& product) const {
  Plan plan{ProductDescriptors{product}, {}};
  const auto& [operation, a, b, out, preference] = plan.descriptors;
  int found = 0;
  const cublasStatus_t status =
      blas().cublasLtMatmulAlgoGetHeuristic(handle_.get(), operation.get(), a.get(), b.get(), out.get(), out.get(),
                                            preference.get(), 1, &plan.choice, &found);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH) return nullptr;
  check(status, "choose an algorithm");
  return found > 0 && plan.choice.state == CUBLAS_STATUS_SUCCESS ? std::make_shared<Plan>(std::move(plan)) : nullptr;
}

bool Products::multiply(const Queue& queue, cudaStream_t stream, const ProductDescription& product, void* out,
                        const void* a, const void* b) {
  const std::shared_ptr<const Plan> plan = plans_.find(product, [&] { return make_plan(product); });
  if (!plan) return false;
  const Scratch workspace{queue, static_cast<std::int64_t>(plan->choice.workspaceSize)};
  const ProductDescriptors& layouts = plan->descriptors;
  // With a beta of 0, `out` is not read.
  const auto run = [&](auto alpha) {
    const decltype(alpha) beta = product.accumulate ? 1 : 0;
    return blas().cublasLtMatmul(handle_.get(), layouts.operation.get(), &alpha, a, layouts.a.get(), b, layouts.b.get(),
                                 &beta, out, layouts.out.get(), out, layouts.out.get(), &plan->choice.algo,
                                 workspace.data(), plan->choice.workspaceSize, stream);
  };
  const cublasStatus_t status = product.out.dtype == DType::f64 ? run(1.0) : run(1.0F);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return false;
  check(status, "multiply");
  return true;
}

}  // namespace renshu::backend::cuda
