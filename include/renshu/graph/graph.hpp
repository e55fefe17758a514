#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <renshu/data/example.hpp>
#include <renshu/nn/module.hpp>

namespace renshu {

namespace graph {
class Runner;
}  // namespace graph

/// An axis of a graph's input or output.
struct Dimension {
  std::optional<std::int64_t> size{};  ///< Absent if it is free.
  std::string name{};                  ///< Of a free axis, such as "batch". It may be empty.
};

/// What a file says of one of its graph's values.
struct ValueInfo {
  std::string name{};                             ///< By which it is fed or fetched.
  std::optional<DType> dtype{};                   ///< Absent if the file does not say.
  std::optional<std::vector<Dimension>> shape{};  ///< Absent if not even the rank is known.
};

/// The value on one line, such as "input: f32 [batch, 3, 224, 224]".
RENSHU_API std::string to_string(const ValueInfo& value);

/// One step of a graph, as its file has it.
struct NodeInfo {
  std::string name{};                  ///< It may be empty.
  std::string op{};                    ///< The operator, such as "Conv".
  std::vector<std::string> outputs{};  ///< The values that it makes. A graph can be cut at any of them.
};

/// What a graph takes, gives and is made of.
struct GraphInfo {
  std::string format{};                                        ///< Such as "ONNX opset 18".
  std::vector<ValueInfo> inputs{};                             ///< What must be fed.
  std::vector<ValueInfo> outputs{};                            ///< What is fetched by default.
  std::vector<NodeInfo> nodes{};                               ///< In an order in which they can run.
  std::map<std::string, std::string, std::less<>> metadata{};  ///< Texts that the file's writer added.
};

/// How a `Graph` or a `Session` is loaded. What the outputs do not need is dropped, and may use any operator.
struct GraphOptions {
  std::vector<std::string> outputs{};  ///< The values at which the graph ends, if not the file's outputs.
  std::vector<std::string> starts{};   ///< Values that are fed rather than computed, so that the graph starts there.
  Example constants{};                 ///< Inputs that are fixed at load, such as `{{"is_training", false}}`.
  Device device = Device::cpu();       ///< Where the weights go.
};

/// An ONNX model or a frozen TensorFlow graph as a module: it can be trained, be part of another, and be exported.
/// Batch norm and dropout do what the file says, whatever the mode. For inference alone a `Session` is faster.
///
///     auto body = rs::make<rs::Graph>("resnet.onnx", rs::GraphOptions{.outputs = {"features"}});
class RENSHU_API Graph : public Layer {
 public:
  /// Loads a file, told by its content. Throws InputError if it is damaged or needs operators that we lack.
  explicit Graph(const std::filesystem::path& file, const GraphOptions& options = {});
  ~Graph() override;

  /// Its inputs, outputs, nodes and metadata.
  const GraphInfo& info() const noexcept;

  /// Computes the values named by `fetches`, or else the outputs. `feeds` go by name, or by position if unnamed.
  Example run(const Example& feeds, const std::vector<std::string>& fetches = {});
  /// The first output of a graph with one input.
  Tensor forward(const Tensor& x) override;

  /// Freezes the parameters on which a named value depends.
  void freeze_up_to(std::string_view value);

 private:
  friend class Session;

  std::unique_ptr<graph::Runner> runner_;
};

}  // namespace renshu
