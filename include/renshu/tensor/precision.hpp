#pragma once

#include <cstdint>
#include <string_view>

#include <renshu/backend/device.hpp>

namespace renshu {

/// What matrix products and convolutions round their two factors to. Their sums, and all tensors, stay f32.
enum class Precision : std::uint8_t {
  f32,   ///< Nothing is rounded.
  bf16,  ///< 8 significant bits, with the range of f32.
  fp16   ///< 11 significant bits, up to 65,504. Training needs a `LossScaler`.
};

/// "f32", "bf16" or "fp16".
RENSHU_API std::string_view to_string(Precision precision) noexcept;

/// The precision of that name. Throws ArgumentError for any other.
RENSHU_API Precision parse_precision(std::string_view name);

/// The precision of this thread's ops: that of the innermost `PrecisionScope`, or else f32.
RENSHU_API Precision current_precision() noexcept;

/// Whether `device` has instructions for products in `precision`. Without them the factors are still rounded, but f32
/// is faster.
RENSHU_API bool has_hardware_for(Precision precision, Device device);

/// Sets the precision of this thread's ops while it lives: `rs::PrecisionScope mixed{rs::Precision::bf16};`. An op's
/// gradient has the precision of its forward pass, wherever `backward` is called.
class RENSHU_API PrecisionScope {
 public:
  /// Scopes nest, and an inner one may go back to f32.
  explicit PrecisionScope(Precision precision) noexcept;
  PrecisionScope(const PrecisionScope&) = delete;
  PrecisionScope& operator=(const PrecisionScope&) = delete;
  ~PrecisionScope();

 private:
  Precision enclosing_;
};

}  // namespace renshu
