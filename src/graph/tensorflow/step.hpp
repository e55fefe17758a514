#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/tensorflow/builder.hpp"
#include "graph/tensorflow/graph_def.hpp"

namespace renshu::graph::tensorflow {

class Translator;

/// One node while it is translated. What it lacks, or has in another form than is asked for, is a Refusal.
struct Step {
  Translator& translator;
  const NodeDef& def;
  std::string name;  ///< With the calls that led to it.
  std::vector<ValueId> inputs{};
  std::vector<ValueId> later_outputs{};  ///< A rule returns the first, and leaves the others here.
  ValueId checks = no_value;             ///< A flag whose computation runs the assertions that the node waits for.

  ValueId operator[](std::size_t input) const;
  bool is(std::string_view op) const noexcept { return def.op == op; }

  // Attributes. Writers leave out those that have their default value.

  const Message* find(std::string_view attribute) const noexcept;
  std::int64_t integer(std::string_view attribute, std::optional<std::int64_t> fallback = {}) const;
  bool flag(std::string_view attribute, bool fallback = false) const;
  double real(std::string_view attribute, std::optional<double> fallback = {}) const;
  std::string_view text(std::string_view attribute, std::optional<std::string_view> fallback = {}) const;
  Integers integers(std::string_view attribute, Integers fallback = {}) const;
  DType dtype(std::string_view attribute = "T", std::optional<DType> fallback = {}) const;
  std::optional<Shape> shape(std::string_view attribute) const;
  Message tensor(std::string_view attribute) const;
  /// The name of one.
  std::string_view function(std::string_view attribute) const;
  /// Whether `data_format` has the channels before the height.
  bool is_channels_first() const;

  // Inputs that must be constant. `what` names them in a refusal.

  Integers constant_list(std::size_t input, std::string_view what) const;
  std::int64_t constant_integer(std::size_t input, std::string_view what) const;
};

}  // namespace renshu::graph::tensorflow
