#pragma once

#include <cstdint>
#include <memory>

#include "backend/cpu/first_error.hpp"
#include "backend/cpu/serial_product.hpp"
#include "backend/cpu/workers.hpp"

namespace renshu::backend::cpu {

/// `SerialProducts` that honour the `factors` of `Backend::matmul`. Each worker rounds a block of either side at a
/// time, so the rounded copies stay in its cache and take little memory however large the product is.
class MixedProducts {
 public:
  MixedProducts(DType factors, std::int64_t workers);

  void multiply(std::int64_t worker, const Product<float>& product) noexcept;
  void multiply(std::int64_t /*worker*/, const Product<double>& product) noexcept { plain_.multiply(product); }
  /// Throws if one has failed. Call it once the threads have ended.
  void check() const;

 private:
  template <class Element>
  void multiply_in_blocks(std::int64_t worker, const Product<float>& product);

  DType factors_;
  bool is_native_;
  std::unique_ptr<Scratch<std::byte>> blocks_;  ///< Null for f32.
  SerialProducts plain_;
  FirstError error_;
};

}  // namespace renshu::backend::cpu
