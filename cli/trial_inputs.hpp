#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <renshu/graph/graph.hpp>

namespace renshu::cli {

/// Inputs on which to measure a graph: zeros, or ones for integers, since those are often masks.
///
/// A free axis has the size that `given` has for it or for another of its name. Otherwise the first is the batch, the
/// sides of an image are 224 and its channels 3, and any other is 128. Throws ArgumentError for a shape or batch size
/// that the graph has no place for, and ShapeError if there is nothing to guess from.
Example trial_inputs(const std::vector<ValueInfo>& inputs, const std::map<std::string, Shape>& given,
                     std::int64_t batch_size, Device device);

}  // namespace renshu::cli
