#include <cstring>

#include <gtest/gtest.h>

#include "core/format.hpp"
#include "core/loaded_module.hpp"
#include "modules/cuda/card_kernels.hpp"
#include "modules/cuda/driver/convolutions.hpp"
#include "modules/cuda/driver/products.hpp"
#include "support/matchers.hpp"
#include "support/scoped_variable.hpp"

// What NVIDIA's own libraries can say without a card.
namespace renshu::backend::cuda {
namespace {

using renshu::testing::contains;
using renshu::testing::throws;

TEST(CudaModule, SaysWhyThereIsNoCard) {
  const renshu::testing::ScopedVariable file{"RENSHU_CUDA_MODULE", RENSHU_CUDA_MODULE};
  const detail::LoadedModule loaded = detail::load_module("cuda", device_module_entry);
  ASSERT_NE(loaded.entry, nullptr) << loaded.problem;
  const DeviceModule& module = *reinterpret_cast<const DeviceModule* (*)()>(loaded.entry)();
  {
    const renshu::testing::ScopedVariable hidden{"CUDA_VISIBLE_DEVICES", ""};
    EXPECT_TRUE(contains(module.survey().problem, {"hides every card"}));
  }
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver != 0) GTEST_SKIP() << "this machine has a driver";
  const CardSurvey survey = module.survey();
  EXPECT_TRUE(survey.cards.empty());
  EXPECT_TRUE(contains(survey.problem, {"no NVIDIA driver"}));
}

TEST(NvidiaLibraries, AreFoundOrNamed) {
  EXPECT_TRUE(contains(library_versions(), {detail::format("cuBLASLt {}.", CUBLAS_VER_MAJOR), "cuDNN 9."}));
  EXPECT_TRUE(
      throws<Error>([] { detail::SharedLibrary{"libabsent.so.9", "/"}; }, {"libabsent.so.9", "LD_LIBRARY_PATH"}));
  EXPECT_TRUE(throws<Error>([] { dnn().library.function<void (*)()>("cudnnAbsent"); }, {"no function cudnnAbsent"}));
}

// cuBLASLt refuses an attribute of the wrong size.
TEST(NvidiaLibraries, TakeTheDescriptorsOfAProduct) {
  for (const DType dtype : {DType::f16, DType::bf16, DType::f32, DType::f64}) {
    const View out = dense_view(nullptr, compute_dtype(dtype), {3, 5, 7});
    const View transposed{nullptr, dtype, {3, 2, 7}, {0, 1, 2}};
    EXPECT_NO_THROW(ProductDescriptors{describe_product(out, dense_view(nullptr, dtype, {3, 5, 2}), transposed, true)});
  }
}

// Since 9.8, cuDNN can plan for a card that it is only told about.
#if CUDNN_VERSION >= 90800
std::shared_ptr<const ConvolutionPlan> plan_for_h100(const ConvolutionDescription& convolution) {
  constexpr const char* facts =
      R"({"deviceVer": 900, "driverVer": 13000, "cudaDeviceId": 0, "deviceName": "H100", "pciDeviceId": 0,
          "maxGridSize": [2147483647, 65535, 65535], "maxBlockSize": [1024, 1024, 64], "regsPerBlock": 65536,
          "multiProcessorCount": 132, "warpSize": 32, "maxSharedMemoryPerBlock": 49152, "isTccDriver": 0,
          "maxSharedMemoryPerBlockOptin": 232448, "reservedSharedMemoryPerBlock": 1024, "maxRegistersPerSM": 65536,
          "maxCtasPerSM": 32, "maxThreadsPerBlock": 1024, "maxThreadsPerSM": 2048, "supportCoopLaunch": 1,
          "smClockRateKHz": 1980000, "memClockRateKHz": 2619000, "l2CacheSize": 52428800,
          "totalGlobalMem": 85000000000})";
  DnnDescriptor card{CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR};
  check(dnn().cudnnBackendSetAttribute(card.get(), CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
                                       static_cast<std::int64_t>(std::strlen(facts)), facts),
        "read the facts");
  card.finalize();
  return plan_convolution(convolution, [&](DnnDescriptor& descriptor, cudnnBackendDescriptorType_t type) {
    if (type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR) descriptor.set(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, card);
    if (type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) descriptor.set(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, card);
  });
}

ConvolutionDescription described(ConvolutionPass pass, const WindowAxis& axis, const Shape& x, const Shape& y,
                                 std::int64_t groups = 1, DType factors = DType::f32) {
  const Shape w{y[3], axis.size, axis.size, x[3] / groups};
  const auto view = [](const Shape& shape) { return dense_view(nullptr, DType::f32, shape); };
  return describe_convolution(pass, {axis, axis, groups, x[3], y[3], false, factors}, view(x), view(w), view(y));
}

TEST(NvidiaLibraries, PlanTheConvolutionsOfOurModels) {
  for (const auto pass : {ConvolutionPass::forward, ConvolutionPass::input_grad, ConvolutionPass::weight_grad}) {
    for (const DType factors : {DType::f32, DType::bf16}) {
      SCOPED_TRACE(detail::format("pass {} in {}", static_cast<int>(pass), factors));
      EXPECT_TRUE(plan_for_h100(described(pass, {7, 2, 1, 3}, {16, 224, 224, 3}, {16, 112, 112, 64}, 1, factors)));
      EXPECT_TRUE(plan_for_h100(described(pass, {3, 1, 1, 1}, {16, 56, 56, 64}, {16, 56, 56, 64}, 1, factors)));
      EXPECT_TRUE(plan_for_h100(described(pass, {1, 2, 1, 0}, {16, 14, 14, 256}, {16, 7, 7, 512}, 1, factors)));
      EXPECT_TRUE(plan_for_h100(described(pass, {3, 1, 12, 12}, {4, 33, 33, 320}, {4, 33, 33, 256}, 1, factors)));
      EXPECT_TRUE(plan_for_h100(described(pass, {3, 1, 1, 1}, {2, 9, 9, 32}, {2, 9, 9, 64}, 4, factors)));
    }
  }
}

// It may decline these, but not find fault with them.
TEST(NvidiaLibraries, TakeConvolutionsWithAxesOfSizeOne) {
  for (const auto pass : {ConvolutionPass::forward, ConvolutionPass::input_grad, ConvolutionPass::weight_grad}) {
    EXPECT_NO_THROW(plan_for_h100(described(pass, {3, 1, 1, 1}, {1, 1, 1, 1}, {1, 1, 1, 2})));
    EXPECT_NO_THROW(plan_for_h100(described(pass, {3, 5, 2, 4}, {3, 1, 7, 3}, {3, 1, 3, 1})));
    EXPECT_NO_THROW(plan_for_h100(described(pass, {1, 3, 1, 0}, {2, 5, 1, 3}, {2, 2, 1, 6}, 3)));
    EXPECT_NO_THROW(plan_for_h100(described(pass, {4, 30, 1, 0}, {2, 4, 4, 6}, {2, 1, 1, 2}, 2, DType::f16)));
  }
}

TEST(NvidiaLibraries, RefuseAWrongSize) {
  const auto plan_with_height = [](std::int64_t height) {
    return plan_for_h100(described(ConvolutionPass::forward, {3, 1, 1, 1}, {2, 9, 9, 8}, {2, height, 9, 8}));
  };
  EXPECT_TRUE(plan_with_height(9));
  EXPECT_TRUE(throws<Error>([&] { plan_with_height(8); }, {"cuDNN cannot", "BAD_PARAM"}));
}
#endif

}  // namespace
}  // namespace renshu::backend::cuda
