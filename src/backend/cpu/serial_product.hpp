#pragma once

#include <atomic>
#include <cstdint>

namespace renshu::backend::cpu {

/// About how many multiply-adds take as long as one element of an elementwise kernel.
inline constexpr std::int64_t products_per_element = 8;

/// A matrix whose rows lie `stride` apart, or the transpose of one.
template <class T>
struct Factor {
  const T* data;
  std::int64_t stride;
  bool transposed = false;

  std::int64_t row_step() const { return transposed ? 1 : stride; }
  std::int64_t column_step() const { return transposed ? stride : 1; }
};

/// out [rows, columns] = a [rows, depth] times b [depth, columns], or += if `accumulate`.
template <class T, class Element = T>
struct Product {
  T* out;
  std::int64_t out_stride;
  Factor<Element> a;
  Factor<Element> b;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  bool accumulate = false;
};

/// Matrix products for the threads of one kernel, each done on the thread that asks.
class SerialProducts {
 public:
  /// For float and double.
  template <class T>
  void multiply(const Product<T>& product) noexcept;
  /// Throws if one has failed. Call it once the threads have ended.
  void check() const;

 private:
  std::atomic<int> failure_{0};
  Product<float> failed_{};  ///< The first that did.
};

template <>
void SerialProducts::multiply(const Product<float>& product) noexcept;
template <>
void SerialProducts::multiply(const Product<double>& product) noexcept;

}  // namespace renshu::backend::cpu
