#include "modules/cuda/driver/convolutions.hpp"

#include <algorithm>

namespace renshu::backend::cuda {
namespace {

/// Of x, w and y.
constexpr std::array<std::int64_t, 3> tensor_ids{1, 2, 3};

struct PassNames {
  cudnnBackendDescriptorType_t operation;
  cudnnBackendAttributeName_t x;
  cudnnBackendAttributeName_t w;
  cudnnBackendAttributeName_t y;
  cudnnBackendAttributeName_t windows;
  cudnnBackendAttributeName_t alpha;
  cudnnBackendAttributeName_t beta;
};

/// In the order of `ConvolutionPass`.
constexpr std::array<PassNames, 3> pass_names{{
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA},
}};

bool is_declined(cudnnStatus_t status) { return CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED; }

DnnDescriptor tensor_descriptor(const TensorDescription& tensor, std::int64_t id) {
  DnnDescriptor result{CUDNN_BACKEND_TENSOR_DESCRIPTOR};
  result.set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
  result.set(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, tensor.sizes);
  result.set(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, tensor.strides);
  result.set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, id);
  result.set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, std::int64_t{tensor.alignment});
  result.finalize();
  return result;
}

DnnDescriptor windows_descriptor(const ConvolutionDescription& convolution) {
  DnnDescriptor result{CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR};
  result.set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
  result.set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION);
  result.set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, std::int64_t{2});
  result.set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, convolution.padding);
  result.set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, convolution.padding);
  result.set(CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, convolution.dilations);
  result.set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, convolution.strides);
  result.finalize();
  return result;
}

bool is_sound(const DnnDescriptor& configuration, bool allows_tf32) {
  const DnnDescriptor engine =
      configuration.read(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
  std::array<cudnnBackendNumericalNote_t, CUDNN_NUMERICAL_NOTE_TYPE_COUNT> notes{};
  const std::int64_t count =
      engine.read(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, std::ssize(notes), notes.data());
  // The other notes tell of atomics, of fewer bits, or of transforms that round badly and spread NaN.
  return std::all_of(notes.begin(), notes.begin() + std::min<std::int64_t>(count, std::ssize(notes)), [&](auto note) {
#if CUDNN_VERSION >= 90100
    if (note == CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP) return true;
#endif
    return note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && allows_tf32;
  });
}

/// It never depends on the free memory, which would change the choice from run to run.
std::int64_t most_workspace(const ConvolutionDescription& convolution) {
  const auto bytes = [](const TensorDescription& tensor) { return 4 * tensor.sizes[0] * tensor.strides[0]; };
  return (std::int64_t{64} << 20U) + 2 * (bytes(convolution.x) + bytes(convolution.w) + bytes(convolution.y));
}

DnnDescriptor convolution_operation(const ConvolutionDescription& convolution) {
  const PassNames& names = pass_names.at(static_cast<std::size_t>(convolution.pass));
  DnnDescriptor operation{names.operation};
  operation.set(names.x, tensor_descriptor(convolution.x, tensor_ids[0]));
  operation.set(names.w, tensor_descriptor(convolution.w, tensor_ids[1]));
  operation.set(names.y, tensor_descriptor(convolution.y, tensor_ids[2]));
  operation.set(names.windows, windows_descriptor(convolution));
  operation.set(names.alpha, CUDNN_TYPE_FLOAT, 1.0F);
  operation.set(names.beta, CUDNN_TYPE_FLOAT, 0.0F);
  operation.finalize();
  return operation;
}

std::vector<DnnDescriptor> sound_configurations(DnnDescriptor& heuristic, bool allows_tf32) {
  const cudnnStatus_t status = heuristic.try_to_finalize();
  if (is_declined(status)) return {};
  check(status, "look for an engine");
  const std::int64_t count = heuristic.read(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr);
  std::vector<DnnDescriptor> offers =
      heuristic.read(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, count);
  std::erase_if(offers, [&](const DnnDescriptor& offer) { return !is_sound(offer, allows_tf32); });
  return offers;
}

}  // namespace

std::shared_ptr<const ConvolutionPlan> plan_convolution(const ConvolutionDescription& convolution, CardBinding bind) {
  DnnDescriptor graph{CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR};
  graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, convolution_operation(convolution));
  bind(graph, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  const cudnnStatus_t status = graph.try_to_finalize();
  if (is_declined(status)) return nullptr;
  check(status, "accept a convolution");

  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    DnnDescriptor heuristic{CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR};
    heuristic.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph);
    heuristic.set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
    bind(heuristic, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    for (const DnnDescriptor& configuration : sound_configurations(heuristic, convolution.allows_tf32)) {
      ConvolutionPlan plan{DnnDescriptor{CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR}, 0};
      plan.descriptor.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration);
      bind(plan.descriptor, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
      // An offer is no promise. But a want of memory must not change the choice.
      const cudnnStatus_t outcome = plan.descriptor.try_to_finalize();
      if (outcome == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) check(outcome, "plan a convolution");
      if (outcome != CUDNN_STATUS_SUCCESS) continue;
      plan.descriptor.read(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &plan.workspace_bytes);
      if (plan.workspace_bytes <= most_workspace(convolution))
        return std::make_shared<ConvolutionPlan>(std::move(plan));
    }
  }
  return nullptr;
}

bool Convolutions::convolve(const Queue& queue, cudaStream_t stream, const ConvolutionDescription& convolution, void* x,
                            void* w, void* y) {
  const std::scoped_lock lock{mutex_};
  if (!handle_) {
    cudnnHandle_t raw = nullptr;
    check(dnn().cudnnCreate(&raw), "start");
    std::shared_ptr<cudnnContext> handle{raw, dnn().cudnnDestroy};
    check(dnn().cudnnSetStream(raw, stream), "take our stream");
    handle_ = std::move(handle);
  }
  const auto bind = [this](DnnDescriptor& descriptor, cudnnBackendDescriptorType_t type) {
    if (type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR) return;  // it asks the graph
    const bool is_graph = type == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR;
    descriptor.set(is_graph ? CUDNN_ATTR_OPERATIONGRAPH_HANDLE : CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE,
                   handle_.get());
  };
  const auto plan = plans_.find(convolution, [&] { return plan_convolution(convolution, bind); });
  if (!plan) return false;

  const Scratch workspace{queue, plan->workspace_bytes};
  DnnDescriptor arrays{CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR};
  arrays.set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, std::array{x, w, y});
  arrays.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, tensor_ids);
  arrays.set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace.data());
  arrays.finalize();
  const cudnnStatus_t status = dnn().cudnnBackendExecute(handle_.get(), plan->descriptor.get(), arrays.get());
  if (is_declined(status)) return false;
  check(status, "convolve");
  return true;
}

}  // namespace renshu::backend::cuda
