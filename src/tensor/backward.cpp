#include <algorithm>
#include <unordered_map>
#include <utility>

#include <renshu/tensor/autograd.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "core/geometry.hpp"
#include "tensor/graph.hpp"
#include "tensor/launch.hpp"
#include "tensor/observers.hpp"
#include "tensor/tensor_impl.hpp"

// The backward pass.
namespace renshu {
namespace detail {

/// Walks a graph from its newest op to its oldest, so that each op's output gradients are complete when it runs.
class BackwardPass {
 public:
  BackwardPass(const Edge& root, bool keep_graph);
  void run(const Edge& root, Tensor gradient);
  /// The sum of the gradients that have gone along `edge` so far.
  Tensor& gathered(const Edge& edge);

 private:
  void run_node(Node& node);
  void deliver(const Edge& edge, Tensor gradient);
  void finish_use(const Tensor& leaf);

  bool keep_graph_;
  std::vector<std::shared_ptr<Node>> nodes_;
  std::unordered_map<const Node*, std::vector<Tensor>> output_grads_;
  std::unordered_map<const TensorImpl*, int> uses_left_;
};

/// One run of one op's gradient function.
struct GradientCall {
  BackwardPass* pass;
  const Node* node;
  std::vector<Tensor> output_grads;
  std::vector<Tensor> input_grads;
  std::vector<bool> answered;

  const Edge& edge(std::size_t input) const {
    if (input >= node->inputs.size()) {
      fail<IndexError>("there is no input {}: the op has {}", input, node->inputs.size());
    }
    return node->inputs[input];
  }
};

namespace {

/// Makes errors name a node's op and module.
class GradientContext {
 public:
  explicit GradientContext(const Node& node) {
    call_context() = {.op = node.op, .module = &node.module, .backward = true};
  }

