#include <renshu/graph/session.hpp>
#include <renshu/tensor/autograd.hpp>

#include "backend/memory_use.hpp"
#include "graph/load.hpp"
#include "graph/rewrite/passes.hpp"
#include "graph/runner.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu {
namespace {

/// A shorter list, such as the scales of a resize, may be read on the host.
constexpr std::int64_t fewest_on_device = max_rank + 1;

std::shared_ptr<const graph::Runner> make_runner(graph::Model model, Device device) {
  return std::make_shared<const graph::Runner>(std::move(model), [device](graph::Model& part) {
    const backend::MemoryUseScope use{backend::MemoryUse::weights};
    graph::simplify(part);
    graph::fuse(part);
    for (graph::Value& value : part.values) {
      if (!value.stored.defined() || !is_floating(value.stored.dtype())) continue;
      if (value.stored.numel() >= fewest_on_device) value.stored = value.stored.to(device);
    }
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
  graph::Runner::Request request = runner_->request(feeds, fetches);
  for (Tensor& feed : request.feeds) {
    if (is_floating(feed.dtype()) && feed.numel() >= fewest_on_device) feed = feed.to(device_);
  }
  std::vector<Tensor> results = runner_->program(request)->run(request.feeds);
  for (Tensor& result : results) {
    // It could be a weight or a feed, which a write to it must not reach.
    if (!result.is_contiguous() || !detail::is_sole_owner(result)) result = result.clone();
  }
  return request.named(std::move(results));
}

}  // namespace renshu
