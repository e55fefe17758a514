#include "backend/cpu/mixed_products.hpp"

#include <type_traits>

#include "backend/cpu/dnnl/bf16.hpp"
#include "backend/cpu/rounding.hpp"
#include "core/held_signals.hpp"

namespace renshu::backend::cpu {
namespace {

// A block has at most this many rows or columns, of this many bytes along the depth.
constexpr std::int64_t block_side = 512;
constexpr std::int64_t block_depth_bytes = 1024;
// Lines start on a cache line. Their stride is then never 1 either, from which oneDNN could not tell a transpose.
constexpr std::int64_t block_line_elements = 32;

/// A part of `whole`, rounded into `out`. It lies as `whole` does, so rounding reads and writes in order.
template <class Element>
Factor<Element> rounded_block(Element* out, const Factor<float>& whole, Range rows, Range columns, DType factors) {
  const Lines lines{.data = whole.data + rows.begin * whole.row_step() + columns.begin * whole.column_step(),
                    .count = whole.transposed ? columns.size() : rows.size(),
                    .length = whole.transposed ? rows.size() : columns.size(),
                    .stride = whole.stride};
  const std::int64_t stride = detail::ceil_div(lines.length, block_line_elements) * block_line_elements;
  if constexpr (std::is_same_v<Element, float>) {
    round_lines(out, stride, lines, factors);
  } else {
    round_lines(out, stride, lines);
  }
  return {.data = out, .stride = stride, .transposed = whole.transposed};
}

}  // namespace

MixedProducts::MixedProducts(DType factors, std::int64_t workers)
    : factors_(factors), is_native_(factors == DType::bf16 && uses_bf16_hardware()) {
  if (factors != DType::f32)
    blocks_ = std::make_unique<Scratch<std::byte>>(block_side * block_depth_bytes, 2 * workers);
}

template <class Element>
void MixedProducts::multiply_in_blocks(std::int64_t worker, const Product<float>& product) {
  const detail::HeldSignals for_all_blocks;
  auto* left = reinterpret_cast<Element*>((*blocks_)[2 * worker]);
  auto* right = reinterpret_cast<Element*>((*blocks_)[2 * worker + 1]);
  const bool a_is_one_block = product.rows <= block_side;
  Range{0, product.depth}.for_each_share(block_depth_bytes / std::int64_t{sizeof(Element)}, [&](Range depth) {
    Factor<Element> a{};
    Range{0, product.columns}.for_each_share(block_side, [&](Range columns) {
      const Factor<Element> b = rounded_block(right, product.b, depth, columns, factors_);
      Range{0, product.rows}.for_each_share(block_side, [&](Range rows) {
        if (columns.begin == 0 || !a_is_one_block) a = rounded_block(left, product.a, rows, depth, factors_);
        const Product<float, Element> block{.out = product.out + rows.begin * product.out_stride + columns.begin,
                                            .out_stride = product.out_stride,
                                            .a = a,
                                            .b = b,
                                            .rows = rows.size(),
                                            .columns = columns.size(),
                                            .depth = depth.size(),
                                            .accumulate = product.accumulate || depth.begin > 0};
        if constexpr (std::is_same_v<Element, float>) {
          plain_.multiply(block);
        } else {
          multiply_bf16(block);
        }
      });
    });
  });
}

void MixedProducts::multiply(std::int64_t worker, const Product<float>& product) noexcept {
  if (factors_ == DType::f32) {
    plain_.multiply(product);
  } else if (is_native_) {
    error_.guard([&] { multiply_in_blocks<detail::BFloat16>(worker, product); });
  } else {
    multiply_in_blocks<float>(worker, product);
  }
}

void MixedProducts::check() const {
  plain_.check();
  error_.check();
}

}  // namespace renshu::backend::cpu
