#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include <renshu/nn/module.hpp>

#include "tensor/tensor_impl.hpp"

namespace renshu::detail {

/// Gives models tensors on the meta device in place of their own, and puts their own back when it ends.
class StandIns {
 public:
  /// It counts what it covers on `device`.
  explicit StandIns(Device device) : device_(device) {}
  StandIns(const StandIns&) = delete;
  StandIns& operator=(const StandIns&) = delete;
  ~StandIns();

  /// Covers the parameters and buffers of `model` that are not covered yet. They have no gradients and no hooks.
  void cover(const Module& model);
  /// A tensor on the meta device that takes the same memory as `original`, which it counts as covered.
  Tensor twin_of(const Tensor& original, backend::MemoryUse use);
  /// The bytes of the covered tensors, by what they are for, leaving out those that were on another device.
  const MemoryBreakdown& covered() const noexcept { return covered_; }

 private:
  struct Original {
    Tensor handle;
    TensorImpl contents;
  };
  Device device_;
  std::map<std::uint64_t, Original> originals_;
  MemoryBreakdown covered_;
};

/// The bytes of a tensor's elements.
std::int64_t bytes_of(const Tensor& tensor);
/// A tensor of the same shape, dtype and layout on the meta device.
Tensor meta_like(const Tensor& tensor);

}  // namespace renshu::detail
