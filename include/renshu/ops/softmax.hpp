#pragma once

#include <renshu/tensor/tensor.hpp>

namespace renshu {

/// exp(x), scaled to sum to 1 along `axis`.
RENSHU_API Tensor softmax(const Tensor& x, int axis = -1);

/// The logarithm of `softmax`, without overflow.
RENSHU_API Tensor log_softmax(const Tensor& x, int axis = -1);
/// Draws an i64 index along `axis`, which it removes, with the probabilities of `softmax`. Minus infinity is never
/// drawn, unless there is nothing else. The numbers come from `next_random_stream()`.
RENSHU_API Tensor sample_softmax(const Tensor& x, int axis = -1);

}  // namespace renshu
