#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/model.hpp"

namespace renshu::graph::onnx {

/// What holds for a value in every run, as far as it is plain to see.
struct Facts {
  std::optional<DType> dtype{};
  std::optional<std::int64_t> rank{};
  std::optional<std::int64_t> length{};  ///< Of a vector that is short enough to be a shape.
};

/// Follows dtypes and ranks through the common operators. Old nodes need them to be respelled in a single node.
class Inference {
 public:
  explicit Inference(const Model& model) : model_(model) {}

  /// Learns of the first output of a node in the newest form.
  void follow(const Node& node);
  Facts operator[](ValueId id) const;

 private:
  Facts result_of(const Node& node) const;
  Facts of_broadcast(const Node& node) const;
  Facts of_shape_arithmetic(const Node& node) const;
  std::optional<std::int64_t> changed_rank(const Node& node) const;

  const Model& model_;
  std::vector<Facts> learned_;
};

}  // namespace renshu::graph::onnx
