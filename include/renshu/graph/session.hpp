#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <renshu/graph/graph.hpp>

namespace renshu {

/// An ONNX model or a frozen TensorFlow graph, made ready for inference. It is a cheap handle.
///
///     rs::Session session{"model.onnx"};
///     auto out = session.run({{"input", x}});  // out[0], or out["logits"]
class RENSHU_API Session {
 public:
  /// Loads a file, told by its content. Throws InputError if it is damaged or needs operators that we lack.
  explicit Session(const std::filesystem::path& file, const GraphOptions& options = {});
  /// Takes a copy of a graph's weights as they are now, on their device.
  explicit Session(const Graph& graph);

  /// Its inputs, outputs, nodes and metadata.
  const GraphInfo& info() const noexcept;

  /// Computes the values named by `fetches`, or else the outputs, as contiguous tensors of their own. `feeds` go by
  /// name, or by position if unnamed; "x" and "x:0" are the same. Many threads may call it at once.
  Example run(const Example& feeds, const std::vector<std::string>& fetches = {}) const;

 private:
  std::shared_ptr<const graph::Runner> runner_;
  Device device_;
};

}  // namespace renshu
