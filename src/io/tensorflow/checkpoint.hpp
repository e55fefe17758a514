#pragma once

#include <renshu/io/tensor_files.hpp>

#include "io/tensorflow/checkpoint_index.hpp"

namespace renshu::detail {

/// Reads the variables that `wanted` says from a checkpoint's data files, and verifies their checksums.
Bundle read_checkpoint_variables(const CheckpointIndex& index, const NameFilter& wanted);

}  // namespace renshu::detail
