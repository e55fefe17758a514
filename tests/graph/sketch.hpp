#pragma once

#include <string>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "graph/model.hpp"

namespace renshu::testing {

/// A graph that a test writes down node by node.
class Sketch {
 public:
  using Id = graph::ValueId;

  /// An input that has `example`'s dtype and rank, and any sizes.
  Id input(const std::string& name, const Tensor& example);
  Id weight(const std::string& name, const Tensor& values);
  Id literal(const Tensor& values) { return model.add_literal(values); }
  Id number(double value);
  Id list(const std::vector<std::int64_t>& values);
  Id node(const std::string& op, const std::vector<Id>& inputs, const graph::Attributes& attributes = {});
  /// Names a value and its node.
  Id named(const std::string& name, Id value);
  void output(const std::string& name, Id value) { model.outputs.push_back(named(name, value)); }

  /// Whether the model that is simplified and fused has just these operators, and gives what it gave before.
  ::testing::AssertionResult becomes(const std::vector<std::string>& ops) const;

  graph::Model model;
  std::vector<Tensor> examples;
};

/// A list attribute.
inline graph::AttributeValue ints(std::vector<std::int64_t> values) { return values; }

}  // namespace renshu::testing
