#pragma once

#include <cstdint>

#include <renshu/tensor/tensor.hpp>

// Small steps on the axes of a tensor, of which operators are made.
namespace renshu::graph {

/// A vector as a tensor of `rank` axes that runs along `axis`, to be broadcast.
Tensor along(const Tensor& values, int axis, int rank);

/// The index of each entry of an axis of `x`, shaped to be broadcast against it.
Tensor positions(const Tensor& x, int axis);

/// `index_select` that keeps the order of the axes in memory, and so channels-last.
Tensor picked(const Tensor& x, int axis, const Tensor& indices);

/// `x` with an axis longer at each end by that many of `value`, or shorter where the number is negative.
Tensor padded(const Tensor& x, int axis, std::int64_t before, std::int64_t after, Scalar value = 0);

}  // namespace renshu::graph
