#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <renshu/tensor/op.hpp>
#include <renshu/tensor/precision.hpp>

#include "core/call_context.hpp"

// The record that ops leave for the backward pass.
namespace renshu::detail {

struct Node;

/// What a gradient must look like.
struct TensorSpec {
  Shape shape;
  DType dtype = DType::f32;
  Device device;

  static TensorSpec of(const Tensor& tensor) {
    return {.shape = tensor.shape(), .dtype = tensor.dtype(), .device = tensor.device()};
  }
};

/// Where the gradient of an input goes: to an output of an earlier op, to a leaf, or nowhere.
struct Edge {
  std::shared_ptr<Node> node;
  std::size_t output_index = 0;
  Tensor leaf;

  static Edge to(const Tensor& tensor);
  bool exists() const noexcept { return node != nullptr || leaf.defined(); }
  TensorSpec spec() const;
};

/// One recorded op.
struct Node {
  Node();
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  /// Does not recurse, however long the chain behind it.
  ~Node();

  std::uint64_t sequence;  ///< Greater than that of every node that it depends on.
  std::string op;
  ModulePath module;
  std::vector<Edge> inputs;
  std::vector<TensorSpec> outputs;
  std::function<void(Backward&)> gradient;
  bool released = false;                      ///< Its gradient has run and been freed.
  Precision precision = current_precision();  ///< Of the forward pass, and so of the gradient.
};

}  // namespace renshu::detail
