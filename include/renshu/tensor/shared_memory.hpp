#pragma once

#include <memory>

#include <renshu/core/api.hpp>
#include <renshu/tensor/tensor.hpp>

// Tensors over another library's arrays, and the reverse, without a copy. A write from the other side is not noticed,
// so a gradient that has saved the elements would use the new ones.
namespace renshu {

/// Elements in host memory.
struct SharedMemory {
  void* data = nullptr;           ///< The first element.
  DType dtype = DType::f32;       ///< The type of each.
  Shape shape{};                  ///< The size of each axis.
  Strides strides{};              ///< In elements. None is negative.
  std::shared_ptr<void> owner{};  ///< Keeps the memory alive. It may be released on any thread.
};

/// A CPU tensor over that memory, which must be writable. Throws ArgumentError if the strides do not suit the shape, or
/// the address does not suit the dtype.
RENSHU_API Tensor from_shared_memory(SharedMemory memory);

/// Where a CPU tensor's elements lie. Throws ArgumentError for one on another device.
RENSHU_API SharedMemory shared_memory(const Tensor& tensor);

}  // namespace renshu
