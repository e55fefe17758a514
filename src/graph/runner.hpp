#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/model.hpp"
#include "graph/program.hpp"

namespace renshu::graph {

/// Finds a model's values by name, where "x" and "x:0" stand for each other.
class ValueNames {
 public:
  explicit ValueNames(const Model& model);
  /// `no_value` if there is none.
  ValueId find(std::string_view name) const;

 private:
  std::unordered_map<std::string, ValueId> ids_;
};

/// What `Graph` and `Session` share: it matches feeds and fetches with a model's values, and keeps a program for each
/// such choice.
class Runner {
 public:
  /// Makes a pruned model fast.
  using Optimizer = std::function<void(Model& model)>;

  /// A checked call.
  struct Request {
    std::vector<ValueId> inputs;  ///< Rising.
    std::vector<Tensor> feeds;    ///< One for each of `inputs`.
    std::vector<ValueId> outputs;
    std::vector<std::string> output_names;

    /// The results under their names.
    Example named(std::vector<Tensor> results) const;
  };

  /// Takes what `load_model` gave, and makes the program for its own inputs and outputs.
  Runner(Model model, Optimizer optimize);

  const Model& model() const noexcept { return model_; }
  const GraphInfo& info() const noexcept { return info_; }

  /// Throws ArgumentError, with what there is, for an unknown name.
  ValueId value_named(std::string_view name) const;
  /// Throws for a name, dtype or shape that the graph does not expect, and says what it does.
  Request request(const Example& feeds, const std::vector<std::string>& fetches) const;
  /// Throws ArgumentError if the outputs need an input that is not fed.
  std::shared_ptr<const Program> program(const Request& request) const;
  /// Runs the request's program. A ShapeError also tells of axes that have one name, but were fed in two sizes.
  std::vector<Tensor> run(const Program& prepared, const Request& request) const;
  /// The nodes that lead from `inputs` to `outputs`, as the file has them.
  Model part(const std::vector<ValueId>& inputs, const std::vector<ValueId>& outputs) const;

 private:
  ValueId named_input(const std::string& name) const;
  std::string unequal_axes(const Request& request) const;
  std::string expected_inputs() const;

  Model model_;
  ValueNames names_;
  GraphInfo info_;
  Optimizer optimize_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<std::vector<ValueId>, std::vector<ValueId>>, std::shared_ptr<const Program>> programs_;
};

GraphInfo info_of(const Model& model);

/// Those of `candidates` that the model's nodes or outputs read.
std::vector<ValueId> inputs_in_use(const Model& model, const std::vector<ValueId>& candidates);

/// Throws DTypeError or ShapeError unless `tensor` is what `expected` describes.
void check_feed(const ValueInfo& expected, const Tensor& tensor);

}  // namespace renshu::graph
