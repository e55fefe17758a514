#pragma once

#include <memory>
#include <mutex>

#include "core/function_ref.hpp"
#include "modules/cuda/driver/dnn_descriptor.hpp"
#include "modules/cuda/plans/plan_cache.hpp"
#include "modules/cuda/queue.hpp"

namespace renshu::backend::cuda {

struct ConvolutionPlan {
  DnnDescriptor descriptor;
  std::int64_t workspace_bytes;
};

/// Tells a graph, a heuristic or a plan which card it is for. A mere description of a card will do, as in the tests.
using CardBinding = detail::FunctionRef<void(DnnDescriptor& descriptor, cudnnBackendDescriptorType_t type)>;

/// The first engine that cuDNN offers which is repeatable and exact enough, or null. None is ever timed, so that every
/// run chooses alike.
std::shared_ptr<const ConvolutionPlan> plan_convolution(const ConvolutionDescription& convolution, CardBinding bind);

/// Convolutions through cuDNN, on the current card.
class Convolutions {
 public:
  /// As `Queue::convolve`.
  bool convolve(const Queue& queue, cudaStream_t stream, const ConvolutionDescription& convolution, void* x, void* w,
                void* y);

 private:
  std::mutex mutex_;  // A handle serves one thread at a time.
  std::shared_ptr<cudnnContext> handle_;
  PlanCache<ConvolutionDescription, ConvolutionPlan> plans_{2048};
};

}  // namespace renshu::backend::cuda