 private:
  CallContextScope scope_;
};

void check_runnable(const Node& node) {
  if (node.gradient) return;
  const GradientContext context{node};
  if (node.released) {
    fail<GradientError>(
        "an earlier backward() has freed it; pass {{.keep_graph = true}} to that call, or detach() what is reused");
  }
  fail<GradientError>("the op defines none; detach() its inputs if no gradient should pass through it");
}

Tensor fitted(const Tensor& gradient, const TensorSpec& spec, std::size_t input) {
  if (!broadcast_strides(spec.shape, spec.shape, gradient.shape()) || gradient.device() != spec.device) {
    fail<GradientError>("it gave shape {} on {} for input {}, which has shape {} on {}", gradient.shape(),
                        gradient.device(), input, spec.shape, spec.device);
  }
  return sum_to(gradient, spec.shape).to(spec.dtype).detach();
}

}  // namespace

// Everything that can be checked is checked here, before any gradient changes.
BackwardPass::BackwardPass(const Edge& root, bool keep_graph) : keep_graph_(keep_graph) {
  const auto visit = [&](const Edge& edge) {
    if (edge.leaf.defined()) ++uses_left_[&impl_of(edge.leaf)];
    if (edge.node && output_grads_.try_emplace(edge.node.get(), edge.node->outputs.size()).second) {
      nodes_.push_back(edge.node);
    }
  };
  visit(root);
  for (std::size_t next = 0; next < nodes_.size();) {
    const Node& node = *nodes_[next++];
    check_runnable(node);
    std::ranges::for_each(node.inputs, visit);
  }
  std::ranges::sort(nodes_, std::greater{}, [](const auto& node) { return node->sequence; });
}

void BackwardPass::run(const Edge& root, Tensor gradient) {
  deliver(root, std::move(gradient));
  finish_use(root.leaf);
  for (const std::shared_ptr<Node>& node : nodes_) {
    run_node(*node);
    for (const Edge& edge : node->inputs) finish_use(edge.leaf);
    if (!keep_graph_) node->inputs.clear();
  }
}

Tensor& BackwardPass::gathered(const Edge& edge) {
  return edge.node ? output_grads_.at(edge.node.get())[edge.output_index] : impl_of(edge.leaf).grad;
}

void BackwardPass::run_node(Node& node) {
  const GradientContext context{node};
  const PrecisionScope precision{node.precision};
  const HiddenOps inside;
  GradientCall call{.pass = this,
                    .node = &node,
                    .output_grads = std::move(output_grads_.at(&node)),
                    .input_grads = std::vector<Tensor>(node.inputs.size()),
                    .answered = std::vector<bool>(node.inputs.size())};
  for (std::size_t output = 0; output < node.outputs.size(); ++output) {
    const TensorSpec& spec = node.outputs[output];
    if (!call.output_grads[output].defined()) {
      call.output_grads[output] = broadcast_to(zeros({}, spec.dtype, spec.device), spec.shape);
    }
  }

  OpEvent event{.op = node.op,
                .module = current_module_path(),
                .backward = true,
                .inputs = call.output_grads,
                .attributes = {},
                .outputs = {}};
  inside.show_before(event);
  Backward backward{call};
  node.gradient(backward);
  event.outputs = call.input_grads;
  inside.show_after(event);

  // Letting go first often leaves a gradient with one owner, which is then kept or added to without a copy.
  call.output_grads.clear();
  if (!keep_graph_) {
    node.gradient = nullptr;
    node.released = true;
  }
  for (std::size_t input = 0; input < node.inputs.size(); ++input) {
    if (node.inputs[input].exists() && !call.answered[input]) {
      fail<GradientError>("it gave no gradient for input {}, which needs one", input);
    }
    if (call.input_grads[input].defined()) deliver(node.inputs[input], std::move(call.input_grads[input]));
  }
}

void BackwardPass::deliver(const Edge& edge, Tensor gradient) {
  Tensor& sum = gathered(edge);
  const bool is_leaf = edge.leaf.defined();
  if (sum.defined() && (is_leaf || is_sole_owner(sum))) {
    binary_in_place(backend::BinaryKind::add, sum, gradient);
  } else if (sum.defined()) {
    sum = binary(backend::BinaryKind::add, sum, gradient, sum.dtype(), sum.dtype());
  } else if (!is_leaf || (is_sole_owner(gradient) && same_layout(gradient, edge.leaf))) {
    sum = std::move(gradient);
    if (is_leaf) elements_of(sum).storage->reassign(backend::MemoryUse::gradients);
  } else {
    Tensor{edge.leaf}.set_grad(gradient);
  }
}

void BackwardPass::finish_use(const Tensor& leaf) {
  if (!leaf.defined() || --uses_left_.at(&impl_of(leaf)) > 0) return;
  for (const auto& weak_hook : std::vector{impl_of(leaf).hooks}) {
    if (const auto hook = weak_hook.lock()) (*hook)(leaf);
  }
}

}  // namespace detail

using detail::fail;

const Tensor& Backward::grad(std::size_t output) const {
  if (output >= call_->output_grads.size()) {
    fail<IndexError>("there is no output {}: the op has {}", output, call_->output_grads.size());
  }
  return call_->output_grads[output];
}

bool Backward::needs(std::size_t input) const { return call_->edge(input).exists(); }

void Backward::set(std::size_t input, Tensor gradient) {
  if (!needs(input)) return;
  const Tensor share = detail::fitted(std::exchange(gradient, {}), call_->edge(input).spec(), input);
  Tensor& sum = call_->input_grads[input];
  sum = sum.defined() ? detail::binary(backend::BinaryKind::add, sum, share, sum.dtype(), sum.dtype()) : share;
  call_->answered[input] = true;
}

Tensor Backward::accumulator(std::size_t input) {
  if (!needs(input)) return {};
  const detail::Edge& edge = call_->edge(input);
  const Tensor& sum = call_->pass->gathered(edge);
  if (!sum.defined() || !sum.is_contiguous() || !(edge.leaf.defined() || detail::is_sole_owner(sum))) return {};
  detail::mark_written(sum);
  call_->answered[input] = true;
  return sum;
}

void Tensor::backward() const { backward({}); }

void Tensor::backward(const BackwardOptions& options) const {
  if (!requires_grad()) {
    fail<GradientError>(
        "backward: nothing that this tensor was computed from asks for a gradient; it may have been made under NoGrad, "
        "from frozen parameters, or through detach()");
  }
  if (options.grad.defined() && options.grad.shape() != shape()) {
    fail<ShapeError>("backward: the tensor has shape {}, but its starting gradient {}", shape(), options.grad.shape());
  }
  if (!options.grad.defined() && numel() != 1) {
    fail<ShapeError>(
        "backward: a tensor of shape {} needs a starting gradient of that shape; or reduce it to one number first",
        shape());
  }
  const NoGrad no_grad;
  const detail::Edge root = detail::Edge::to(*this);
  detail::BackwardPass{root, options.keep_graph}.run(
      root, options.grad.defined() ? options.grad.to(dtype()).to(device()).detach() : ones_like(*this));
}

}  // namespace renshu
