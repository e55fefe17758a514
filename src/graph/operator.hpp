#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/model.hpp"

namespace renshu::graph {

/// One run of a node. Shapes and other literals stay on the host, even where the rest is on a device without data.
class Call {
 public:
  /// `frame` holds a tensor for each value. The node runs on `device`, or else where its inputs are.
  Call(const Node& called, std::span<Tensor> frame, std::optional<Device> device = {});

  Device device() const noexcept { return device_; }
  /// The number of inputs, with those that are left out.
  std::size_t count() const noexcept { return node.inputs.size(); }
  bool has(std::size_t input) const noexcept { return node.input(input) != no_value; }

  // Those that return something of an input throw ArgumentError if it is left out, unless they say otherwise.

  /// An input, on `device()`.
  Tensor operator[](std::size_t input) const { return at(input).to(device_); }
  /// The same, but undefined if it is left out.
  Tensor optional(std::size_t input) const { return has(input) ? (*this)[input] : Tensor{}; }
  /// An input where it lies, for its shape or to read it on the host.
  const Tensor& at(std::size_t input) const;
  /// The elements of an input of integers, which may have a million. None if it is left out.
  std::vector<std::int64_t> integers(std::size_t input) const;
  /// The same for real numbers.
  std::vector<double> reals(std::size_t input) const;

  /// Whether the node has that output.
  bool wants(std::size_t output) const noexcept;
  /// Gives an output other than the first, if it is wanted.
  void set(std::size_t output, Tensor result);

  const Node& node;

 private:
  std::span<Tensor> frame_;
  Device device_;
};

/// For `Operator::most_inputs` and `most_outputs`.
inline constexpr std::size_t any_number = static_cast<std::size_t>(-1);

/// What a node's `op` means.
struct Operator {
  std::string_view name;
  /// Returns the first output. It uses ordinary ops, so it has gradients and runs on every device, and never writes to
  /// an input. The file may be hostile: whatever the attributes and shapes, it throws an Error or is right.
  Tensor (*run)(Call& call);
  std::size_t least_inputs = 1;
  std::size_t most_inputs = 1;
  std::string_view attributes{};  ///< All that it understands, with spaces between. Any other is refused at load.
  std::size_t most_outputs = 1;
  std::string_view limits{};  ///< What of ONNX's definition it lacks, for the docs.
  /// Why a node lies beyond those limits, or nothing. It is asked at load.
  std::string (*refusal)(const Node& node) = nullptr;
};

/// ONNX's operators that we have, by name.
std::span<const Operator* const> onnx_operators();

/// One of those or of `own_operators`, or null.
const Operator* find_operator(std::string_view name);

/// Throws one InputError that lists every node and value in use that cannot run.
void check_supported(const Model& model);

}  // namespace renshu::graph
