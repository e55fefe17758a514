#include <renshu/graph/session.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/tensor/precision.hpp>

#include "backend/memory_use.hpp"
#include "graph/load.hpp"
#include "graph/rewrite/passes.hpp"
#include "graph/runner.hpp"
#include "ops/packed_weights.hpp"
#include "tensor/deferred_checks.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu {
namespace {

/// Shapes stay on the host, and so do a few real numbers, such as the scales of a resize.
Tensor placed_on(Device device, const Tensor& tensor) {
  return tensor.defined() && is_floating(tensor.dtype()) && tensor.numel() > max_rank ? tensor.to(device) : tensor;
}

void pack_weights(graph::Model& model) {
  graph::for_each_node(model.nodes, [&](const graph::Node& node) {
    if (node.op != "Conv" && node.op != "renshu.Conv" && node.op != "renshu.Linear") return;
    Tensor& weight = model.values[node.inputs[1]].stored;
    if (!weight.defined()) return;
    weight = weight.detach();  // another program may be running with the old handle
    detail::keep_packed(weight);
  });
}

std::shared_ptr<const graph::Runner> make_runner(graph::Model model, Device device) {
  return std::make_shared<const graph::Runner>(std::move(model), [device](graph::Model& part) {
    const backend::MemoryUseScope use{backend::MemoryUse::weights};
    graph::simplify(part);
    graph::fuse(part);
    for (graph::Value& value : part.values) value.stored = placed_on(device, value.stored);
    pack_weights(part);
  });
}

}  // namespace

Session::Session(const std::filesystem::path& file, const GraphOptions& options) : device_(options.device) {
  const NoGrad no_grad;
  const backend::MemoryUseScope use{backend::MemoryUse::weights};
  runner_ = make_runner(graph::load_model(file, options), device_);
}

Session::Session(const Graph& graph) {
  const NoGrad no_grad;
  const backend::MemoryUseScope use{backend::MemoryUse::weights};
  graph::Model model = graph.runner_->model();
  for (graph::Value& value : model.values) {
    if (value.role != graph::Role::state) continue;
    device_ = value.stored.device();
    value.stored = value.stored.clone().to(Device::cpu());
    value.role = graph::Role::variable;
  }
  runner_ = make_runner(std::move(model), device_);
}

const GraphInfo& Session::info() const noexcept { return runner_->info(); }

Example Session::run(const Example& feeds, const std::vector<std::string>& fetches) const {
  const NoGrad no_grad;
  const detail::ChecksAtOnce at_once;  // so that one thread's bad feed is not raised on another
  const PrecisionScope as_the_file_says{Precision::f32};
  graph::Runner::Request request = runner_->request(feeds, fetches);
  for (Tensor& feed : request.feeds) feed = placed_on(device_, feed);
  std::vector<Tensor> results = runner_->run(*runner_->program(request), request);
  for (Tensor& result : results) {
    // It could be a weight or a feed, which a write to it must not reach.
    if (!result.is_contiguous() || !detail::is_sole_owner(result)) result = result.clone();
  }
  return request.named(std::move(results));
}

}  // namespace renshu
