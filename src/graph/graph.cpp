#include <renshu/graph/graph.hpp>

#include "graph/load.hpp"
#include "graph/parameter_tree.hpp"
#include "graph/rewrite/passes.hpp"
#include "graph/runner.hpp"
#include "graph/splicer.hpp"
#include "tensor/observers.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu {

Graph::Graph(const std::filesystem::path& file, const GraphOptions& options) {
  graph::Model model = graph::load_model(file, options);
  graph::own_weights(
      model, graph::read_modules(file, model),
      {[this](const std::string& name, const Tensor& tensor, bool is_parameter) {
         return is_parameter ? add_parameter(name, tensor) : add_buffer(name, tensor);
       },
       [this](const std::string& name, const std::shared_ptr<Module>& child) { add_child(name, child); }});
  runner_ = std::make_unique<graph::Runner>(std::move(model), [](graph::Model& part) {
    graph::simplify(part);
    graph::fuse(part);
  });
  to(options.device);
}

Graph::~Graph() = default;

const GraphInfo& Graph::info() const noexcept { return runner_->info(); }

Example Graph::run(const Example& feeds, const std::vector<std::string>& fetches) {
  const CallScope scope{*this};
  const graph::Runner::Request request = runner_->request(feeds, fetches);
  const std::shared_ptr<const graph::Program> program = runner_->program(request);
  graph::Splicer* splicer = graph::Splicer::current();
  if (splicer == nullptr) return request.named(runner_->run(*program, request));

  const detail::HiddenOps whole;
  std::vector<Tensor> results = runner_->run(*program, request);
  for (Tensor& result : results) result = detail::make_tensor(detail::elements_of(result));
  splicer->splice(runner_->part(request.inputs, request.outputs), request.feeds, results);
  return request.named(std::move(results));
}

Tensor Graph::forward(const Tensor& x) { return run(x)[0]; }

void Graph::freeze_up_to(std::string_view value) {
  graph::Model part = runner_->part({}, {runner_->value_named(value)});
  for (graph::Value& used : part.values) {
    if (used.role != graph::Role::state || !used.stored.defined()) continue;
    used.stored.requires_grad(false);
    used.stored.set_grad({});
  }
}

}  // namespace renshu
