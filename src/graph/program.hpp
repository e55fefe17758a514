#pragma once

#include <span>
#include <vector>

#include "graph/model.hpp"
#include "graph/operator.hpp"

namespace renshu::graph {

/// A sorted, supported model, ready to run on many threads at once. Each tensor is let go after its last use, so that
/// the allocator hands its memory to the next node while it is still in the cache.
class Program {
 public:
  explicit Program(Model model);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() = default;

  const Model& model() const noexcept { return model_; }

  /// From a tensor for each of the model's inputs to one for each output. An error names its node.
  std::vector<Tensor> run(std::span<const Tensor> inputs) const;

 private:
  struct Step {
    const Node* node;
    const Operator* meaning;
    std::vector<ValueId> last_uses{};
    std::vector<std::vector<Step>> branches{};
  };

  static std::vector<Step> steps_of(const std::vector<Node>& nodes, const std::vector<ValueId>& outputs,
                                    const std::vector<ValueId>& inputs);
  void run_steps(const std::vector<Step>& steps, std::vector<Tensor>& frame) const;
  void run_branch(const Step& step, std::vector<Tensor>& frame) const;

  Model model_;
  std::vector<Step> steps_;
  std::vector<Tensor> stored_;  // the frame as a run starts
};

}  // namespace renshu::graph
