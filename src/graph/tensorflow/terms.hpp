#pragma once

#include <cstdint>

#include "graph/tensorflow/translator.hpp"

namespace renshu::graph::tensorflow {

/// An integer that a graph computes, as an element of some value plus a constant.
struct Term {
  ValueId value = no_value;  ///< `no_value` if it is only the constant.
  Integers place{};
  std::int64_t offset = 0;
};

/// One element of a small tensor of integers, followed back through joins, slices and sums with constants.
Term term_of(Translator& translator, ValueId value, Integers place);

}  // namespace renshu::graph::tensorflow
