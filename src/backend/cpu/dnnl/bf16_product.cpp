#include <algorithm>
#include <array>
#include <atomic>

#include "backend/cpu/dnnl/bf16.hpp"
#include "backend/cpu/dnnl/primitives.hpp"

namespace renshu::backend::cpu {
namespace {

constinit std::atomic<bool> is_bf16_hidden = false;

dnnl::memory::desc matrix_layout(dnnl::memory::data_type type, std::int64_t rows, std::int64_t columns,
                                 std::int64_t stride, bool transposed) {
  return {{rows, columns}, type, transposed ? dnnl::memory::dims{1, stride} : dnnl::memory::dims{stride, 1}};
}

// Each of oneDNN's instruction sets has the bits of those that it includes. AVX-512 without these instructions would
// be accepted too, and be slower than f32.
bool has_bf16_instructions() {
  constexpr auto wanted = static_cast<unsigned>(dnnl_cpu_isa_avx512_core_bf16);
  return (static_cast<unsigned>(dnnl_get_effective_cpu_isa()) & wanted) == wanted;
}

/// The sizes are given when a product runs, so eight primitives serve all shapes and there is no cache to outgrow.
class Bf16Multipliers {
 public:
  Bf16Multipliers() {
    if (!has_bf16_instructions()) return;
    call_dnnl("prepare products of bf16", [this] {
      for (const bool a : {false, true}) {
        for (const bool b : {false, true}) {
          for (const bool accumulate : {false, true}) primitives_[index_of(a, b, accumulate)] = make(a, b, accumulate);
        }
      }
    });
    exist_ = std::ranges::all_of(primitives_, [](const dnnl::matmul& one) { return static_cast<bool>(one); });
  }

  bool exist() const noexcept { return exist_; }
  const dnnl::matmul& for_product(const Product<float, detail::BFloat16>& product) const {
    return primitives_[index_of(product.a.transposed, product.b.transposed, product.accumulate)];
  }

 private:
  static std::size_t index_of(bool a_transposed, bool b_transposed, bool accumulate) {
    return (a_transposed ? 4U : 0U) + (b_transposed ? 2U : 0U) + (accumulate ? 1U : 0U);
  }

  /// An empty one if this build of oneDNN has none that is fast and needs no scratch memory.
  static dnnl::matmul make(bool a_transposed, bool b_transposed, bool accumulate) {
    using Type = dnnl::memory::data_type;
    constexpr std::int64_t later = DNNL_RUNTIME_DIM_VAL;
    const dnnl::memory::desc a = matrix_layout(Type::bf16, later, later, later, a_transposed);
    const dnnl::memory::desc b = matrix_layout(Type::bf16, later, later, later, b_transposed);
    const dnnl::memory::desc out = matrix_layout(Type::f32, later, later, later, false);
    dnnl::post_ops steps;
    if (accumulate) steps.append_sum();
    dnnl::primitive_attr attributes = with_our_scratch();
    attributes.set_post_ops(steps);
#if DNNL_VERSION_MAJOR >= 3
    const dnnl::matmul::primitive_desc description{dnnl_engine(), a, b, out, attributes, true};
#else
    const dnnl::matmul::primitive_desc description{{a, b, out}, attributes, dnnl_engine(), true};
#endif
    if (!is_tuned(description) || description.scratchpad_desc().get_size() != 0) return {};
    return dnnl::matmul{description};
  }

  std::array<dnnl::matmul, 8> primitives_;
  bool exist_ = false;
};

}  // namespace

bool uses_bf16_hardware() { return !is_bf16_hidden && detail::immortal<Bf16Multipliers>().exist(); }

void hide_bf16_hardware(bool hidden) noexcept { is_bf16_hidden = hidden; }

void multiply_bf16(const Product<float, detail::BFloat16>& product) {
  call_dnnl("multiply matrices of bf16", [&] {
    using Type = dnnl::memory::data_type;
    const auto& [out, out_stride, a, b, rows, columns, depth, accumulate] = product;
    run_primitive(
        detail::immortal<Bf16Multipliers>().for_product(product),
        {{DNNL_ARG_SRC, dnnl_memory(matrix_layout(Type::bf16, rows, depth, a.stride, a.transposed), a.data)},
         {DNNL_ARG_WEIGHTS, dnnl_memory(matrix_layout(Type::bf16, depth, columns, b.stride, b.transposed), b.data)},
         {DNNL_ARG_DST, dnnl_memory(matrix_layout(Type::f32, rows, columns, out_stride, false), out)}});
  });
}

}  // namespace renshu::backend::cpu
