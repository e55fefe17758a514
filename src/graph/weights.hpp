#pragma once

#include <cstddef>
#include <map>
#include <string_view>
#include <vector>

#include "graph/model.hpp"

namespace renshu::graph {

/// An input of a node.
struct Use {
  const Node* node;
  std::size_t input;

  /// Whether it is a batch norm's mean or variance.
  bool is_statistic() const { return node->op == "BatchNormalization" && input >= 3; }
};

/// The stored values of a model that a module should own.
struct Weights {
  std::vector<ValueId> parameters;
  std::vector<ValueId> buffers;
  std::map<ValueId, Use> uses;  ///< Where each of them first acts as a weight.
};

/// Files do not say what was trained, so the operators that read a variable decide. Scales and shifts before the first
/// layer are preprocessing, and stay as they are.
Weights find_weights(const Model& model);

/// Whether a stored value holds nothing but zeros or nothing but ones, as many weights do before training.
bool is_blank(const Value& value);

/// Whether an exporter made a value's name up, as it does for what it has transposed or folded.
bool is_made_up(std::string_view name);

}  // namespace renshu::graph
