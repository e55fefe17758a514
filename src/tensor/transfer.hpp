#pragma once

#include <renshu/tensor/tensor.hpp>

// Moving elements to and from cards. Nothing here records a gradient or is seen by observers.
namespace renshu::detail {

/// A dense copy on another device, in the same order of axes. A copy to a card does not wait for its queue.
///
/// The host keeps a mirror of a small array of integers that it sends, for as long as the card's copy is not written
/// to. Labels, ids and offsets can therefore be checked and read without waiting.
Tensor copied_to(const Tensor& source, Device device);

/// The same elements on the CPU if they can be had without waiting, and otherwise an undefined tensor.
Tensor known_on_host(const Tensor& tensor);

/// The same elements on the CPU, to be read only.
Tensor on_host_to_read(const Tensor& tensor);

}  // namespace renshu::detail
