#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <renshu/tensor/op.hpp>

// What several families of op share. `what` is how the message names the argument.
namespace renshu::detail {

void check_floating(const Tensor& tensor, std::string_view what);
void check_bool(const Tensor& tensor, std::string_view what);
void check_same_dtype(const Tensor& a, std::string_view a_name, const Tensor& b, std::string_view b_name);

void check_dropout_rate(double rate);

/// The starts of packed sequences as contiguous i64, after checking that they rise from 0 to `total`.
Tensor checked_offsets(const Tensor& offsets, std::int64_t total);

/// `indices` as contiguous i64, after checking that each lies from 0 to `bound - 1` or is `exempt`. A card
/// may raise that error later, and gives 0 in place of a bad index.
Tensor checked_indices(const Tensor& indices, std::int64_t bound, std::string_view what,
                       std::optional<std::int64_t> exempt = {});

/// `dtype` if it is floating-point, and otherwise f32.
inline DType real_dtype(DType dtype) { return is_floating(dtype) ? dtype : DType::f32; }

/// Saves `tensor` only if the gradient of `input` is wanted.
inline Saved saved_for(const Op& op, std::size_t input, const Tensor& tensor) {
  return op.needs_grad(input) ? Saved{tensor} : Saved{};
}

/// An axis moved to the end and all others joined, as the row kernels want a tensor.
class RowLayout {
 public:
  RowLayout(const Shape& shape, int axis);
  std::int64_t width() const { return matrix_[1]; }
  /// Contiguous [rows, width] in the dtype that kernels compute in. Channels-last along axis 1 needs no copy.
  Tensor to_rows(const Tensor& tensor) const;
  Tensor from_rows(const Tensor& rows) const;

 private:
  Shape shape_;
  Axes order_;
  Shape matrix_;
};

}  // namespace renshu::detail
