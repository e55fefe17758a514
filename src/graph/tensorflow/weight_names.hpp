#pragma once

#include "graph/tensorflow/builder.hpp"

namespace renshu::graph::tensorflow {

/// TensorFlow 2 loses a variable's name as it freezes it, and leaves one like "stem/Conv2D/ReadVariableOp/resource".
/// This renames such weights after their layer and their use, as "stem/kernel".
void name_frozen_weights(Builder& graph);

}  // namespace renshu::graph::tensorflow
